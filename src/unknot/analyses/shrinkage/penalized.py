"""Ridge regression, the lasso and the elastic net."""

from functools import partial
from typing import Any, Literal, Unpack

import numpy as np

from unknot.analyses.shared.naming import Names, terms_named
from unknot.analyses.shared.obtain import obtain
from unknot.analyses.shrinkage.choice import Choice, Rule, why_no_gcv
from unknot.analyses.shrinkage.results import Extras, Shrunk, shrink
from unknot.errors import InputError
from unknot.models.model import Model
from unknot.models.options import ModelOptions
from unknot.output.words import counted, listed, plain
from unknot.remedy.shrinkage.lasso import Lasso
from unknot.remedy.shrinkage.ridge import Ridge, effective_df, gcv, plug_in_penalties, ridge_vifs
from unknot.remedy.shrinkage.tuning import Tuned


def ridge(
    data: Any,
    formula: str | None = None,
    *,
    penalty: float | None = None,
    keep: Names = None,
    rule: Literal["min", "1se", "gcv"] = "min",
    folds: int = 10,
    seed: int = 0,
    nested: bool = False,
    new_data: Any = None,
    **options: Unpack[ModelOptions],
) -> Shrunk:
    """What are the coefficients under ridge regression, which shrinks them all towards zero?

    Minimizes the deviance (for a linear model, the residual sum of squares) plus the penalty
    times the sum of squared slopes of the standardized columns. Estimates are in original units.

    Args:
        penalty: The lambda of MASS::lm.ridge. By default the rule chooses it.
        keep: Terms that are not penalized.
        rule: min for the least cross-validated error, 1se for the largest penalty within a
            standard error of that, or gcv for generalized cross-validation, which needs a linear
            model with no clusters.
        folds: The number of folds for cross-validation, or 0 for none.
        nested: Also give the error with the choice repeated inside each fold.
        new_data: Rows to predict, which then make the main table.

    Example:
        >>> import unknot as uk
        >>> found = uk.ridge(uk.example(), "CAL_change ~ plaque + bleeding", penalty=20)
        >>> found.facts["max_vif"] < 1
        True
    """
    choice = Choice("ridge", "Ridge", penalty, rule, folds, seed, nested)
    model = obtain(data, formula, options)
    return shrink(Ridge(_unpenalized(model, keep)), model, choice, _ridge_extras, new_data)


def lasso(
    data: Any,
    formula: str | None = None,
    *,
    penalty: float | None = None,
    mixing: float = 1.0,
    keep: Names = None,
    rule: Rule = "min",
    folds: int = 10,
    seed: int = 0,
    nested: bool = False,
    new_data: Any = None,
    **options: Unpack[ModelOptions],
) -> Shrunk:
    """Which predictors does the lasso select, by shrinking the other coefficients to zero?

    The lasso or, with mixing below 1, the elastic net, as glmnet defines them. Columns are
    standardized, and estimates are in original units.

    Args:
        penalty: The lambda of glmnet. By default the rule chooses it.
        mixing: The alpha of glmnet, from 0 to 1. Below 1, collinear columns tend to stay in
            or go out together.
        keep: Terms that are not penalized, and so always stay: a penalty.factor of 0 in glmnet.
        rule: min for the least cross-validated error, or 1se for the largest penalty within a
            standard error of that.
        folds: The number of folds for cross-validation, or 0 for none.
        nested: Also give the error with the choice repeated inside each fold.
        new_data: Rows to predict, which then make the main table.

    Example:
        >>> import unknot as uk
        >>> uk.lasso(uk.example(), "CAL_change ~ PPD + GMP + plaque", penalty=0.2).facts["kept"]
        ['PPD']
    """
    if not 0 <= mixing <= 1:
        raise InputError(f"mixing must be a number from 0 to 1, not {mixing!r}.")
    title = "Lasso" if mixing == 1 else f"Elastic net (mixing {plain(mixing)})"
    choice = Choice("lasso", title, penalty, rule, folds, seed, nested)
    model = obtain(data, formula, options)
    method = Lasso(mixing, _unpenalized(model, keep))
    return shrink(method, model, choice, partial(_lasso_extras, mixing), new_data)


def _unpenalized(model: Model, keep: Names) -> tuple[int, ...]:
    terms = tuple(sorted(terms_named(model, keep, "keep", exactly=True)))
    if len(terms) == len(model.design.spans):
        raise InputError(
            "keep names every term, so none is left to penalize. Keep fewer, or use fit."
        )
    if terms and len(model.design.columns_of(terms)) + model.design.formula.intercept >= model.n:
        raise InputError(f"{model.n:,} rows are too few for the terms in keep. Keep fewer.")
    return terms


def _ridge_extras(model: Model, tuned: Tuned) -> Extras:
    scaled, reported = tuned.scaled, model.design.reported
    chosen = tuned.settings[[tuned.at]]
    vifs = ridge_vifs(tuned.local, chosen)[reported, 0]
    tables: dict[str, Any] = {"coefficients": {"ridge_vif": vifs}}
    facts = {"effective_df": effective_df(tuned.local, chosen)[0], "max_vif": np.fmax.reduce(vifs)}
    if not model.estimator.iterative:  # Otherwise each penalty has weights of its own.
        along = ridge_vifs(scaled, tuned.settings)[reported]
        tables["trace"] = {"ridge_vif": along.T.ravel()}
        tables["path"] = {
            "effective_df": effective_df(scaled, tuned.settings),
            "max_vif": np.fmax.reduce(along),
        }
    if not why_no_gcv(model):  # The plug-in penalties, too, are for independent normal errors.
        tables["path"]["gcv"] = gcv(scaled, tuned.settings, tuned.deviances, model.n)
        facts["gcv"] = tables["path"]["gcv"][tuned.at]
        facts["penalty_hkb"], facts["penalty_lw"] = plug_in_penalties(
            scaled, model.deviance, model.df_residual, model.n
        )
    return Extras(tables, facts)


def _lasso_extras(mixing: float, model: Model, tuned: Tuned) -> Extras:
    names = model.design.names
    dropped = tuned.dropped
    facts = {
        "mixing": mixing,
        "nonzero": np.count_nonzero(tuned.estimates[1:]),
        "kept": np.delete(names, dropped).tolist(),
        "dropped": [names[term] for term in dropped],
    }
    gone = [model.design.labels[term] for term in dropped]
    counts = [None if np.isnan(each[0]) else int((each[1:] != 0).sum()) for each in tuned.path.T]
    said = (
        f"Set to zero: {listed(gone, most=8)} ({len(gone):,} of {counted(len(names), 'term')}). "
        "A zero does not show that there is no effect: among collinear predictors, "
        "chance largely decides which are selected."
    )
    return Extras({"path": {"nonzero": counts}}, facts, [said if gone else None])
