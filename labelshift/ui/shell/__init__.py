"""What surrounds every page: navigation, the address, the heading, Share and Present."""
