"""One rule a file. Each returns evidence, and no words."""
