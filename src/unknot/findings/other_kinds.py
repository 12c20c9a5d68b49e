"""The model's predictors under another kind of outcome, and what that does to their tests."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from unknot import limits
from unknot.errors import InputError
from unknot.findings.case import Case
from unknot.findings.shifts import changes_significance
from unknot.formula.syntax import Node, names_in
from unknot.formula.terms import Formula
from unknot.inference.kinds import infer
from unknot.models.building import fit_formula
from unknot.models.excerpts import MOST_ROWS, excerpt
from unknot.models.families import family_named
from unknot.models.families.family import Family
from unknot.models.model import Model
from unknot.models.spec import Spec

_MOST_COLUMNS = 40
_FEW_COLUMNS = 12


class Trial(NamedTuple):
    formula: str
    spec: Spec
    """As they are advised."""
    model: Model
    whole: bool
    """If not, it was fitted to some of the rows and terms, and its figures are not to be quoted."""


class Change(NamedTuple):
    term: int
    before: float
    after: float
    """P-values."""
    changes_conclusion: bool


def tried(model: Model, outcome: Node, family: str) -> Trial | None:
    """None if it has no finite fit. It costs little, however large the model is."""
    design = model.design
    gone = design.terms_with(names_in(outcome))
    kept = [at for at in range(len(design.spans)) if at not in gone]
    if not kept:
        return None
    text = _written(design.formula, outcome, kept)
    width = len(design.columns)
    if width <= _MOST_COLUMNS and model.n * width <= MOST_ROWS * _MOST_COLUMNS:
        return tried_in_full(model, text, family)
    try:
        spec = _under(model.spec, family_named(family))
        fit = _in_part(model, Spec(spec.family), outcome, kept)
    except InputError:
        return None
    if fit.parameters and width * fit.n_equations > limits.JOINT_PARAMETERS:
        return None
    return Trial(text, spec, fit, False) if fit.converged else None


def tried_in_full(model: Model, text: str, family: str) -> Trial | None:
    """Any formula, on all the rows. None if it has no finite fit."""
    try:
        spec = _under(model.spec, family_named(family))
        fit = fit_formula(spec, spec.formula(text, model.source), model.source)
    except InputError:
        return None
    return Trial(text, spec, fit, True) if fit.converged else None


def _under(spec: Spec, family: Family) -> Spec:
    """Less what the family may lack. The formula's text holds any offset."""
    needs_leverage = spec.errors in ("HC2", "HC3") and family.glm is None
    errors = "HC1" if needs_leverage else spec.errors
    return replace(spec, family=family, errors=errors, offset=None, firth=False, profile=False)


def _written(formula: Formula, outcome: Node, terms: list[int]) -> str:
    """With the predictors as they were typed, if they all stay."""
    if len(terms) == len(formula.terms) and formula.text.count("~") == 1:
        return f"{outcome} ~ {formula.text.partition('~')[2].strip()}"
    return str(replace(formula, outcome=outcome, terms=tuple(formula.terms[at] for at in terms)))


def _in_part(model: Model, spec: Spec, outcome: Node, terms: list[int]) -> Model:
    """With the terms that matter most."""
    design, table = model.design, infer(model).coefficients
    strengths = np.nan_to_num(np.abs(table["estimate"] / table["std_error"]))
    narrow = [at for at in terms if design.df[at] <= _FEW_COLUMNS]
    narrow.sort(key=lambda at: -strengths[design.spans[at]].max())
    first = narrow[: np.searchsorted(np.cumsum(design.df[narrow]), _FEW_COLUMNS, "right")]
    chosen = tuple(design.formula.terms[at] for at in sorted(first))
    formula = replace(design.formula, outcome=outcome, terms=chosen)
    source = excerpt(model, formula.variables)
    return fit_formula(spec, spec.formula(str(formula), source), source)


def changes(case: Case, trial: Trial | None) -> Change | None:
    """Of the terms in question: one whose conclusion changes, or else the most significant."""
    if case.goal == "predict" or not (trial and trial.whole):
        return None
    if trial.model.design.names != case.design.names:
        return None
    found = []
    p_values = zip(case.p_values.tolist(), infer(trial.model).term_p_values().tolist(), strict=True)
    for term, (before, after) in enumerate(p_values):
        if (term in case.exposure or not case.exposure) and np.isfinite([before, after]).all():
            differs = bool(changes_significance(before, after, case.limits.alpha))
            found.append(Change(term, before, after, differs))
    return min(found, key=lambda each: (not each.changes_conclusion, each.after), default=None)
