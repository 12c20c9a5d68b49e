"""The robust errors of `fit`: reading the options, and saying what was done."""

from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from unknot.analyses.shared.results import fit_formula, given_model
from unknot.data.opening import open_source
from unknot.errors import InputError
from unknot.formula.terms import read_formula
from unknot.inference.covariance import Covariance, ordinary, overall_wald_test
from unknot.inference.sandwich import LEVERAGE_POWERS, clustered, heteroskedastic
from unknot.inference.statistics import fits_perfectly
from unknot.models.model import Model
from unknot.models.submodels import asked_family
from unknot.output.blocks import Columns
from unknot.output.words import listed

_FEW_CLUSTERS = 30
_NOT_INHERITED = (
    "The fit's robust errors are not used here: errors and tests are the ordinary ones.",
    "The fit was by Firth's method, which is not used here: estimates are the ordinary ones.",
)


def kind_of(errors: str | None, cluster: str | None) -> str | None:
    """One of sandwich's types, or None for the default."""
    if not isinstance(cluster, str | None):
        raise InputError("cluster must be the name of a column. Add the cluster ids to the data.")
    if errors is None:
        return None
    if (kind := str(errors).upper()) not in LEVERAGE_POWERS:
        raise InputError(f"errors must be HC3 (advised), HC2, HC1 or HC0, not {errors!r}.")
    if cluster is not None and LEVERAGE_POWERS[kind]:
        raise InputError(
            "Cluster-robust errors already allow for unequal variance. Leave errors out, or "
            "choose HC1 or HC0."
        )
    return kind


def clustered_model(
    data: Any, formula: str | None, family: str | None, weights: str | None, cluster: str
) -> Model:
    """The model on the rows that have a cluster id."""
    given = given_model(data, formula, family, weights)
    if given and given.imported:
        raise InputError(f"To use clusters, pass the data and a formula, not {given.imported}.")
    source = given.source if given else open_source(data)
    _require_rows(source.has_rows)
    if given is None:
        return fit_formula(read_formula(formula, source, weights, cluster), source, family)
    written = replace(given.design.formula, cluster=source.find(cluster))
    return fit_formula(written, source, asked_family(given))


def covariance_of(model: Model, kind: str | None, by_cluster: bool) -> Covariance:
    if not (kind or by_cluster):
        return ordinary(model)
    _require_rows(model.source.has_rows)
    if not model.converged:
        raise InputError(
            "Robust errors need a finite fit, and this model has none. Fit it with ordinary "
            "errors to see which terms are the cause."
        )
    if not model.df_residual:
        raise InputError("Robust errors need more rows than coefficients. Use fewer terms.")
    if fits_perfectly(model):
        raise InputError(
            "Robust errors need residuals, and this model fits perfectly. Fit it with ordinary "
            "errors to see which terms are the cause."
        )
    if kind and not by_cluster:
        return heteroskedastic(model, kind)
    return clustered(model, kind or ("HC0" if model.generalized else "HC1"))


def _require_rows(has_rows: bool) -> None:
    if not has_rows:
        raise InputError("Robust errors need the rows, which a matrix does not have.")


def robust_facts(model: Model, covariance: Covariance, table: Columns) -> dict[str, Any]:
    test, count = overall_wald_test(model, covariance), covariance.clusters
    cautions = []
    if count and count < _FEW_CLUSTERS:
        cautions.append(f"With only {count} clusters, the errors may well be too small.")
    if len(lost := np.flatnonzero(np.isnan(table["std_error"]) & np.isfinite(table["estimate"]))):
        cautions.append(
            f"No robust error for {listed((table['label'][at] for at in lost), most=5)}: the fit "
            f"is exact in the {'clusters' if count else 'rows'} that decide the estimate."
        )
    if test.df and np.isnan(test.p_value):
        few = "too few clusters for so many coefficients" if count else "such a row"
        cautions.append(f"There is no overall test with {few}.")
    return {
        "cluster": model.design.formula.cluster if count else None,
        "n_clusters": count,
        "test_statistic": test.statistic,
        "test_df_residual": covariance.df if np.isfinite(covariance.df) else None,
        "test_p_value": test.p_value,
        "cautions": cautions,
    }


def marked(model: Model, robust: bool, firth: bool = False) -> Model:
    """With or without the note that tells other analyses' readers which figures they see."""
    formula = model.design.formula
    notes = (
        *(each for each in formula.notes if each not in _NOT_INHERITED),
        *compress(_NOT_INHERITED, (robust, firth)),
    )
    if notes == formula.notes:
        return model
    design = replace(model.design, formula=replace(formula, notes=notes))
    base = replace(model.base, design=design)
    fit = base if model.fit is model.base else replace(model.fit, design=design)
    return replace(model, base=base, fit=fit)
