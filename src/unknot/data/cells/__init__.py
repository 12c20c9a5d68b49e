"""What a column holds: numbers, dates or levels."""
