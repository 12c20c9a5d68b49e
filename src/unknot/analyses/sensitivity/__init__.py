"""What dropping or adding each predictor would do."""
