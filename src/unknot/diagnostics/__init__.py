"""Residuals, influence, calibration and specification tests. Nothing here judges or draws."""
