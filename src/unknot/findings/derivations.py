"""How an outcome is built from predictors, and what its expression in the formula shows of that."""

from collections.abc import Mapping
from dataclasses import dataclass

from unknot.design.outcome import Outcome
from unknot.findings.case import Case
from unknot.formula.syntax import Call, Chain, Constant, Name, Node, bare, names_in, walk
from unknot.models.samples import numeric_predictors

_LOGARITHMS = ("log", "log2", "log10")
NEARLY_PERFECT = 0.95
"""Our choice: the R² from which the outcome may be a formula of a kind that is not searched for."""


@dataclass(frozen=True)
class Derivation:
    """How the outcome was computed."""

    equation: str | None
    """None where the user declared it."""
    shared: Mapping[str, float]
    """The predictors in the outcome, with their weights or powers."""
    kind: str
    """`change`, `ratio`, `part` (of a total), `whole` (nothing but predictors), `comparison`, or
    `denominator` (of the outcome and of predictors)."""
    follow_up: Node | None = None
    shift: float = 0.0
    sure: bool = True
    """False where the data fit just as well if another column was computed from the outcome."""


ALLOWED_FOR = Derivation(None, {}, "")
"""The outcome holds a predictor's variable, in a model that is the usual one for that."""


def as_written(case: Case, outcome: Outcome) -> Derivation | None:
    """An outcome such as I(after - before), with `before` among the predictors."""
    node, design = bare(outcome.node), case.design
    shared = [name for name in names_in(node) if name in numeric_predictors(case.model)]
    if not shared:
        return None
    equation, others = str(node), [name for name in names_in(node) if name not in shared]
    are_terms = all((name,) in design.term_variables for name in shared)
    if _divisor(node) == shared:
        if [design.formula.weights] == shared:  # A proportion of so many trials.
            return ALLOWED_FOR
        if any(_divisor(part) == shared for part in design.formula.parts):
            return (
                ALLOWED_FOR if are_terms else Derivation(equation, {shared[0]: -1}, "denominator")
            )
    if not (others or are_terms) and case.model.deviance_explained < NEARLY_PERFECT:
        return ALLOWED_FOR  # As a difference is set against the mean, by Bland and Altman.
    match node:
        case Chain((Name(), Name()), ("<" | "<=" | ">" | ">=",)) if others:
            return Derivation(equation, {shared[0]: 1}, "comparison")
        case Chain((Name() as later, Name(name)), ("-" | "/" as operator,)) if shared == [name]:
            return Derivation(equation, {name: -1}, "change" if operator == "-" else "ratio", later)
        case Chain((Name(name), Name() as later), ("-",)) if shared == [name]:
            return Derivation(equation, {name: 1}, "change", later)
    is_plain = not outcome.factor and not any(
        isinstance(each, Call) for each in walk(logged(node) or node)
    )
    follow_up = Name(others[0]) if len(others) == 1 and is_plain else None
    return Derivation(equation, dict.fromkeys(shared, 1), "part" if others else "whole", follow_up)


def logged(node: Node) -> Node | None:
    """What a plain logarithm is of."""
    match bare(node):
        case Call(function, ((_, inner),)) if function in _LOGARITHMS:
            return bare(inner)
    return None


def _divisor(node: Node) -> list[str]:
    """Of a ratio of two columns, which may be scaled or logged."""
    match logged(node) or bare(node):
        case Chain() as chain if {*chain.operators} <= {"*", "/"}:
            steps = [("*", chain.operands[0]), *chain.steps]
            match [(sign, each) for sign, each in steps if not isinstance(each, Constant)]:
                case [("*", Name()), ("/", Name(name))]:
                    return [name]
    return []
