"""Multiple imputation of the predictors by chained equations."""
