"""Whether a model of skewed, positive amounts fits better on the log scale."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import compress

import numpy as np

from unknot.data.column_names import names_logarithm
from unknot.data.variables import Array
from unknot.errors import InputError
from unknot.formula.syntax import Name, Node, call, names_in
from unknot.formula.terms import Formula, Term
from unknot.models.building import fit_formula
from unknot.models.model import Model, Need
from unknot.models.rows import gather
from unknot.models.theta import deviance_beside

_SAMPLE = 2_000
_SKEWED = 2
"""How many times further from the median the ninth decile is than the first, in a skewed column."""
_TAILED = 4
"""The same, for the greatest value and the least."""
_FEWEST = 10
"""Distinct values, by whose digits logarithms can be known."""
_LARGEST_LOG = 20
_FLOOR = 0.25
"""A share of the rows, at the least value."""
_LEAST_GAIN = 6
"""In twice the log-likelihood: strong evidence, on the scale of Kass and Raftery."""


def on_log_scale(model: Model) -> Model | None:
    """The best fit with logarithms of the outcome, of its skewed predictors, or of both.

    It is None unless that is clearly more likely than the model as it is, by Box and Cox's
    likelihood. Skew is judged by deciles, so that a few wild values do not make it.
    """
    if not (model.has(Need.FORMULA, Need.OUTCOME, Need.ROWS) and model.converged):
        return None
    return model.remember("log scale", lambda: _most_likely(model))


def _most_likely(model: Model) -> Model | None:
    formula, outcome = model.design.formula, model.design.outcome
    if not outcome or any(term.stata for term in formula.terms):  # Respelling would recode them.
        return None
    skewed, wide = (_logged(formula, each) for each in _positive_predictors(model))
    tried = [skewed] if skewed != formula else []
    is_plain = model.family.normal and not formula.offsets
    if is_plain and isinstance(outcome.node, Name) and _suits_a_logarithm(model, outcome.node):
        logged = call("log", outcome.node)
        tried += [replace(each, outcome=logged) for each in dict.fromkeys([formula, skewed, wide])]
    fits = [fit for each in tried if (fit := refitted(model, str(each)))]
    best = max(fits, key=lambda fit: likelihood_gain(model, fit), default=None)
    return best if best and likelihood_gain(model, best) >= _LEAST_GAIN else None


def _logged(formula: Formula, parts: list[Node]) -> Formula:
    return substituted(formula, {part: call("log", part) for part in parts})


def _suits_a_logarithm(model: Model, node: Name) -> bool:
    """Over less than a twofold range, one is nearly linear. Of a floor, it is arbitrary."""
    values = gather(model, [node], most=_SAMPLE)[1]
    if values.max() < 2 * values.min() or np.mean(values == values.min()) >= _FLOOR:
        return False
    return not (names_logarithm(node.name) or _are_logarithms(values))


def _are_logarithms(values: Array) -> bool:
    """Those of recorded amounts have many more digits than the amounts do."""
    distinct = np.unique(values)
    if len(distinct) < _FEWEST or distinct.max() > _LARGEST_LOG or _are_short(distinct):
        return False
    return _are_short(np.exp(distinct)) or _are_short(10**distinct)


def _are_short(values: Array) -> bool:
    """Whether they have at most four significant digits, to within single precision."""
    digits = values / 10 ** np.floor(np.log10(np.abs(values).clip(1e-300))) * 1000
    return bool(np.mean(np.abs(digits - digits.round()) < 0.02) > 0.8)


def _positive_predictors(model: Model) -> tuple[list[Node], list[Node]]:
    """The skewed ones; and those with a long tail too, which may suit a logged outcome."""
    if not (plain := _plain_numbers(model)):
        return [], []
    values = gather(model, plain, most=_SAMPLE)[1]
    least, low, median, high, most = np.quantile(values, [0, 0.1, 0.5, 0.9, 1], axis=0)
    positive = (least > 0) & (low < median)
    skewed = positive & (high - median > _SKEWED * (median - low))
    tailed = skewed | positive & (most - median > _TAILED * (median - least))
    return [*compress(plain, skewed)], [*compress(plain, tailed)]


def _plain_numbers(model: Model) -> list[Node]:
    design, formula = model.design, model.design.formula
    computed = [part for part in formula.parts if not isinstance(part, Name)]
    taken = names_in(*computed, *(node for pair in formula.stored for node in pair))
    return [
        part
        for part in formula.parts
        if isinstance(part, Name) and part not in design.factors and part.name not in taken
    ]


def with_counts_logged(model: Model) -> Model | None:
    """With log(1 + x) for each predictor that is a count with a long tail, and may be 0."""
    formula, plain = model.design.formula, _plain_numbers(model)
    if not plain or any(term.stata for term in formula.terms):
        return None
    values = gather(model, plain, most=_SAMPLE)[1]
    least, median, most = np.quantile(values, [0, 0.5, 1], axis=0)
    are_counts = (least >= 0) & (values % 1 == 0).all(axis=0) & (most > _FEWEST)
    tailed = compress(plain, are_counts & (most - median > _TAILED * (median - least)))
    changes = {part: call("log1p", part) for part in tailed}
    return refitted(model, str(substituted(formula, changes))) if changes else None


def likelihood_gain(model: Model, fit: Model) -> float:
    """Twice the rise in log-likelihood, with the Jacobian if the outcome is now a logarithm."""
    if not model.family.normal:
        return (model.deviance - deviance_beside(fit, model)) / max(fit.dispersion, fit.rounding)
    with np.errstate(divide="ignore"):
        gain = np.log(np.divide(model.deviance, fit.deviance))
    if (logged := fit.design.formula.outcome) and logged != model.design.formula.outcome:
        gain -= 2 * gather(fit, [logged])[1].mean()
    return float(model.n * gain)


def substituted(formula: Formula, changes: Mapping[Node, Node]) -> Formula:
    terms = (Term(tuple(changes.get(part, part) for part in term.parts)) for term in formula.terms)
    return replace(formula, terms=tuple(terms))


def refitted(model: Model, text: str) -> Model | None:
    """Another formula's fit, if it has a finite one on the same rows."""
    spec = replace(model.spec, offset=None)  # The text holds it.
    try:
        fit = fit_formula(spec, spec.formula(text, model.source), model.source)
    except InputError:  # Such as the logarithm of zero.
        return None
    return fit if fit.converged and fit.n == model.n and fit.df_residual > 2 else None
