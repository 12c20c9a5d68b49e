"""Changes to a model that lessen its collinearity."""
