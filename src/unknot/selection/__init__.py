"""Choosing among models: stepwise search, nested tests, and how estimates move."""
