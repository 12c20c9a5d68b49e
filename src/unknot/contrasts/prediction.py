"""Fitted values for new rows, with their intervals."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import Any, TypeVar

import numpy as np

from unknot.contrasts.estimability import estimable, has_estimates
from unknot.contrasts.probabilities import Probabilities, probabilities
from unknot.contrasts.reference_row import ReferenceRow, reference_row
from unknot.data.source import Batch, Source
from unknot.data.streaming.streams import require_room
from unknot.data.variables import Array, gaps
from unknot.design.design import Design
from unknot.design.factors import UNSEEN
from unknot.design.screening import finite_rows
from unknot.engine.block import DesignBlock
from unknot.engine.passes import Rows
from unknot.formula.evaluate import is_categorical, labels, numbers
from unknot.formula.syntax import Name, names_in, walk
from unknot.inference.distributions import critical
from unknot.inference.kinds import infer
from unknot.inference.wald import Inference
from unknot.models.equations import joint
from unknot.models.model import Model
from unknot.models.new_rows import predictors_of

T = TypeVar("T")

_UNDETERMINED = "the rows fitted do not determine it"
_TOO_LARGE = "its values are too large to multiply"
_NO_FIT = "the fit has no finite estimates"
_MOST_HINTS = 10


def over_new_rows(
    model: Model, source: Source, measure: Callable[[Batch, DesignBlock, Array], T]
) -> T:
    """A pass over new rows. `measure` is given each batch, its block and its working columns."""
    require_room(source, 10, "Predicting", "Predict a part of the rows at a time.")
    design = replace(model.design, formula=predictors_of(model.design.formula), outcome=None)

    def step(batch: Batch) -> T:
        block = design.code(batch)
        return measure(batch, block, block.full()[:, :-1])

    width = len(design.columns) * model.n_equations
    return replace(design.rows(source), width=width).run(step)


def predict(inference: Inference, source: Source) -> tuple[dict[str, Array], dict[str, Any]]:
    """The predictions, and each `row` that has none with the `reason`.

    Intervals are never profiled, as that would take several fits for each row.
    """
    model = inference.model
    if model.design.outcome and (categories := model.design.outcome.categories):
        return _by_category(inference, source, categories.names)
    reference = reference_row(model)

    def step(batch: Batch, block: DesignBlock, rows: Array) -> tuple[list[Array], list[str]]:
        rows = _relative(rows, reference, batch)
        value = rows @ model.fit.working.estimates + block.offset + model.design.outcome_centre
        known = block.used & estimable(model.base, rows) & estimable(model.fit, rows)
        known &= ~np.isnan(value)
        figures = np.where(known, [value, inference.std_errors(rows)], np.nan)
        return [figures], _reasons(model, batch, block, known)

    parts, reasons = over_new_rows(model, source, step)
    value, error = np.hstack(parts)
    if not has_estimates(model):
        value[:] = error[:] = np.nan
        reasons = [_NO_FIT] * len(value)
    quantile = critical(inference.level, inference.covariance.df)
    table = {"row": np.arange(1, len(value) + 1), "estimate": value, "std_error": error}
    table |= {"ci_low": value - quantile * error, "ci_high": value + quantile * error}
    unknown = {"row": table["row"][np.isnan(value)], "reason": reasons}
    if not model.family.normal:
        link = model.family.link
        with np.errstate(over="ignore"):
            table |= {key: link.inverse(table[key]) for key in ("estimate", "ci_low", "ci_high")}
        return table | {"std_error": error * link.slope(value)}, unknown
    margin = quantile * np.sqrt(error**2 + model.dispersion / _new_weights(model, source))
    return table | {"pi_low": value - margin, "pi_high": value + margin}, unknown


def _by_category(
    inference: Inference, source: Source, names: Sequence[str]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Each new row has a line for each category."""
    model = inference.model
    infer(joint(model))  # Once, and not by each thread.

    def step(batch: Batch, block: DesignBlock, rows: Array) -> tuple[list[Array], list[str]]:
        found = probabilities(model, rows, block.offset, inference.level)
        known = block.used & ~np.isnan(found.estimate[:, 0])
        return [np.where(known[:, None], found, np.nan)], _reasons(model, batch, block, known)

    parts, reasons = over_new_rows(model, source, step)
    found = Probabilities(*np.concatenate(parts, axis=1))
    rows = np.arange(1, len(found.estimate) + 1)
    table: dict[str, Any] = {"row": rows.repeat(len(names)), "outcome": list(names) * len(rows)}
    table |= {key: values.ravel() for key, values in found._asdict().items()}
    table["most_likely"] = (found.estimate == found.estimate.max(axis=1, keepdims=True)).ravel()
    if not has_estimates(model):
        reasons = [_NO_FIT] * len(rows)
    return table, {"row": rows[np.isnan(found.estimate[:, 0])], "reason": reasons}


