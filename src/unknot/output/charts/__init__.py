"""Drawing with matplotlib, from plain arrays. It is imported only when a picture is drawn."""
