"""The rule for groups of collinear terms."""
