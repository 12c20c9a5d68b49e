"""Whether two variables are linked: the classical tests or, under robust errors, Wald's.

The classical tests all come from the summary. Each robust one takes a pass, so they are rationed.
"""

from functools import partial

import numpy as np

from unknot.collinearity.auxiliary import auxiliary_models
from unknot.data.variables import Array
from unknot.descriptives.association import Associations
from unknot.inference.description import allowed_for
from unknot.inference.distributions import chi_squared_tail, f_tail
from unknot.inference.kinds import infer
from unknot.models.model import Model
from unknot.models.submodels import submodel
from unknot.output.words import counted

_MOST_PASSES = 200
_MOST_CELLS = 500_000_000
"""The passes, times the rows, times the model's columns."""
_MOST_COLUMNS = 50
"""The most slopes in a regression that is made only for a test."""


def pair_tests(
    model: Model, found: Associations, first: Array, second: Array
) -> tuple[dict[str, Array], list[str]]:
    """Pearson's chi-squared for two categories and otherwise F, unless the errors are robust.

    The pairs come strongest first, and in each the outcome is second.
    """
    n = model.n_within
    shared = found.shared[first, second]
    df = found.df[first] * found.df[second]
    crossed = found.categorical[first] & found.categorical[second]
    rarest = _rarest_shares(model, len(found.df))
    with np.errstate(all="ignore"):
        deviations = np.sqrt(rarest * (1 - rarest))
        correction = 0.5 / (n * deviations[first] * deviations[second])
    chi_squared = np.where(crossed & (not model.spec.robust), n * shared, np.nan)
    corrected = np.maximum(np.sqrt(chi_squared / n) - correction, 0)
    yates = np.where((df == 1) & (not model.design.absorbed), n * corrected**2, np.nan)
    if model.spec.robust:
        p_values, notes = _robust_p_values(model, found, first, second)
    else:
        notes = []
        by_f = _f_p_values(np.sqrt(shared), df, n)
        p_values = np.where(crossed, chi_squared_tail(chi_squared, df), by_f)
    return {
        "chi_squared": chi_squared,
        "df": df,
        "p_value": p_values,
        "yates": yates,
        "yates_p_value": chi_squared_tail(yates, 1),
        "least_expected": np.where(crossed, n * rarest[first] * rarest[second], np.nan),
    }, notes


def zero_order_p_values(model: Model, found: Associations) -> Array:
    """Of the outcome's regression on each term."""
    if not model.spec.robust:
        return _f_p_values(found.value[-1, :-1], model.design.df, model.n_within)
    count = len(model.design.spans)
    return _robust_p_values(model, found, np.arange(count), np.full(count, count))[0]


def partial_p_values(
    model: Model, partials: Array, first: Array, second: Array
) -> tuple[Array, list[str]]:
    """Of the partial correlations of some pairs, which are NaN where there is none."""
    if not model.spec.robust:
        held_fixed = model.rank - 3  # The columns but the constant and the two.
        return _f_p_values(partials, 1, model.n - held_fixed), []
    design = model.design
    known = ~np.isnan(partials)
    p_values = np.full((len(design.spans) + 1,) * 2, np.nan)
    if known.any() and design.df.sum() > min(_MOST_COLUMNS, _affordable_passes(model)):
        return p_values[first, second], [
            "Partial correlations between predictors have no p-value, as robust tests of so many "
            "would take too long. To test them, name fewer variables."
        ]
    for term in np.union1d(first[known], second[known]):
        (auxiliary,) = auxiliary_models(model, term)
        p_values[term, :-1] = infer(auxiliary).coefficients["p_value"][design.firsts]
    return np.maximum(p_values, p_values.T)[first, second], []


def _f_p_values(r: Array, df: Array | int, n: int) -> Array:
    """The F test of a correlation, or a correlation ratio, on `df` columns and `n` rows."""
    with np.errstate(all="ignore"):
        return f_tail(r**2 / df / ((1 - r**2) / (n - 1 - df)), df, n - 1 - df)


def _rarest_shares(model: Model, count: int) -> Array:
    means = model.base.summary.means
    spans = [*model.design.spans, np.array([-1])][:count]
    return np.array([min(means[span].min(), 1 - means[span].sum()) for span in spans])


def _affordable_passes(model: Model) -> int:
    return int(np.clip(_MOST_CELLS // (model.n * len(model.design.columns)), 1, _MOST_PASSES))


def _robust_p_values(
    model: Model, found: Associations, first: Array, second: Array
) -> tuple[Array, list[str]]:
    fewer, more = np.sort([found.df[first], found.df[second]], axis=0)
    possible = (fewer == 1) & (more <= _MOST_COLUMNS) & ~np.isnan(found.value[first, second])
    rationed = possible & (second < len(model.design.spans))
    most = _affordable_passes(model)
    tested = possible & ~(rationed & (np.cumsum(rationed) > most))
    p_values = np.full(len(first), np.nan)
    for at in np.flatnonzero(tested):
        pair = int(first[at]), int(second[at])
        p_values[at] = model.remember(("pair", pair), partial(_wald_p_value, model, *pair))
    notes = [
        "Each p-value is a Wald test in a linear regression of one variable on the other (if "
        f"partial, on all the others), with errors that allow for {allowed_for(model)}. The "
        "outcome is regressed on a predictor; two predictors get the larger p of the two "
        "directions."
    ]
    if (fewer > 1).any():
        notes.append(
            "No p-value is given for two categories that both have over two levels, as neither "
            "can be regressed on the other."
        )
    if (more > _MOST_COLUMNS).any():
        notes.append(
            f"No p-value is given for a category of over {_MOST_COLUMNS + 1} levels, which is too "
            "many for a robust test."
        )
    if rationed.sum() > most:
        notes.append(
            "Robust tests take time, so those between predictors stop after the strongest "
            f"{counted(most, 'pair')}. To test the others, name fewer variables."
        )
    if np.isnan(p_values[tested]).any():
        notes.append(
            "No p-value is given where the fit is exact, or where there are too few rows or "
            "clusters to find its robust errors."
        )
    return p_values, notes


def _wald_p_value(model: Model, first: int, second: int) -> float:
    """Robust errors differ with the direction of a regression, which two predictors do not have."""
    if second == len(model.design.spans):
        return infer(submodel(model, [first], recode=False)).test([0]).p_value
    pair = submodel(model, [first, second], recode=False)
    targets = np.flatnonzero(pair.design.df == 1).tolist()
    tests = (infer(next(auxiliary_models(pair, term))).test([1 - term]) for term in targets)
    return float(np.max([test.p_value for test in tests]))
