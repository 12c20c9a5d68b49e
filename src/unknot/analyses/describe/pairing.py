"""Each predictor beside the outcome, on the rows that have both."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from unknot.analyses.correlations.function import MEASURES, main_effects
from unknot.analyses.shared.results import columns_of
from unknot.data.source import Batch, Source
from unknot.data.variables import Array
from unknot.descriptives.association import associations, pair_tests
from unknot.descriptives.crosstabs import count_cells
from unknot.descriptives.summaries import Profile
from unknot.design.factors import Factor
from unknot.diagnostics.plot_data import variable_in
from unknot.errors import InputError
from unknot.formula.evaluate import numbers
from unknot.formula.syntax import Name, Node, call
from unknot.formula.terms import Formula, Term
from unknot.models.model import Model
from unknot.models.rows import picked
from unknot.output.tables import Columns

_Row = dict[str, Any]


def pair_tables(
    formula: Formula, source: Source, profiles: Mapping[str, Profile]
) -> tuple[dict[str, Columns], list[str]]:
    """The associations, cross-tabulations and group means, with a note for any pair left out."""

    def variable(node: Node) -> Node:
        node = variable_in(node)
        two = isinstance(node, Name) and profiles[node.name].kind == "binary"
        return call("factor", node) if two else node

    assert formula.outcome is not None
    outcome, notes = variable(formula.outcome), []
    tables: dict[str, list[_Row]] = {"outcome": [], "crosstabs": [], "groups": []}
    for part in dict.fromkeys(map(variable, formula.parts)):
        try:
            model = main_effects(replace(formula, outcome=outcome, terms=(Term((part,)),)), source)
        except InputError as error:
            notes.append(f"{part} is not compared with the outcome. {error}")
            continue
        design = model.design
        nodes = [part, outcome]
        last = design.outcome.factor if design.outcome else design.factors[outcome]
        factors = [each for each in (design.factors.get(part), last) if each]
        tables["outcome"].append(_association(model))
        if len(factors) == 2:
            tables["crosstabs"] += _crosstab(model, *factors)
        elif factors:
            tables["groups"] += _groups(model, factors[0], nodes[last is None])
    return {name: columns_of(rows) for name, rows in tables.items() if rows}, notes


def _association(model: Model) -> _Row:
    found = associations(model)
    tests = pair_tests(model, found, np.array([0]), np.array([1]))
    categories, value = int(found.categorical.sum()), found.value[0, 1]
    return {
        "variable": model.design.labels[0],
        "n": model.n,
        "measure": MEASURES[categories],
        "value": abs(value) if categories else value,
        **{key: values[0] for key, values in tests.items()},
    }


def _crosstab(model: Model, factor: Factor, outcome: Factor) -> list[_Row]:
    counts = count_cells(model, [factor, outcome])
    return [
        {
            "variable": factor.title,
            "level": factor.names[level],
            "outcome": outcome.names[result],
            "count": int(count),
            "share": count / counts[level].sum(),
        }
        for (level, result), count in np.ndenumerate(counts)
    ]


def _groups(model: Model, factor: Factor, node: Node) -> list[_Row]:
    """The mean and SD of the numeric side of a pair, at each level of the other."""
    design, size = model.design, len(factor.levels)

    def sums(centres: Array) -> Array:
        def step(batch: Batch) -> Array:
            usable = picked(model, batch)
            codes = factor.codes(batch, design.learnt)[usable].astype(np.intp)
            values = numbers(node, batch, design.learnt)[usable] - centres[codes]
            return np.array([np.bincount(codes, each, size) for each in (None, values, values**2)])

        return design.rows(model.source).run(step)

    counts, totals, _ = sums(np.zeros(size))
    means = totals / counts
    deviations = np.sqrt(sums(means)[2] / np.where(counts > 1, counts - 1, np.nan))
    title = node.name if isinstance(node, Name) else str(node)
    return [
        {"variable": title, "by": factor.title, "level": level, "n": int(n), "mean": mean, "sd": sd}
        for level, n, mean, sd in zip(factor.names, counts, means, deviations, strict=True)
    ]
