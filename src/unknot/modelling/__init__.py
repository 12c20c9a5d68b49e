"""Building a model: describing its variables, its effects, and comparing and selecting."""
