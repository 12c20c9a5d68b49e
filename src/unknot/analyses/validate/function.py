"""How well a model would predict in other rows: by the bootstrap, or in new data."""

from functools import partial
from typing import Any, Literal, Unpack

import numpy as np

from unknot.analyses.shared.resampled import resampled_units
from unknot.analyses.shared.results import Analysis, result
from unknot.analyses.validate.pictures import calibration_chart
from unknot.analyses.validate.procedures import METHODS, Development, development_of
from unknot.analyses.validate.text import LABELS, validation_blocks
from unknot.data.variables import Array
from unknot.diagnostics.validation.curves import Target, why_no_curve
from unknot.diagnostics.validation.held import Held, hold
from unknot.diagnostics.validation.measures import Measures
from unknot.diagnostics.validation.new_rows import hold_new_rows, left_out
from unknot.diagnostics.validation.optimism import Bootstrap, Optimism, measured
from unknot.errors import InputError
from unknot.findings.case import Case
from unknot.findings.ranking import obstacles
from unknot.inference.description import unit_name
from unknot.models.model import Need
from unknot.models.options import ModelOptions
from unknot.models.resampling import generator
from unknot.output.tables import Columns

_LEAST_KNOWN = 0.5
"""The share of the resamples in which a measure must exist, for it to be corrected."""


def validate(
    data: Any,
    formula: str | None = None,
    *,
    method: Literal["select", "ridge", "lasso", "pcr", "pls"] | None = None,
    resamples: int = 200,
    seed: int = 0,
    new_data: Any = None,
    **options: Unpack[ModelOptions],
) -> Analysis:
    """How well would the model predict in rows that it was not fitted to?

    Corrects its discrimination and calibration for optimism by Harrell's bootstrap, as R's
    rms::validate does. Clusters are resampled whole. Given the result of select, ridge, lasso, pcr
    or pls, or of a prune that looks at the outcome, each resample repeats the selection or tuning.

    Args:
        method: First apply this analysis, with its defaults, and validate that. If terms were
            chosen by the outcome, give every candidate in the formula, and select here.
        resamples: The number of bootstrap resamples.
        seed: The same seed gives the same result.
        new_data: Other rows, with their outcomes, in which to test the model instead.

    Example:
        >>> import unknot as uk
        >>> r2 = uk.validate(uk.example(), "CAL_change ~ PPD + GMP + plaque").table.row(0)
        >>> r2[0], r2[3] < r2[1]
        ('r2', True)
    """
    if not 20 <= resamples <= 100_000:
        raise InputError(f"resamples must be a whole number from 20 to 100,000, not {resamples!r}.")
    generator(seed)
    if method:
        data, formula, options = METHODS[method](data, formula, **options), None, {}
    development = development_of(data, formula, options)
    _check(development)
    model, estimates = development.model, development.estimates
    bootstrap = Bootstrap(development.full, development.procedure, resamples, seed)
    own = bootstrap.held if model is development.full else hold(model, model.source)
    with np.errstate(all="ignore"):
        apparent = measured(model, own, estimates)
        new = None if new_data is None else hold_new_rows(model, new_data)
        in_new_rows = measured(model, new, estimates) if new else {}
    if new:
        resampling = None
        table, facts = _table(apparent, in_new_rows), _new_facts(Target(model, own), new, estimates)
    else:
        optimism = _optimism(bootstrap)
        resampling = bootstrap, optimism
        table = _table(apparent, *_corrected(apparent, optimism))
        facts = _bootstrap_facts(bootstrap, optimism, development)
    findings = list(data.findings) if development.procedure else obstacles(Case(model))
    blocks = partial(validation_blocks, development, table, facts, findings)
    charts = partial(calibration_chart, Target(model, own), new or own, estimates, resampling)
    inputs = new.source.files if new else ()
    return result("validate", model, {"validation": table}, findings, blocks, facts, charts, inputs)


