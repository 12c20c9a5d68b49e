"""Errors, intervals and tests. `infer(model)` is the only source of them."""
