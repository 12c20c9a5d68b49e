"""How a description is shown: a short table for each kind of thing that it found."""

from collections.abc import Callable, Mapping, Sequence
from datetime import date, timedelta
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np

from unknot.analyses.correlations.text import sparse_cells
from unknot.analyses.shared.results import columns_of
from unknot.descriptives.summaries import VariableSummary
from unknot.descriptives.suspect_values import CODE
from unknot.output.blocks import Blocks, Section, pointer, quiet
from unknot.output.data import records
from unknot.output.tables import Column, Columns, Table
from unknot.output.words import counted, listed, number, percent, plain

_MOST_LEVELS = 8
_MOST_NOTES = 12
_Row = Mapping[str, Any]
_table = partial(Table, most=60)
_joined = partial(listed, most=_MOST_LEVELS)
_VARIABLE = Column("variable", "")
_MISSING = Column("missing", format="count")
_QUANTILES = {"min": "min", "q1": "Q1", "median": "median", "q3": "Q3", "max": "max"}


def description(
    summaries: Sequence[VariableSummary],
    tables: Mapping[str, Columns],
    notes: Sequence[str],
    weighted: bool,
) -> Blocks:
    coding = tables.get("coding")
    return [
        Section("variables", "", _variables(summaries, tables["variables"], weighted)),
        shown_notes(notes),
        suspects_section(records(tables.get("suspects", {}))),
        Section("coding", "Dummy coding", [_by_variable(coding, _dummies)]) if coding else None,
    ]


def shown_notes(notes: Sequence[str]) -> Section:
    unshown = len(notes) - _MOST_NOTES
    more = pointer(f"See facts for {unshown} more notes.") if unshown > 0 else None
    return Section("notes", "", [quiet(*notes[:_MOST_NOTES]), more])


def _variables(summaries: Sequence[VariableSummary], table: Columns, weighted: bool) -> Blocks:
    measured = [at for at, each in enumerate(summaries) if each.measured]
    others = [at for at, each in enumerate(summaries) if each.counted or not each.measured]
    quantiles = (Column(key, heading, "digits4") for key, heading in _QUANTILES.items())
    numbers = _table(table, [_VARIABLE, _MISSING, "mean", "sd", *quantiles], rows=measured)
    contents = {**table, "text": list(map(_contents, summaries))}
    categories = _table(contents, [_VARIABLE, "kind", _MISSING, "text"], rows=others)
    how = " Means, SDs, quartiles and shares are weighted; counts are of rows." if weighted else ""
    return [
        quiet(f"Each is summarised on all its own rows.{how}"),
        Section("numbers", "Numbers", [numbers]) if measured else None,
        Section("categories", "Categories and others", [categories]) if others else None,
    ]


def _contents(found: VariableSummary) -> str:
    if found.kind == "date" and found.figures:
        return " to ".join(_day(found.figures[key]) for key in ("min", "max"))
    if found.kind == "time" and found.figures:
        return f"{number(found.figures['min'])} to {number(found.figures['max'])} days"
    if found.n and found.distinct is None:
        return "very many different values"
    if not found.counted:
        return counted(found.distinct, "different value") if found.distinct else ""
    shares = found.shares
    return _joined(
        f"{found.spelt(at)}: {n:,} ({percent(shares[at])})" for at, n in enumerate(found.counts)
    )


def _day(days: float) -> str:
    try:
        return str(date(1970, 1, 1) + timedelta(days))
    except OverflowError:
        return f"day {plain(days)}"


def suspects_section(rows: Sequence[_Row]) -> Section:
    if not rows:
        all_clear = "No sign of a code for missing, a stray value or a rare level."
        return Section("suspects", "", [all_clear])

    def shortened(row: _Row) -> _Row:
        values = [*row["values"][:4], "..."] if len(row["values"]) > 4 else row["values"]
        more = f" and {row['n'] - 3:,} more" if row["n"] > 3 else ""
        first = ", ".join(map(str, row["rows"][:3]))
        return {**row, "values": ", ".join(values), "rows": first + more}

    table = _table(
        columns_of(list(map(shortened, rows))),
        [_VARIABLE, "values", "reason", "rows"],
        notes=["Nothing was changed: finite values all count in the figures shown."],
    )
    advice = pointer(
        "To read a code as missing, pass --missing (in Python, read(..., missing=...))."
    )
    has_code = any(row["reason"] == CODE for row in rows)
    return Section("suspects", "Worth a second look", [table, advice if has_code else None])


def _by_variable(table: Columns, say: Callable[[list[_Row]], Mapping[str, str]]) -> Table:
    groups = groupby(records(table), lambda row: (row["variable"], row.get("by")))
    return _table(columns_of([{"name": name, **say(list(group))} for (name, _), group in groups]))


def _dummies(rows: Sequence[_Row]) -> dict[str, str]:
    columns = _joined(row["column"] for row in rows if row["column"])
    return {
        "reference": "(none)" if rows[0]["column"] else rows[0]["level"],
        "columns, each 1 at its level and otherwise 0": columns or "(only in interactions)",
    }


def _means(rows: Sequence[_Row]) -> dict[str, str]:
    def one(row: _Row) -> str:
        deviation = "" if row["sd"] is None else f" ({number(row['sd'])})"
        return f"{row['level']}: {number(row['mean'], 4)}{deviation}"

    return {"by": rows[0]["by"], "mean (SD)": _joined(map(one, rows))}


def with_outcome(tables: Mapping[str, Columns], notes: Sequence[str], unit: str) -> Section | None:
    """`unit` is what a cross-tabulation counts."""
    if not (table := tables.get("outcome")):
        return None
    chi_squared = None if np.isnan(table["chi_squared"]).all() else "chi_squared"
    caveat = "These are unadjusted. A p-value says whether there is a link, not how strong."
    keys = ["n", "measure", "value", chi_squared, "p_value"]
    tests = _table(table, [_VARIABLE, *keys], notes=[caveat, sparse_cells(table), *notes])
    parts = [Section("tests", "Each predictor alone, with the outcome", [tests])]
    if "groups" in tables:
        parts.append(Section("means", "Means by group", [_by_variable(tables["groups"], _means)]))
    if "crosstabs" in tables:
        title = f"{unit} with each outcome, and their share of the level"
        parts.append(Section("crosstabs", title, [_crosstabs(records(tables["crosstabs"]))]))
    return Section("outcome", "", parts)


def _crosstabs(cells: Sequence[_Row]) -> Table:
    outcomes = list(dict.fromkeys(cell["outcome"] for cell in cells))[:_MOST_LEVELS]
    lines: dict[str, dict[str, str]] = {}
    for cell in cells:
        line = lines.setdefault(f"{cell['variable']}: {cell['level']}", {})
        line[cell["outcome"]] = f"{cell['count']:,} ({percent(cell['share'])})"
    counts = {f"= {each}": [line.get(each, "0") for line in lines.values()] for each in outcomes}
    return _table({"name": list(lines), **counts}, ["name", *map(Column, counts, outcomes)])


def capacity(facts: Mapping[str, Any], two_valued: bool) -> Section | None:
    if not facts.get("n_coefficients"):
        return None
    said = f"{counted(facts['n_coefficients'], 'coefficient')}, not counting an intercept: "
    said += f"{facts['rows_per_coefficient']:,.1f} rows for each"
    if "absorbed" in facts:
        said += ", beyond the fixed effects"
    if not np.isnan(events := facts["events_per_coefficient"]):
        said += f", and {events:,.1f} events"
        if two_valued:
            said += " (or non-events, if they are fewer)"
    return Section("capacity", "", [said + "."])
