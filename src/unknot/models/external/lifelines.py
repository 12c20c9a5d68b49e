"""What lifelines' Cox models know about themselves. They do not keep their rows."""

from dataclasses import replace
from typing import Any

import numpy as np

from unknot.errors import InputError
from unknot.models.external.description import ORDINARY, ExternalFit, OwnErrors
from unknot.models.external.outcomes import Response, censored
from unknot.models.external.terms import codings
from unknot.models.families.cox import COX

KINDS = ("CoxPHFitter", "CoxTimeVaryingFitter")
_SHRUNK = (
    "The fit has a penalizer, which shrinks its hazard ratios towards 1. Its intervals and "
    "p-values make no allowance for that bias."
)
_ONLY_VARIANCES = (
    "lifelines keeps no robust covariance of one coefficient with another, so there is no joint "
    "test or combination of them. For those, pass the data."
)
_DEPENDENT = 1e-9
"""A share of the information, less than which is only what rounding leaves of the penalty."""


def describe_lifelines(fitter: Any) -> ExternalFit:
    kind = type(fitter).__name__
    if not hasattr(fitter, "params_"):
        raise InputError(f"This {kind} has not been fitted. Call its .fit() first.")
    if getattr(fitter, "baseline_estimation_method", "breslow") != "breslow":
        raise InputError(f"Only a {kind} with the Breslow baseline can be used.")
    fitted = ExternalFit(
        f"lifelines' {kind}",
        list(map(str, fitter.params_.index)),
        fitter.params_.to_numpy(),
        len(fitter.event_observed),
        _response(fitter),
        codings(fitter.regressors.mappings["beta_"]),
        covariance=fitter.variance_matrix_.to_numpy(float),
        events=float(np.asarray(fitter.weights) @ np.asarray(fitter.event_observed)),
        family=COX,
    )
    if fitter.weights_col:
        fitted = replace(fitted, notes=(f"The fit's rows are weighted by {fitter.weights_col}.",))
    if np.any(fitter.penalizer):
        fitted = _penalized(fitted, fitter)
    if not (fitter.robust or getattr(fitter, "cluster_col", None)):
        return fitted
    variances = np.diag(fitter.standard_errors_.to_numpy() ** 2)
    own = OwnErrors("clustered" if fitter.cluster_col else "robust", variances, diagonal=True)
    return replace(fitted, robust=own, notes=(*fitted.notes, _ONLY_VARIANCES))


def _response(fitter: Any) -> Response:
    if hasattr(fitter, "stop_col"):
        start, stop = fitter.start_col, fitter.stop_col
    else:
        start, stop = fitter.entry_col, fitter.duration_col
    start, status = (None if each is None else str(each) for each in (start, fitter.event_col))
    strata = fitter.strata if isinstance(fitter.strata, list) else filter(None, [fitter.strata])
    return censored(start, str(stop), status, map(str, strata))


def _penalized(fitted: ExternalFit, fitter: Any) -> ExternalFit:
    """The penalty is taken out of the information, or it would hide collinearity from the VIFs."""
    assert fitted.covariance is not None
    kind = type(fitter).__name__
    if fitter.l1_ratio:
        raise InputError(f"A {kind} with an L1 penalizer has no ordinary covariance. {ORDINARY}")
    units = np.outer(fitter._norm_std, fitter._norm_std)  # It penalizes standardized columns.
    information = np.linalg.inv(fitted.covariance * units)
    own = information - fitted.n * fitter.penalizer * np.eye(len(units))
    if np.linalg.eigvalsh(own)[0] < _DEPENDENT * information.trace():
        raise InputError(
            f"The columns of this {kind} are exactly dependent, and only its penalizer gives "
            "them estimates. To see which, pass the data and a formula."
        )
    return replace(
        fitted,
        covariance=np.linalg.inv(own) / units,
        robust=OwnErrors("penalized", fitted.covariance),
        penalized=True,
        notes=(*fitted.notes, _SHRUNK),
    )
