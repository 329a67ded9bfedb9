"""The errors of many learners under many shifts, as a table."""
