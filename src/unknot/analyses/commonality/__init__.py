"""`commonality`."""
