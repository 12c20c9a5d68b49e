"""Which remedies are worth trying on some tangled terms. None takes a protected term away."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from unknot.findings.case import Case
from unknot.findings.collinear_sets import CollinearSet
from unknot.findings.roles import compared, is_fixed_effects, several_exposures
from unknot.models.folds import Folds
from unknot.output.words import listed
from unknot.progress import progress
from unknot.remedy.alternatives import Alternative, centred, combined, dropping, pruned, shrunk
from unknot.remedy.held_out import HeldOut
from unknot.remedy.pruning.dropping import Rules
from unknot.remedy.pruning.prune import prune_model
from unknot.remedy.shrinkage.components import Pcr
from unknot.remedy.shrinkage.lasso import Lasso
from unknot.remedy.shrinkage.method import Method
from unknot.remedy.shrinkage.ridge import Ridge

AS_IT_IS = "as it is"
MOST_MEMBERS = 10
"""Beyond these, groups and their members get no rows of their own. Pruning covers them all."""

_METHODS: dict[tuple[str, str], Method] = {
    ("ridge", "ridge"): Ridge(),
    ("lasso", "lasso"): Lasso(),
    ("pcr", "components"): Pcr(),
}
_SLOW = "Left out, as tuning it inside every fold is slow at this size. Give folds to include it."

_Plan = Callable[[], Alternative]


@dataclass(frozen=True)
class Validation:
    folds: Folds
    seed: int
    shrink: bool
    """Whether there is time to tune the shrunk fits."""


def alternatives(
    case: Case, knots: list[CollinearSet], validation: Validation | None
) -> list[Alternative]:
    """The model as it is comes first."""
    model, held = case.model, HeldOut(validation.folds) if validation else None
    first = dropping(model, held, "keep", AS_IT_IS, ())
    rewritable = model.source.has_rows and not model.origin
    plans = [*_drops(case, knots, held)]
    plans += [partial(replace, each) for each in (centred(model, first) if rewritable else ())]
    plans += _scores(case, knots, held) if rewritable else ()
    plans += [partial(pruned, model, held, _rules(case, knots))] if knots else []
    plans += _shrinkage(validation) if validation else ()
    return [first, *(plan() for plan in progress(plans, "Remedies"))]


def detailed(knots: list[CollinearSet]) -> list[CollinearSet]:
    """The first group, and as many more as there is room for."""
    members = np.cumsum([len(knot.terms) for knot in knots])
    return knots[: max(1, int(np.count_nonzero(members <= MOST_MEMBERS)))]


def _free(case: Case, knot: CollinearSet) -> list[int]:
    """The members that a remedy may take out. To predict, no term is there to adjust for."""
    if case.goal == "predict":
        return case.droppable(knot.terms)
    return case.droppable(compared(case, knot.terms))


def _rules(case: Case, knots: list[CollinearSet]) -> Rules:
    """In an exact relation something has to go, so there only the user's choice protects."""
    keep = {*case.exposure, *case.keep}
    for knot in knots:
        if not knot.formula:
            keep |= {*case.droppable(knot.terms)} - {*_free(case, knot)}
    return Rules(max(case.limits.vif, 1), tuple(sorted(keep)))


def _drops(case: Case, knots: list[CollinearSet], held: HeldOut | None) -> Iterator[_Plan]:
    def tried(kind: str, name: str, lead: int | None, gone: tuple[int, ...]) -> Alternative:
        return replace(dropping(case.model, held, kind, name, gone), lead=lead)

    seen: set[tuple[int, ...]] = {()}
    for kind, name, lead, terms in _choices(case, knots):
        gone = tuple(case.design.hierarchy.with_higher(terms))
        if gone not in seen and len(gone) < len(case.design.spans):
            seen.add(gone)
            yield partial(tried, kind, name, lead, gone)


def _choices(
    case: Case, knots: list[CollinearSet]
) -> Iterator[tuple[str, str, int | None, list[int]]]:
    labels, lower = case.design.labels, case.design.hierarchy.lower
    for knot in detailed(knots):
        free = _free(case, knot)
        fixed = [term for term in knot.terms if term not in free]
        fixed.sort(key=lambda term: term not in case.exposure)
        for term in [*fixed[:1], *free][:MOST_MEMBERS]:
            names = listed((labels[at] for at in dict.fromkeys([*fixed, term])), most=2)
            others = [at for at in free if at != term and at not in lower.get(term, ())]
            yield "alone", f"{names} alone", term, others
        for term in _dropped_singly(case, knot)[:MOST_MEMBERS]:
            yield "drop", f"without {labels[term]}", None, [term]
    if knots and np.isinf(case.inflation.essential).any():  # Every dependency at once.
        spare = prune_model(case.model, replace(_rules(case, []), max_vif=np.inf)).dropped
        yield "drop", f"without {listed((labels[at] for at in spare), most=2)}", None, spare


def _dropped_singly(case: Case, knot: CollinearSet) -> list[int]:
    """Any member of a formula; or a factor of a few levels, which may be a number cut in bands."""
    terms = [term for term in case.droppable(knot.terms) if not is_fixed_effects(case, term)]
    if knot.formula:
        return terms
    if several_exposures(case, knot.terms):
        return []
    free = _free(case, knot)
    return [term for term in terms if term not in free]


def _scores(case: Case, knots: list[CollinearSet], held: HeldOut | None) -> Iterator[_Plan]:
    design = case.design
    for at, knot in enumerate(detailed(knots), 1):
        numbers = [
            term
            for term in _free(case, knot)
            if design.df[term] == len(parts := design.formula.terms[term].parts) == 1
            and parts[0] not in design.factors
            and term not in design.hierarchy.lower
        ]
        if len(numbers) > 1:
            name = "combined" if len(knots) == 1 else f"group {at} combined"
            yield partial(combined, case.model, held, name, numbers)


def _shrinkage(validation: Validation) -> Iterator[_Plan]:
    folds = validation.folds
    options = {"folds": folds.count} if folds.count != 10 else {}
    options |= {"seed": validation.seed} if validation.seed else {}
    for (kind, name), method in _METHODS.items():
        plan = Alternative(kind, name, options=options)
        if validation.shrink:
            yield partial(shrunk, plan, method, folds)
        else:
            yield partial(replace, plan, note=_SLOW)
