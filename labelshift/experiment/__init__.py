"""Shifts, streams, the loop and regret: from a bundle to a race."""
