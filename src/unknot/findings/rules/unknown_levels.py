"""Levels that are named as missing values. They may be wanted, so only their cost is a finding."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from unknot.findings.case import Case
from unknot.findings.evidence import Earlier, Evidence, Sign
from unknot.findings.shifts import changes_significance, or_missing, within
from unknot.formula.syntax import Constant, Name
from unknot.inference.kinds import infer
from unknot.output.words import listed

_UNKNOWN = re.compile(
    r"nk|dk|\?|unknown|missing|refused|no answer|don'?t know|not (?:known|stated|recorded)",
    re.IGNORECASE,
)
_MOST = 0.2
"""A share of the rows. A larger level is more likely a group that is meant to be compared."""


class Unknown(NamedTuple):
    term: int
    variable: str
    level: str

    def __str__(self) -> str:
        return f'"{self.level}" in {self.variable}'


@dataclass(frozen=True)
class UnknownLevels(Evidence):
    """A factor is significant only through such a level."""

    level: Unknown
    count: int
    p_values: tuple[float, float]
    """The factor's, with those rows and without."""
    condition: str


def find(case: Case, earlier: Earlier) -> list[UnknownLevels | Sign]:
    levels = [
        Unknown(term, factor.node.name, level)
        for term in sorted(range(len(case.design.spans)), key=lambda at: at not in case.exposure)
        for factor in case.factors_of(term)
        if isinstance(factor.node, Name)
        for level in factor.names
        if _UNKNOWN.fullmatch(level.strip()) and not _are_initials(factor.names)
    ]
    if not levels:
        return []
    asked = (each for each in levels[:3] if each.term in case.exposure or not case.exposure)
    if found := next(filter(None, (_decisive(case, each) for each in asked)), None):
        return [found]
    named = listed(dict.fromkeys(map(str, levels)), most=3)
    return [Sign("levels that may stand for missing values", named)]


def _decisive(case: Case, level: Unknown) -> UnknownLevels | None:
    model, term = case.model, level.term
    is_main = case.has_contrasts(term) and case.design.df[term] > 1 and case.goal == "explain"
    if not (is_main and case.has_estimates and case.p_values[term] < case.limits.alpha):
        return None
    condition = f"{Name(level.variable)} != {Constant(level.level)}"
    if level.variable in model.tally.missing:
        condition = or_missing(level.variable, condition)
    if not (rest := within(model, condition)) or rest.n < (1 - _MOST) * model.n:
        return None
    before, after = (infer(each).test([term]).p_value for each in (model, rest))
    if not (np.isfinite(after) and changes_significance(before, after, case.limits.alpha)):
        return None
    return UnknownLevels(
        level=level,
        count=model.n - rest.n,
        p_values=(float(before), float(after)),
        condition=condition,
        severity="caution",
        variables=[level.variable],
    )


def _are_initials(levels: Sequence[str]) -> bool:
    """Among those of countries, DK is Denmark."""
    return all(len(each) == 2 and each.isupper() for each in levels)
