"""The assumption that one ratio holds throughout: at every time, or at every cut of the outcome."""

from collections.abc import Callable
from typing import NamedTuple

from unknot.diagnostics.extensions import ScoreTests
from unknot.diagnostics.proportional_hazards import hazards_tests, periods
from unknot.diagnostics.proportional_odds import (
    categories_of,
    cut_models,
    odds_tests,
    why_untestable,
)
from unknot.models.families.family import Check
from unknot.models.model import Model
from unknot.output.words import plain


class Part(NamedTuple):
    """A period or a cut, with the model that is fitted to it alone, if it can be."""

    name: str
    model: Model | None


class Proportionality(NamedTuple):
    key: str
    name: str
    part: str
    """What a `Part` is."""
    why_untestable: Callable[[Model], str]
    tests: Callable[[Model], ScoreTests]
    parts: Callable[[Model], list[Part]]


def _periods(model: Model) -> list[Part]:
    time, early, late = periods(model)
    return [Part(f"up to {plain(time, 15)}", early), Part(f"after {plain(time, 15)}", late)]


def _cuts(model: Model) -> list[Part]:
    names = categories_of(model).names
    return [
        Part(f"above {name}", each) for name, each in zip(names, cut_models(model), strict=False)
    ]


def _always_testable(model: Model) -> str:
    return ""


HAZARDS = Proportionality(
    "proportional_hazards",
    "proportional hazards",
    "period",
    _always_testable,
    hazards_tests,
    _periods,
)
ODDS = Proportionality(
    "proportional_odds", "proportional odds", "cut", why_untestable, odds_tests, _cuts
)


def proportionality_of(model: Model) -> Proportionality | None:
    """None if the model makes no such assumption, or has no ratio to make it of."""
    if not model.fit.working.kept[1:].any():
        return None
    if model.checks(Check.PROPORTIONAL_HAZARDS):
        return HAZARDS
    return ODDS if model.checks(Check.PROPORTIONAL_ODDS) else None


def why_no_test(model: Model) -> str:
    """Why the test of the whole model has no p-value, as a clause."""
    if model.spec.robust:
        return "there are too few events or clusters to test it under these errors"
    return "the data cannot show how the ratios change"
