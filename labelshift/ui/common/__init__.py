"""Parts of a page that several features use."""
