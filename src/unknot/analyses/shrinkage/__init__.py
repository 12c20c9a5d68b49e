"""`ridge`, `lasso`, `pcr` and `pls`."""
