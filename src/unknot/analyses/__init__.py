"""The public functions, one a file. Each returns a Result."""
