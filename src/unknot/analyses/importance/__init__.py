"""`importance`."""