def _relative(rows: Array, reference: ReferenceRow | None, batch: Batch) -> Array:
    return rows - reference.working(batch) if reference else rows


def point_predictions(
    model: Model, estimates: Array, source: Source
) -> tuple[dict[str, Array], dict[str, Any]]:
    """From other working coefficients. They are unique, so any row that can be coded has one."""
    reference = reference_row(model)

    def step(batch: Batch, block: DesignBlock, rows: Array) -> tuple[list[Array], list[str]]:
        rows = _relative(rows, reference, batch)
        value = rows @ estimates + block.offset + model.design.outcome_centre
        known = block.used & ~np.isnan(value)
        return [np.where(known, value, np.nan)], _reasons(model, batch, block, known)

    parts, reasons = over_new_rows(model, source, step)
    with np.errstate(over="ignore"):
        means = model.family.link.inverse(np.concatenate(parts))
    rows = np.arange(1, len(means) + 1)
    return {"row": rows, "estimate": means}, {"row": rows[np.isnan(means)], "reason": reasons}


def _reasons(model: Model, batch: Batch, block: DesignBlock, known: Array) -> list[str]:
    """For each row with no prediction, the first thing that stands in the way."""
    unknown = np.flatnonzero(~known)
    reasons = np.full(len(unknown), _UNDETERMINED, dtype=object)
    unusable = ~block.used[unknown]
    if unusable.any():
        reasons[unusable] = _TOO_LARGE
        for rows, reason in _coding_failures(model.design, batch, unknown):
            first = rows & unusable
            reasons[first] = reason
            unusable &= ~first
    return list(reasons)


def _coding_failures(design: Design, batch: Batch, among: Array) -> Iterator[tuple[Array, str]]:
    """Each thing that keeps some of the rows from being coded, with the rows that it affects."""
    formula = predictors_of(design.formula)
    for name in formula.required:
        yield gaps(batch[name][among]), f"{name} is missing"
    for node in (each for whole in formula.expressions for each in walk(whole)):
        if names_in(node) and not is_categorical(node, batch.source):
            values = numbers(node, batch, design.learnt)[among].reshape(len(among), -1)
            fault = "infinite" if isinstance(node, Name) else "undefined"
            yield ~finite_rows(values), f"{node} is {fault}"
    for factor in design.factors.values():
        unseen = factor.codes(batch, design.learnt)[among] == UNSEEN
        coded = labels(factor.node, batch, design.learnt)[among]
        for count, code in enumerate(np.unique(coded.codes[unseen])):
            level = coded.levels[code]
            reason = f"{factor.title} is '{level}', a level that the model has not seen"
            if count < _MOST_HINTS and (close := get_close_matches(level, factor.levels, 1)):
                reason += f" (did you mean '{close[0]}'?)"
            yield coded.codes == code, reason


def _new_weights(model: Model, source: Source) -> Array | float:
    """A new row's own variance depends on its precision weight, so without one it is unknown."""
    if (name := model.design.formula.weights) is None or model.counted or model.spec.is_survey:
        return 1.0
    if name not in source.names:
        return np.nan
    parts = Rows(source, (name,), 1).run(lambda batch: [numbers(Name(name), batch, {})])
    weights = np.concatenate(parts)
    return np.where(weights > 0, weights, np.nan)
