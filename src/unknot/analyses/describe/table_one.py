"""Table 1 as a journal prints it."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from unknot.analyses.describe.characteristics import Characteristic, Characteristics
from unknot.analyses.describe.choices import COUNTS, MEAN, MEDIAN
from unknot.analyses.shared.labels import Labelling
from unknot.data.variables import Array
from unknot.descriptives.group_tests import is_simple
from unknot.descriptives.groups import Frequencies, Moments
from unknot.models.options import HAC
from unknot.models.spec import Spec
from unknot.output import cells
from unknot.output.cells import UNKNOWN, Figures
from unknot.output.tables import Column, Role, Spanner, Table
from unknot.output.words import counted, fixed, listed

OVERALL = "Overall"
_FORMS = {MEAN: "mean (SD)", MEDIAN: "median [IQR]", COUNTS: "n (%)"}
_PRESENT: dict[tuple[str, ...], int] = {
    ("0", "1"): 1,
    ("false", "true"): 1,
    ("no", "yes"): 1,
    ("yes", "no"): 0,
}
_MOST_DECIMALS = 8


class _Line(NamedTuple):
    label: str
    role: Role
    cells: Sequence[Figures | None]
    """For each group, and then for all."""
    of: Characteristic | None = None
    """The variable that this line opens."""


def journal_table(found: Characteristics, named: Labelling, tests: bool) -> Table:
    by = found.grouping.by
    lines = [line for row in found.rows for line in _lines(row, found, named)]
    data: dict[str, list[Any]] = {"label": [line.label for line in lines]}
    names = by.names if by else (OVERALL,)
    headings = [*(("No", "Yes") if names == ("FALSE", "TRUE") else names), OVERALL]
    groups = []
    for at, (heading, size) in enumerate(zip(headings, found.sizes, strict=True)):
        data[f"group {at}"] = [line.cells[at] for line in lines]
        groups.append(Column(f"group {at}", f"{heading} (n\xa0=\xa0{size:,})"))
    data["smd"] = [line.of.smd if line.of else None for line in lines]
    data["p_value"] = [line.of.test.p_value if line.of else None for line in lines]
    columns: list[Column | Spanner | None] = [Column("label", "Characteristic"), groups.pop()]
    caption = "Characteristics of the sample"
    if by:
        title = named.variable(by.title)
        columns += [Spanner(title, groups), Column("smd", "SMD", "decimals2")]
        columns.append(Column("p_value") if tests else None)
        caption += f", by {title}"
    notes = [" ".join(_notes(found, named)), *found.sampling]
    if by:
        notes += [_on_differences(found), _on_tests(found, named) if tests else ""]
    roles = [line.role for line in lines]
    return Table(data, columns, caption=caption, notes=notes, roles=roles, number=1)


def _lines(row: Characteristic, whole: Characteristics, named: Labelling) -> Iterator[_Line]:
    label = f"{named.variable(row.choice.name)}, {_FORMS[row.summary]}"
    found = row.found
    if isinstance(found, Moments):
        yield _Line(label, "plain", _measured(row, found), row)
    elif (at := _sole_level(row)) is not None:
        yield _Line(label, "plain", _counted(found, at), row)
    else:
        assert row.factor
        yield _Line(label, "plain", [None] * len(whole.sizes), row)
        for at, level in enumerate(row.factor.names):
            yield _Line(level, "level", _counted(found, at))
    if (missing := whole.sizes - found.n).any():
        yield _Line("Missing, n", "level", [Figures(fixed(each, 0)) for each in missing])


def _sole_level(row: Characteristic) -> int | None:
    """Of a variable that says whether something is so, the level at which it is."""
    if row.factor is None or row.choice.asked:
        return None
    return _PRESENT.get(tuple(name.lower() for name in row.factor.names))


def _counted(found: Frequencies, level: int) -> list[Figures]:
    def cell(count: int, share: float) -> Figures:
        if np.isnan(share):
            return UNKNOWN
        _, percent = cells.count_percent(share, 1).split(" ")
        return Figures(f"{fixed(count, 0)} {percent}")

    return list(map(cell, found.counts[:, level], found.shares[:, level]))


def _measured(row: Characteristic, found: Moments) -> list[Figures]:
    assert row.quartiles is not None
    deviations = np.sqrt(found.variance)
    low, _, high = row.quartiles[-1]
    spread = high - low if row.summary == MEDIAN and high > low else deviations[-1]
    decimals = min(max(cells.decimals_for(spread), int(spread < 100)), _MOST_DECIMALS)
    if row.summary == MEAN:
        return [cells.mean_sd(*each, decimals) for each in zip(found.mean, deviations, strict=True)]
    decimals = _needed(row.quartiles, decimals)
    return [cells.median_iqr(middle, q1, q3, decimals) for q1, middle, q3 in row.quartiles]


def _needed(values: Array, most: int) -> int:
    """Quartiles that are all whole need no decimal."""
    known = values[~np.isnan(values)]
    exact = (each for each in range(most) if np.allclose(known.round(each), known, 0, 1e-12))
    return next(exact, most)


def _notes(found: Characteristics, named: Labelling) -> Iterator[str]:
    spec, by, rows = found.grouping.spec, found.grouping.by, found.rows
    if spec.is_survey and spec.weights:
        yield "Counts are unweighted; all other figures use the sampling weights."
    if by and found.ungrouped:
        verb = "is" if found.ungrouped == 1 else "are"
        lost = counted(found.ungrouped, "observation")
        yield f"{lost} with no value of {named.variable(by.title)} {verb} in no column."
    if any(row.factor and (row.found.n < found.sizes).any() for row in rows):
        yield "Percentages are of those with a value."
    coded = (row for row in rows if row.factor and row.factor.names == ("0", "1"))
    if any(_sole_level(row) is not None for row in coded):
        yield "A variable coded 0 and 1 shows those with 1."
    used = {row.summary for row in rows}
    short = ["IQR, interquartile range (first and third quartiles)"] if MEDIAN in used else []
    short += ["SD, standard deviation"] if MEAN in used else []
    if short:
        yield f"{'; '.join(short)}."


def _on_differences(found: Characteristics) -> str:
    said = "SMD, absolute standardized mean difference"
    if any(row.factor and len(row.factor.levels) > 2 for row in found.rows):
        said += " (Yang and Dalton's for several categories)"
    if found.grouping.size > 2:
        said += ", averaged over all pairs of groups"
        if not all(row.found.n.all() for row in found.rows):
            said += " that have a value"
    if any(np.isinf(row.smd) for row in found.rows):
        said += ". It is infinite where two groups have no value in common"
    return f"{said}."


def _on_tests(found: Characteristics, named: Labelling) -> str:
    """A test that serves every variable of its form is named by that form."""
    said = []
    for summary, form in ((MEAN, "means"), (MEDIAN, "medians"), (COUNTS, "percentages")):
        methods: dict[str, list[str]] = {}
        for row in found.rows:
            if row.summary == summary and row.test.method:
                methods.setdefault(row.test.method, []).append(named.variable(row.choice.name))
        if methods:
            usual, *others = sorted(methods, key=lambda method: -len(methods[method]))
            rest = "; ".join(f"{each} for {listed(methods[each], most=99)}" for each in others)
            said.append(f"{usual} for {form}" + (f" ({rest})" if rest else ""))
    sentences = [f"Tests: {'; '.join(said)}."] if said else []
    if said and not is_simple(spec := found.grouping.spec):
        sentences.append(f"All allow for {_design(spec, named)}.")
    if any(row.test.method is None for row in found.rows):
        sentences.append("A dash marks a variable that these data cannot test.")
    return " ".join(sentences)


def _design(spec: Spec, named: Labelling) -> str:
    parts = ["the sampling weights"] if spec.is_survey and spec.weights else []
    if spec.strata:
        parts.append(f"strata of {named.variable(spec.strata)}")
    parts += [f"clusters of {named.variable(way)}" for way in spec.ways]
    if spec.errors == HAC:
        parts.append("autocorrelation")
    return listed(parts)
