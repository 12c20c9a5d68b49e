"""A fit's predictions as tables, and what is said about them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from unknot.analyses.shared.results import Analysis
from unknot.data.source import Source
from unknot.diagnostics.extrapolation import FALSE_FLAGS, Pattern, unusual_rows
from unknot.findings.case import Case
from unknot.inference.wald import Inference
from unknot.models.model import Model
from unknot.output.blocks import Blocks, Section, quiet
from unknot.output.result import Result, Tables
from unknot.output.tables import Column, Columns, Interval, Table
from unknot.output.words import counted, percent, rows_listed

_MOST_ROWS = 50
_MOST_UNUSUAL = 10
_MOST_REASONS = 6


def tabulated(
    table: dict[str, Any], unknown: Columns, source: Source, pattern: Pattern
) -> dict[str, Columns]:
    unusual = unusual_rows(pattern, source)
    flags = np.isin(table["row"], unusual["row"])
    return {"predictions": table | {"unusual": flags}, "unusual": unusual, "unknown": unknown}


def prediction_facts(
    tables: Mapping[str, Columns], source: Source, notes: Sequence[str] = ()
) -> dict[str, Any]:
    """`notes` come first: those on the model and its intervals."""
    return {
        "notes": [*notes, *_reading_notes(source), *_unknown_notes(tables["unknown"])],
        "n_unknown": len(tables["unknown"]["row"]),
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
        these = rows_listed([f"{row:,}" for row in rows[reason]], most=5)
        notes.append(f"No prediction for {these}: {reason}.")
    if rest := sum(len(rows[reason]) for reason in reasons[_MOST_REASONS:]):
        notes.append(f"No prediction for {counted(rest, 'other row')}: see the table 'unknown'.")
    return notes


def interval_notes(inference: Inference) -> list[str]:
    """Where the intervals of predictions are not all that the model's options promise."""
    model = inference.model
    notes = []
    if inference.profile:
        notes.append("The intervals of predictions are Wald's, not from the profile likelihood.")
    if model.spec.robust and model.family.normal:
        notes.append("The interval for a new value still assumes equal variance.")
    if Case(model).overdispersed:
        notes.append("The intervals of predictions are too narrow, as they ignore overdispersion.")
    return notes


def outcome_label(model: Model) -> str:
    outcome = model.design.outcome
    assert outcome
    is_named = outcome.event and outcome.event != outcome.title
    return f"{outcome.title} = {outcome.event}" if is_named else outcome.title


def predicted(
    fit: Analysis, source: Source, tables: Mapping[str, Columns], intervals: Inference | None = None
) -> Result:
    """Predictions as a result of their own."""
    facts: dict[str, Any] = {"n": source.height}
    if intervals:
        facts |= {"level": intervals.level, "errors": intervals.covariance.kind}
    facts |= prediction_facts(tables, source, interval_notes(intervals) if intervals else ())
    blocks = partial(prediction_blocks, fit.model, source, tables, intervals)
    inputs = (*fit.inputs, *source.files)
    return Result("predict", facts, Tables(tables, source.pandas), [], blocks, inputs)


def prediction_blocks(
    model: Model, source: Source, tables: Mapping[str, Columns], intervals: Inference | None = None
) -> Blocks:
    table = tables["predictions"]
    count = len(table["row"])
    what = outcome_label(model)
    if model.family.two_valued:
        what = f"{model.family.mean_name} of {what}"
    columns: list[str | Interval] = ["row", "estimate"]
    notes = []
    if intervals:
        columns += ["std_error", Interval(intervals.level)]
        if "pi_low" in table:
            columns.append(Interval(intervals.level, "pi_low", "pi_high", heading="new value"))
        if model.spec.robust:
            notes.append("Confidence intervals use the robust errors.")
        notes += interval_notes(intervals)
    if table["unusual"][:_MOST_ROWS].any():
        table = {**table, "text": np.where(table["unusual"], "unusual", "")}
        columns.append("text")
    said: Blocks = [
        quiet(*_reading_notes(source)[:_MOST_REASONS]),
        Table(table, columns, notes=notes, most=_MOST_ROWS),
        "The table, and a saved .csv, hold them all." if count > _MOST_ROWS else None,
        _unknown_notes(tables["unknown"]),
        _unusual_section(tables["unusual"], count),
    ]
    return [Section("predictions", f"Predicted {what}: {counted(count, 'row')}.", said)]


def _unusual_section(table: Columns, among: int) -> Section | None:
    if not (count := len(table["row"])):
        return None
    said = "The model has seen few rows like these, so its predictions there rest on its form."
    if within := sum(not names for names in table["out_of_range"]):
        said += f" In {counted(within, 'row')} no value is out of range: the combination is new."
    said += f" About {percent(FALSE_FLAGS)} of ordinary rows are flagged too."
    if count > _MOST_UNUSUAL:
        said += " The table 'unusual' lists them all."
    terms = Column("terms", "at odds with the other predictors", "short_list")
    outside = Column("out_of_range", "out of range", "short_list")
    title = f"Unlike the rows fitted: {count:,} of {counted(among, 'row')}."
    shown = Table(table, ["row", terms, outside], most=_MOST_UNUSUAL)
    return Section("unusual", title, [shown, said])
