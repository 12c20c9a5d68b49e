"""An exact dependency, by its cause."""

from dataclasses import replace
from math import prod
from typing import NamedTuple

import numpy as np

from unknot.collinearity.levels import Level, factor_of, holds_as_given
from unknot.descriptives.crosstabs import count_cells
from unknot.findings.actions import action, recheck, recheck_without
from unknot.findings.case import Case
from unknot.findings.rewriting import as_one_factor, rewritten, with_levels_merged
from unknot.findings.rules.dependency import Dependency
from unknot.findings.rules.dependency_causes import (
    APC,
    PARTS,
    TRAP,
    Absorbed,
    EmptyCells,
    InTheData,
    Repeated,
    SharedLevel,
)
from unknot.findings.wording.advice import Advice, finding
from unknot.models.model import Need
from unknot.output.action import Action
from unknot.output.finding import Finding
from unknot.output.words import capital, counted, listed

PARTS_ADVICE = (
    "Leave out one part as the reference: each other slope is then the effect of more of that part "
    "in place of the reference. If no part is ever zero, log-ratios are another way."
)
CANNOT_RISE = "One part cannot rise with all the others held fixed."
_DUMMIES = "the dummies "
_LONG_FORMULA = 160
"""Characters, in a formula that is worth printing only once."""


class _Words(NamedTuple):
    situation: str | None
    headline: str
    detail: str
    suggestion: str


def word_dependency(case: Case, found: Dependency) -> Finding:
    code, equations = "dependency", [each.equation for each in found.relations]
    match cause := found.cause:
        case Repeated():
            words = _repeated(case, cause)
        case Absorbed():
            words = _absorbed(case, found, cause)
        case SharedLevel():
            words = _shared(case, found, cause)
            first, *rest = (f"[{_level(case, level)}]" for level in cause.levels)
            equations = [f"{first} = {other}" for other in rest]
        case EmptyCells():
            words = _sparse(case, found, cause)
            code = "too_few_rows" if cause.has_slope else code
        case InTheData():
            words = _in_the_data(case, found, cause)
    advice, formula = _advice(case, found, words.suggestion)
    if not case.model.has(Need.FORMULA):
        formula = None
    same_fit = bool(formula and found.repair and found.repair.same_fit)
    figures: dict[str, object] = {"equations": equations, "situation": words.situation}
    if formula:
        figures |= {"formula": formula, "same_fit": same_fit}
    details = [words.detail, _about_exposure(case, found)]
    worded = finding(code, found, words.headline, details, advice, figures)
    return replace(worded, recommended=formula if same_fit else None)


def _advice(case: Case, found: Dependency, suggestion: str) -> tuple[Advice, str | None]:
    """With the formula that ends this dependency, and any others that can go at no cost."""
    design, cause, repair = case.design, found.cause, found.repair
    if isinstance(cause, Repeated) and cause.crosses_factors:
        parts = design.formula.terms[cause.term].parts
        crossed = design.formula.followed_by(f" + {' * '.join(map(str, parts))}")
        return Advice(suggestion, recheck(case, crossed)), None
    if repair is None and isinstance(cause, Absorbed) and (between := _between(case, found, cause)):
        return Advice(suggestion, between, "With clustered errors in place of fixed effects:"), None
    if repair is None:
        return Advice(suggestion, action(case.model, "fit"), "To see what can be estimated:"), None
    repairs = [repair, *found.others]
    changes = dict(with_levels_merged(design, [at for each in repairs for at in each.merged]))
    for each in repairs:
        changes |= (
            as_one_factor(design, each.dropped) if each.joined else dict.fromkeys(each.dropped)
        )
    how = f"Without {case.names(repair.dropped)}"
    if repair.merged or repair.joined:
        how = "Written this way"
    if found.others:
        how += f", and with the other {'dependencies' if found.others[1:] else 'dependency'} ended"
    formula = rewritten(design, changes)
    if len(formula) > _LONG_FORMULA and found.others and repair.same_fit and not found.leads:
        return Advice(f"{suggestion} The first dependency's command does this too."), formula
    gone = design.variables_of(at for at, term in changes.items() if term is None)
    rows = " to these rows" if case.model.missing.keys() & gone else ""  # More may come in.
    lead_in = f"{how}, the fit{rows} {'is the same' if repair.same_fit else 'changes'}:"
    return Advice(suggestion, recheck(case, formula), lead_in), formula


