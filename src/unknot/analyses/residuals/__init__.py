"""`residuals`."""
