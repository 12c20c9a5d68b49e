"""Linear and generalized fits, and inference from them."""
