"""Options that are out of range, or that cannot go together."""

from typing import TYPE_CHECKING

from unknot import audience, limits
from unknot.errors import InputError
from unknot.models.options import ERRORS, FREQUENCY, HAC, ORDINARY, PRECISION, WEIGHT_TYPES

if TYPE_CHECKING:
    from unknot.models.spec import Spec


def check_options(spec: "Spec") -> None:
    if not 0 < spec.level < 1:
        raise InputError(f"The level must lie between 0 and 1, as 0.95 does; it is {spec.level!r}.")
    if spec.impute and not 2 <= spec.impute <= limits.IMPUTATIONS:
        raise InputError(
            f"impute is the number of imputations, from 2 to {limits.IMPUTATIONS:,}, such as "
            f"20; it is {spec.impute!r}."
        )
    if spec.impute and (spec.firth or spec.profile):
        raise InputError("Imputations are pooled by Wald's method, without firth and profile.")
    if spec.errors not in (None, *ERRORS):
        raise InputError(
            f"errors must be HC3 (advised), HC0 to HC2, HAC or ordinary, not {spec.errors!r}."
        )
    _check_weights(spec)
    _check_dependence(spec)


def _check_dependence(spec: "Spec") -> None:
    if spec.ways and spec.errors in (ORDINARY, HAC):
        raise InputError(
            "Clustered errors already allow for any correlation within a cluster. Leave errors "
            "out, or choose HC0 to HC3."
        )
    if spec.ways[1:] and spec.strata is not None:
        raise InputError("A survey with strata has one column of sampling units in cluster.")
    if spec.lags is not None and (spec.errors != HAC or spec.lags < 0):
        raise InputError("lags is a whole number, 0 or more, and goes with errors set to HAC.")
    if spec.errors == HAC and spec.weight_type == FREQUENCY:
        raise InputError("HAC errors need rows in order, so they go without frequency weights.")


def _check_weights(spec: "Spec") -> None:
    kind = spec.weight_type
    if kind not in (None, *WEIGHT_TYPES):
        raise InputError(f"weight_type must be precision, frequency or sampling, not {kind!r}.")
    if kind in (PRECISION, FREQUENCY) and spec.strata is not None:
        raise InputError(f"Strata are a survey's, so its weights cannot be {kind} weights.")
    if kind in (PRECISION, FREQUENCY) and spec.weights is None:
        raise InputError("weight_type says what the weights are. Name their column in weights.")
    if spec.strata is not None and spec.errors:
        raise InputError("A survey's strata give design-based errors. Leave errors out.")
    if spec.is_survey and (spec.errors == ORDINARY or spec.firth or spec.profile):
        raise InputError(
            "Sampling weights and strata rule out ordinary errors, firth and profile. If this "
            f"is no survey, set {audience.weight_type()} to precision."
        )
