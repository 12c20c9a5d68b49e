"""Rows that are not in memory: large files, lazy frames and Spark."""
