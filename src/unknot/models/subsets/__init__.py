"""The deviances of many submodels at once, for a stepwise search."""
