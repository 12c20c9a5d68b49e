"""Every test and summary of the residuals that suits a model's family."""

from dataclasses import dataclass, field

import numpy as np

from unknot.data.variables import Array
from unknot.diagnostics.calibration import (
    Cells,
    by_decile,
    by_pattern,
    by_probability,
    discrimination,
)
from unknot.diagnostics.residual_tests import normality, pattern_tests, shape
from unknot.formula.syntax import Name
from unknot.inference.distributions import Test, drop_test
from unknot.models.model import Model
from unknot.models.residuals import has_residuals
from unknot.models.rows import gather

_QUANTILES = {"min": 0, "q1": 0.25, "median": 0.5, "q3": 0.75, "max": 1}


@dataclass(frozen=True, eq=False)
class Review:
    tests: dict[str, Test] = field(default_factory=dict)
    facts: dict[str, object] = field(default_factory=dict)
    deciles: Cells | None = None
    invalid: dict[str, str] = field(default_factory=dict)
    """The tests whose p-value is not to be read, each with the reason."""


def review(model: Model, rows: dict[str, Array]) -> Review:
    if not has_residuals(model):
        return Review()
    pearson = rows["pearson"]
    # As R's summary prints them: weighted in a linear model, and deviance residuals otherwise.
    quantiles = np.quantile(rows.get("deviance", pearson), list(_QUANTILES.values()))
    facts: dict[str, object] = {"residual_quantiles": dict(zip(_QUANTILES, quantiles, strict=True))}
    tests = pattern_tests(model, rows["fitted"], pearson)
    if model.family.name == "logistic":
        return _logistic(model, tests, facts)
    if model.family.name == "poisson":
        total, df = float(np.sum(pearson**2)), model.df_residual
        dispersion = {"dispersion": drop_test(total, df, 1, np.inf)}
        return Review(dispersion | tests, facts | {"dispersion": total / df})
    return Review(tests | normality(pearson), facts | shape(pearson))


def _logistic(model: Model, tests: dict[str, Test], facts: dict[str, object]) -> Review:
    patterns = by_pattern(model)
    tied = by_probability(patterns)
    weights = model.design.formula.weights
    counts = not weights or not (gather(model, [Name(weights)])[1] % 1).any()
    deciles = by_decile(tied, tied.n.sum() if counts else model.n)
    grouped = {"pearson_patterns": patterns.test(model.rank)}
    if len(patterns.n) > model.rank:  # Otherwise every pattern is fitted exactly.
        grouped = {"hosmer_lemeshow": deciles.test(2)} | grouped
    invalid = {}
    if not patterns.well_filled:
        invalid["pearson_patterns"] = f"too few rows in each of the {len(patterns.n):,} patterns"
    if not counts:
        invalid = dict.fromkeys(grouped | tests, "the weights are not counts")
    facts = facts | discrimination(model, tied) | {"patterns": len(patterns.n)}
    return Review(grouped | tests, facts, deciles, invalid)
