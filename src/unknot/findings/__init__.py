"""Judgement: one rule a file, with thresholds, ranking and advice."""
