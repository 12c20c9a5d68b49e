"""Measures of collinearity. Nothing here judges or draws."""
