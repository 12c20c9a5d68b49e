"""Table 1 as a result of `describe`, and for a model's own rows."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from unknot.analyses.describe.characteristics import Characteristics, characteristics, rows_of
from unknot.analyses.describe.choices import (
    apart_from,
    outcomes_in,
    predictors_in,
    read_by,
    read_summary,
    title_of,
)
from unknot.analyses.describe.subject import Subject
from unknot.analyses.describe.suspects import suspects_table
from unknot.analyses.describe.table_one import OVERALL, journal_table
from unknot.analyses.describe.text import shown_notes, suspects_section
from unknot.analyses.shared.labels import Labelling, labelling
from unknot.analyses.shared.results import columns_of, source_notes, subset_sentence, weighting
from unknot.data.source import Source
from unknot.descriptives.groups import Moments
from unknot.design.screening import OUTSIDE_SUBSET
from unknot.errors import InputError
from unknot.formula.syntax import Name, Node, names_in
from unknot.formula.terms import Formula
from unknot.formula.trials import trials_in
from unknot.models.cases import count_complete
from unknot.models.model import Model
from unknot.models.options import FREQUENCY, PRECISION
from unknot.models.spec import Spec
from unknot.models.weights import population_weights
from unknot.output.blocks import Blocks, Heading, Section
from unknot.output.data import records, to_builtins
from unknot.output.result import Result, Tables
from unknot.output.tables import Columns, Table
from unknot.output.words import counted, listed

_FIGURES = ("count", "share", "mean", "sd", "q1", "median", "q3")


class Request(NamedTuple):
    by: str | None
    summary: Mapping[str, str] | None
    tests: bool
    labels: Mapping[str, str] | None


class TableOne(NamedTuple):
    table: Table
    tables: dict[str, Columns]
    """The unrounded figures."""
    left_out: list[str]
    """Sentences on the variables that are not shown."""


def table_one(
    model: Model, named: Labelling, by: str | None = None, outcome: bool = False
) -> TableOne:
    """The predictors, and the `outcome` if asked, as observed in a model's rows. It has no tests.

    The model needs its values and its formula. A `by` that cannot make groups is an InputError.
    """
    source, spec = rows_of(model)
    formula = model.design.formula
    nodes = predictors_in(formula, source) + (outcomes_in(formula, spec) if outcome else [])
    groups = _groups(by, nodes, source)
    found = characteristics(source, spec, apart_from(groups, nodes), groups, {}, tests=False)
    return TableOne(journal_table(found, named, tests=False), _tables(found), found.left_out)


def describe_groups(
    subject: Subject, request: Request, limits: Mapping[str, tuple[float, float]]
) -> Result:
    source, spec, written, model, remarks = subject
    if request.tests and request.by is None:
        raise InputError("tests compare groups. Name the variable that makes them in by.")
    counts = population_weights(spec, source) if spec.weight_type == FREQUENCY else None
    height = count_complete(source, [], counts)
    inside = height if spec.subset is None else count_complete(source, [OUTSIDE_SUBSET], counts)
    notes = [*source_notes(spec, source), *(written.notes if written else ()), *remarks]
    notes += _on_options(spec, written, inside, height)
    if written:
        nodes = predictors_in(written, source) + outcomes_in(written, spec)
    else:
        nodes = [Name(name) for name in source.names if name not in (spec.weights, *spec.roles)]
    if model:
        source, spec = rows_of(model)
    by = _groups(request.by, nodes, source)
    nodes = apart_from(by, [*nodes, *map(Name, limits)])
    found = characteristics(source, spec, nodes, by, read_summary(request.summary, source), True)
    shown = names_in(*(row.choice.node for row in found.rows))
    grouped = names_in(by) if by else ()
    named = labelling(source, [*shown, *grouped], request.labels)
    n = int(found.sizes[-1])
    if lost := inside - n - found.ungrouped:
        reason = "that the model does not use" if model else f"that lack {_needs(spec)}"
        notes.append(f"Left out: {counted(lost, 'row')} {reason}.")
    notes += found.left_out
    notes += [note for each in source.variables([*grouped, *shown]) for note in each.notes]
    sentences = list(dict.fromkeys(map(str, notes)))
    doubts = suspects_table(found.inside, {name: found.summaries[name] for name in shown}, limits)
    tables = _tables(found) | ({"suspects": doubts} if doubts else {})
    table = journal_table(found, named, request.tests)
    facts: dict[str, Any] = {"n": n, "n_dropped": inside - n, "n_rows": inside}
    if factor := found.grouping.by:
        facts |= {"by": factor.title, "n_ungrouped": found.ungrouped}
        facts["groups"] = dict(zip(factor.names, found.sizes, strict=False))
    if spec.weights:
        facts |= {"weights": spec.weights, "weight_type": spec.weight_type}
    facts["notes"] = [*sentences, *found.sampling]

    def blocks() -> Blocks:
        rows = f"{n:,} of {counted(height, 'row')}" if n < height else counted(n, "row")
        return [
            Heading(f"{counted(len(found.rows), 'variable')} in {rows}."),
            Section("characteristics", "", [table]),
            shown_notes(sentences),
            suspects_section(records(doubts)) if doubts else None,
        ]

    frames = Tables(tables, source.pandas)
    return Result("describe", to_builtins(facts), frames, [], blocks, source.files)


def _groups(by: str | None, nodes: Sequence[Node], source: Source) -> Node | None:
    """If the formula gives the groups an order or names, they are kept."""
    if by is None:
        return None
    coded = {title_of(node): node for node in nodes if not isinstance(node, Name)}
    return coded.get(source.match(by) or by) or read_by(by, source)


def _needs(spec: Spec) -> str:
    weights = [f"a weight above 0 in {spec.weights}"] if spec.weights else []
    return listed([*weights, *spec.roles], "or")


def _on_options(spec: Spec, written: Formula | None, inside: int, height: int) -> Iterator[str]:
    if spec.weight_type == PRECISION:
        yield (
            f"The table is not weighted, as {spec.weights} is taken as precision weights. "
            "weight_type can say frequency or sampling."
        )
    elif spec.weights and spec.weight_type:
        yield weighting(spec)
    elif spec.weights or (written and written.weights):
        yield "The table is not weighted, as the type of the model's weights is not known."
    if written and trials_in(written.outcome):
        yield "Each row counts once, however many trials it has."
    if spec.subset is not None:
        yield subset_sentence(spec.subset, inside, height)


def _tables(found: Characteristics) -> dict[str, Columns]:
    tables = {"characteristics": columns_of(list(_figures(found)))}
    if found.grouping.by:
        tables["differences"] = {
            "variable": [row.choice.name for row in found.rows],
            "smd": [row.smd for row in found.rows],
            "p_value": [row.test.p_value for row in found.rows],
            "test": [row.test.method and row.test.method.value for row in found.rows],
        }
    return tables


def _figures(whole: Characteristics) -> Iterator[dict[str, Any]]:
    """A row for each variable, level and group."""
    by = whole.grouping.by
    groups = [(-1, OVERALL), *enumerate(by.names if by else ())]
    for row in whole.rows:
        found = row.found
        for place, level in enumerate(row.factor.names if row.factor else [None]):
            for at, group in groups:
                figures: dict[str, Any] = dict.fromkeys(_FIGURES, np.nan) | {"count": None}
                if isinstance(found, Moments):
                    assert row.quartiles is not None
                    figures |= {"mean": found.mean[at], "sd": np.sqrt(found.variance[at])}
                    figures |= zip(("q1", "median", "q3"), row.quartiles[at], strict=True)
                else:
                    figures["count"] = int(found.counts[at, place])
                    figures["share"] = found.shares[at, place]
                yield {
                    "variable": row.choice.name,
                    "level": level,
                    "group": group,
                    "summary": row.summary,
                    "n": int(found.n[at]),
                    "missing": int(whole.sizes[at] - found.n[at]),
                    **figures,
                }
