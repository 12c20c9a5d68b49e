"""How the journals of three fields print a model's coefficients and its fit."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from unknot.models.families.family import EffectScale
from unknot.output.cells import UNKNOWN, Figures, decimals_for, starred, with_interval
from unknot.output.words import capital, fixed, number, p_value

StyleName = Literal["medical", "apa", "economics"]

_MOST_DECIMALS = 8
_APA_STARS = (0.05, 0.01, 0.001)
_ECONOMICS_STARS = (0.1, 0.05, 0.01)


class Estimate(NamedTuple):
    """On the scale of the link, per the chosen unit."""

    estimate: float
    std_error: float
    ci_low: float
    ci_high: float
    p_value: float
    standardized: float | None
    """The constant has none."""


Lines = list[list[Figures | None]]


@dataclass(frozen=True, kw_only=True)
class Style:
    model: str
    """A pattern for the name of a model, given its number."""
    headings: Callable[[EffectScale, str], list[str]]
    """Those of one model's columns, given the confidence level."""
    cells: Callable[[Estimate, EffectScale, float], Lines]
    """Given the least standard error in the row, which sets its decimals."""
    legend: Callable[[EffectScale], str]
    summaries: Mapping[str, str]
    """The rows on each model's fit, where it has them: their keys and their labels."""
    constant: Literal["first", "last"] | None = None
    references: bool = False
    stars: tuple[float, ...] = ()
    """A style that has none has a last column of p-values."""
    leading_zero: bool = True
    standardized: bool = False

    def fraction(self, text: str) -> Figures:
        return Figures(text if self.leading_zero else _without_zero(text))


def _without_zero(text: str) -> str:
    return re.sub(r"(?<![\d,])0(?=\.)", "", text)


def _rounded(value: float, error: float, least: int) -> str:
    """To `least` decimals, or more where the error is small and fewer where it is large."""
    if not 0 < error < 1e9 or decimals_for(error) > _MOST_DECIMALS:
        return number(value)
    return fixed(value, min(max(least, decimals_for(error)), decimals_for(error, least + 1)))


def _effect(found: Estimate, scale: EffectScale) -> Figures:
    estimate, low, high = (float(scale(x)) for x in (found.estimate, found.ci_low, found.ci_high))
    return with_interval(estimate, low, high, scale.is_ratio)


def _medical_headings(scale: EffectScale, level: str) -> list[str]:
    return [f"{capital(scale.name) if scale.is_ratio else 'Coefficient'} ({level} CI)", "p"]


def _medical_cells(found: Estimate, scale: EffectScale, error: float) -> Lines:
    return [[_effect(found, scale), Figures(p_value(found.p_value))]]


def _apa_headings(scale: EffectScale, level: str) -> list[str]:
    return ["B", "SE", f"{capital(scale.name)} ({level} CI)" if scale.is_ratio else "β"]


def _apa_cells(found: Estimate, scale: EffectScale, error: float) -> Lines:
    last = None
    if found.standardized is not None:
        beta = Figures(_without_zero(fixed(found.standardized)))
        last = _effect(found, scale) if scale.is_ratio else beta
    estimate = starred(_rounded(found.estimate, error, 2), found.p_value, _APA_STARS)
    return [[estimate, Figures(_rounded(found.std_error, error, 2)), last]]


def _apa_legend(scale: EffectScale) -> str:
    if scale.is_ratio:
        return f"B is the logarithm of the {scale.name}, and SE its standard error."
    return "B is the unstandardized coefficient, SE its standard error, and β the standardized one."


def _economics_cells(found: Estimate, scale: EffectScale, error: float) -> Lines:
    estimate = float(scale(found.estimate))
    own = found.std_error
    if scale.is_ratio:
        error = own = own * estimate
    below = UNKNOWN if math.isnan(own) else Figures(f"({_rounded(own, error, 3)})")
    return [[starred(_rounded(estimate, error, 3), found.p_value, _ECONOMICS_STARS)], [below]]


def _economics_legend(scale: EffectScale) -> str:
    if scale.is_ratio:
        return (
            f"{capital(scale.name)}s, with standard errors by the delta method in parentheses. "
            "Stars test a ratio of 1, on the log scale."
        )
    return "Standard errors are in parentheses."


STYLES: dict[str, Style] = {
    "medical": Style(
        model="Model {}",
        headings=_medical_headings,
        cells=_medical_cells,
        legend=lambda scale: "CI, confidence interval.",
        summaries={
            "n": "Observations",
            "trials": "Trials",
            "events": "Events",
            "r2": "R²",
            "aic": "AIC",
            "p_value": "p vs previous model",
        },
        references=True,
    ),
    "apa": Style(
        model="Model {}",
        headings=_apa_headings,
        cells=_apa_cells,
        legend=_apa_legend,
        summaries={
            "n": "N",
            "trials": "Trials",
            "events": "Events",
            "r2": "R²",
            "adj_r2": "Adjusted R²",
            "r2_change": "ΔR²",
            "aic": "AIC",
            "statistic": "{test} for the change",
            "df": "df for the change",
        },
        constant="first",
        stars=_APA_STARS,
        leading_zero=False,
        standardized=True,
    ),
    "economics": Style(
        model="({})",
        headings=lambda scale, level: [""],
        cells=_economics_cells,
        legend=_economics_legend,
        summaries={
            "n": "Observations",
            "trials": "Trials",
            "events": "Events",
            "clusters": "Clusters",
            "r2": "R²",
            "adj_r2": "Adjusted R²",
            "within_r2": "Within R²",
            "log_likelihood": "Log-likelihood",
        },
        constant="last",
        stars=_ECONOMICS_STARS,
    ),
}
