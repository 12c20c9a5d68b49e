"""Summaries of the population that weighted rows stand for. A survey's counts are of rows."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from unknot.data.source import Batch, Source
from unknot.data.streaming.streams import from_sample, room
from unknot.data.variables import Array, Labels, gaps
from unknot.descriptives.summaries import QUARTERS, VariableSummary, quartiles_of
from unknot.engine.passes import Rows
from unknot.errors import InputError
from unknot.formula.evaluate import numbers
from unknot.formula.syntax import Name


def weighted_summaries(
    source: Source, summaries: Mapping[str, VariableSummary], weights: str, are_counts: bool
) -> tuple[dict[str, VariableSummary], list[str]]:
    """Means, SDs, quartiles and shares, as R's svymean, svyvar and svyquantile give them.

    If the weights `are_counts`, every figure is that of the rows repeated.
    """
    numeric = {name: each.figures["mean"] for name, each in summaries.items() if each.figures}
    counted = {name: each.values for name, each in summaries.items() if each.counted}
    share = room(source, len(numeric) + 1)

    filled = [name for name, each in summaries.items() if each.n and are_counts]

    def step(batch: Batch) -> tuple[dict[str, Array], dict[str, Array], Array, list[Array]]:
        weight = np.nan_to_num(weights_in(batch, weights), nan=are_counts)
        values = np.array([*(batch[name] for name in numeric), weight], float)
        moments = {
            name: _moments(each - centre, weight)
            for (name, centre), each in zip(numeric.items(), values, strict=False)
        }
        totals = {name: _totals(batch[name], levels, weight) for name, levels in counted.items()}
        cases = np.array([weight @ ~gaps(batch[name]) for name in filled])
        return moments, totals, cases, [values[:, batch.scattered(share)]]

    names = tuple(dict.fromkeys([*numeric, *counted, *filled, weights]))
    moments, totals, cases, parts = Rows(source, names, len(names)).run(step)
    sample = np.hstack(parts)
    found = dict(summaries)
    with np.errstate(all="ignore"):
        for (name, centre), values in zip(numeric.items(), sample, strict=False):
            rows, total, first, second = moments[name]
            n = total if are_counts else rows
            variance = max(second / total - (first / total) ** 2, 0) * n / (n - 1)
            figures = {"mean": centre + first / total, "sd": np.sqrt(variance)}
            quartiles = weighted_quartiles(values, sample[-1], are_counts)
            figures |= zip(("q1", "median", "q3"), quartiles, strict=True)
            found[name] = replace(found[name], figures=found[name].figures | figures)
    found |= {name: replace(found[name], totals=each) for name, each in totals.items()}
    for name, n in zip(filled, cases, strict=True):
        counts = totals[name].astype(np.int64) if name in totals else found[name].counts
        infinite = (found[name].n or 0) - found[name].finite
        found[name] = replace(found[name], n=int(n), finite=int(n) - infinite, counts=counts)
    sampled = f"Quartiles {from_sample(sample.shape[1], source.height)}"
    return found, [sampled] if share < 1 and numeric else []


def weights_in(batch: Batch, name: str) -> Array:
    weights = numbers(Name(name), batch, {})
    if len(wrong := batch.rows[(weights < 0) | np.isinf(weights)]):
        raise InputError(f"The weight '{name}' is negative or infinite in row {wrong[0]:,}.")
    return weights


def _moments(values: Array, weights: Array) -> Array:
    """How many rows count, and their weighted sums of the powers 0, 1 and 2."""
    known = np.isfinite(values) & (weights > 0)
    values, weights = values[known], weights[known]
    return np.array([len(values), weights.sum(), weights @ values, weights @ values**2])


def _totals(values: Array | Labels, levels: Array, weights: Array) -> Array:
    if isinstance(values, Labels):
        return np.bincount(values.codes.astype(np.intp) + 1, weights, levels.max() + 2)[levels + 1]
    return np.array([weights[values == level].sum() for level in levels])


def weighted_quartiles(values: Array, weights: Array | None, are_counts: bool) -> Array:
    """Those of the cases, or the least values at which the weight so far reaches each quarter."""
    known = np.isfinite(values) if weights is None else np.isfinite(values) & (weights > 0)
    if not known.any():
        return QUARTERS * np.nan
    if weights is None:
        return np.quantile(np.sort(values[known]), QUARTERS, overwrite_input=True)
    if are_counts:
        order = np.argsort(values[known])
        return quartiles_of(values[known][order], weights[known][order])
    return np.quantile(values[known], QUARTERS, weights=weights[known], method="inverted_cdf")
