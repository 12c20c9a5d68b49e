"""Rows, or one cluster, that decide an estimate."""
