"""Taking what an analysis says, and fitting it for a reader who has only the report."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from unknot.analyses.shared.results import Analysis, callouts, introduction
from unknot.models.model import Model
from unknot.notes import Note
from unknot.output.blocks import Block, Bullets, Heading, Text, flatten, pick
from unknot.output.result import Result
from unknot.output.tables import Table

_MOST_ROWS = 30
_SIZES = {"vif": "VIF", "shift": "shift"}
"""The columns by which a long table is cut down, as a reader knows them."""


def excerpt(found: Result, without: Sequence[str] = (), title: str = "") -> list[Block]:
    """What an analysis says, less its introduction and findings, which a report gives once.

    `without` names the parts to leave out. `title` heads the first table, if that has no heading.
    """
    assert isinstance(found, Analysis)
    opening, *known = introduction(found.model) + callouts(found.findings)
    known += [Text(str(each), quiet=True) for each in found.model.source.notes]
    kept: list[Block] = []
    wanted = True
    for block in list(flatten(found.blocks()))[1:]:
        if isinstance(block, Heading):
            wanted, title = block.part not in without, ""
        if isinstance(block, Table) and title:
            kept.append(Heading(title))
            title = ""
        if wanted and block != opening and not (isinstance(block, Text) and block in known):
            kept.append(block)
    return adapted(kept)


def remarks(model: Model) -> list[Block]:
    """The rows lost, the reference levels and how the file was read."""
    said = adapted(introduction(model))
    return [Text(unquoted(each.text, model)) for each in said if isinstance(each, Text)]


def unquoted(note: str, model: Model) -> str:
    """A note on the file may end by quoting a line of it, with columns that no one analysed."""
    typed = (each for each in model.source.notes if isinstance(each, Note))
    return next((each.unquoted() for each in typed if str(each) == note), note)


def pictures(found: Result, *names: str) -> list[Block]:
    charts = found.charts()
    return [charts[name] for name in names if name in charts]


def adapted(blocks: Iterable[Block]) -> list[Block]:
    """Commands and pointers are left out: the reader cannot use them, and they may hold a path."""
    said: list[Block] = []
    for block in blocks:
        match block:
            case Heading():
                said.append(replace(block, level=3))
            case Text(pointer=False) | Bullets():
                said.append(block)
            case Table():
                said += _shortened(block)
    return said


def _shortened(table: Table) -> Iterator[Block]:
    key = next((key for key in _SIZES if key in table.data), None)
    if key is None or "adjusted" in table.data or len(table.data[key]) <= _MOST_ROWS:
        yield table
        return
    sizes = np.nan_to_num(np.abs(np.asarray(table.data[key], float)))
    rows = np.argsort(-sizes, kind="stable")[:_MOST_ROWS].tolist()
    yield replace(table, data=pick(table.data, list(table.data), rows))
    yield Text(f"Of {len(sizes):,}, the {_MOST_ROWS} with the largest {_SIZES[key]}.", quiet=True)
