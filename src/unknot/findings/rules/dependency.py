"""Exact relations among the columns, each traced to its cause, with the least change that ends it.

Terms that a factor absorbs are set aside first, and then levels that factors share. The relations
that are left are those of the model without them, so they are short enough to read.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from unknot.collinearity.dependencies import Relation, exact_relations
from unknot.collinearity.grouping import connected
from unknot.collinearity.levels import (
    Level,
    absorbed_terms,
    factor_of,
    is_binary,
    level_counts,
    relations_ended,
    shared_levels,
)
from unknot.design.columns import lay_out
from unknot.findings.case import Case
from unknot.findings.evidence import Earlier, Evidence
from unknot.findings.rules.constant import constant_terms, flat_terms
from unknot.findings.rules.dependency_causes import (
    APC,
    PARTS,
    TRAP,
    Absorbed,
    Cause,
    EmptyCells,
    Repeated,
    SharedLevel,
    cause_of,
)
from unknot.findings.rules.overlap.roles import is_fixed_effects
from unknot.models.regression import Regression, solve
from unknot.output.finding import SEVERITIES

_RARE = 5
"""Our choice: a relation among levels that have no more rows than this costs next to nothing."""
_MINOR = 0.1
"""A share of the largest part of a relation. Leaving it out leaves a VIF of 100."""


class Repair(NamedTuple):
    dropped: list[int]
    merged: list[Level]
    """Each joins the first level of its factor that is not merged itself."""
    columns: list[int]
    """The model without these is the one that the repair gives."""
    same_fit: bool
    joined: bool = False
    """Whether the dropped terms come back as one factor."""


@dataclass(frozen=True)
class Dependency(Evidence):
    terms: list[int]
    relations: list[Relation]
    cause: Cause
    repair: Repair | None
    """None if it would have to drop what must stay."""
    others: list[Repair] = field(default_factory=list)
    """The repairs of the model's other dependencies that keep its fit."""
    leads: bool = True
    """Whether it is the most serious of those."""


def find(case: Case, earlier: Earlier) -> list[Dependency]:
    if not case.relations:
        return []
    design, base = case.design, case.model.base
    gone = design.columns_of(design.hierarchy.with_higher(constant_terms(case))).tolist()
    behind_bar = sorted(flat_terms(case)[1])
    gone += design.columns_of(behind_bar).tolist()
    left = _without(base, gone)
    absorbed, shared = _by_factors(
        case, _terms_of(exact_relations(left) if gone else case.relations)
    )
    gone += design.columns_of(absorbed).tolist()
    merges = _merges(case, shared)
    gone += [at for _, repair in merges for at in repair.columns]
    left = _without(base, gone)
    found = [_shared_level(case, cause, repair) for cause, repair in merges]
    on_bar: set[int] = set()
    for relations in _connected(case, exact_relations(left)):
        terms = _terms_of(relations)
        cause = cause_of(case, left, relations, terms)
        if isinstance(cause, Absorbed):
            absorbed |= cause.by
            on_bar |= cause.on_bar
        else:
            repair = _repair(case, left, cause, terms, len(relations))
            found.append(_evidence(case, terms, relations, cause, repair))
    absorbed |= {term: [] for term in behind_bar}
    on_bar |= {*behind_bar}
    links = [[term, *by] for term, by in absorbed.items()]
    for group in connected([*links, on_bar] if on_bar else links):
        by = {term: each for term, each in sorted(absorbed.items()) if term in group}
        found.append(_absorbed(case, Absorbed(by, frozenset(on_bar & group))))
    return _tried(case, sorted(found, key=lambda each: each.terms))


def _without(regression: Regression, columns: list[int]) -> Regression:
    if not columns:
        return regression
    rest = np.setdiff1d(regression.design.fitted, columns)
    return solve(regression.design, regression.summary, rest, regression.noise)


def _terms_of(relations: list[Relation]) -> list[int]:
    return sorted({term for each in relations for term in each.terms})


def _connected(case: Case, relations: list[Relation]) -> Iterator[list[Relation]]:
    """The same cause shows again in each interaction of its members."""
    for group in connected(case.design.hierarchy.with_higher(each.terms) for each in relations):
        yield [each for each in relations if each.terms[0] in group]


