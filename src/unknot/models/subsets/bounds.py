"""Subsets by maximum likelihood. A bound rules most out, unfitted."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from unknot.data.source import Batch
from unknot.data.variables import Array
from unknot.engine.summary import Summary
from unknot.models.likelihood import maximise
from unknot.models.model import Model
from unknot.models.regression import solve
from unknot.models.submodels import restricted
from unknot.models.subsets.curvature import least_rises
from unknot.models.subsets.sweeping import Swept
from unknot.models.subsets.trials import Terms, Trial, independent, term_columns, toggled, trial_of


@dataclass(frozen=True, eq=False)
class BoundingScorer:
    """A scorer that remembers what it has fitted."""

    model: Model
    _fitted: dict[frozenset[int], tuple[Trial, Array | None]] = field(default_factory=dict)
    """Each with its working estimates, where those are finite and give bounds."""
    _starts: dict[frozenset[int], Array] = field(default_factory=dict)
    """For the latest moves, the estimates after one step of Newton's method."""

    def __call__(self, terms: Terms, moves: Sequence[int]) -> tuple[Trial, list[Trial]]:
        if (key := frozenset(terms)) not in self._fitted:
            self._fitted[key] = _fit(self.model, terms, self._starts.get(key))
        current, estimates = self._fitted[key]
        if not moves:
            return current, []
        model = self.model
        subsets = [toggled(terms, term) for term in moves]
        kept = [_independent(model, subset) for subset in subsets]
        bounds = np.zeros(len(moves))
        self._starts.clear()
        if estimates is not None and model.parameters:
            bounds = current.deviance + least_rises(model, estimates, terms, moves)
        elif estimates is not None:
            starts = _first_steps(model, estimates, terms, moves)
            self._starts.update(zip(map(frozenset, subsets), starts, strict=True))
            bounds = _least_deviances(model, estimates, starts)
        ranks = (_rank(model, columns) for columns in kept)
        return current, list(map(self._trial, map(frozenset, subsets), ranks, bounds))

    def _trial(self, key: frozenset[int], rank: int, bound: float) -> Trial:
        if key in self._fitted:
            return self._fitted[key][0]
        # No model fits better than one that holds it.
        holding = [trial.deviance for each, (trial, _) in self._fitted.items() if key < each]
        return Trial(np.nanmax([bound, self.model.deviance, *holding]), rank, False)


def _independent(model: Model, terms: Terms) -> Array:
    return independent(model.base, term_columns(model.design, terms))


def _rank(model: Model, independent: Array) -> int:
    return model.rank - (model.base.working.rank - len(independent)) * model.n_equations


def _has_bounds(model: Model) -> bool:
    """They need a generalized linear model with its canonical link, and no theta."""
    glm = model.family.glm
    return glm is not None and glm.observed is None and model.family.theta is None


def _first_steps(model: Model, estimates: Array, terms: Terms, moves: Sequence[int]) -> Array:
    """One pass gives the estimates after Newton's first step for every move, each in a row."""
    design = model.design
    root = model.likelihood.expand(estimates)[0].summary.root.copy()
    root[:, -1] += root[:, :-1] @ estimates
    if not len(solve(design, Summary(root)).repeated):
        swept = Swept(root, term_columns(design, terms))
        return np.array([swept.slopes_after(design.spans[term]) for term in moves])
    subsets = (_independent(model, toggled(terms, term)) for term in moves)
    return np.array([solve(design, Summary(root), each).working.estimates for each in subsets])


def _least_deviances(model: Model, estimates: Array, starts: Array) -> Array:
    """Lower bounds by duality, NaN where there is none.

    The means that a first step predicts, to first order, meet the subset's likelihood equations.
    Any means that do, if they are possible ones, fit themselves at least as well as its maximum
    fits the data.
    """
    likelihood, family = model.likelihood, model.family
    steps = (starts - estimates).T

    def kernels(batch: Batch) -> Array:
        block = likelihood.block(batch)
        predictor = block.times(estimates) + block.offset
        score, information = family.distribution.derivatives(block.outcome, predictor)
        gaps = score[:, None] - information[:, None] * (block.full()[:, :-1] @ steps)
        means = block.outcome[:, None] - gaps
        own = family.distribution.kernel(means, family.link.function(means))
        return block.prior[block.used] @ own[block.used] + (block.prior * block.offset) @ gaps

    rows = replace(likelihood.rows, width=len(steps) + 4 * len(starts))
    return 2 * (model.totals.saturated - rows.run(kernels))


def _fit(model: Model, terms: Terms, start: Array | None) -> tuple[Trial, Array | None]:
    if not len(kept := _independent(model, terms)):
        return Trial(model.null_deviance, 0), None
    if start is not None:
        likelihood = replace(model.likelihood, columns=kept)
        found = maximise(likelihood, start, iterations=8, tolerance=1e-6)
        if found.converged:
            deviance = 2 * (model.totals.saturated - found.objective)
            return Trial(deviance, len(kept)), found.regression.working.estimates
    smaller = restricted(model, np.setdiff1d(model.design.fitted, kept))
    if smaller.parameters and smaller.converged:
        return trial_of(model, smaller), smaller.parameters.fit.working.estimates
    finite = smaller.separation is None and np.isfinite(smaller.deviance)
    estimates = smaller.fit.working.estimates if finite and _has_bounds(model) else None
    return trial_of(model, smaller), estimates
