"""Variance inflation by term, before and after centring, and by predictor."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from unknot.collinearity.large_terms import shared_part
from unknot.data.variables import Array
from unknot.engine.triangular import log_volume, residual, root_of, squares, svd
from unknot.models.regression import Regression, solve


@dataclass(frozen=True, eq=False)
class Inflation:
    """One value a term: infinite in an exact dependency, NaN for a term that never varies."""

    df: Array
    gvif: Array
    """As car::vif gives it, which centres the columns only if an intercept is written."""
    vif: Array
    essential: Array
    worst: Array
    """The essential VIF of the term's worst contrast, which the average of many can hide."""


def inflation(regression: Regression) -> Inflation:
    design = regression.design
    df, first = design.df, design.firsts
    aliased, flat = _exact_terms(regression)
    regular = np.flatnonzero(~aliased & ~flat)

    shared = {term: shared_part(regression, term) for term in np.flatnonzero(df > 1).tolist()}

    def log_gvifs(centred: bool) -> Array:
        columns = regression.root[int(centred) :]
        with np.errstate(divide="ignore"):
            logs = np.log(squares(columns.T)[first] * squares(regression.cov_factor)[first])
            for term in regular[df[regular] > 1].tolist():
                span = design.spans[term]
                part = shared[term] or (columns[:, span], regression.cov_factor[span])
                logs[term] = _log_gvif(*part)
        return np.where(flat, np.nan, np.where(aliased, np.inf, np.maximum(logs, 0)))

    log_gvif = log_gvifs(design.formula.intercept)
    implied = bool(regression.constant) and not design.formula.intercept
    vif = np.exp((log_gvifs(centred=True) if implied else log_gvif) / df)
    for term in regression.intercept_terms:
        vif[term] = _centred_vif(regression, design.spans[term])

    essential, worst = vif.copy(), vif.copy()
    related = design.hierarchy.related
    for term in np.flatnonzero(~np.isnan(vif)).tolist():
        if part := shared.get(term):
            worst[term] = max(np.linalg.norm(part.cov_factor, 2) ** 2, vif[term])
        elif term in related or (df[term] > 1 and not aliased[term]):
            worst[term], average = _worst_and_average(regression, term)
            if term in related:
                essential[term] = average
    with np.errstate(over="ignore"):
        return Inflation(df, np.exp(log_gvif), vif, essential, worst)


def pools(regression: Regression) -> list[dict[str, Any]]:
    """As car::vif(type = "predictor"): all the terms made of a variable and its partners alone.

    There are none where no terms share a variable, since the table by term then says it all.
    """
    design = regression.design
    if not design.hierarchy.lower and all(len(term.parts) == 1 for term in design.formula.terms):
        return []
    made_of = design.term_variables
    partners: dict[str, dict[str, None]] = {}
    for names in made_of:
        for name in names:
            partners.setdefault(name, {}).update(dict.fromkeys(names))
    columns = regression.root[int(design.formula.intercept) :]
    constant = regression.repeated[regression.flat]
    found = []
    for name, related in partners.items():
        terms = (at for at, names in enumerate(made_of) if all(each in related for each in names))
        span = design.columns_of(terms)
        log_gvif = np.nan if np.isin(span, constant).all() else np.inf
        if regression.estimable[span].all():
            log_gvif = _log_gvif(columns[:, span], regression.cov_factor[span])
        with np.errstate(over="ignore"):
            gvif, vif = np.exp([log_gvif, log_gvif / len(span)])
        if regression.constant and not design.formula.intercept and np.isfinite(log_gvif):
            vif = _centred_vif(regression, span)
        rest = [each for each in related if each != name]
        found.append(
            {"predictor": name, "df": len(span), "gvif": gvif, "vif": vif, "pooled_with": rest}
        )
    return found


def _log_gvif(columns: Array, cov_factor: Array) -> float:
    """From some columns of the summary, and their coefficients' rows of the covariance factor."""
    return max(log_volume(columns) + log_volume(cov_factor.T), 0)


def _centred_vif(regression: Regression, span: Array) -> float:
    """GVIF^(1/df) of some columns, in a model with an intercept that they may help to imply.

    A column of ones has none, just as a written intercept has none.
    """
    slopes = _slopes(regression, span)
    if not len(slopes.columns):
        return np.nan
    own, cov_factor = regression.root[1:, slopes.columns], slopes.of(regression.cov_factor)
    return float(np.exp(_log_gvif(own, cov_factor) / len(slopes.columns)))


class _Slopes(NamedTuple):
    """Each slope is a column's coefficient, less its part in an implied intercept."""

    columns: Array
    parts: Array
    baseline: Array
    """The columns whose coefficients, times `weights`, are taken for that intercept."""
    weights: Array

    def of(self, coefficients: Array) -> Array:
        intercept = self.weights @ coefficients[self.baseline]
        return coefficients[self.columns] - np.outer(self.parts, intercept)


