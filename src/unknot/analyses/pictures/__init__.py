"""Which pictures each result has, what they show, and their text alternatives.

Each `draw` imports its own drawing code, since that loads matplotlib.
"""
