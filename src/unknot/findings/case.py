"""What the rules are given: a model, the user's question, and measurements made once."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from unknot.design.design import Design
from unknot.diagnose.crude import Crude, crude_effects
from unknot.diagnose.inflation import Inflation, inflation
from unknot.diagnose.relations import Relation, exact_relations
from unknot.diagnose.tangles import Tangles, tangles
from unknot.findings.thresholds import Thresholds
from unknot.models.inference import coefficients, wald_test
from unknot.models.model import Model
from unknot.output.words import listed
from unknot.sources.variables import Array


@dataclass(frozen=True, eq=False)
class Case:
    model: Model
    goal: str = "explain"
    exposure: frozenset[int] = frozenset()
    keep: frozenset[int] = frozenset()
    baseline: str | None = None
    limits: Thresholds = field(default_factory=Thresholds)

    @property
    def design(self) -> Design:
        return self.model.design

    @property
    def outcome(self) -> str:
        return self.design.outcome.title if self.design.outcome else ""

    @cached_property
    def inflation(self) -> Inflation:
        return inflation(self.model.geometry)

    @cached_property
    def tangles(self) -> Tangles:
        return tangles(self.model.geometry, self.model.n)

    @cached_property
    def plain_tangles(self) -> Tangles:
        """Without weights, for correlations that a reader can check against the data."""
        plain = self.model.unweighted
        return self.tangles if plain is self.model.geometry else tangles(plain, self.model.n)

    @cached_property
    def relations(self) -> list[Relation]:
        return [] if self.model.overfull else exact_relations(self.model.base)

    @cached_property
    def coefficients(self) -> dict[str, Array]:
        return coefficients(self.model)

    @cached_property
    def crude(self) -> dict[int, Crude]:
        return crude_effects(self.model)

    @cached_property
    def p_values(self) -> Array:
        return term_p_values(self.model)

    def names(self, terms: Iterable[int], last: str = "and") -> str:
        return listed((self.design.labels[term] for term in terms), last)

    def effect(self, coefficients: Any) -> Any:
        """Coefficients as people report them: as ratios, in a logistic or Poisson model."""
        with np.errstate(over="ignore"):
            return np.exp(coefficients) if self.model.generalized else coefficients

    def is_slope(self, term: int) -> bool:
        """Whether a term has one coefficient, whose meaning no centring changes."""
        hierarchy = self.design.hierarchy
        related = term in hierarchy.higher or term in hierarchy.lower
        return self.design.df[term] == 1 and not related

    def terms_with(self, variables: Iterable[str]) -> list[int]:
        wanted = set(variables)
        terms = range(len(self.design.spans))
        return [term for term in terms if wanted.intersection(self.design.variables_of([term]))]

    def droppable(self, terms: Iterable[int]) -> list[int]:
        """Those that the user has not protected, nor any of their higher-order relatives."""
        protected, higher = self.exposure | self.keep, self.design.hierarchy.higher
        return [term for term in terms if protected.isdisjoint([term, *higher.get(term, ())])]

    def severity(self, terms: Iterable[int], otherwise: str) -> str:
        """Trouble in telling effects apart is only a note where they are not the question."""
        aside = bool(self.exposure) and self.exposure.isdisjoint(terms)
        return "note" if self.goal == "predict" or aside else otherwise


def term_p_values(model: Model) -> Array:
    """Type II Wald tests, which no centring or reference level changes."""
    design = model.design
    p_values = coefficients(model)["p_value"][design.firsts]
    for term in {*np.flatnonzero(design.df > 1).tolist(), *design.hierarchy.higher}:
        p_values[term] = wald_test(model, [term]).p_value
    return p_values
