"""The shares of R², as a table and in words."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from unknot.analyses.shared.changes import MOST_SHOWN
from unknot.analyses.shared.resampled import split_subjects
from unknot.analyses.shared.results import callouts, introduction
from unknot.analyses.shared.shares import definition, measure_name
from unknot.collinearity.importance import precedence
from unknot.data.variables import Array
from unknot.models.model import Model
from unknot.output.blocks import Blocks, Section
from unknot.output.finding import Finding
from unknot.output.tables import Column, Columns, Interval, Table
from unknot.output.words import listed, share

_NOT_CAUSAL = (
    "A share is no causal effect. A predictor gets credit for what it has in common with the "
    "others, even if it has no effect of its own, and its share depends on how much it varies here "
    "and on what else is in the model."
)


def importance_blocks(
    model: Model,
    named: Mapping[str, Sequence[int]],
    table: Columns,
    facts: Mapping[str, Any],
    units: str,
    findings: Sequence[Finding],
) -> Blocks:
    measure = measure_name(model)
    columns: list[str | Column | Interval | None] = [
        "label",
        Column("shapley", "Shapley", "fraction3"),
        Interval(model.spec.level, format="fraction3") if facts["resamples"] else None,
        None if facts["exact"] else Column("sampling_error", "sampling error", "digits2"),
        Column("share", f"of {measure}"),
        Column("relative_weight", "relative weight", "fraction3"),
    ]
    notes = [*_method(model, named, facts), *_gaps(table), *_intervals(model, facts, units)]
    shown = Table(table, columns, notes=notes, rows=ranked(table).tolist(), most=MOST_SHOWN)
    return [
        introduction(model, "Importance in", f", {measure} {share(facts['r2'], 3)}."),
        Section("importance", "", [shown, _NOT_CAUSAL]),
        callouts(findings),
    ]


def ranked(table: Columns) -> Array:
    """The rows, from the largest share to the smallest."""
    return np.argsort(-table["shapley"].round(12), kind="stable")


def _method(
    model: Model, named: Mapping[str, Sequence[int]], facts: Mapping[str, Any]
) -> Iterator[str | None]:
    orders = "every order" if facts["exact"] else f"{facts['orders']:,} random orders"
    yield f"A Shapley (LMG) share is what a predictor adds, averaged over {orders} of entry."
    if not facts["exact"]:
        yield (
            "The sampling error is its standard error from not using them all, and falls as orders "
            "is raised. It says nothing of other samples of rows."
        )
    if any(precedence(model, list(named.values()))):
        yield (
            "An interaction or power enters only after its parts, so it gets only what it adds to "
            "them. The parts then come early in more of the orders, which tends to raise their "
            "shares. To count them all as one, use groups."
        )
    if model.estimator.iterative and model.converged:
        yield "Relative weights split the variance of the linear predictor, scaled to the same sum."
    yield definition(model)
    if model.completed:
        yield "The shares are averaged over the imputations."
    for group in facts["groups"]:
        yield f"{group}: {listed(model.design.labels[term] for term in named[group])}."
    if facts["groups"]:
        yield "A group takes one turn in each order, but its relative weight is its members' sum."


def _gaps(table: Columns) -> Iterator[str]:
    if np.isnan(table["shapley"]).any():
        yield "A Shapley share is missing where the fit of a subset did not converge."
    if np.isnan(table["relative_weight"]).any():
        yield "There are no relative weights, as the model has no finite estimates."


def _intervals(model: Model, facts: Mapping[str, Any], units: str) -> Iterator[str | None]:
    if not facts["resamples"]:
        return
    yield (
        f"Intervals are percentiles of {facts['resamples']:,} resamples of {units}. A share cannot "
        "be negative, so an interval above 0 does not show that a predictor matters."
    )
    yield split_subjects(model)
    if failed := facts["resamples_failed"]:
        yield f"Of these resamples, {failed:,} could not be fitted, so the true spread is wider."
