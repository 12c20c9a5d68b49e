"""Taking what an analysis says, and fitting it for a reader who has only the report.

An analysis that was not run is None, and gives nothing.
"""

from dataclasses import replace

import numpy as np

from unknot.output.blocks import Block, Blocks, Command, Heading, Text, flatten, sections
from unknot.output.result import Result
from unknot.output.tables import Table

_MOST_ROWS = 30
_SIZES = {"vif": ("vif", "VIF"), "by_predictor": ("vif", "VIF"), "refit": ("shift", "shift")}
"""For a section whose table may be long: the column to cut it down by, and a reader's word."""


def excerpt(found: Result | None, *names: str, **titled: str) -> list[Block]:
    """Some sections of an analysis. A keyword names one too, with a title should it have none."""
    said: list[Block] = []
    for section in sections(found.blocks() if found else [], *names, *titled):
        title = section.title or titled.get(section.name, "")
        blocks = for_readers([replace(section, title=title)])
        if all(isinstance(each, Heading) for each in blocks):
            continue
        size = _SIZES.get(section.name)
        said += [_largest(b, *size) if size and isinstance(b, Table) else b for b in blocks]
    return said


def pictures(found: Result | None, *names: str) -> list[Block]:
    charts = found.charts() if found else {}
    return [charts[name] for name in names if name in charts]


def for_readers(blocks: Blocks) -> list[Block]:
    """Commands and pointers are left out: the reader cannot use them, and they may hold a path."""
    return [
        block
        for block in flatten(blocks, level=3)
        if not (isinstance(block, Command) or (isinstance(block, Text) and block.pointer))
    ]


def _largest(table: Table, key: str, word: str) -> Table:
    sizes = np.nan_to_num(np.abs(np.asarray(table.data[key], float)))
    if len(sizes) <= _MOST_ROWS:
        return table
    rows = np.argsort(-sizes, kind="stable")[:_MOST_ROWS].tolist()
    note = f"Of {len(sizes):,}, the {_MOST_ROWS} with the largest {word}."
    return replace(table, rows=rows, notes=[note, *table.notes])
