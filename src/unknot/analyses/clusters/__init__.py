"""`clusters`."""
