"""The pages that check the theory's assumptions."""