def _between(case: Case, found: Dependency, cause: Absorbed) -> Action | None:
    """For an exposure that is given to whole clusters."""
    factors = [term for term in found.terms if term not in cause.by]
    names = case.design.variables_of(factors)
    is_plain = len(factors) == len(names) == 1 and not (cause.on_bar or case.keep & {*factors})
    if not (is_plain and case.model.spec.ways == tuple(names) and case.exposure & {*cause.by}):
        return None
    return recheck_without(case, factors)


def _about_exposure(case: Case, found: Dependency) -> str:
    exposure = sorted(case.exposure)
    if not exposure or not case.exposure.isdisjoint(found.terms):
        return ""
    if not case.model.base.estimable[case.design.columns_of(exposure)].all():
        return ""
    return f"This does not affect the estimate for {case.names(exposure)}."


def _no_estimate(case: Case, found: Dependency) -> str:
    """A factor that is only partly involved is named by its levels, if those are few."""
    columns = sorted({at for each in found.relations for at in each.weights if at})
    names = [case.design.columns[at].label for at in columns]
    if len(columns) == 1:
        return f"{names[0]} has no estimate."
    if len(names) > 4 or len(names) == len(found.terms):
        return "This is perfect collinearity: the data cannot separate their effects."
    return f"The data cannot separate the effects of {listed(names)}."


def _repeated(case: Case, cause: Repeated) -> _Words:
    headline = (
        f"The formula repeats itself: {case.design.names[cause.term]} holds a column that its "
        "other terms already give, whatever the data."
    )
    crossed = "Write * for :, which adds the main effects."
    return _Words(None, headline, "", crossed if cause.crosses_factors else "Leave it out.")


def _absorbed(case: Case, found: Dependency, cause: Absorbed) -> _Words:
    design, terms = case.design, list(cause.by)
    factors = [term for term in found.terms if term not in cause.by]
    fixed = cause.has_fixed_effects(case)
    if len(terms) == len(factors) == 1 and factor_of(design, terms[0]) and not cause.on_bar:
        if design.df[terms[0]] == design.df[factors[0]]:
            headline = f"{case.names(found.terms)} are one grouping under two names."
            return _Words("nested_factors", headline, "", "Keep either one.")
        if not fixed:
            return _nested(design.labels[terms[0]], design.labels[factors[0]])
    it = "it" if len(terms) == 1 else "them"
    sources = {term: _absorbing(case, cause, term) for term in terms}
    first, *rest = (
        _constant_within(case, [term for term in terms if sources[term] == by], by)
        for by in dict.fromkeys(sources.values())
    )
    absorb = "the fixed effects absorb" if fixed else f"{case.names(factors)} absorbs"
    headline = f"{', and '.join([first, *rest])}, so {absorb} {it}."
    detail = f"The model already adjusts for {it}, and can give {it} no estimate."
    higher = sorted({*design.hierarchy.with_higher(terms)} - {*terms})
    if higher and case.model.base.estimable[design.columns_of(higher)].all():
        detail += f" {case.names(higher)} can still be estimated."
    suggestion = f"Keep {'the fixed effects' if fixed else case.names(factors)}."
    if not cause.on_bar and _is_factorial(case, terms, factors):
        crossed = " * ".join(design.names[term] for term in terms)
        suggestion = (
            f"For their effects, write {crossed} in place of {case.names(factors)}: the fit is the "
            f"same. Otherwise keep {case.names(factors)}."
        )
    elif asked := [term for term in terms if term in case.protected]:
        suggestion = (
            f"The effect of {case.names(asked)} can only come from comparing levels of "
            f"{sources[asked[0]][0]}. That takes another "
            "model, with clustered errors or random effects, and any confounder that differs "
            "between those levels must then be measured."
        )
    return _Words("absorbed", headline, detail, suggestion)


