"""Harrell's bootstrap: a fit to a resample does better there than in the data, by its optimism."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

import numpy as np

from unknot.data.variables import Array
from unknot.diagnostics.validation.held import Held, hold
from unknot.diagnostics.validation.measures import Measures, category_measures, measures_of
from unknot.diagnostics.validation.outcomes import Outcomes, fit_held
from unknot.engine.passes import small_matrices
from unknot.errors import InputError
from unknot.models.aliasing import TermNorm, term_norm
from unknot.models.estimators import LEAST_SQUARES, MAXIMUM_LIKELIHOOD
from unknot.models.families.joint import Sample
from unknot.models.log_likelihoods import likelihood_of
from unknot.models.model import Model
from unknot.models.resampling import drawn, draws, generator, resampled
from unknot.progress import progress


class Failure(Enum):
    SEPARATED = auto()
    UNFITTED = auto()
    """As with no event, an empty category, or no convergence."""


Procedure = Callable[[Model], Model | Array]
"""From a fit with every candidate, a choice in the same design: a fit, or working coefficients."""


def parameters_of(model: Model) -> Array:
    return (model.parameters.fit if model.parameters else model.fit).working.estimates


def _has_categories(model: Model) -> bool:
    return bool(model.family.joint) and not model.censored


def measured(model: Model, held: Held, estimates: Array) -> Measures:
    """In some rows: the model's own, or new ones."""
    if not _has_categories(model):
        return measures_of(model, held.predictor(estimates), held.outcomes)
    if held.source is model.source:
        likelihood = likelihood_of(model)
    else:
        likelihood = model.family.joint(Sample(held.design, held.design.rows(held.source), False))
    return category_measures(model, likelihood.at(estimates), held, held.outcomes)


@dataclass(frozen=True, eq=False)
class Optimism:
    gaps: dict[str, Array]
    """For each measure and each fitted resample: its value there, less that in the data."""
    estimates: list[Array | None]
    """For every resample."""
    failures: Counter[Failure]


@dataclass(frozen=True, eq=False)
class Bootstrap:
    model: Model
    procedure: Procedure | None
    count: int
    seed: int

    @cached_property
    def held(self) -> Held:
        return hold(self.model, self.model.source)

    def tables(self) -> Iterator[Array]:
        """How often each unit is drawn, in each resample. They are the same every time."""
        draw = draws(self.model, generator(self.seed))
        return (draw() for _ in range(self.count))

    def repeats(self, table: Array) -> Array:
        """How often each held row is drawn."""
        return table[self._units]

    def run(self) -> Optimism:
        gaps: list[Measures] = []
        estimates: list[Array | None] = []
        failures: Counter[Failure] = Counter()
        rounds = progress(range(self.count), "Bootstrap")
        with small_matrices(len(self.model.design.columns)), np.errstate(all="ignore"):
            for _, table in zip(rounds, self.tables(), strict=True):
                found = self._trained(table)
                if isinstance(found, Failure):
                    failures[found] += 1
                    estimates.append(None)
                    continue
                own, training = found
                test = measured(self.model, self.held, own)
                gaps.append({key: training[key] - test[key] for key in test})
                estimates.append(own)
        by_measure = (
            {key: np.array([each[key] for each in gaps]) for key in gaps[0]} if gaps else {}
        )
        return Optimism(by_measure, estimates, failures)

    def _trained(self, table: Array) -> tuple[Array, Measures] | Failure:
        """A resample's parameters, and how well they do in it."""
        model, held = self.model, self.held
        repeats = self.repeats(table)
        rows = np.flatnonzero(repeats > 0)
        outcomes = held.outcomes.taken(rows, repeats[rows])
        if (estimates := self._quick_fit(rows, outcomes)) is None:
            try:
                again = resampled(model, table)
                chosen = self.procedure(again) if self.procedure else again
            except InputError:
                return Failure.UNFITTED
            if isinstance(chosen, Model) and not chosen.converged:
                return Failure.SEPARATED if chosen.separation else Failure.UNFITTED
            estimates = self._identified(chosen) if isinstance(chosen, Model) else chosen
            if _has_categories(model):
                weighted = held.outcomes.taken(np.arange(len(repeats)), repeats)
                likelihood = likelihood_of(again).at(estimates)
                return estimates, category_measures(model, likelihood, held, weighted)
        return estimates, measures_of(model, held.predictor(estimates)[rows], outcomes)

    def _quick_fit(self, rows: Array, outcomes: Outcomes) -> Array | None:
        """From the model's own estimates. Whatever is not plain is left to a full refit."""
        if self._whitened is None or not len(rows):
            return None
        working = self.model.fit.working
        fitted = fit_held(self._whitened.take(rows, axis=0), outcomes, self._start)
        return working.cov_factor @ fitted.estimates if fitted else None

    @cached_property
    def _start(self) -> Array:
        """The model's own estimates, for the whitened columns."""
        root, working = self.model.fit.summary.root[:, :-1], self.model.fit.working
        return root @ working.estimates @ (root @ working.cov_factor)

    @cached_property
    def _whitened(self) -> Array | None:
        """The columns, made uncorrelated so that their cross-products lose no digit."""
        is_plain = (
            self.model.estimator in (LEAST_SQUARES, MAXIMUM_LIKELIHOOD) or self.model.censored
        )
        if self.procedure or not is_plain or self.held.columns is None:
            return None
        return self.held.columns @ self.model.fit.working.cov_factor

    def _identified(self, fitted: Model) -> Array:
        """What a resample leaves open, as by missing a level, is settled as it is for folds."""
        estimates, working = parameters_of(fitted).copy(), fitted.base.working
        if working.rank < self.model.base.working.rank and working.relations.size:
            width = len(self.model.design.columns)
            equations = estimates[: fitted.n_equations * width].reshape(-1, width).T
            equations[:] = self._norm.least(equations, working.relations)
        return estimates

    @cached_property
    def _norm(self) -> TermNorm:
        return term_norm(self.model.base)

    @cached_property
    def _units(self) -> Array:
        """Each held row's place in a table of draws."""
        model = self.model
        place = drawn(model, np.arange(len(next(self.tables()))))
        parts = model.rows.run(lambda batch: [place(batch)[model.design.code(batch).used]])
        return np.concatenate(parts)
