"""`effects`."""
