"""The mathematics of label shift, as functions over arrays."""
