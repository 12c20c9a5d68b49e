"""Which remedies are worth trying on some collinear terms. None takes a protected term away."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from unknot.collinearity.trends import is_trend
from unknot.findings.case import Case
from unknot.findings.collinear_sets import CollinearSet
from unknot.findings.rules.overlap.roles import compared, is_fixed_effects, several_exposures
from unknot.formula.terms import Formula
from unknot.models.folds import Folds
from unknot.models.model import Model, Need
from unknot.models.submodels import refit
from unknot.output.words import listed
from unknot.progress import progress
from unknot.remedy.alternatives import (
    Alternative,
    HeldOut,
    combined,
    dropping,
    pruned,
    rewritten,
    shrunk,
)
from unknot.remedy.centring import centred_formula
from unknot.remedy.overfitting import calls_for_shrinkage, why_no_shrinkage
from unknot.remedy.pruning.dropping import Rules
from unknot.remedy.shrinkage.components import Pcr, Pls
from unknot.remedy.shrinkage.lasso import Lasso
from unknot.remedy.shrinkage.method import Method
from unknot.remedy.shrinkage.ridge import Ridge

MOST_MEMBERS = 10
"""Beyond these, groups and their members get no rows of their own. Pruning covers them all."""

_BESIDE_TERMS = ("outcome", "intercept", "offsets", "absorbed")
_NAMES = {"pcr": "components", "pls": "partial least squares"}
_SLOW = "Left out, as tuning it inside every fold is slow at this size. Give folds to include it."
_NO_FOLDS = "Not scored here, as tuning it takes cross-validation."
_FIRTH = "Left out, as Firth's likelihood is penalized already. Leave firth out to include it."

_Plan = Callable[[], Alternative]


@dataclass(frozen=True)
class Validation:
    folds: Folds
    seed: int
    shrink: bool
    """Whether there is time to tune the shrunk fits."""


def alternatives(
    case: Case,
    groups: list[CollinearSet],
    advised: list[str],
    validation: Validation | None,
    shrink: bool,
) -> list[Alternative]:
    """The model as it is comes first. `advised` are the formulas that the findings recommend."""
    model = case.model
    held = HeldOut(validation.folds) if validation else None
    first = dropping(model, held, Alternative("keep", "as it is"))
    spare, rewrite = _advice(model, advised)
    drops = _drops(case, groups, spare)
    plans: list[_Plan] = [partial(dropping, model, held, each) for each in drops]
    formula = centred_formula(model.design) if model.has(Need.FORMULA, Need.VALUES) else None
    centring = bool(rewrite and formula and {*rewrite.terms} == {*formula.terms})
    if rewrite and not centring:
        plan = Alternative("rewrite", _change(model, rewrite), advised=True, formula=advised[0])
        plans.insert(0, partial(rewritten, model, held, plan, rewrite))
    if model.has(Need.FORMULA, Need.VALUES):
        if formula:  # No fitted value changes, nor any error.
            centred = replace(first, kind="center", name="centred", advised=centring)
            plans.append(lambda: replace(centred, model=refit(model, formula)))
        plans += _scores(case, groups, held)
    if groups:
        plans.append(partial(pruned, model, held, _rules(case, groups)))
    shrink &= not why_no_shrinkage(model)
    if shrink and validation:
        plans += _shrinkage(validation, _unpenalized(case))
    elif shrink and case.goal == "predict" and model.has(Need.ROWS) and calls_for_shrinkage(model):
        options = {"keep": [case.design.names[term] for term in _unpenalized(case)]}
        ridge = Alternative("ridge", "ridge", options=options, note=_NO_FOLDS, deferred=True)
        plans.append(lambda: ridge)
    return [first, *(plan() for plan in progress(plans, "Remedies"))]


def _advice(model: Model, advised: list[str]) -> tuple[list[int], Formula | None]:
    """The terms that the findings drop or, if the first does more than that, its formula."""
    own = model.design.formula
    places = {frozenset(term.parts): at for at, term in enumerate(own.terms)}
    spare: set[int] = set()
    for text in advised:
        formula = model.spec.formula(text, model.source)
        kept = {frozenset(term.parts) for term in formula.terms}
        same = all(getattr(formula, key) == getattr(own, key) for key in _BESIDE_TERMS)
        if same and kept < places.keys():
            spare |= {at for parts, at in places.items() if parts not in kept}
        elif not spare:
            return [], formula
    return sorted(spare), None


def _change(model: Model, formula: Formula) -> str:
    """A name for another formula, by what is new in it."""
    own = model.design.formula
    new = [term.name for term in formula.terms if term not in own.terms]
    if formula.outcome != own.outcome:
        new.insert(0, str(formula.outcome))
    return f"with {listed(new, most=2)}" if new else "rewritten"


def detailed(groups: list[CollinearSet]) -> list[CollinearSet]:
    """The first group, and as many more as there is room for."""
    members = np.cumsum([len(group.terms) for group in groups])
    return groups[: max(1, int(np.count_nonzero(members <= MOST_MEMBERS)))]


def _free(case: Case, group: CollinearSet) -> list[int]:
    """The members that a remedy may take out."""
    return _among_compared(case, group, _droppable(case, group))


def _among_compared(case: Case, group: CollinearSet, terms: list[int]) -> list[int]:
    """To predict, no term is there to adjust for."""
    if case.goal == "predict":
        return terms
    members = compared(case, group.terms)
    return [term for term in terms if term in members]


def _unprotected(case: Case, group: CollinearSet) -> list[int]:
    """Never fixed effects, nor time beside an exposure."""
    terms = case.droppable(group.terms)
    if not (group.formula or case.exposure.isdisjoint(group.terms)):
        terms = [term for term in terms if not is_trend(case.model, term)]
    if any(is_fixed_effects(case, term) for term in group.terms):  # As are a few years beside them.
        terms = [term for term in terms if case.dummies[term] < 2]
    return terms


def _droppable(case: Case, group: CollinearSet) -> list[int]:
    """Nor the only member that is significant."""
    terms = _unprotected(case, group)
    if case.has_estimates and case.goal == "explain" and not group.formula:
        p_values = case.as_judged().p_values
        significant = [term for term in group.terms if p_values[term] < case.limits.alpha]
        if len(significant) == 1:
            with_higher = case.design.hierarchy.with_higher
            return [term for term in terms if significant[0] not in with_higher([term])]
    return terms


def _rules(case: Case, groups: list[CollinearSet]) -> Rules:
    """In an exact relation something has to go, so there fewer terms are protected."""
    keep = {*case.exposure, *case.keep}
    for group in groups:
        free = _droppable(case, group) if group.formula else _free(case, group)
        keep |= {*case.droppable(group.terms)} - {*free}
    return Rules(max(case.limits.vif, 1), tuple(sorted(keep)))


def _drops(case: Case, groups: list[CollinearSet], advised: list[int]) -> Iterator[Alternative]:
    seen: set[tuple[int, ...]] = {()}
    for plan in [*_choices(case, groups), _without(case, advised)]:
        gone = tuple(case.design.hierarchy.with_higher(plan.dropped))
        if gone not in seen and len(gone) < len(case.design.spans):
            seen.add(gone)
            yield replace(plan, dropped=gone, advised=gone == tuple(advised))


def _without(case: Case, terms: list[int]) -> Alternative:
    names = listed((case.design.labels[term] for term in terms), most=2)
    return Alternative("drop", f"without {names}", dropped=terms)


def _choices(case: Case, groups: list[CollinearSet]) -> Iterator[Alternative]:
    labels, lower = case.design.labels, case.design.hierarchy.lower
    for group in detailed(groups):
        if case.goal == "predict" and len(group.terms) > MOST_MEMBERS:
            continue  # Which few were tried would be arbitrary, and the lasso tries them all.
        free = _free(case, group)
        fixed = [term for term in group.terms if term not in free]
        fixed.sort(key=lambda term: term not in case.exposure)
        for term in [*fixed[:1], *free][:MOST_MEMBERS]:
            names = listed((labels[at] for at in dict.fromkeys([*fixed, term])), most=2)
            others = [at for at in free if at != term and at not in lower.get(term, ())]
            yield Alternative("alone", f"{names} alone", dropped=others, lead=term)
        for term in _dropped_singly(case, group)[:MOST_MEMBERS]:
            yield _without(case, [term])


def _dropped_singly(case: Case, group: CollinearSet) -> list[int]:
    """Any member of a formula, and any factor of a few levels, which may be a number cut in bands.

    Any covariate of an exposure may be a mediator, so `check` gives the estimate without it too.
    """
    terms = _droppable(case, group)
    if group.formula:
        return terms
    if several_exposures(case, group.terms):
        return []
    free = _free(case, group)
    singly = [term for term in terms if term not in free]
    if case.goal == "explain" and not case.exposure.isdisjoint(group.terms):
        singly += [term for term in compared(case, group.terms) if term not in singly]
    return singly


def _scores(case: Case, groups: list[CollinearSet], held: HeldOut | None) -> Iterator[_Plan]:
    design = case.design
    for at, group in enumerate(detailed(groups), 1):
        # A score drops nothing, so it takes in the only significant member too.
        numbers = [
            term
            for term in _among_compared(case, group, _unprotected(case, group))
            if design.df[term] == len(parts := design.formula.terms[term].parts) == 1
            and parts[0] not in design.factors
            and term not in design.hierarchy.lower
        ]
        if len(numbers) > 1:
            name = "combined" if len(groups) == 1 else f"group {at} combined"
            yield partial(combined, case.model, held, name, numbers)


def _unpenalized(case: Case) -> tuple[int, ...]:
    """The exposure and the terms to keep, unless a penalty would then have nothing to act on."""
    terms = tuple(sorted(case.exposure | case.keep))
    too_many = len(case.design.columns_of(terms)) + 1 >= case.model.n
    return () if too_many or len(terms) == len(case.design.spans) else terms


def _shrinkage(validation: Validation, keep: tuple[int, ...]) -> Iterator[_Plan]:
    folds = validation.folds
    options = {"folds": None if folds.count == 10 else folds.count, "seed": validation.seed or None}
    methods: dict[str, Method] = {"ridge": Ridge(keep), "lasso": Lasso(keep=keep), "pcr": Pcr()}
    if folds.model.family.normal:
        methods["pls"] = Pls()
    for kind, method in methods.items():
        kept = {"keep": [folds.model.design.names[term] for term in method.keep]}
        plan = Alternative(kind, _NAMES.get(kind, kind), options=kept | options)
        if folds.model.spec.firth:
            yield partial(replace, plan, note=_FIRTH)
        elif validation.shrink:
            yield partial(shrunk, plan, method, folds)
        else:
            yield partial(replace, plan, note=_SLOW, deferred=True)