def _check(development: Development) -> None:
    model = development.model
    model.require("Validation", Need.OUTCOME, Need.ROWS, Need.PREDICTION)
    if development.shrunk is not None:
        return
    if not model.df_residual:
        raise InputError(
            f"The model fits its {model.n:,} rows exactly, as it has as many coefficients. "
            "Validate the result of ridge or lasso, or use fewer terms."
        )
    if not model.converged:
        why = "has infinite estimates" if model.separation else "did not converge"
        raise InputError(
            f"The model {why}, so its predictions cannot be validated. Run check to see the cause; "
            "fewer terms, merged levels or shrinkage may help."
        )


def _optimism(bootstrap: Bootstrap) -> Optimism:
    resampled_units(bootstrap.model)  # It refuses a single cluster.
    optimism = bootstrap.run()
    known = np.isfinite(next(iter(optimism.gaps.values()), [])).sum()
    if known < _LEAST_KNOWN * bootstrap.count:
        raise InputError(
            f"Only {known:,} of {bootstrap.count:,} resamples could be fitted and scored, which is "
            "too few to measure optimism. The rows are too few or too much alike for this model: "
            "merge rare levels, or use fewer terms or shrinkage."
        )
    return optimism


def _corrected(apparent: Measures, optimism: Optimism) -> tuple[Measures, Measures]:
    """With the Monte Carlo errors."""
    corrected, errors = {}, {}
    for key, gaps in optimism.gaps.items():
        known = gaps[np.isfinite(gaps)]
        if len(known) < _LEAST_KNOWN * len(gaps):
            corrected[key] = errors[key] = np.nan
            continue
        corrected[key] = apparent[key] - known.mean()
        errors[key] = known.std(ddof=1) / len(known) ** 0.5
    return corrected, errors


def _table(apparent: Measures, corrected: Measures, errors: Measures | None = None) -> Columns:
    """As in rms, it is the squared error that is corrected. Its root is shown."""
    measures = ["rmse" if key == "mse" else key for key in apparent]
    is_root = np.array([key == "mse" for key in apparent])
    before, after = (np.array(list(each.values())) for each in (apparent, corrected))
    with np.errstate(all="ignore"):
        before, after = (np.where(is_root, np.sqrt(each), each) for each in (before, after))
        table = {"apparent": before, "optimism": before - after, "corrected": after}
        if errors:
            table["mc_error"] = np.array(list(errors.values())) / np.where(is_root, 2 * after, 1)
    return {"measure": measures, **table, "label": [LABELS[key] for key in measures]}


def _bootstrap_facts(
    bootstrap: Bootstrap, optimism: Optimism, development: Development
) -> dict[str, Any]:
    model = bootstrap.model
    return {
        "validated_by": "bootstrap",
        "resamples": bootstrap.count,
        "seed": bootstrap.seed,
        "resampled": "clusters" if model.clusters else unit_name(model),
        "repeated": development.repeated or None,
        "resamples_failed": optimism.failed,
        "resamples_separated": optimism.separated,
        "resamples_without_slope": int(np.isnan(optimism.gaps["calibration_slope"]).sum()),
    }


def _new_facts(target: Target, new: Held, estimates: Array) -> dict[str, Any]:
    model = target.model
    values, weights = new.outcomes.values, new.outcomes.weights
    facts: dict[str, Any] = {
        "validated_by": "new_data",
        "n_new": len(values),
        "n_new_dropped": new.source.height - len(values),
        "new_missing": dict(left_out(new).most_common()),
        "new_notes": list(map(str, new.source.notes)),
    }
    if model.censored or (new.design.outcome and new.design.outcome.factor):
        facts["n_new_events"] = int(values.sum())
    if (model.family.joint and not model.censored) or why_no_curve(model):
        return facts
    observed, known = target.observed(new)
    if known.any():
        facts["mean_observed"] = np.average(observed, weights=known)
        facts["mean_predicted"] = np.average(target.predicted(new, estimates), weights=weights)
    return facts | ({"horizon": target.horizon} if model.censored else {})
