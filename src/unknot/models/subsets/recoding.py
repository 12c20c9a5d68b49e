"""Subsets whose columns are not among the full model's, because R would code them another way."""

from collections import Counter

from unknot.design.design import Design


def may_recode(design: Design) -> bool:
    """Whether a term's working columns can depend on a term that is free to leave.

    Without an intercept the first factor stands in for it. In x:g + x:h, h has contrasts only
    while x:g is there. And a product is centred only while other columns make up the difference.
    """
    formula = design.formula
    if design.factors and not formula.intercept:
        return True
    shapes = {frozenset(term.parts) for term in formula.terms}
    for shape in (each for each in shapes if len(each) > 1):
        for rest in (shape - {part} for part in shape if part in design.factors):
            if rest not in shapes and any(rest < each and not shape <= each for each in shapes):
                return True
    owners = [column.term for column in design.columns]
    return any(
        owners[at] not in (-1, owners[holder], *design.hierarchy.lower.get(owners[holder], ()))
        for at, holders, _ in design.centring.additions
        for holder in holders
    )


def plain_terms(design: Design) -> list[int]:
    """Those with no factor, and no variable of another term. They change no other's columns."""
    uses = Counter(name for names in design.term_variables for name in names)
    return [
        at
        for at, names in enumerate(design.term_variables)
        if all(uses[name] == 1 for name in names) and not design.columns[design.firsts[at]].cell
    ]
