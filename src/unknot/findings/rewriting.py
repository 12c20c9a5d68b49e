"""A model's formula with some terms written another way."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from unknot.collinearity.levels import Level, factor_of
from unknot.design.design import Design
from unknot.design.factors import Factor
from unknot.formula.syntax import Call, Chain, Constant, Node, bare
from unknot.formula.terms import Term

Changes = Mapping[int, Term | None]
"""For some terms, the one that takes its place, or None if it just goes."""


def rewritten(design: Design, changes: Changes) -> str:
    """In the shorter spelling. A changed term takes no higher-order relative with it."""
    formula = design.formula
    gone = "".join(f" - {design.names[at]}" for at in sorted(changes))
    added = "".join(f" + {term.name}" for term in changes.values() if term)
    patched = formula.followed_by(gone + added)
    terms = tuple(filter(None, (changes.get(at, term) for at, term in enumerate(formula.terms))))
    if any(term.stata for term in terms):
        return patched
    return min(str(replace(formula, terms=terms)), patched, key=len)


def as_one_factor(design: Design, terms: Sequence[int]) -> Changes:
    """Hand-made dummies as one term."""
    parts = (design.formula.terms[at].parts for at in terms)
    columns = (
        each[0] if len(each) == 1 else Chain(each, ("*",) * (len(each) - 1)) for each in parts
    )
    factor = Call("dummies", tuple(("", column) for column in columns))
    return {**dict.fromkeys(terms), terms[0]: Term((factor,))}


def with_levels_merged(design: Design, levels: Sequence[Level]) -> Changes:
    """Each joins the first level of its factor that stays. A term with only that one left goes."""
    changes: dict[int, Term | None] = {}
    for term in dict.fromkeys(level.term for level in levels):
        factor, places = factor_of(design, term), {at for each, at in levels if each == term}
        changes[term] = None
        if factor and len(rest := sorted({*range(len(factor.levels))} - places)) > 1:
            changes[term] = Term((collapsed(factor, sorted(places), rest[0]),))
    return changes


def collapsed(factor: Factor, places: Sequence[int], into: int) -> Call:
    """The factor with the levels at some places joined to another."""
    named = [("", Constant(factor.levels[at])) for at in places]
    merged = named[0][1] if len(named) == 1 else Call("c", tuple(named))
    target = Constant(factor.levels[into])
    return Call("collapse", (("", factor.node), ("", merged), ("into", target)))


def as_term(product: Node) -> Term:
    """I(a * b) as a:b. One with a power stays as it is."""
    inner = bare(product)
    if isinstance(inner, Chain) and not any(isinstance(each, Chain) for each in inner.operands):
        return Term(inner.operands if inner.operators[0] == "*" else (product,))
    return Term((product,))
