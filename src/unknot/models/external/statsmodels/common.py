"""What every statsmodels result knows about itself."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from unknot.data.variables import Array
from unknot.errors import InputError
from unknot.models.external import outcomes
from unknot.models.external.description import ORDINARY, ExternalFit, OwnErrors
from unknot.models.external.terms import codings
from unknot.models.families.family import Family
from unknot.models.families.linear import UNKNOWN

FIXED_SCALE = (
    "This {} was given a fixed scale, where an ordinary fit estimates the residual variance. "
    + ORDINARY
)


def in_common(result: Any) -> ExternalFit:
    model, data = result.model, result.model.data
    if model.exog is None:
        raise InputError("This result no longer holds its data. Fit it again, and keep them.")
    if np.ndim(model.endog) > 1:
        raise InputError(
            f"This {type(model).__name__} has {model.endog.shape[1]} outcome columns. Fit one "
            "outcome at a time; if it is categorical, code it as 0 and 1."
        )
    n, size = model.exog.shape
    search = getattr(result, "mle_retvals", None) or {}
    converged = bool(search.get("converged", getattr(result, "converged", True)))
    shifts = [getattr(model, name, None) for name in ("offset", "exposure")]  # Both are logs.
    estimates = np.asarray(result.params)[:size].T.ravel()
    return ExternalFit(
        f"statsmodels' {type(model).__name__}",
        list(map(str, model.exog_names[:size])),
        estimates,
        n,
        outcomes.measured(*outcome_of(model)),
        codings(getattr(data, "model_spec", None) or getattr(data, "design_info", None)),
        np.asarray(model.exog, dtype=float),
        getattr(data, "frame", None),
        tuple(getattr(data, "missing_row_idx", ())),
        data.row_labels,
        robust=_robust(result, len(estimates)),
        converged=converged,
        offset=sum((np.asarray(each) for each in shifts if each is not None), np.zeros(n)),
        notes=() if converged else ("statsmodels reports that its fit did not converge.",),
    )


def outcome_of(model: Any) -> tuple[str, Array]:
    """Its name is never that of a column, which would take its place."""
    name = str(np.ravel(model.endog_names)[0])
    return f"{name}_" if name in model.exog_names else name, np.asarray(model.endog, dtype=float)


def _robust(result: Any, size: int) -> OwnErrors | None:
    kind = type(result.model).__name__
    clustered = kind == "PHReg" and result.groups is not None
    name = "cluster" if clustered else getattr(result, "cov_type", "nonrobust")
    if name == "nonrobust":
        return None
    if name.replace("_", " ") == "fixed scale":
        raise InputError(FIXED_SCALE.format(kind))
    df = getattr(result, "df_resid_inference", result.df_resid) if result.use_t else np.inf
    robust = OwnErrors(name, np.asarray(result.cov_params())[:size, :size], df)
    if name.upper() in ("HC0", "HC1", "HC2", "HC3"):
        # Outside least squares statsmodels gives HC0, whichever was asked for.
        errors = name.upper() if kind in ("OLS", "WLS") else "HC0"
        return robust._replace(name=errors, kind=errors)
    settings = getattr(result, "cov_kwds", {})
    if name.lower() != "cluster":
        return robust
    if np.ndim(settings.get("groups", 0)) != 1:
        return robust._replace(name="clustered" if clustered else "two-way clustered")
    ids, groups = np.unique(np.asarray(settings["groups"]), return_inverse=True)
    robust = robust._replace(name="clustered", groups=groups)
    if settings["use_correction"]:
        return robust._replace(kind="HC1")
    return robust._replace(kind="HC0", correction=len(ids) / max(len(ids) - 1, 1))


def as_family(family: Family, fitted: ExternalFit, result: Any) -> ExternalFit:
    """With the outcome read as that family reads it."""
    name, values = outcome_of(result.model)
    binary = outcomes.is_binary(values)
    if binary and family.for_events and not np.any(fitted.offset):
        family = family.for_events
    if binary and family.two_valued:
        return replace(fitted, family=family, response=outcomes.events(name, values))
    return replace(fitted, family=family, response=outcomes.measured(name, values, family.normal))


def refitted(fitted: ExternalFit, result: Any) -> ExternalFit:
    """For a fit that its family gives here too."""
    if not fitted.robust:
        with suppress(ValueError):  # It has none where its Hessian could not be inverted.
            errors = np.asarray(result.bse)[: len(fitted.names)]
            fitted = replace(fitted, errors=errors.T.ravel())
    return replace(fitted, refit=True)


def with_notes(fitted: ExternalFit, *notes: str) -> ExternalFit:
    return replace(fitted, notes=(*fitted.notes, *notes))


def on_own_scale(fitted: ExternalFit, title: str, link: str) -> ExternalFit:
    note = f"Estimates are on the scale of its {link} link. They are not ratios."
    return replace(with_notes(fitted, note), family=replace(UNKNOWN, title=title))


def scored(fitted: ExternalFit, result: Any) -> ExternalFit:
    score = result.model.score(np.asarray(result.params))
    return replace(fitted, score=score[: len(fitted.names)])


def linear_predictor(fitted: ExternalFit) -> Array:
    assert fitted.design is not None
    return fitted.design @ fitted.estimates + fitted.offset
