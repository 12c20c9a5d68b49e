"""Formula text to terms: the grammar, the term algebra and the allowed functions."""
