"""The theory's assumptions, tested on a model. A failed check is a result, not an error."""
