"""How a description is shown: a short table for each kind of thing that it found."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date, timedelta
from functools import partial
from itertools import groupby
from typing import Any

from unknot.analyses.shared.results import columns_of
from unknot.descriptives.summaries import FIGURES, Profile
from unknot.descriptives.suspect_values import CODE
from unknot.output.blocks import Block, Heading, Text, pick, pointer
from unknot.output.data import records
from unknot.output.old_table import OldTable
from unknot.output.tables import Columns
from unknot.output.words import counted, listed, number, percent, plain

_MOST_ROWS, _MOST_LEVELS, _MOST_NOTES = 60, 8, 12
_Row = Mapping[str, Any]


def drawn(
    profiles: Mapping[str, Profile], tables: Mapping[str, Columns], notes: Sequence[str]
) -> list[Block]:
    said: list[Block] = [Text("Each is summarised on all its own rows, unweighted.", quiet=True)]
    variables = tables["variables"]
    measured = [at for at, each in enumerate(profiles.values()) if each.measured]
    others = [at for at, each in enumerate(profiles.values()) if each.counted or not each.measured]
    if measured:
        said += _section("Numbers", pick(variables, ["variable", "missing", *FIGURES], measured))
    if others:
        contents = [_contents(each) for each in profiles.values()]
        shown = dict(pick(variables, ["variable", "kind", "missing"], others))
        said += _section("Categories and others", shown | {"text": [contents[at] for at in others]})
    said += [Text(each, quiet=True) for each in notes[:_MOST_NOTES]]
    if len(notes) > _MOST_NOTES:
        said.append(pointer(f"See facts for {len(notes) - _MOST_NOTES} more notes."))
    said += _suspects(records(tables.get("suspects", {})))
    if "coding" in tables:
        said += _section("Dummy coding", _by_variable(tables["coding"], _dummies))
    if "outcome" in tables:
        said += _with_outcome(tables)
    return said


def _section(
    title: str, columns: Columns, labels: Mapping[str, str] | None = None, part: str = ""
) -> list[Block]:
    count = len(next(iter(columns.values())))
    title += f" (the first {_MOST_ROWS} of {count:,})" * (count > _MOST_ROWS)
    styles = dict.fromkeys(columns, "text") | {"missing": "n"}
    styles |= {key: key for key in ("n", "mean", "sd", "value", "chi_squared", "p_value")}
    styles |= dict.fromkeys(FIGURES[2:], "mean")
    shown = pick(columns, list(columns), range(min(count, _MOST_ROWS)))
    return [
        Heading(title, part=part),
        OldTable(shown, {"variable": "", "q1": "Q1", "q3": "Q3", **(labels or {})}, styles),
    ]


def _contents(found: Profile) -> str:
    if found.kind == "date" and found.figures:
        return " to ".join(_day(found.figures[key]) for key in ("min", "max"))
    if found.kind == "time" and found.figures:
        return f"{number(found.figures['min'])} to {number(found.figures['max'])} days"
    if found.n and found.distinct is None:
        return "very many different values"
    if not found.counted:
        return counted(found.distinct, "different value") if found.distinct else ""
    total = found.counts.sum()
    levels = (
        f"{found.spelt(at)}: {n:,} ({percent(n / total)})" for at, n in enumerate(found.counts)
    )
    return _joined(levels)


def _joined(items: Iterable[str]) -> str:
    return listed(items, most=_MOST_LEVELS)


def _day(days: float) -> str:
    try:
        return str(date(1970, 1, 1) + timedelta(days))
    except OverflowError:
        return f"day {plain(days)}"


def _suspects(rows: Sequence[_Row]) -> list[Block]:
    if not rows:
        return [Text("No code for missing, stray value or rare level was noticed.")]

    def where(row: _Row) -> str:
        first = ", ".join(map(str, row["rows"][:3]))
        return first + f" and {row['n'] - 3:,} more" * (row["n"] > 3)

    shown = {
        "variable": [row["variable"] for row in rows],
        "values": [
            ", ".join(row["values"][:4]) + ", ..." * (len(row["values"]) > 4) for row in rows
        ],
        "reason": [row["reason"] for row in rows],
        "rows": list(map(where, rows)),
    }
    said = _section("Worth a second look", shown)
    said.append(
        Text("Nothing was changed: finite values all count in the figures shown.", quiet=True)
    )
    if any(row["reason"] == CODE for row in rows):
        advice = "To read a code as missing, pass --missing (in Python, read(..., missing=...))."
        said.append(pointer(advice))
    return said


def _by_variable(table: Columns, say: Callable[[list[_Row]], Mapping[str, str]]) -> Columns:
    groups = groupby(records(table), lambda row: (row["variable"], row.get("by")))
    return columns_of([{"variable": name, **say(list(group))} for (name, _), group in groups])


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


def _with_outcome(tables: Mapping[str, Columns]) -> list[Block]:
    table, section = tables["outcome"], partial(_section, part="outcome")
    keys = ["variable", "n", "measure", "value", *["chi_squared"] * ("crosstabs" in tables)]
    said = section("Each predictor alone, with the outcome", pick(table, [*keys, "p_value"]))
    caveat = "These are unadjusted. A p-value says whether there is a link, not how strong."
    if any(each < 5 for each in table["least_expected"]):
        caveat += " Some cells expect under 5 rows, so p for χ² is rough."
    said.append(Text(caveat, quiet=True))
    if "groups" in tables:
        said += section("Means by group", _by_variable(tables["groups"], _means))
    if "crosstabs" in tables:
        cells = records(tables["crosstabs"])
        outcomes = list(dict.fromkeys(cell["outcome"] for cell in cells))[:_MOST_LEVELS]
        lines: dict[str, dict[str, str]] = {}
        for cell in cells:
            line = lines.setdefault(f"{cell['variable']}: {cell['level']}", {})
            line[cell["outcome"]] = f"{cell['count']:,} ({percent(cell['share'])})"
        shown = {"variable": list(lines)}
        shown |= {
            f"= {each}": [line.get(each, "0") for line in lines.values()] for each in outcomes
        }
        labels = {f"= {each}": each for each in outcomes}
        said += section("Rows with each outcome, and their share of the level", shown, labels)
    return said
