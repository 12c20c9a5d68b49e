"""An expression seen as a product of powers, such as x squared times z."""

from collections import Counter

from unknot import limits
from unknot.formula.functions import subject
from unknot.formula.syntax import Call, Chain, Constant, Name, Node, Unary, bare, children


def powers(node: Node, loosely: bool = False) -> Counter[Node]:
    """The power of each base. `loosely` sees through changes of origin and unit, as in x - 50."""
    match node := bare(node):
        case Chain((base, Constant(float(power))), ("^",)) if power in range(1, limits.DEGREE + 1):
            raised = Counter({key: at * int(power) for key, at in powers(base, loosely).items()})
            if max(raised.values()) <= limits.DEGREE:
                return raised
        case Chain() if loosely and (inner := _rescaled(node)):
            return powers(inner, loosely)
        case Chain(operands, operators) if set(operators) == {"*"} and all(map(_varies, operands)):
            return sum((powers(each, loosely) for each in operands), Counter())
        case Call("scale" | "center" | "as.numeric") if loosely:
            return powers(subject(node), loosely)
        case Unary("-" | "+", operand) if loosely:
            return powers(operand, loosely)
    return Counter({node: 1})


def _rescaled(node: Chain) -> Node | None:
    """The one operand that varies, if the rest only move or stretch it."""
    steps = [("+", node.operands[0]), *node.steps]
    match [step for step in steps if _varies(step[1])]:
        case [("+" | "-" | "*", operand)] if node.operators[0] in ("+", "-", "*", "/"):
            return operand
    return None


def _varies(node: Node) -> bool:
    if isinstance(node, Call) and node.function in ("mean", "sd"):
        return False
    return isinstance(node, Name) or any(map(_varies, children(node)))
