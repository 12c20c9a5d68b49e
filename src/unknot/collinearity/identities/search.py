"""Looking in a sample for sums, products and ratios that hold in all rows, or all but a few."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from unknot.collinearity.dependencies import plainest, tidy
from unknot.collinearity.identities.identity import Identity
from unknot.collinearity.identities.trimmed_regression import (
    beyond_chance,
    central_rows,
    concentrate,
    fewest_columns,
    trusted_count,
)
from unknot.data.variables import Array
from unknot.engine.triangular import norms

_WHOLE = np.array([*range(1, 11), 12, 100, 1000, 1.5, 2.5])
_WEIGHTS = np.concatenate([_WHOLE, 1 / _WHOLE])
_POWERS = _WEIGHTS[(_WEIGHTS >= 1 / 4) & (_WEIGHTS <= 4)]
_MOST_FAILURES = 6
_TIGHT = 1e-11
"""The 1 - R² below which a fit owes nothing to rounding."""


def search(names: Sequence[str], values: Array, least_r2: float) -> Iterator[Identity | None]:
    """Each column is tried as the subject, those with the highest VIF in the central rows first.

    None says that the search gave up while a column that others fit well enough was untried.
    """
    for product in (False, True):
        pool = [at for at in range(len(names)) if _usable(values[:, at], product)]
        failed: set[int] = set()
        while len(pool) > 1:
            rows, vifs = central_rows(on_scale(values[:, pool], product))
            members = [names[at] for at in pool]
            found = None
            for place in np.argsort(-vifs).tolist():
                if vifs[place] < 3 or len(failed) == _MOST_FAILURES:
                    untried = [at not in failed for at in pool]
                    if vifs[untried].max(initial=0) * (1 - least_r2) > 1:
                        yield None
                    break
                if pool[place] not in failed:
                    found = fit_identity(members, values[:, pool], place, rows, product, least_r2)
                    if found:
                        del pool[place]
                        break
                    failed.add(pool[place])
            if not found:
                break
            columns = dict(zip(names, values.T, strict=True))
            yield _with_true_rounding(_plainest(found, columns), columns)


def fit_identity(
    names: Sequence[str],
    values: Array,
    target: int,
    start: Array,
    product: bool,
    least_r2: float,
    shift: float = 0.0,
) -> Identity | None:
    """The formula that gives one column from the fewest others, if there is one."""
    shifted = values + shift * (np.arange(len(names)) == target)
    scaled = on_scale(shifted, product)
    rows = concentrate(scaled, target, start, least_r2) if len(start) > len(names) + 2 else None
    if rows is None:
        return None
    counts = np.unique(values[rows, target], return_counts=True)[1]
    if len(counts) < 3:
        return None
    coarse = len(counts) < 5 or counts.max() > 0.7 * len(rows)
    scaled = scaled[rows]
    sd = scaled[:, target].std()
    others, fit, unexplained = fewest_columns(scaled, target)
    if unexplained > 1 - least_r2 or not beyond_chance(unexplained, values.shape, len(others)):
        return None
    if len(np.unique(scaled[:, [target, *others]], axis=0)) < len(others) + 4:
        return None  # Repeated rows add no evidence: a formula can be bent through a few points.

    tight = unexplained < _TIGHT
    weights = fit.estimates[1:]
    sigma = np.sqrt(fit.rss / (len(rows) - fit.rank))
    errors = norms(fit.cov_factor[1:]) * max(5 * sigma, 1e-7 * sd if tight else 0)
    simple = _POWERS if product else _WEIGHTS
    nearest = simple[np.abs(np.abs(weights)[:, None] - simple).argmin(axis=1)] * np.sign(weights)
    converts_units = len(others) == 1 and unexplained < (1 - least_r2) / 10 and not product
    if (np.abs(nearest - weights) <= 2 * errors).all():
        weights = nearest
    elif tight or converts_units:
        weights = np.array(list(map(tidy, weights, errors / (100 if tight else 5))))
    else:
        return None  # Untidy weights that fit loosely are a correlation, not a formula.
    if product and not _likely_powers(weights, tight):
        return None

    left = scaled[:, target] - scaled[:, others] @ weights
    middle, scatter = float(np.median(left)), float(left.std())
    error = max(scatter / 2, 8 * scatter / np.sqrt(len(left)), 1e-7 * sd)
    constant = 0.0 if abs(middle) <= error else tidy(middle, error)
    if product:
        signs = np.sign(shifted[rows][:, [target, *others]]) ** np.rint(np.abs([1, *weights]))
        constant = np.sign(signs.prod(axis=1).sum()) * tidy(np.exp(middle), np.exp(middle) * error)
    steps = {names[at]: rounding_step(values[:, at]) for at in (target, *others)}
    slack = 1e-6 * (1 if product else sd)
    if tight:  # Decimals that were rounded one by one can still add up in most rows.
        steps = {name: 0.0 if product or step >= 1 else step for name, step in steps.items()}
        slack += 5 * scatter
    named = dict(zip((names[at] for at in others), weights.tolist(), strict=True))
    found = Identity(names[target], named, float(constant), product, steps, slack, shift=shift)
    broken = np.count_nonzero(found.misses(dict(zip(names, values.T, strict=True))) > 1)
    if coarse and (broken or not tight):  # Near-constants fit most rows by accident, but not all.
        return None
    if len(values) - broken >= trusted_count(len(values)):
        return found
    # Where rounding does not explain the fit, only its simplicity tells it from a correlation.
    plain_constant = np.log10(abs(constant) or 2) % 1 == 0 if product else not constant
    if plain_constant and (errors < np.abs(weights) / 10).all():
        return replace(found, slack=12 * scatter, exact=False)
    return None


def _likely_powers(powers: Array, tight: bool) -> bool:
    """Odd powers can follow any smooth curve, so a loose fit needs small whole ones."""
    sizes = np.abs(np.append(1, powers))
    ratios = np.round(sizes / max(sizes.min(), 1e-9), 6)
    return bool(ratios.max() <= 10 if tight else np.isin(ratios, (1, 2, 3, 4)).all())


def on_scale(values: Array, product: bool) -> Array:
    """For a product, logarithms. A zero becomes a small number, and is trimmed if that matters."""
    if not product:
        return values
    sizes = np.abs(values)
    return np.log(np.where(sizes > 0, sizes, 1e-3 * sizes.mean(axis=0) + 1e-300))


def _usable(values: Array, product: bool) -> bool:
    if product and np.count_nonzero(values) < trusted_count(len(values)):
        return False
    return bool(np.ptp(np.abs(values) if product else values) > 0)


def rounding_step(values: Array) -> float:
    """The last decimal place in use, even if the values were once in single precision."""
    for decimals in range(7):
        scaled = values * 10.0**decimals
        whole = np.abs(scaled - np.rint(scaled)) <= np.minimum(2e-7 * np.abs(scaled), 0.01)
        if whole.mean() > 0.85:
            return 10.0**-decimals
    return 0.0


def fineness(values: Array) -> float:
    """The rounding as a share of the size. A computed column usually has the least."""
    return rounding_step(values) / np.abs(values).mean()


def _with_true_rounding(found: Identity, values: Mapping[str, Array]) -> Identity:
    """A quotient is rounded even if most rows come out even, and counts are not rounded at all."""
    if not (found.product and found.exact):
        return found
    if min(found.weights.values()) < 0 and (step := rounding_step(values[found.subject])) < 1:
        found = replace(found, steps={**found.steps, found.subject: step})
    counts = {name: 0.0 for name in found.weights if found.steps[name] == 1}
    strict = replace(found, steps={**found.steps, **counts})
    misses = strict.misses(values)
    fits = misses <= 1
    # Whole numbers are counts if rounding them would have shown in most rows, and does not.
    would_show = misses[fits] >= 5 * found.misses(values)[fits]
    return strict if would_show.sum() >= trusted_count(len(fits)) else found


def _own_rounding_suffices(found: Identity, name: str, values: Mapping[str, Array]) -> bool:
    """A computed column misses its formula by little more than that, whatever the others' is."""
    steps = dict.fromkeys(found.steps, 0.0) | {name: found.steps[name]}
    misses = replace(found, steps=steps).misses(values)
    return bool(np.count_nonzero(misses <= 2) >= trusted_count(len(misses)))


