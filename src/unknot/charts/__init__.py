"""Drawing, from plain arrays and labels. It loads matplotlib, so import it only to draw."""
