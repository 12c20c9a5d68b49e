"""Passes over batches, the small summary they give, and its rank."""
