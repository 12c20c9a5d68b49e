"""Measurements of a model. Nothing here judges or draws."""