def _is_factorial(case: Case, terms: list[int], by: list[int]) -> bool:
    """Whether one factor has a level for each combination of the factors that it absorbs."""
    design = case.design
    factors = [factor for term in terms if (factor := factor_of(design, term))]
    if len(by) != 1 or len(factors) < len(terms) or design.hierarchy.related & {*terms, *by}:
        return False
    cells = prod(len(each.levels) for each in factors)
    return bool(cells == design.df[by[0]] + 1 and count_cells(case.model, factors).all())


def _absorbing(case: Case, cause: Absorbed, term: int) -> tuple[str, ...]:
    """The names of what absorbs a term, those with the most levels first."""
    design = case.design
    names = []
    if term in cause.on_bar and (absorbed := design.absorbed):
        sizes = [np.ptp(each[:, design.spans[term]], axis=0).max() for each in absorbed.effects]
        pairs = zip(absorbed.factors, sizes, strict=True)
        names = [factor.name for factor, size in pairs if size > 1e-6 * max(sizes)]
    by = sorted(cause.by[term], key=lambda at: -design.df[at])
    dummies = [design.labels[at] for at in by if design.df[at] == 1]
    if len(dummies) > 2:
        dummies = [f"{_DUMMIES}{dummies[0]} to {dummies[-1]}"]
    return *names, *(design.labels[at] for at in by if design.df[at] > 1), *dummies


def _constant_within(case: Case, terms: list[int], by: tuple[str, ...]) -> str:
    does, verb = ("does", "is") if len(terms) == 1 else ("do", "are")
    if len(by) > 1:
        return f"{case.names(terms)} {verb} determined by {listed(by)} together"
    if by[0].startswith(_DUMMIES):
        return f"{case.names(terms)} {verb} determined by {by[0]}"
    return f"{case.names(terms)} {does} not vary within {by[0]}"


def _nested(coarse: str, fine: str) -> _Words:
    return _Words(
        "nested_factors",
        f"{fine} is nested in {coarse}: each level of {fine} has just one {coarse}.",
        f"{coarse} has no estimate while {fine} is in the model.",
        f"To study {coarse} itself, leave out {fine}, and bear in mind that rows from one {fine} "
        f"may not be independent. Otherwise leave out {coarse}.",
    )


def _level(case: Case, level: Level) -> str:
    factor = factor_of(case.design, level.term)
    return f"{case.design.labels[level.term]} = {factor.names[level.at] if factor else level.at}"


def _shared(case: Case, found: Dependency, cause: SharedLevel) -> _Words:
    first, *rest = (_level(case, level) for level in cause.levels)
    keeper, *others = (level.term for level in cause.levels)
    headline = f"{first} exactly when {listed(rest, most=3)}."
    rows = "That is one row" if cause.rows == 1 else f"Those are the same {cause.rows:,} rows"
    detail = f"{rows}, so the data cannot say which variable the effect belongs to."
    suggestion = (
        f"Let {case.design.labels[keeper]} carry the shared level, and merge it with another level "
        f"in {case.names(others)}. The contrasts among the other levels stay as they are."
    )
    if found.repair is None:
        suggestion = "The contrasts among the other levels of each variable can be estimated."
    return _Words("shared_level", headline, detail, suggestion)


