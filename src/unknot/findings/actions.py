"""The next step, under the model's own options and the user's question."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from typing import Literal

from unknot.errors import InputError
from unknot.findings.case import Case
from unknot.findings.thresholds import Thresholds
from unknot.formula.syntax import Name
from unknot.formula.terms import Formula
from unknot.models.building import fit_formula
from unknot.models.fitting import estimator_for
from unknot.models.model import Model, Need
from unknot.output.action import Action, DataFile

_MOST_PROFILED = 60
"""Columns. Each of Firth's intervals takes several refits, which then add up to minutes."""


def action(
    model: Model,
    analysis: str,
    formula: str | None = None,
    options: Mapping[str, object] | None = None,
) -> Action | None:
    """An analysis of the model, or of another formula, on the same data and under the same spec."""
    source = model.source
    options = {**model.spec.options, **(options or {})}
    if not model.has(Need.FORMULA):
        possible = model.has(Need.OUTCOME) or analysis in ("vif", "dependencies")
        options.pop("family", None)  # The fitted model states its own.
        return Action(analysis, "model", None, options) if possible and not formula else None
    in_memory = "df" if model.has(Need.VALUES) else f"uk.matrix(df, n={source.height})"
    data = DataFile(source.path, source.flags) if source.path else in_memory
    return Action(analysis, data, formula or model.design.formula.text, options)


def firth_fit(model: Model) -> Action | None:
    """None if the model uses Firth's method already, or its family or its errors rule that out."""
    if len(model.design.columns) > _MOST_PROFILED:
        return None
    try:
        estimator = estimator_for(replace(model.spec, firth=True), model.family)
    except InputError:
        return None
    return None if estimator is model.estimator else action(model, "fit", options={"firth": True})


def robust_errors(model: Model) -> Literal["HC1", "HC3"]:
    return "HC3" if model.has(Need.LEVERAGE) else "HC1"


def robust_fit(model: Model) -> Action | None:
    """With errors that allow for unequal variance, whose intervals are always Wald's."""
    options = {"errors": robust_errors(model), "firth": None, "profile": None}
    return action(model, "fit", options=options)


def recheck(case: Case, formula: str) -> Action | None:
    """`check` of another formula, asked the same question so that severities stay comparable."""
    model, written = case.model, case.design.formula
    if model.has(Need.FORMULA) and (case.exposure or case.keep or case.baseline):
        written = model.spec.formula(formula, model.source)
    return action(model, "check", formula, question(case, written))


def recheck_within(case: Case, subset: str) -> Action | None:
    return action(
        case.model, "check", options=question(case, case.design.formula) | {"subset": subset}
    )


def recheck_without(case: Case, terms: Iterable[int]) -> Action | None:
    return recheck(case, formula_without(case.model, terms))


def question(case: Case, formula: Formula) -> dict[str, object]:
    """The options that state the user's question, less those that a formula has no place for."""
    own, usual = case.design.formula, asdict(Thresholds())

    def named(terms: frozenset[int]) -> list[str]:
        wanted = {frozenset(own.terms[at].parts) for at in terms}
        return [term.name for term in formula.terms if frozenset(term.parts) in wanted]

    change = formula.outcome == own.outcome and Name(case.baseline or "") in formula.parts
    return {
        "goal": None if case.goal == "explain" else case.goal,
        "exposure": named(case.exposure) if case.exposure else None,
        "keep": named(case.keep) if case.keep else None,
        "baseline": case.baseline if change or formula is own else None,
        "thresholds": {k: value for k, value in asdict(case.limits).items() if value != usual[k]},
    }


def fit_without(case: Case, terms: list[int]) -> Model | None:
    """What the formula less some terms gives, on any rows that it then has."""
    if not (case.can_drop(terms) and case.model.has(Need.FORMULA)):
        return None
    spec, source = replace(case.model.spec, offset=None), case.model.source  # The text holds it.
    try:
        return fit_formula(spec, spec.formula(formula_without(case.model, terms), source), source)
    except InputError:
        return None


def formula_without(model: Model, terms: Iterable[int]) -> str:
    """The formula less some terms and their higher-order relatives, in the shorter spelling."""
    formula, gone = model.design.formula, model.design.hierarchy.with_higher(terms)
    subtracted = formula.followed_by("".join(f" - {formula.terms[term].name}" for term in gone))
    rest = tuple(term for at, term in enumerate(formula.terms) if at not in gone)
    if any(term.stata for term in rest):
        return subtracted
    return min(str(replace(formula, terms=rest)), subtracted, key=len)
