"""`describe`."""
