"""Counts over unequal times or populations, in a model that has no offset for them."""

from dataclasses import dataclass, replace

import numpy as np

from unknot.data.column_names import names_at_risk, names_denominator
from unknot.errors import InputError
from unknot.findings.case import Case
from unknot.findings.evidence import Earlier, Evidence
from unknot.findings.forms import Form, shift_under
from unknot.findings.shifts import Shift, within
from unknot.formula.syntax import Name, call, names_in
from unknot.formula.terms import Term
from unknot.models.building import fit_formula
from unknot.models.families.poisson import POISSON
from unknot.models.model import Model
from unknot.models.rows import gather, ranges
from unknot.models.samples import numeric_among

_MOST_TRIED = 3
_LEAST_GAIN = 10
"""In twice the log-likelihood, over any overdispersion that is left."""
_SAMPLE = 2_000
_MOST_LACKING = 0.3


@dataclass(frozen=True)
class MissingOffset(Evidence):
    name: str
    is_predictor: bool
    rates: Model
    """With its logarithm as an offset, in the rows where it is above 0."""
    fits_better: bool
    shift: Shift | None
    rival: str | None
    """Another denominator, where the fit cannot choose. Neither is then put in the model."""


def find(case: Case, earlier: Earlier) -> list[MissingOffset]:
    """The name must say that a column is an amount at risk, and the fit must bear that out."""
    model, formula = case.model, case.design.formula
    is_count = model.family.scale == POISSON.scale
    if (
        not (is_count and model.converged)
        or formula.offsets
        or any(term.stata for term in formula.terms)
    ):
        return []
    named = numeric_among(model, filter(names_at_risk, model.source.names))
    known = {name: own for name in named[:_MOST_TRIED] if (own := _where_known(case, name))}
    fits = {name: fit for name, own in known.items() if (fit := _with_offset(own, name))}
    if not fits:
        return []
    name = max(fits, key=lambda each: _gain(known[each].model, fits[each]))
    case, model = known[name], known[name].model
    rates, asked = fits[name], case.exposure or range(len(case.design.spans))
    shift = shift_under(case, Form("offset", rates), asked)
    is_better = _gain(model, rates) >= _LEAST_GAIN
    # In a table, the terms can stand in for the denominator, and fit as well with other ratios.
    is_plain = names_denominator(name) and name not in formula.variables
    if not (is_better or (is_plain and _gain(model, rates) > -_LEAST_GAIN and _is_far(shift))):
        return []
    is_lost = shift and shift.changes_conclusion and case.goal == "explain"
    rivals = (each for each in named if each != name and names_denominator(each))
    rival = None if is_better else next(rivals, None)
    found = name, name in formula.variables, rates, is_better, shift, rival
    severity = "serious" if is_lost else "caution"
    return [
        MissingOffset(
            *found,
            refit=None if rival else rates,
            correction="with the offset",
            severity=severity,
            variables=[name],
        )
    ]


def _where_known(case: Case, name: str) -> Case | None:
    """The same question of the rows that have a column, unless it lacks many."""
    model = case.model
    lacking = np.isnan(gather(model, [Name(name)], most=_SAMPLE * 50)[1]).mean()
    if not lacking:
        return case
    rest = within(model, f"!is.na({Name(name)})") if lacking <= _MOST_LACKING else None
    is_alike = rest and rest.converged and rest.design.names == model.design.names
    return replace(case, model=rest) if rest and is_alike else None


def _is_far(shift: Shift | None) -> bool:
    return bool(shift and shift.size >= 2)


def _with_offset(case: Case, name: str) -> Model | None:
    """It may be a plain predictor, which the offset replaces, but nothing else in the model."""
    model, formula, column = case.model, case.design.formula, Name(name)
    assert formula.outcome
    terms = case.design.terms_with([name])
    is_plain = all(formula.terms[at] == Term((column,)) for at in terms)
    is_free = not terms or (is_plain and case.can_drop(terms))
    if not is_free or name in (*names_in(formula.outcome), *model.spec.roles):
        return None
    amounts, counts = gather(model, [column, formula.outcome], most=_SAMPLE)[1].T
    if not amounts.min() >= 0 or amounts.max() <= 2 * amounts.min() or counts[amounts == 0].any():
        return None
    at_risk = within(model, f"{column} > 0") if ranges(model, [column])[0, 0] == 0 else model
    if not at_risk:
        return None
    spec, source = at_risk.spec, at_risk.source
    others = tuple(term for at, term in enumerate(formula.terms) if at not in terms)
    text = str(replace(formula, terms=others, offsets=(call("offset", call("log", column)),)))
    try:
        fit = fit_formula(spec, spec.formula(text, source), source)
    except InputError:
        return None
    return fit if fit.converged and fit.totals.outcome >= model.totals.outcome * 0.999 else None


def _gain(model: Model, rates: Model) -> float:
    """A row with nothing at risk and no count would add nothing to the likelihood of the rates."""
    if model.family.theta:
        return 2 * (rates.log_likelihood() - model.log_likelihood())
    return (model.deviance - rates.deviance) / max(rates.pearson_dispersion, 1)
