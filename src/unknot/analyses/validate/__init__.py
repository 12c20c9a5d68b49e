"""The function `validate`, with its text and its picture."""
