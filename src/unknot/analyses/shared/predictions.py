"""A fit's predictions as tables, and what is said about them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from unknot.analyses.shared.results import Analysis
from unknot.contrasts.prediction import predict
from unknot.data.source import Source
from unknot.diagnostics.extrapolation import FALSE_FLAGS, Pattern, unusual_rows
from unknot.inference.wald import Inference
from unknot.models.model import Model
from unknot.output.blocks import Block, Heading, Text, head
from unknot.output.old_table import OldTable
from unknot.output.result import Result, Tables
from unknot.output.tables import Columns
from unknot.output.words import counted, interval_from, listed, percent

_MOST_ROWS = 50
_MOST_UNUSUAL = 10
_MOST_REASONS = 6


def prediction_tables(inference: Inference, source: Source, pattern: Pattern) -> dict[str, Columns]:
    table, reasons = predict(inference, source)
    found = unusual_rows(pattern, source)
    unusual: Columns = {
        "row": np.array([each.row for each in found], dtype=int),
        "terms": [each.terms for each in found],
        "out_of_range": [each.out_of_range for each in found],
    }
    flags = np.isin(table["row"], unusual["row"])
    unknown: Columns = {
        "row": np.array([row for row, _ in reasons], dtype=int),
        "reason": [reason for _, reason in reasons],
    }
    return {"predictions": table | {"unusual": flags}, "unusual": unusual, "unknown": unknown}


def prediction_facts(
    tables: Mapping[str, Columns], source: Source, notes: Sequence[str] = ()
) -> dict[str, Any]:
    """`notes` are the model's own, where it is shown with its predictions."""
    return {
        "notes": [*notes, *_reading_notes(source), *_unknown_notes(tables["unknown"])],
        "n_unknown": int(np.isnan(tables["predictions"]["estimate"]).sum()),
        "n_unusual": len(tables["unusual"]["row"]),
        "false_flag_rate": FALSE_FLAGS,
    }


def _reading_notes(source: Source) -> list[str]:
    return [f"New rows: {note}" for note in source.notes]


def _unknown_notes(table: Columns) -> list[str]:
    """A sentence for each of the commonest reasons that a row has no prediction."""
    rows = defaultdict(list)
    for row, reason in zip(table["row"], table["reason"], strict=True):
        rows[reason].append(row)
    reasons = sorted(rows, key=lambda reason: -len(rows[reason]))
    notes = []
    for reason in reasons[:_MOST_REASONS]:
        count = len(rows[reason])
        numbers = listed((f"{row:,}" for row in rows[reason]), most=5)
        notes.append(f"No prediction for {'row' if count == 1 else 'rows'} {numbers}: {reason}.")
    if rest := sum(len(rows[reason]) for reason in reasons[_MOST_REASONS:]):
        notes.append(f"No prediction for {counted(rest, 'other row')}: see the table 'unknown'.")
    return notes


def predicted(
    fit: Analysis,
    source: Source,
    tables: Mapping[str, Columns],
    intervals: Inference | None = None,
) -> Result:
    """Predictions as a result of their own."""
    facts: dict[str, float] = {"n": source.height}
    facts |= {"level": intervals.level} if intervals else {}

    def blocks() -> list[Block]:
        return prediction_blocks(fit.model, source, tables, intervals)

    frames, inputs = Tables(tables, source.pandas), (*fit.inputs, *source.files)
    return Result("predict", facts | prediction_facts(tables, source), frames, [], blocks, inputs)


def prediction_blocks(
    model: Model, source: Source, tables: Mapping[str, Columns], intervals: Inference | None = None
) -> list[Block]:
    assert model.design.outcome
    table = tables["predictions"]
    outcome, count = model.design.outcome, len(table["row"])
    what = f"{outcome.title} = {outcome.event}" if outcome.event else outcome.title
    what = f"probability of {what}" if model.family.two_valued else what
    shown = head(table, _MOST_ROWS)
    if any(flags := shown.pop("unusual")):
        shown["text"] = ["unusual" if flag else "" for flag in flags]
    blocks: list[Block] = [
        Heading(f"Predicted {what}: {counted(count, 'row')}.", part="predictions"),
        *(Text(note, quiet=True) for note in _reading_notes(source)[:_MOST_REASONS]),
        OldTable(shown, {"ci_low": interval_from(intervals.level)} if intervals else {}),
    ]
    if count > _MOST_ROWS:
        blocks.append(
            Text(f"These are the first {_MOST_ROWS}. The table, and a saved .csv, hold them all.")
        )
    blocks += map(Text, _unknown_notes(tables["unknown"]))
    if intervals and intervals.covariance.root is not None:
        still = " The interval for a new value still assumes equal variance." * ("pi_low" in table)
        blocks.append(Text(f"Confidence intervals use the robust errors.{still}", quiet=True))
    return blocks + _unusual_blocks(tables["unusual"], count)


def _unusual_blocks(table: Columns, among: int) -> list[Block]:
    if not (count := len(table["row"])):
        return []
    shown = head(table, _MOST_UNUSUAL)
    labels = {"terms": "at odds with the other predictors", "out_of_range": "out of range"}
    within = sum(not names for names in table["out_of_range"])
    said = "The model has seen few rows like these, so its predictions there rest on its form."
    if within:
        said += f" In {counted(within, 'row')} no value is out of range: the combination is new."
    said += f" About {percent(FALSE_FLAGS)} of ordinary rows are flagged too."
    return [
        Heading(
            f"Unlike the rows fitted: {count:,} of {counted(among, 'row')}.", part="predictions"
        ),
        OldTable(shown, labels, dict.fromkeys(labels, "explained_by")),
        Text(said + " The table 'unusual' lists them all." * (count > _MOST_UNUSUAL)),
    ]
