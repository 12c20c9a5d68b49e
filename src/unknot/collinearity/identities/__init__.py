"""Sums, products and ratios that tie variables together in all rows, or nearly all."""
