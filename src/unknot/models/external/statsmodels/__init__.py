"""Fits of statsmodels, each read into one description."""
