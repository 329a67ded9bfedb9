"""The theory's assumptions, tested on a model. An unmet one is a result, not an error."""
