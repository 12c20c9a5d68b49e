"""Effects that are sums of coefficients: slopes, adjusted means, regions and predictions."""
