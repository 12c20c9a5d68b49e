"""Ridge, the lasso and components, and the choice of their setting."""
