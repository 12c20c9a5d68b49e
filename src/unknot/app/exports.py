"""What the user takes away, as the bytes of a file."""

import tempfile
from dataclasses import replace
from pathlib import Path
from threading import Lock

from unknot.output.blocks import Chart
from unknot.output.images import to_image
from unknot.output.result import Result
from unknot.output.tables import Table

DRAWING = Lock()
"""Held to draw, since matplotlib's threads share a parser of text."""


def result_file(result: Result, ending: str) -> bytes:
    with DRAWING, tempfile.TemporaryDirectory() as folder:
        result.save(path := Path(folder, "result").with_suffix(f".{ending}"))
        return path.read_bytes()


def table_file(table: Table, ending: str) -> bytes:
    """As it is shown, but with every row."""
    whole = replace(table, most=None)
    if ending == "docx":
        from unknot.output.word import to_word  # Slow to import.

        return to_word([whole])
    from unknot.output.workbook import to_workbook

    return to_workbook({}, {}, [], [replace(whole, number=table.number or 1)])


def picture_file(chart: Chart, ending: str) -> bytes:
    with DRAWING:
        return to_image(chart.draw(), ending)
