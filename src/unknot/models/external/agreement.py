"""Whether another library's fit is the ordinary fit of its design, which is all we can describe."""

from typing import NoReturn

import numpy as np

from unknot.data.variables import Array
from unknot.engine.triangular import squares
from unknot.errors import InputError
from unknot.models.equations import equations
from unknot.models.external.description import ORDINARY, ExternalFit
from unknot.models.model import Model

_SHIFT = 0.05
"""In standard errors, how far short of the maximum an optimizer may have stopped."""

ERROR_SHARE = 0.01
"""How far its standard errors may then differ from ours."""


def places_in(model: Model, fitted: ExternalFit) -> Array:
    """The position among our columns of each of theirs."""
    slopes = {column.name: at for at, column in enumerate(model.design.columns) if at}
    return np.array([slopes.get(name, 0) for name in fitted.names])


def is_comparable(model: Model) -> bool:
    """Separation, dependencies and perfect fits leave no one answer, and the user must see them."""
    perfect = model.deviance <= 1e-16 * model.null_deviance
    return model.converged and not (len(model.base.repeated) or perfect)


def require_same_fit(fitted: ExternalFit, model: Model) -> list[str]:
    """It gives a note if the errors differ for a known reason."""
    if not is_comparable(model):
        return []
    places, fits = places_in(model, fitted), [each.fit for each in equations(model)]
    names = fitted.names * len(fits)
    estimates = np.concatenate([fit.estimates[places] for fit in fits])
    variances = np.concatenate([squares(fit.cov_factor[places]) for fit in fits])
    errors = np.sqrt(variances * model.dispersion)
    shifts = np.abs(fitted.estimates - estimates) / errors
    if not (shifts <= _SHIFT).all():
        at = int(shifts.argmax())
        _refuse(fitted, f"the estimate of {names[at]}", fitted.estimates[at], estimates[at])
    if fitted.errors is None:
        return []
    gaps = np.nan_to_num(np.abs(errors / fitted.errors - 1))
    if gaps[at := int(gaps.argmax())] <= ERROR_SHARE:
        return []
    if not fitted.other_errors:
        _refuse(fitted, f"the standard error of {names[at]}", fitted.errors[at], errors[at])
    gap = f"{gaps[at]:.0%}"
    return [f"Standard errors differ from the fit's own by up to {gap}, as {fitted.other_errors}."]


def require_maximum(fitted: ExternalFit) -> None:
    """For a kind that we cannot refit, one Newton step from its estimates must go nowhere."""
    if fitted.score is None or fitted.covariance is None:
        return
    step = fitted.covariance @ fitted.score
    with np.errstate(all="ignore"):
        shifts = np.nan_to_num(np.abs(step) / np.sqrt(fitted.covariance.diagonal()), posinf=0)
    if shifts[at := int(shifts.argmax())] > _SHIFT:
        theirs = fitted.estimates[at]
        _refuse(fitted, f"the estimate of {fitted.names[at]}", theirs, theirs + step[at])


def _refuse(fitted: ExternalFit, what: str, theirs: float, ours: float) -> NoReturn:
    if not fitted.converged:
        cause = "It did not converge: allow it more iterations."
    elif fitted.weights is not None and not np.all(fitted.weights):
        cause = "statsmodels counts rows of weight zero in its degrees of freedom: leave them out."
    else:
        cause = (
            "Its data may have changed since, or it may have been penalized, stopped early, or "
            "lost digits to badly scaled columns."
        )
    raise InputError(
        f"In {fitted.title}, {what} is {theirs:.6g}, but its own rows give about {ours:.6g}. "
        f"{cause} {ORDINARY}"
    )
