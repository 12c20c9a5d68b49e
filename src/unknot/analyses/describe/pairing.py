"""Each predictor beside the outcome, on the rows that have both."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from unknot.analyses.correlations.function import main_effects, outcome_variable, variables_in
from unknot.analyses.describe.survival import Group, survival_groups
from unknot.analyses.shared.results import columns_of
from unknot.data.source import Batch, Source
from unknot.data.variables import Array
from unknot.descriptives.association import associations
from unknot.descriptives.crosstabs import count_cells
from unknot.descriptives.pair_tests import pair_tests
from unknot.descriptives.summaries import VariableSummary
from unknot.design.factors import Factor
from unknot.diagnostics.calibration import by_pattern, by_probability, discrimination
from unknot.diagnostics.concordance import concordance
from unknot.diagnostics.plot_data import variable_in
from unknot.errors import InputError
from unknot.formula.evaluate import numbers
from unknot.formula.survival import surv_in
from unknot.formula.syntax import Name, Node, call, unquoted
from unknot.formula.terms import Formula, Term
from unknot.inference.kinds import infer
from unknot.models.building import fit_formula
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
    survival: list[Group]


def pair_tables(
    spec: Spec, formula: Formula, source: Source, summaries: Mapping[str, VariableSummary]
) -> Pairing:
    """The associations, cross-tabulations and group means."""

    def variable(node: Node) -> Node:
        node = variable_in(node)
        two = isinstance(node, Name) and summaries[node.name].kind == "binary"
        return call("factor", node) if two else node

    single = outcome_variable(spec, formula, source)
    outcome = formula.outcome if single is None else variable(single)
    assert outcome is not None
    alone = replace(formula, outcome=outcome, terms=(), absorbed=(), strata=(), intercept=True)
    survival = survival_groups(fit_formula(spec, alone, source)) if surv_in(outcome) else []
    tables: dict[str, list[_Row]] = {"outcome": [], "crosstabs": [], "groups": []}
    left_out = []
    test_notes = []
    for part in dict.fromkeys(map(variable, variables_in(formula))):
        pair = replace(alone, terms=(Term((part,)),))
        try:
            model = (main_effects if single else fit_formula)(spec, pair, source)
            row, notes = (_association if single else _by_own_model)(model)
        except InputError as error:
            left_out.append(f"{part} is not compared with the outcome. {error}")
            continue
        tables["outcome"].append(row)
        test_notes += notes
        design = model.design
        groups = design.factors.get(part)
        if single is None:
            if groups and model.censored:
                survival += survival_groups(model, groups)
            elif groups:
                tables["crosstabs"] += _trials(model, groups)
            continue
        results = design.outcome.factor if design.outcome else design.factors[outcome]
        if groups and results:
            tables["crosstabs"] += _crosstab(model, groups, results)
        elif factor := groups or results:
            tables["groups"] += _groups(model, factor, outcome if groups else part)
    columns = {name: columns_of(rows) for name, rows in tables.items()}
    return Pairing(columns, left_out, list(dict.fromkeys(test_notes)), survival)


def _association(model: Model) -> tuple[_Row, list[str]]:
    found = associations(model)
    pair = np.array([0]), np.array([1])
    tests, notes = pair_tests(model, found, *pair)
    figures = {"measure": found.measures(*pair), "value": found.strength[pair], **tests}
    row = {"variable": found.names[0], "n": model.n}
    return row | {key: values[0] for key, values in figures.items()}, notes


def _by_own_model(model: Model) -> tuple[_Row, list[str]]:
    """An outcome of several columns has no correlation, so its own kind of model is fitted."""
    if not model.base.estimable[1:].any():
        raise InputError("It never varies.")
    inference = infer(model)
    test = inference.overall_test()
    value = np.nan
    if model.settled and model.censored:
        value = concordance(model)
    elif model.settled:
        value = discrimination(model, by_probability(by_pattern(model)))["auc"]
    measure = "concordance" if model.censored else "AUC"
    row = {"variable": model.design.labels[0], "n": model.n, "measure": measure, "value": value}
    row["chi_squared"] = test.statistic if test.df_residual == np.inf else np.nan
    row |= {"df": test.df, "p_value": test.p_value}
    row |= dict.fromkeys(("yates", "yates_p_value", "least_expected"), np.nan)
    note = (
        f"Each is from a {model.family.title} model of that predictor alone, with its "
        f"{inference.test_name} test. With no link, the {measure} is about 0.5."
    )
    return row, [note]


def _trials(model: Model, factor: Factor) -> list[_Row]:
    """The events and the others at each level."""
    size = len(factor.levels)

    def step(batch: Batch) -> Array:
        block = model.design.code(batch)
        codes = np.where(block.used, factor.codes(batch, model.design.learnt), 0)
        shares = block.outcome, 1 - block.outcome
        return np.column_stack([np.bincount(codes, block.prior * each, size) for each in shares])

    counts = model.rows.run(step)
    return _cells(factor, ("events", "others"), counts.round(), counts)


def _crosstab(model: Model, factor: Factor, outcome: Factor) -> list[_Row]:
    counts = count_cells(model, [factor, outcome])
    weights = population_weights(model.spec, model.source)
    totals = count_cells(model, [factor, outcome], weights) if weights else counts
    if model.counted:
        counts = totals
    return _cells(factor, outcome.names, counts, totals)


def _cells(factor: Factor, outcomes: Sequence[str], counts: Array, totals: Array) -> list[_Row]:
    return [
        {
            "variable": factor.title,
            "level": factor.names[level],
            "outcome": outcomes[result],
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
