"""Building a model: comparison and selection."""
