"""`correlations`."""
