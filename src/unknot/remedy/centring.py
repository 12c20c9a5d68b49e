"""A formula with its variables centred, wherever that changes no fit."""

from collections.abc import Collection

from unknot.design.columns import Column
from unknot.design.design import Design
from unknot.formula.functions import BASES, options
from unknot.formula.powers import powers
from unknot.formula.syntax import Call, Chain, Node, Unary, bare, call, names_in
from unknot.formula.terms import Formula, Term
from unknot.formula.update import respelt


def centrable(design: Design, names: Collection[str] | None = None) -> dict[Node, bool]:
    """What could be centred, such as x or log(x), and whether the fit would stay the same.

    With no names it is whatever is raised to a power or multiplied by something else.
    """
    wanted: dict[Node, None] = {}
    unsafe: set[Node] = set()
    for column, centred in zip(design.columns, design.centring.centred, strict=True):
        for base, _ in sorted(column.powers, key=str):
            if base.column is not None or _is_centred(base.node):
                continue
            if base not in centred and not _is_slope_by_stratum(design, column):
                unsafe.add(base.node)
            if names is None:
                chosen = column.degree > 1 or bool(column.cell)
            else:
                chosen = any(name in names for name in names_in(base.node))
            if chosen:
                wanted[base.node] = None
    return {node: node not in unsafe for node in wanted}


def _is_slope_by_stratum(design: Design, column: Column) -> bool:
    """Centring it adds a constant to each stratum, which the baseline hazards take up."""
    factors = {factor.node for factor, _ in column.cell}
    return column.degree == 1 and bool(factors) and factors <= {*design.formula.strata}


def centred_formula(design: Design, names: Collection[str] | None = None) -> Formula | None:
    """With `center()` around all that can safely take it. None if nothing can."""
    safe = {node for node, harmless in centrable(design, names).items() if harmless}

    def rewritten(node: Node) -> Node:
        match node:
            case Unary("(", inner):
                return Unary("(", rewritten(inner))
            case Call(function, ((key, inner), *rest)) if function == "I" or _is_raw(node):
                return Call(function, ((key, rewritten(inner)), *rest))
            case _ if node in safe:
                return call("center", node)
            case Chain(operands, operators) if node not in powers(node):
                return Chain(tuple(map(rewritten, operands)), operators)
        return node

    def centred(term: Term) -> Term:
        parts = (part if part in design.factors else rewritten(part) for part in term.parts)
        return Term(tuple(parts), term.stata)

    return respelt(design.formula, list(map(centred, design.formula.terms))) if safe else None


def _is_raw(node: Call) -> bool:
    return node.function in BASES and bool(options(node).get("raw"))


def _is_centred(node: Node) -> bool:
    node = bare(node)
    if not (isinstance(node, Call) and node.function in ("center", "scale")):
        return False
    return bool(options(node).get("center", True))
