"""Each predictor beside the outcome, on the rows that have both."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from unknot.analyses.correlations.function import main_effects
from unknot.analyses.shared.results import columns_of
from unknot.data.source import Batch, Source
from unknot.data.variables import Array
from unknot.descriptives.association import associations
from unknot.descriptives.crosstabs import count_cells
from unknot.descriptives.pair_tests import pair_tests
from unknot.descriptives.summaries import VariableSummary
from unknot.design.factors import Factor
from unknot.diagnostics.plot_data import variable_in
from unknot.errors import InputError
from unknot.formula.evaluate import numbers
from unknot.formula.syntax import Name, Node, call, unquoted
from unknot.formula.terms import Formula, Term
from unknot.models.model import Model
from unknot.models.rows import picked
from unknot.models.spec import Spec
from unknot.models.weights import population_weights
from unknot.output.tables import Columns

_Row = dict[str, Any]


class Pairing(NamedTuple):
    tables: dict[str, Columns]
    left_out: list[str]
    test_notes: list[str]


def pair_tables(
    spec: Spec, formula: Formula, source: Source, summaries: Mapping[str, VariableSummary]
) -> Pairing:
    """The associations, cross-tabulations and group means."""

    def variable(node: Node) -> Node:
        node = variable_in(node)
        two = isinstance(node, Name) and summaries[node.name].kind == "binary"
        return call("factor", node) if two else node

    assert formula.outcome is not None
    outcome = variable(formula.outcome)
    tables: dict[str, list[_Row]] = {"outcome": [], "crosstabs": [], "groups": []}
    left_out = []
    test_notes = []
    for part in dict.fromkeys(map(variable, formula.parts)):
        pair = replace(formula, outcome=outcome, terms=(Term((part,)),), absorbed=())
        try:
            model = main_effects(spec, pair, source)
            row, notes = _association(model)
        except InputError as error:
            left_out.append(f"{part} is not compared with the outcome. {error}")
            continue
        tables["outcome"].append(row)
        test_notes += notes
        design = model.design
        groups = design.factors.get(part)
        results = design.outcome.factor if design.outcome else design.factors[outcome]
        if groups and results:
            tables["crosstabs"] += _crosstab(model, groups, results)
        elif factor := groups or results:
            tables["groups"] += _groups(model, factor, outcome if groups else part)
    columns = {name: columns_of(rows) for name, rows in tables.items()}
    return Pairing(columns, left_out, list(dict.fromkeys(test_notes)))


def _association(model: Model) -> tuple[_Row, list[str]]:
    found = associations(model)
    pair = np.array([0]), np.array([1])
    tests, notes = pair_tests(model, found, *pair)
    figures = {"measure": found.measures(*pair), "value": found.strength[pair], **tests}
    row = {"variable": found.names[0], "n": model.n}
    return row | {key: values[0] for key, values in figures.items()}, notes


def _crosstab(model: Model, factor: Factor, outcome: Factor) -> list[_Row]:
    counts = count_cells(model, [factor, outcome])
    weights = population_weights(model.spec, model.source)
    totals = count_cells(model, [factor, outcome], weights) if weights else counts
    if model.counted:
        counts = totals
    return [
        {
            "variable": factor.title,
            "level": factor.names[level],
            "outcome": outcome.names[result],
            "count": int(count),
            "share": totals[level, result] / totals[level].sum(),
        }
        for (level, result), count in np.ndenumerate(counts)
    ]


def _groups(model: Model, factor: Factor, node: Node) -> list[_Row]:
    """The mean and SD of the numeric side of a pair, at each level of the other."""
    design = model.design
    size = len(factor.levels)

    weights = population_weights(model.spec, model.source)

    def sum_of_powers(centres: Array) -> Array:
        """The rows, and then the weighted sums of the powers 0, 1 and 2."""

        def step(batch: Batch) -> Array:
            usable = picked(model, batch)
            codes = factor.codes(batch, design.learnt)[usable].astype(np.intp)
            values = numbers(node, batch, design.learnt)[usable] - centres[codes]
            weight = numbers(Name(weights), batch, {})[usable] if weights else np.ones(len(codes))
            amounts = None, weight, weight * values, weight * values**2
            return np.array([np.bincount(codes, each, size) for each in amounts])

        return model.rows.run(step)

    rows, totals, sums, _ = sum_of_powers(np.zeros(size))
    means = sums / totals
    counts = totals if model.counted else rows
    variances = sum_of_powers(means)[-1] / totals
    deviations = np.sqrt(variances * counts / np.where(counts > 1, counts - 1, np.nan))
    title = unquoted(node)
    return [
        {"variable": title, "by": factor.title, "level": level, "n": int(n), "mean": mean, "sd": sd}
        for level, n, mean, sd in zip(factor.names, counts, means, deviations, strict=True)
    ]
