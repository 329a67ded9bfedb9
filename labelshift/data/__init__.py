"""Bundles of saved predictions, and the catalog that finds them."""
