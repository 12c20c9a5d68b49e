"""Results, the blocks they are said in, and one renderer a format. No statistics."""