def _plainest(found: Identity, values: Mapping[str, Array]) -> Identity:
    """Regression for the member that makes it simplest: for a product, the one with most digits."""
    weights = {found.subject: -1.0, **found.weights}
    if found.product:
        powers = np.array(list(weights.values()))
        whole = [name for name in weights if not (np.round(powers / weights[name], 9) % 1).any()]
        computed = [name for name in whole if _own_rounding_suffices(found, name, values)]
        subject = min(
            computed or whole or [found.subject], key=lambda name: (fineness(values[name]), name)
        )
        by = -weights.pop(subject)
        constant = np.sign(found.constant) * np.abs(found.constant) ** (1 / by)
        others = {name: weight / by for name, weight in weights.items()}
        if by != 1 and np.log10(abs(constant)) % 1:  # Its digits were chosen the other way up.
            with np.errstate(all="ignore"):
                ratios = values[subject] / np.prod([values[k] ** w for k, w in others.items()], 0)
            low, middle, high = np.quantile(ratios[np.isfinite(ratios)], [0.35, 0.5, 0.65])
            constant = tidy(middle, max((high - low) / 2, 1e-7 * abs(middle)))
    else:
        terms = weights | ({"": found.constant} if found.constant else {})
        subject, others = plainest(terms, {name: 1e-9 * abs(each) for name, each in terms.items()})
        by = weights[subject]
        constant = others.pop("", 0.0)
    in_order = {name: others[name] for name in values if name in others}
    slack = found.slack / abs(by)
    return replace(found, subject=subject, weights=in_order, constant=float(constant), slack=slack)
