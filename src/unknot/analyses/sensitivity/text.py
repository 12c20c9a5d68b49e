"""The changes as a table, those that move the effect most first."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from unknot.analyses.shared.changes import MOST_SHOWN
from unknot.analyses.shared.results import callouts, introduction
from unknot.models.model import Model
from unknot.output.blocks import Blocks, Section
from unknot.output.finding import Finding
from unknot.output.tables import Column, Columns, Interval, Table
from unknot.output.words import capital, counted, listed

CAUTION = (
    "These intervals and p-values ignore the search. If a model is chosen for its result, they "
    "overstate the evidence. Choose by what is known of the subject, and report what was tried."
)
_NOT_A_CAUSE = (
    "A shift does not show which model is right: a confounder, a mediator and a consequence of the "
    "outcome can all cause one."
)
NOT_TRIED = "Not tried, to save time."
_MOST_NOTES = 8


def sensitivity_blocks(
    model: Model, table: Columns, facts: Mapping[str, Any], findings: Sequence[Finding]
) -> Blocks:
    steps = [
        "as it is" if change == "none" else f"{change} {label}"
        for change, label in zip(table["change"], table["term_label"], strict=True)
    ]
    shown = {**table, "step": steps}
    labels = list(dict.fromkeys(table["label"]))
    effect = [
        Column("label", "") if labels[1:] else None,
        Column("effect", model.family.scale.name, "effect"),
        Interval(model.spec.level, "effect_low", "effect_high", format="effect"),
        Column("shift", "shift", "percent"),
        Column("width_ratio", "CI width", "decimals2"),
    ]
    columns = [
        Column("step", "", "text"),
        *(effect if facts["exposure"] else []),
        Column("max_vif", "largest VIF", "digits3"),
        "n" if any(table["rows_lost"]) else None,
    ]
    title = f"The effect of {listed(facts['exposure'])}" if facts["exposure"] else "The largest VIF"
    if len(labels) == 1 and facts["exposure"]:
        title = f"The effect of {labels[0]}"
    rows = _ranked(table, len(labels))
    notes = [*_definitions(model, table, facts), *_remarks(table, steps, rows)]
    changes = Table(shown, columns, notes=notes, rows=rows, most=MOST_SHOWN)
    return [
        introduction(model, "Changes to"),
        Section("sensitivity", f"{title}, one change at a time", [changes, CAUTION]),
        callouts(findings),
    ]


def _ranked(table: Columns, count: int) -> list[int]:
    """The rows that were fitted. The `count` rows of each model stay together."""
    with np.errstate(all="ignore"):
        if np.isfinite(table["estimate"]).any():
            estimates = table["estimate"].reshape(-1, count)
            moves = np.abs(estimates - estimates[0]) / table["std_error"][:count]
        else:
            moves = np.abs(np.log(table["max_vif"] / table["max_vif"][0])).reshape(-1, count)
    sizes = np.where(np.isnan(moves), np.inf, moves).max(axis=1).round(9)
    models = [0, *(1 + np.argsort(-sizes[1:], kind="stable")).tolist()]
    rows = (model * count + at for model in models for at in range(count))
    return [at for at in rows if table["n"][at] is not None]


def _definitions(model: Model, table: Columns, facts: Mapping[str, Any]) -> Iterator[str]:
    if facts["exposure"]:
        scale = model.family.scale
        of = f"log {scale.name}" if scale.is_ratio else "estimate"
        yield f"The shift is the change in the {of}, and the width a ratio to the model as it is."
        yield _NOT_A_CAUSE
    if any(table["rows_lost"]):
        yield "Where the rows differ, some of the change may come from that alone."
    if facts["not_tried"]:
        yield (
            f"To save time, {counted(facts['not_tried'], 'change')} went untried. Name the "
            "candidates that matter, or raise refits."
        )


def _remarks(table: Columns, steps: Sequence[str], rows: Sequence[int]) -> Iterator[str]:
    """Those of the rows that are shown, and then of the changes that could not be made."""
    failed = [at for at, n in enumerate(table["n"]) if n is None]
    noted = (
        at for at in [*rows[:MOST_SHOWN], *failed] if table["note"][at] not in (None, NOT_TRIED)
    )
    remarks = list(dict.fromkeys(f"{capital(steps[at])}: {table['note'][at]}" for at in noted))
    yield from remarks[:_MOST_NOTES]
    if more := len(remarks[_MOST_NOTES:]):
        yield f"The result's table has {counted(more, 'more note')}."
