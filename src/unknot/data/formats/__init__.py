"""A reader for each kind of file or frame, and the layout of a table in it."""
