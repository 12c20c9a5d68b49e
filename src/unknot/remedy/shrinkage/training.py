"""Fitting a method to some rows: from their summary or, if generalized, by Newton passes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from unknot.data.source import Batch
from unknot.data.variables import Array
from unknot.engine.summary import Summary
from unknot.models.model import Model
from unknot.models.newton import Problem, maximise
from unknot.models.rows import weighted_by
from unknot.remedy.shrinkage.method import Method
from unknot.remedy.shrinkage.standardized import Scaled, standardize, to_working

_NEAR = 0.05
"""On a path, a Newton step this short (in the linear predictor) is taken without another pass.

What it leaves wrong is about its square. Neighbouring penalties then share one pass.
"""

_SETTLED = 1e-7
_PASSES = 25


class Tangent(NamedTuple):
    """The least-squares problem that stands in for the deviance near some coefficients."""

    estimates: Array
    scaled: Scaled
    root: Array
    kernel: float


@dataclass(frozen=True, eq=False)
class Training:
    """Some or all of a model's rows. Estimates are in original units, a row a design column."""

    model: Model
    summary: Summary
    kept: Callable[[Batch], Array] | None = None
    """For part of a generalized model, which rows of a batch are in it."""

    @cached_property
    def scaled(self) -> Scaled:
        return standardize(self.model.design, self.summary)

    def grid(self, method: Method, given: float | None = None) -> Array:
        empty = self._empty if self.model.generalized else None
        return method.grid(empty.scaled if empty else self.scaled, given)

    def path(self, method: Method, settings: Array) -> Array:
        """A column of estimates for each setting, NaN from the first that has no finite fit."""
        if not self.model.generalized:
            return self.scaled.original(method.slopes(self.scaled, settings, None, False))
        path = np.full((len(self.model.design.columns), len(settings)), np.nan)
        tangent, near = self._empty, None
        for at, setting in enumerate(settings):
            if not (tangent and (found := self._newton(method, setting, tangent, near, False))):
                break
            path[:, at], tangent = found
            near = self.scaled.slopes(path[:, at])
        return path

    def fit(self, method: Method, setting: float, near: Array) -> tuple[Array, Scaled] | None:
        """Exact estimates, from some near them, and the columns under the fit's weights."""
        if not self.model.generalized:
            start = self.scaled.slopes(near)
            slopes = method.slopes(self.scaled, np.array([setting]), start, True)
            return self.scaled.original(slopes)[:, 0], self.scaled
        found = self._newton(method, setting, self._tangent(near), None, True)
        return (found[0], found[1].scaled) if found else None

    def _newton(
        self, method: Method, setting: float, tangent: Tangent, near: Array | None, exact: bool
    ) -> tuple[Array, Tangent] | None:
        def objective(at: Tangent) -> float:
            cost = method.cost(self.scaled, setting, self.scaled.slopes(at.estimates))
            return cost - 2 * at.kernel

        near = self.scaled.slopes(tangent.estimates) if near is None else near
        for _ in range(_PASSES):
            slopes = method.slopes(tangent.scaled, np.array([setting]), near, exact)
            aim, near = tangent.scaled.original(slopes)[:, 0], slopes[:, 0]
            step = aim - tangent.estimates
            # Under the fit's weights, a step towards infinity would come to look short.
            root = self.summary.root if exact else tangent.root
            size = np.linalg.norm(root[:, :-1] @ to_working(self.model.design, step) / root[0, 0])
            if size < (_SETTLED if exact else _NEAR):
                return aim, tangent
            ceiling = objective(tangent) + 1e-11 * (1 + abs(objective(tangent)))
            tries = (self._tangent(tangent.estimates + step / 4**cut) for cut in range(8))
            if not (lower := next((each for each in tries if objective(each) <= ceiling), None)):
                break
            tangent = lower
        return None

    def _tangent(self, estimates: Array) -> Tangent:
        working = to_working(self.model.design, estimates)
        regression, kernel = self._problem.curvature(working)
        root = regression.summary.root.copy()
        root[:, -1] += root[:, :-1] @ working  # Its outcome was the step's, not the fit's.
        return Tangent(estimates, self.scaled.under(root), root, kernel)

    @cached_property
    def _empty(self) -> Tangent | None:
        """At the fit with no predictor. There is none if these rows all have the same outcome."""
        design, mean = self.model.design, self.summary.means[-1]
        estimates = np.zeros(len(design.columns))
        if design.formula.intercept:
            if mean < 1e-12 or (self.model.family == "logistic" and mean > 1 - 1e-12):
                return None
            estimates[0] = self._problem.family.link(mean)
            if design.formula.offsets:
                estimates = maximise(self._problem).regression.working.estimates
        return self._tangent(estimates)

    @cached_property
    def _problem(self) -> Problem:
        """It solves for the constant alone, since the method solves for the rest."""
        design, source = self.model.design, self.model.source
        if self.kept:
            design, source = weighted_by(self.model, self.kept)
        assert self.model.generalized
        rows = design.rows(source)
        return Problem(design, self.model.generalized, rows, self.summary, np.array([0]))
