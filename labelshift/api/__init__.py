"""The public names, which `labelshift` itself exports."""
