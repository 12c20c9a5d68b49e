"""Variables one at a time and in pairs."""