def _slopes(regression: Regression, span: Array) -> _Slopes:
    """Of columns that imply the intercept, only contrasts are slopes.

    A whole factor is set against its first level. A dummy or a share is set against the rest of
    its set in their mean proportions (Cox's direction), so that no reference has to be chosen.
    """
    constant = regression.constant
    inside = [at for at in span.tolist() if at in constant]
    if not inside:
        return _Slopes(span, np.zeros(len(span)), span[:0], np.empty(0))
    baseline = np.array([at for at in constant if at not in inside] or inside[:1])
    scales = np.array([constant[at] for at in baseline])
    shares = np.abs(scales * regression.summary.means[baseline]) + np.finfo(float).eps
    columns = np.setdiff1d(span, baseline)
    parts = np.array([constant.get(at, 0.0) for at in columns])
    return _Slopes(columns, parts, baseline, shares / shares.sum() / scales)


def _worst_and_average(regression: Regression, term: int) -> tuple[float, float]:
    """The largest eigenvalue of S(T | L) / S(T | O), and the geometric mean of them all."""
    own, slopes = own_part(regression, term)
    if (cov_factor := _cov_factor_without_higher(regression, term, slopes)) is None:
        return np.inf, np.inf
    ratio_root = root_of(own) @ cov_factor
    average = np.exp(max(log_volume(ratio_root.T) / len(ratio_root), 0))
    worst = np.linalg.eigvalsh(ratio_root @ ratio_root.T)[-1] if len(ratio_root) > 1 else average
    return max(worst, average), average


class Contrast(NamedTuple):
    vif: float
    values: Array
    """The worst contrast as a unit column of the summary."""
    cov_factor: Array
    """The root of its coefficient's variance."""


def worst_contrast(regression: Regression, term: int) -> Contrast:
    cov_factor: Array | None
    if part := shared_part(regression, term):
        own, cov_factor = part
    else:
        own, slopes = own_part(regression, term)
        cov_factor = _cov_factor_without_higher(regression, term, slopes)
    if cov_factor is None:
        return Contrast(np.inf, np.empty(0), np.empty(0))
    basis, root = np.linalg.qr(own)
    directions, sizes, axes = svd(root @ cov_factor)
    return Contrast(max(sizes[0] ** 2, 1), basis @ directions[:, 0], axes[0])


def own_part(regression: Regression, term: int) -> tuple[Array, _Slopes]:
    """A term's working columns, less the constant and its lower-order relatives.

    Also the slopes that they stand for, which are not its coefficients where the term holds the
    constant itself, as g does in `y ~ g - 1`.
    """
    design, root = regression.design, regression.summary.root
    slopes = _slopes(regression, design.spans[term])
    given = design.columns_of(design.hierarchy.lower.get(term, []))
    if constant := list(regression.constant):
        root = root[1:]
        if np.isin(constant, given).all():
            given = given[given != constant[0]]
    if len(given) and len(regression.repeated):
        first = [0] if constant else []
        given = given[regression.regress(np.array([*first, *given])).kept[len(first) :]]
    own = root[:, slopes.columns]
    return (residual(own, root[:, given]) if len(given) else own), slopes


def _cov_factor_without_higher(regression: Regression, term: int, slopes: _Slopes) -> Array | None:
    """The root of the term's covariance in the model without its higher-order relatives."""
    design, working = regression.design, regression.working
    higher = design.columns_of(design.hierarchy.higher.get(term, []))
    cov_factor = working.cov_factor
    if (
        not working.relations.size
        or not working.involves(working.relations[higher], cov_factor[higher]).any()
    ):
        own, relations = slopes.of(cov_factor), slopes.of(working.relations)
        if working.involves(relations, own).any():
            return None
        return residual(own.T, cov_factor[higher].T).T if len(higher) else own
    smaller = solve(design, regression.summary, np.setdiff1d(design.fitted, higher)).working
    own = slopes.of(smaller.cov_factor)
    if smaller.involves(slopes.of(smaller.relations), own).any():
        return None
    return np.pad(own, ((0, 0), (0, working.rank - smaller.rank)))


def _exact_terms(regression: Regression) -> tuple[Array, Array]:
    """The terms in an exact dependency, and those that never vary."""
    if not len(regression.repeated):
        none = np.zeros(len(regression.design.spans), bool)
        return none, none
    varies = np.ones(len(regression.estimable), bool)
    varies[regression.repeated[regression.flat]] = False
    firsts = regression.design.firsts
    aliased = ~np.logical_and.reduceat(regression.estimable, firsts)
    return aliased, ~np.logical_or.reduceat(varies, firsts)
