"""A model's effects with some rows and without them, and which of them move enough to matter."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, combinations
from typing import Any, NamedTuple

import numpy as np

from unknot.data.variables import Array
from unknot.errors import InputError
from unknot.findings.case import Case
from unknot.findings.places import labelled, row_of
from unknot.formula.syntax import Name
from unknot.imputation.completion import imputed
from unknot.inference.kinds import infer
from unknot.inference.wald import Inference
from unknot.models.building import fit_formula, rows_under, with_spec
from unknot.models.equations import equations
from unknot.models.model import Model, Need
from unknot.models.spec import Spec

MOST_LEVELS = 12
_SHARE = 0.2
"""Of an estimate. A smaller change is of no account, however precise the estimate."""
_WIDENING = 1.5
_P_CHANGE = 10
"""A p-value that crosses the line must also change this many times, or little has moved."""


class Contrast(NamedTuple):
    term: int
    label: str
    weights: Array
    """Of the term's coefficients."""


def contrasts_of(case: Case, term: int) -> list[Contrast]:
    """A slope, or every pair of a factor's levels, so that its reference level does not matter."""
    design, factors = case.design, case.factors_of(term)
    df, label = design.df[term], labelled(case.model, design.labels[term])
    if len(design.formula.terms[term].parts) == len(factors) == 1:
        names = factors[0].names
        if not df + 1 == len(names) <= MOST_LEVELS:
            return []
        coding = np.eye(df + 1)[:, 1:]
        return [
            Contrast(term, f"{label}: {names[high]} vs {names[low]}", coding[high] - coding[low])
            for low, high in combinations(range(df + 1), 2)
        ]
    return [Contrast(term, label, np.ones(1))] if df == 1 else []


def watched(case: Case) -> tuple[list[Contrast], Array]:
    """The effects that no centring changes, and a row of weights on all coefficients for each."""
    design = case.design
    found = [
        each
        for term, span in enumerate(design.spans)
        if term not in design.hierarchy.higher and case.model.estimated[span].all()
        for each in contrasts_of(case, term)
    ]
    weights = np.zeros((len(found), len(design.columns)))
    for row, each in zip(weights, found, strict=True):
        row[design.spans[each.term]] = each.weights
    return found, weights


@dataclass(frozen=True, eq=False)
class Shift:
    """One effect on the link scale, with some rows and without."""

    contrast: Contrast
    before: dict[str, float]
    after: dict[str, float]
    size: float
    """In the standard errors without the rows."""
    changes_conclusion: bool

    @property
    def change(self) -> float:
        return self.after["estimate"] - self.before["estimate"]

    @property
    def widening(self) -> float:
        return self.before["std_error"] / self.after["std_error"]

    @property
    def is_widened(self) -> bool:
        return self.widening >= _WIDENING

    def is_lost(self, alpha: float) -> bool:
        before, after = self.before["p_value"], self.after["p_value"]
        return before < alpha <= after and after >= _P_CHANGE / 2 * before

    def matters(self, alpha: float, least: float = 1) -> bool:
        before, after = self.before["estimate"], self.after["estimate"]
        large = abs(after - before) >= _SHARE * max(abs(before), abs(after))
        significant = min(self.before["p_value"], self.after["p_value"]) < alpha
        return self.size >= least and significant and (large or self.changes_conclusion)


def changes_significance(before: Array | float, after: Array | float, alpha: float) -> Array:
    """Whether p-values lie on opposite sides of `alpha`, and far apart."""
    low, high = np.minimum(before, after), np.maximum(before, after)
    return (low < alpha) & (high >= alpha) & (high >= _P_CHANGE * low)


def changes_conclusion(before: Mapping[str, Any], after: Mapping[str, Any], alpha: float) -> Array:
    """Whether an effect's significance changes, or it is significant in opposite directions."""
    both_significant = np.maximum(before["p_value"], after["p_value"]) < alpha
    reverses = both_significant & (before["estimate"] * after["estimate"] < 0)
    return changes_significance(before["p_value"], after["p_value"], alpha) | reverses


def shifts(case: Case, rest: Model) -> list[Shift]:
    """The largest first. `rest` has the model's columns."""
    found = chain.from_iterable(map(_in_equation, case.equations, equations(rest)))
    return sorted(found, key=lambda each: -each.size)


def _in_equation(case: Case, rest: Model) -> list[Shift]:
    contrasts, weights = watched(case)
    if not contrasts:
        return []
    before, after = (_wald(each).combination(weights) for each in (case.model, rest))
    changes = changes_conclusion(before, after, case.limits.alpha)
    with np.errstate(all="ignore"):
        sizes = np.abs(after["estimate"] - before["estimate"]) / after["std_error"]
    return [
        Shift(contrasts[at], row_of(before, at), row_of(after, at), sizes[at], bool(changes[at]))
        for at in range(len(contrasts))
        if not np.isnan(sizes[at])
    ]


def _wald(model: Model) -> Inference:
    """A profile for every contrast would take many fits, so it is kept for models with few."""
    inference = infer(model)
    return inference if len(model.design.columns) <= 20 else replace(inference, profile=False)


def touches_exposure(case: Case, terms: list[int]) -> bool:
    """True also where there is no exposure, since every effect is then the question."""
    related = case.design.hierarchy.with_higher(case.exposure)
    return not case.exposure or not set(related).isdisjoint(terms)


def narrowed(model: Model, condition: str) -> str:
    """The model's `subset`, with a further condition."""
    return f"({model.spec.subset}) & {condition}" if model.spec.subset else condition


def or_missing(name: str, condition: str) -> str:
    """A condition for `subset`, which would otherwise drop the rows where it is unknown."""
    return f"(is.na({Name(name)}) | {condition})"


def other_than(rows: Sequence[int]) -> str:
    """A condition for `subset`."""
    if len(rows) == 1:
        return f"row_number() != {rows[0]}"
    return f"!(row_number() %in% c({', '.join(map(str, rows))}))"


def within(model: Model, condition: str) -> Model | None:
    """The fit that adding a condition to `subset` gives, if there is one."""
    if not model.has(Need.FORMULA):
        return None
    spec = replace(model.spec, subset=narrowed(model, condition))
    return afresh(model, spec)


def afresh(model: Model, spec: Spec) -> Model | None:
    """Under other options. Imputation starts again, since its rows and clusters may be others."""
    try:
        if not spec.impute:
            return with_spec(model, spec)
        formula, observed = model.design.formula, rows_under(spec, model, model.source.observed)
        spec = spec.bound(observed)
        return fit_formula(spec, formula, imputed(spec, [formula], observed))
    except InputError:
        return None
