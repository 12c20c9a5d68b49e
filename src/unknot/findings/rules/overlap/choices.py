"""The estimates under each choice that a group leaves open. Every one is refitted."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from unknot.findings.case import Case
from unknot.findings.places import Effect, effect_at, places_of
from unknot.findings.rules.overlap.roles import compared, several_exposures
from unknot.models.model import Need


class Choice(NamedTuple):
    """One slope as it is, and in the model without some other terms."""

    adjusted: Effect
    without: Effect
    ci_ratio: float
    """The width of the first interval over that of the second."""


@dataclass(frozen=True)
class ExposureCost:
    """What the covariates that are collinear with an exposure do to its estimate."""

    term: int
    covariates: list[int]
    """The closest to it first."""
    choices: dict[int, Choice] = field(default_factory=dict)
    """By place, where its coefficients are effects."""

    @property
    def ci_ratio(self) -> float:
        return max((each.ci_ratio for each in self.choices.values()), default=np.nan)

    @property
    def choice(self) -> Choice | None:
        """If its effect is one slope."""
        return next(iter(self.choices.values())) if len(self.choices) == 1 else None


def slope(case: Case, place: int, dropping: Iterable[int] = ()) -> Effect:
    return effect_at(case.refitted(dropping), place)


def _by_place(case: Case, term: int, dropping: list[int]) -> dict[int, Choice]:
    """There are none unless every coefficient is an effect, with an interval in both models."""
    refits = case.has_estimates and case.model.has(Need.OUTCOME, Need.SUBMODELS)
    if not (dropping and refits and case.has_contrasts(term)):
        return {}
    choices = {}
    for place in places_of(case.model, case.design.spans[term]).tolist():
        now, then = slope(case, place), slope(case, place, dropping)
        widths = [each.ci_high - each.ci_low for each in (now, then)]
        if not all(0 < width < np.inf for width in widths):
            return {}
        choices[place] = Choice(now, then, widths[0] / widths[1])
    return choices


def each_choice(case: Case, members: list[int], terms: list[int]) -> dict[int, Choice]:
    """By place, some slopes without the other members. No model leaves out a lone exposure."""
    if not case.exposure.isdisjoint(members):
        terms = [term for term in terms if term in members]
    return {
        place: choice
        for term in filter(case.is_slope, terms)
        for place, choice in _by_place(case, term, [at for at in members if at != term]).items()
    }


def exposure_cost(case: Case, terms: Sequence[int]) -> ExposureCost | None:
    """For a group's one exposure, if some of the others could be left out.

    `check` and `remedies` both quote it, for the model that verdicts rest on.
    """
    case = case.as_judged()
    asked = [term for term in terms if term in case.exposure]
    if not asked or several_exposures(case, terms) or not (others := compared(case, terms)):
        return None
    term = asked[0]
    others.sort(key=lambda other: -round(abs(case.attribution.closeness(term, other)), 9))
    return ExposureCost(term, others, _by_place(case, term, others))
