"""Each predictor's share of R²."""

from collections.abc import Mapping
from functools import partial
from typing import Any, Unpack

import numpy as np

from unknot.analyses.importance.pictures import importance_chart
from unknot.analyses.importance.text import importance_blocks
from unknot.analyses.shared.naming import Names
from unknot.analyses.shared.obtain import obtain
from unknot.analyses.shared.resampled import resampled_units
from unknot.analyses.shared.results import Analysis, result
from unknot.analyses.shared.shares import predictor_sets, require_shares
from unknot.collinearity.importance import FEWEST_ORDERS, chosen_orders, resampled_shares, shares
from unknot.collinearity.stability import distribution
from unknot.errors import InputError
from unknot.findings.case import Case
from unknot.findings.ranking import obstacles
from unknot.models.model import Need
from unknot.models.options import ModelOptions
from unknot.models.resampling import bootstrap, generator


def importance(
    data: Any,
    formula: str | None = None,
    *,
    groups: Mapping[str, Names] | None = None,
    resamples: int = 0,
    orders: int | None = None,
    seed: int = 0,
    **options: Unpack[ModelOptions],
) -> Analysis:
    """How much of R² does each predictor account for, once what they share is divided among them?

    The Shapley (LMG) share is what a predictor adds to R², averaged over the orders in which the
    predictors can enter. Johnson's relative weight is a quick approximation to it. Both add up to
    R² or, in any but a linear model, to the share that commonality splits. A factor is one
    predictor, and an interaction or power enters only after its parts. A share of R² is no causal
    effect.

    Args:
        groups: Predictors to count as one, under a name, such as size=height,weight.
        resamples: The number of bootstrap resamples, such as 500, for intervals.
        orders: The number of random orders to average over, unless all of them take fewer fits.
            By default all are used for up to 22 predictors in a linear model, and at least
            10 in any other.

    Example:
        >>> import unknot as uk
        >>> found = uk.importance(uk.example(), "CAL_followup ~ PPD + GMP + age")
        >>> round(found.table["shapley"].sum() / found.facts["r2"], 9)
        1.0
    """
    if resamples and not 20 <= resamples <= 100_000:
        raise InputError(f"resamples must be 0, or from 20 to 100,000, not {resamples!r}.")
    if orders is not None and not FEWEST_ORDERS <= orders <= 100_000:
        raise InputError(f"orders must be from {FEWEST_ORDERS} to 100,000, not {orders!r}.")
    random = generator(seed)
    model = obtain(data, formula, options)
    require_shares(model, "Finding importance")
    if resamples:
        model.require("Resampling", Need.ROWS)
    units = resampled_units(model) if resamples else ""
    named = predictor_sets(model, groups or {}, join_relatives=False)
    sets = list(named.values())
    sample = chosen_orders(model, sets, orders, random)
    found = shares(model, sets, sample)
    names = model.design.names
    with np.errstate(all="ignore"):
        table = {
            "term": [key if key in (groups or ()) else names[own[0]] for key, own in named.items()],
            "shapley": found.shapley,
            "relative_weight": found.relative_weight,
            "share": found.shapley / found.total,
            "sampling_error": found.sampling_error,
        }
    facts: dict[str, Any] = {
        "r2": found.total,
        "exact": sample is None,
        "orders": None if sample is None else len(sample),
        "groups": {key: [names[at] for at in named[key]] for key in groups or () if key in named},
        "resamples": resamples,
        "seed": seed,
    }
    if resamples:
        draws = resampled_shares(bootstrap(model, random), resamples, sets, sample)
        for key, each in zip(("ci", "relative_weight"), draws, strict=True):
            drawn = distribution(each, model.spec.level)
            table |= {f"{key}_low": drawn.low, f"{key}_high": drawn.high}
        facts["resamples_failed"] = np.isnan(draws[0]).any(axis=1).sum()
    table["label"] = list(named)
    findings = obstacles(Case(model))
    blocks = partial(importance_blocks, model, named, table, facts, units, findings)
    charts = partial(importance_chart, model, table, facts)
    return result("importance", model, {"importance": table}, findings, blocks, facts, charts)
