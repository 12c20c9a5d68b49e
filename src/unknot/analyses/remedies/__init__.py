"""`remedies`."""
