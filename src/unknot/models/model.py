"""A fitted model, or a bare table of predictors: everything that diagnostics start from."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from unknot.data.snapshots import checked_once
from unknot.data.source import Batch, Source
from unknot.data.variables import Array
from unknot.design.design import Design
from unknot.design.outcome import check_range
from unknot.design.screening import missing_as_level, refuse_empty
from unknot.engine.block import DesignBlock
from unknot.engine.summary import Sums, summarise
from unknot.errors import InputError
from unknot.models.families import GENERALIZED, Family
from unknot.models.newton import Peak, Problem, maximise
from unknot.models.regression import Regression, solve
from unknot.models.separation import Separation, find_separation

PATIENCE = 12
"""Iterations after which a fit is suspected of separation. Most need fewer than eight."""


@dataclass(frozen=True)
class Likelihood:
    deviance: float = np.nan
    null_deviance: float = np.nan
    log_likelihood: float = np.nan
    kernel: float = np.nan


@dataclass(frozen=True, eq=False)
class Model:
    source: Source
    n: int
    missing: Counter[str]
    """Of the rows left out, how many lack each variable."""
    base: Regression
    """Under the given weights. Exact dependencies are judged here."""
    fit: Regression
    """Under the fit's weights, which for a linear model are the given ones."""
    likelihood: Likelihood = field(default_factory=Likelihood)
    converged: bool = True
    separation: Separation | None = None
    firth: bool = False
    imported: str = ""
    """The library and kind of a model that was fitted elsewhere."""
    borrowed: bool = False
    """Whether `fit` holds that library's estimates, for a kind that cannot be refitted here."""
    events: float = np.nan
    """The weighted sum of a logistic or Poisson outcome."""
    log_weights: float = 0.0

    def __getstate__(self) -> dict[str, Any]:
        """A pickle may be handed on, so it gets no column that the model does not use."""
        return vars(self) | {"source": replace(self.source, names=self.design.formula.variables)}

    @property
    def design(self) -> Design:
        return self.base.design

    @property
    def family(self) -> str | None:
        return self.design.outcome.family if self.design.outcome else None

    @property
    def generalized(self) -> Family | None:
        return GENERALIZED.get(self.family or "")

    @property
    def has_effects(self) -> bool:
        return self.borrowed or self.design.outcome is not None

    @property
    def rank(self) -> int:
        return self.base.working.rank

    @property
    def df_residual(self) -> int:
        return self.n - self.rank

    @property
    def overfull(self) -> bool:
        """Whether there are so few rows that columns repeat each other whatever their values."""
        return self.n == self.rank < len(self.design.fitted) - self.base.flat.sum()

    @property
    def geometry(self) -> Regression:
        """Where collinearity is measured. A fit with no finite peak has no weights to use."""
        return self.fit if self.converged else self.base

    @cached_property
    def unweighted(self) -> Regression:
        if self.design.formula.weights is None:
            return self.base
        rows = self.design.rows(self.source)
        return solve(self.design, summarise(rows, lambda batch: (self.design.code(batch), {}))[0])

    @property
    def problem(self) -> Problem:
        assert self.generalized
        rows, kept = self.design.rows(self.source), np.flatnonzero(self.base.working.kept)
        return Problem(self.design, self.generalized, rows, self.base.summary, kept)


@checked_once()
def fit_design(design: Design, source: Source) -> Model:
    outcome = design.outcome
    family = GENERALIZED.get(outcome.family) if outcome else None

    def code(batch: Batch) -> tuple[DesignBlock, Sums]:
        block = design.code(batch)
        sums: Sums = {"n": int(np.count_nonzero(block.used))}
        sums["lacking"] = design.missing(batch, block)
        if outcome and family:
            check_range(outcome, block.outcome, block.weights is not None, batch)
            sums["events"] = block.prior @ block.outcome
            sums["best"] = block.prior @ family.best(block.outcome)
            sums["rest"] = family.rest(block.outcome, block.prior)
        elif design.formula.offsets:
            block.outcome[:] -= block.offset
        if block.weights is not None:
            sums["log_weights"] = np.log(block.weights[block.used]).sum()
        return block.weighted(block.weights), sums

    summary, sums = summarise(design.rows(source), code)
    if not sums["n"]:
        refuse_empty(source.height, sums["lacking"], source)
    base = solve(design, summary)
    log_weights = sums.get("log_weights", 0.0)
    model = Model(source, sums["n"], sums["lacking"], base, base, log_weights=log_weights)
    if outcome is None:
        return model
    if not len(design.fitted):
        raise InputError("The formula has neither a predictor nor an intercept. Add one.")
    if model.n == 1:
        raise InputError(
            f"Only 1 row of {source.height:,} can be used, which is too few for a model."
            + missing_as_level(source, model.missing)
        )
    varies = np.linalg.norm(summary.root[1:, -1]) > base.noise[-1]
    if not varies and (family is None or not sums["events"] or outcome.family == "logistic"):
        raise InputError(
            f"The outcome {outcome.node} has the same value in every row that is used."
        )
    if family is None:
        return replace(model, likelihood=linear_likelihood(model))
    return _generalized(replace(model, events=sums["events"]), sums["best"], sums["rest"])


def linear_likelihood(model: Model) -> Likelihood:
    design, root = model.design, model.base.summary.root
    assert design.outcome
    uncentred = root[:, -1] + design.outcome.centre * root[:, 0]
    total = root[1:, -1] if design.formula.intercept else uncentred
    rss = model.base.working.rss if model.df_residual else 0.0
    with np.errstate(divide="ignore"):
        log_likelihood = (model.log_weights - model.n * (np.log(2 * np.pi * rss / model.n) + 1)) / 2
    return Likelihood(rss, float(total @ total), log_likelihood)


def _generalized(model: Model, best: float, rest: float) -> Model:
    peak, separation = climb(replace(model.problem, sharp=True), model.n)
    kernel = peak.kernel if peak.converged else np.nan
    null_deviance = 2 * (best - _null_kernel(model))
    likelihood = Likelihood(abs(2 * (best - kernel)), null_deviance, kernel + rest, kernel)
    converged = peak.converged and separation is None
    fit = peak.regression.with_relations_of(model.base) if converged else peak.regression
    return replace(
        model, fit=fit, likelihood=likelihood, converged=converged, separation=separation
    )


def climb(problem: Problem, n: int, start: Array | None = None) -> tuple[Peak, Separation | None]:
    """The peak of the likelihood. Under separation it is the peak for the other rows.

    That is the limit to which every finite coefficient, and the likelihood itself, would tend.
    """
    # On many rows, the search for separation costs less than the iterations that it spares.
    peak = maximise(problem, start, iterations=PATIENCE // 2 if problem.sample else PATIENCE)
    if peak.converged:
        return peak, None
    separation = find_separation(problem)
    if not separation.rows:
        return maximise(problem, peak.regression.working.estimates), None
    if separation.rows == n:
        return Peak(peak.regression, 0.0, True), separation
    return maximise(replace(problem, ignored=separation.fits)), separation


def _null_kernel(model: Model) -> float:
    problem, formula = model.problem, model.design.formula
    if not formula.intercept:
        return problem.curvature(np.zeros(len(model.design.columns)))[1]
    if formula.offsets:
        return maximise(replace(problem, columns=np.array([0]))).kernel
    weight = problem.base.weight
    mean = model.events / weight
    return weight * float(problem.family.at(mean, problem.family.link(mean)).kernel)
