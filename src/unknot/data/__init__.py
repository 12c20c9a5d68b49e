"""Frames and files as replayable batches of typed variables."""