def _by_factors(case: Case, terms: list[int]) -> tuple[dict[int, list[int]], list[list[Level]]]:
    """A yes or no that is just one level of a small factor is shared with it, and not absorbed."""
    base, df = case.model.base, case.design.df
    absorbed = absorbed_terms(base, sorted(terms, key=lambda term: term not in case.protected))
    counts = Counter(absorbed.values())
    whole = {
        term
        for term, by in absorbed.items()
        if df[term] > 1 or counts[by] > 1 or is_fixed_effects(case, by)
    }
    shared = shared_levels(base, [term for term in terms if term not in whole])
    # Factors that share several levels are one matter, for which the equations say it best.
    pairings = Counter(tuple(level.term for level in levels) for levels in shared)
    shared = [each for each in shared if pairings[tuple(level.term for level in each)] == 1]
    uses = Counter(level.term for levels in shared for level in levels)
    shared = [each for each in shared if all(uses[term] <= df[term] for term, _ in each)]
    sharing = {level.term for levels in shared for level in levels}
    return {term: [by] for term, by in absorbed.items() if term not in sharing}, shared


def _merges(case: Case, shared: list[list[Level]]) -> list[tuple[SharedLevel, Repair]]:
    """One term keeps the level, and every other merges it with its reference."""
    design = case.design

    def is_flexible(level: Level) -> tuple[bool, ...]:
        term = level.term
        return term not in case.protected, term not in design.hierarchy.higher, design.df[term] > 1

    ordered = [sorted(levels, key=is_flexible) for levels in shared]
    moved = [level for levels in ordered for level in levels[1:]]
    found = []
    for levels in ordered:
        columns = []
        for term, at in levels[1:]:
            span, count = design.spans[term], len(level_counts(case.model.base, term))
            into = min({*range(count)} - {each.at for each in moved if each.term == term})
            # Merging the reference with a level takes away that level's column.
            columns.append(int(span[(at or into) - count + len(span)]))
        rows = level_counts(case.model.unweighted, levels[0].term)[levels[0].at]
        found.append((SharedLevel(levels, int(rows)), Repair([], levels[1:], columns, True)))
    return found


def _shared_level(case: Case, cause: SharedLevel, repair: Repair) -> Dependency:
    terms = sorted(level.term for level in cause.levels)
    fixed = case.protected | case.design.hierarchy.higher.keys()
    possible = fixed.isdisjoint(level.term for level in repair.merged)
    return _evidence(case, terms, [], cause, repair if possible else None)


def _absorbed(case: Case, cause: Absorbed) -> Dependency:
    """An absorbed term goes without its powers and interactions, since the factor stands for it."""
    by = cause.by
    terms = sorted({*by, *(term for each in by.values() for term in each)})
    relations = [each for each in case.relations if {*each.terms} <= {*terms}]
    repair = _dropping(case, list(by), True) if case.protected.isdisjoint(by) else None
    if not (repair or cause.has_fixed_effects(case)):
        factors = case.design.hierarchy.with_higher({*terms} - {*by})
        if len(factors) == 1 and case.can_drop(factors):
            repair = _dropping(case, factors, False)
    return _evidence(case, terms, relations, cause, repair)


def _repair(
    case: Case, left: Regression, cause: Cause, terms: list[int], count: int
) -> Repair | None:
    """Only an interaction that the data cannot support may go at a cost to the fit."""
    design, base = case.design, case.model.base
    hierarchy, df, involved = design.hierarchy, design.df, terms
    is_joinable = cause == TRAP and not any(map(case.factors_of, terms))
    if is_joinable and (case.protected | hierarchy.related).isdisjoint(terms):
        return Repair(terms, [], [int(design.firsts[terms[0]])], True, joined=True)
    if isinstance(cause, Repeated | EmptyCells):
        terms = [cause.term]
    elif cause != TRAP and not case.protected.isdisjoint(terms):  # It would rest on one dummy.
        terms = [term for term in terms if not is_fixed_effects(case, term)]

    sizes = np.abs(left.relations) * left.deviations[: len(left.relations), None]
    shares = (sizes / sizes.max(axis=0, initial=1e-300)).max(axis=1, initial=0)

    total = _total(case, involved) if not case.exposure.isdisjoint(involved) else None

    def cost(term: int) -> tuple[object, ...]:
        """A reference group or part should be the largest.

        Without a term that adds little to the relation, the others would nearly keep it.
        """
        is_minor = cause not in (TRAP, PARTS) and shares[design.spans[term]].max() < _MINOR
        size = base.root[0, design.firsts[term]] / base.root[0, 0] if cause in (TRAP, PARTS) else 0
        columns = design.df[hierarchy.with_higher([term])].sum()
        binary = is_binary(base, term)
        return term in hierarchy.lower, columns, is_minor, binary, -size, term != total, -term

    spare: list[int] = []
    for term in sorted(case.droppable(terms), key=cost):
        more = hierarchy.with_higher([*spare, term])
        if df[term] > 1 and is_fixed_effects(case, term) and term not in hierarchy.lower:
            continue
        if case.can_drop(more) and relations_ended(left, design.columns_of(more)) == df[more].sum():
            spare = more
    if df[spare].sum() >= count:
        return _dropping(case, spare, True)
    if isinstance(cause, Repeated | EmptyCells):
        spare = hierarchy.with_higher(terms)
        return _dropping(case, spare, False) if case.can_drop(spare) else None
    return None if cause == APC else _merging(case, left, spare, involved, count)


