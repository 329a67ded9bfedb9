"""The Gaptron and Abstention pages."""
