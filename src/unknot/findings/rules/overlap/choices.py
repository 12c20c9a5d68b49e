"""The estimates under each choice that a group leaves open. Every one is refitted."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from unknot.findings.case import Case
from unknot.findings.rules.overlap.roles import compared, several_exposures
from unknot.models.model import Need


class Slope(NamedTuple):
    """On the link scale."""

    estimate: float
    ci_low: float
    ci_high: float
    p_value: float


class Choice(NamedTuple):
    """One slope as it is, and in the model without some other terms."""

    adjusted: Slope
    without: Slope
    ci_ratio: float
    """The width of the first interval over that of the second."""


@dataclass(frozen=True)
class ExposureCost:
    """What the covariates that are collinear with an exposure do to its estimate."""

    term: int
    covariates: list[int]
    ci_ratio: float = np.nan
    """The width of its interval over the width without them, at most."""
    choice: Choice | None = None
    """If its effect is one slope."""


def slope(case: Case, term: int, dropping: Iterable[int] = ()) -> Slope:
    table = case.refitted(dropping)
    return Slope(*(float(table[key][case.design.firsts[term]]) for key in Slope._fields))


def choice(case: Case, term: int, dropping: list[int]) -> Choice | None:
    if not (dropping and case.is_slope(term) and _can_refit(case)):
        return None
    found = Choice(slope(case, term), slope(case, term, dropping), case.widening(term, dropping))
    return found if np.isfinite(found.ci_ratio) else None


def each_choice(case: Case, members: list[int], terms: list[int]) -> dict[int, Choice]:
    """Each of some terms without the other members. No model leaves out a lone exposure."""
    if not case.exposure.isdisjoint(members):
        terms = [term for term in terms if term in members]
    found = {term: choice(case, term, [at for at in members if at != term]) for term in terms}
    return {term: each for term, each in found.items() if each}


def exposure_cost(case: Case, terms: Sequence[int]) -> ExposureCost | None:
    """For a group's one exposure, if some of the others could be left out.

    `check` and `remedies` both quote it, for the model that verdicts rest on.
    """
    case = case.as_judged()
    asked = [term for term in terms if term in case.exposure]
    if not asked or several_exposures(case, terms) or not (others := compared(case, terms)):
        return None
    term = asked[0]
    if not (_can_refit(case) and case.has_contrasts(term)):
        return ExposureCost(term, others)
    return ExposureCost(term, others, case.widening(term, others), choice(case, term, others))


def _can_refit(case: Case) -> bool:
    return case.has_estimates and case.model.has(Need.OUTCOME, Need.SUBMODELS)