def _total(case: Case, terms: list[int]) -> int | None:
    """The sum of the others. Beside it, a part's slope would be that of an exchange of parts."""
    weights = next((each.weights for each in case.relations if [*each.terms] == terms), {})
    for sign in (1, -1):
        side = [at for at, weight in weights.items() if at and weight * sign > 0]
        if len(side) == 1 and len(terms) > 2:
            return case.design.columns[side[0]].term
    return None


def _merging(
    case: Case, left: Regression, spare: list[int], terms: list[int], count: int
) -> Repair | None:
    """Where only some levels are to blame, the rarest join the reference of the smallest."""
    design = case.design
    held = {*case.protected, *design.hierarchy.higher, *spare}
    factors = [term for term in terms if term not in held and factor_of(design, term)]
    columns, merged = design.columns_of(spare).tolist(), []
    candidates = [at for at in design.columns_of(factors).tolist() if not left.estimable[at]]
    sizes = np.round(case.model.unweighted.root[0] ** 2, 9)
    for at in sorted(candidates, key=lambda at: (design.df[design.columns[at].term], sizes[at])):
        ((_, level),) = design.columns[at].cell
        if level and len(columns) < count and relations_ended(left, [*columns, at]) > len(columns):
            columns.append(at)
            merged.append(Level(design.columns[at].term, level))
    return Repair(spare, merged, columns, True) if len(columns) == count else None


def _dropping(case: Case, terms: list[int], same_fit: bool) -> Repair | None:
    """None if an interaction that stays would be coded anew, and so bring the columns back."""
    design = case.design
    columns = design.columns_of(terms).tolist()
    if terms != design.hierarchy.with_higher(terms):
        rest = tuple(term for at, term in enumerate(design.formula.terms) if at not in terms)
        laid_out = lay_out(replace(design.formula, terms=rest), design.factors)
        if len(laid_out) + len(columns) != len(design.columns):
            return None
    return Repair(terms, [], columns, bool(same_fit))


def _evidence(
    case: Case, terms: list[int], relations: list[Relation], cause: Cause, repair: Repair | None
) -> Dependency:
    unasked = case.severity(terms, "serious") == "note"
    severity = "caution" if unasked else "serious"
    if (unasked and isinstance(cause, Absorbed)) or _is_rare(case, relations, cause):
        severity = "note"
    names = case.design.variables_of(terms)
    return Dependency(
        terms, relations, cause, repair, severity=severity, variables=names, explains=names
    )


def _is_rare(case: Case, relations: list[Relation], cause: Cause) -> bool:
    """Whether it is only about the levels of a few rows, none of them an exposure's."""
    few = min(_RARE, case.model.n / 10)
    if isinstance(cause, SharedLevel):
        terms, rare = [level.term for level in cause.levels], cause.rows <= few
    else:
        terms = _terms_of(relations)
        coded = (factor_of(case.design, at) or is_binary(case.model.base, at) for at in terms)
        if not (terms and all(coded)):
            return False
        columns = [at for each in relations for at in each.weights if at]
        rare = (case.model.unweighted.overall_deviations[columns] ** 2).max() <= few
    return bool(rare) and all(case.design.df[term] > 1 for term in case.exposure & {*terms})


def _tried(case: Case, found: list[Dependency]) -> list[Dependency]:
    """The repairs that should keep the fit are made together, and withdrawn if they do not."""
    base = case.model.base
    repairs = [each.repair for each in found if each.repair and each.repair.same_fit]
    columns = [at for repair in repairs for at in repair.columns]
    refitted = _without(base, columns).working
    if refitted.rank == base.working.rank and len({*columns}) == len(columns):
        ranked = sorted(found, key=lambda each: SEVERITIES.index(each.severity))
        first = next((each for each in ranked if each.repair in repairs), None)
        return [
            replace(each, others=[r for r in repairs if r is not each.repair], leads=each is first)
            for each in ranked
        ]
    return [replace(each, repair=None) if each.repair in repairs else each for each in found]
