"""Tests of a model with several equations. Each hypothesis is that it holds in all of them."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from unknot.data.variables import Array
from unknot.inference.distributions import Test
from unknot.inference.hypotheses import Dropped, Hypothesis, hypothesis_of
from unknot.inference.likelihood_ratio import LikelihoodInference
from unknot.inference.wald import Estimates, Inference
from unknot.models.model import Need


@dataclass(frozen=True, eq=False)
class JointWald(Inference):
    """Its `covariance` is the first equation's, which tells of the design and of nothing else."""

    joint: Inference = field(kw_only=True)

    def _coefficients(self) -> Estimates:
        raise self._refusal()

    def contrast(self, rows: Array, shift: Array | float = 0) -> Estimates:
        raise self._refusal()

    def std_errors(self, rows: Array) -> Array:
        raise self._refusal()

    def covariance_factor(self, rows: Array) -> Array:
        raise self._refusal()

    def _refusal(self) -> Exception:
        return self.model.refusal("Giving one effect for a column", Need.ONE_EQUATION)

    def joint_test(self, rows: Array, values: Array | float = 0) -> Test:
        return self.joint.joint_test(self._in_each(rows))

    def term_p_values(self) -> Array:
        terms = range(len(self.model.design.spans))
        return np.array([self.quick_test([term]).p_value for term in terms])

    def _in_each(self, rows: Array) -> Array:
        return np.kron(np.eye(self.model.n_equations), rows)

    def _between(self, fewer: Dropped, more: Dropped) -> Test:
        model = self.model
        if not model.settled or model.separated[fewer.columns].any():
            return self._test(np.nan, (len(fewer.columns) - len(more.columns)) * model.n_equations)
        both, rest = (self._in_each(hypothesis_of(model, each).rows) for each in (fewer, more))
        return self.joint.nested_test(Hypothesis(both), Hypothesis(rest))


class JointLikelihoodRatio(LikelihoodInference, JointWald):
    def quick_test(self, terms: Collection[int]) -> Test:
        design = self.model.design
        if not self._allows_wald(Dropped(design, design.hierarchy.with_higher(terms))):
            return self.test(terms)
        return JointWald(self.model, self.covariance, self.level, joint=self.joint).test(terms)