def _sparse(case: Case, found: Dependency, cause: EmptyCells) -> _Words:
    pairs = (zip(cause.factors, cell, strict=True) for cell in cause.cells)
    cells = (" with ".join(f"{f.title} '{f.names[at]}'" for f, at in pair) for pair in pairs)
    lack = "There are too few rows for a slope in" if cause.has_slope else "No row has"
    name = case.design.labels[cause.term]
    headline = f"{lack} {listed(cells, 'or', 4)}, so {name} cannot be fully estimated."
    suggestion = "Merge the sparse levels, or leave the interaction out."
    return _Words("empty_cell", headline, _no_estimate(case, found), suggestion)


def _in_the_data(case: Case, found: Dependency, cause: InTheData) -> _Words:
    stated, detail = _equations(case, found), _no_estimate(case, found)
    if cause == TRAP:
        detail = "With an intercept, a full set of dummies has one too many."
        suggestion = "One of them has to be the reference group."
        return _Words(cause.situation, f"The dummy variable trap: {stated}", detail, suggestion)
    if cause == PARTS:
        return _Words(cause.situation, f"Compositional data: {stated}", CANNOT_RISE, PARTS_ADVICE)
    if cause == APC:
        return _Words(
            cause.situation,
            f"The age-period-cohort problem: {stated}",
            "No data can separate their three linear trends.",
            "Leaving one out assumes that it has no trend, and gives any that it has to the other "
            "two. Choose on what you know of the subject, not on the fit.",
        )
    if words := _same_variable(case, found, stated) or _confounded(case, found):
        return words
    suggestion = "Leave out what matters least to your question: it changes what the others mean."
    if not found.repair or found.repair.merged:
        suggestion = "Merge a level that is involved. Its effect then goes to the other terms."
    if not case.droppable(found.terms):
        suggestion = "They cannot all stay in the model and each have an estimate."
    is_prose = stated.startswith(("some levels of ", "a weighted sum of "))
    return _Words(None, capital(stated) if is_prose else stated, detail, suggestion)


def _same_variable(case: Case, found: Dependency, stated: str) -> _Words | None:
    design, (first, *rest) = case.design, found.relations
    if rest or design.df[found.terms].tolist() != [1, 1] or not found.repair:
        return None
    is_plain = design.hierarchy.lower.keys().isdisjoint(found.terms)
    if not (is_plain and holds_as_given(case.model.base, first.weights)):
        return None
    headline = f"{case.names(found.terms)} carry the same information: {stated}"
    return _Words("same_variable", headline, "", "Keep either one.")


def _confounded(case: Case, found: Dependency) -> _Words | None:
    """An interaction that equals a contrast of another factor, as in a design with blocks."""
    if not (found.repair and len(spare := found.repair.dropped) == 1):
        return None
    lower = case.design.hierarchy.lower.get(spare[0], [])
    rest = [term for term in found.terms if term not in (*spare, *lower)]
    if len(lower) < 2 or len(rest) != 1 or not factor_of(case.design, rest[0]):
        return None
    name, blocks = case.names(spare), case.names(rest)
    headline = f"{name} is confounded (aliased) with {blocks}."
    detail = f"The data cannot tell it from differences between the levels of {blocks}."
    return _Words("aliased_interaction", headline, detail, f"Keep {blocks}.")


def _equations(case: Case, found: Dependency) -> str:
    relations = found.relations
    if not all(holds_as_given(case.model.base, each.weights) for each in relations):
        return f"a weighted sum of {case.names(found.terms)} is absorbed by the fixed effects."
    if not all(each.is_readable for each in relations[:3]):
        names = case.names(found.terms)
        if found.repair and len(spare := found.repair.dropped) == 1 and not found.repair.joined:
            rest = case.names(term for term in found.terms if term not in spare)
            return f"{case.names(spare)} can be computed exactly from {rest}."
        if (case.design.df[found.terms] > 1).any():
            return f"some levels of {names} can be computed exactly from the others."
        return f"a weighted sum of {names} is the same in every row."
    shown = "; ".join(each.equation for each in relations[:3])
    if len(relations) > 3:
        shown += f", and {counted(len(relations) - 3, 'more relation')} hold,"
    return f"{shown} in every row."
