"""The Race page: its controls, the editor of the shift, and its results."""
