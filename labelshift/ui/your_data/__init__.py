"""The page for a visitor's own tables."""
