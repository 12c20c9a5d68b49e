"""The rule for rows that the errors take to be independent, and that are not."""
