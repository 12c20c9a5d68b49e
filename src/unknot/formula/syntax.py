"""The tree that a formula is parsed into, and how R would print it."""

from collections.abc import Iterator
from dataclasses import dataclass

from unknot.data.cells.precision import LONGEST
from unknot.data.names import quoted

_TIGHT = {"^", "/", ":", "#", "##"}


@dataclass(frozen=True)
class Name:
    name: str

    def __str__(self) -> str:
        return quoted(self.name)


@dataclass(frozen=True)
class Constant:
    value: float | int | str | bool
    """A number is a float, unless it is whole and has too many digits for one."""

    def __str__(self) -> str:
        if isinstance(self.value, bool):
            return str(self.value).upper()
        if isinstance(self.value, str):
            return '"' + self.value.replace("\\", "\\\\").replace('"', '\\"') + '"'
        return str(self.value) if isinstance(self.value, int) else number_text(self.value)


@dataclass(frozen=True)
class Call:
    """A function with its arguments, each under its keyword or under ''."""

    function: str
    arguments: tuple[tuple[str, "Node"], ...]

    def __str__(self) -> str:
        shown = (f"{key} = {value}" if key else str(value) for key, value in self.arguments)
        return f"{self.function}({', '.join(shown)})"


@dataclass(frozen=True)
class Chain:
    """Operands joined by operators of one precedence. It is flat, so a long sum is not deep."""

    operands: tuple["Node", ...]
    operators: tuple[str, ...]

    @property
    def steps(self) -> Iterator[tuple[str, "Node"]]:
        return zip(self.operators, self.operands[1:], strict=True)

    def __str__(self) -> str:
        rest = (f"{op}{node}" if op in _TIGHT else f" {op} {node}" for op, node in self.steps)
        return str(self.operands[0]) + "".join(rest)


@dataclass(frozen=True)
class Unary:
    """A sign, a negation, or (with the operator '(') brackets."""

    operator: str
    operand: "Node"

    def __str__(self) -> str:
        return f"({self.operand})" if self.operator == "(" else f"{self.operator}{self.operand}"


Node = Name | Constant | Call | Chain | Unary


def call(function: str, argument: Node) -> Call:
    return Call(function, (("", argument),))


def children(node: Node) -> tuple[Node, ...]:
    match node:
        case Call():
            return tuple(value for _, value in node.arguments)
        case Chain():
            return node.operands
        case Unary():
            return (node.operand,)
    return ()


def walk(node: Node) -> Iterator[Node]:
    """Every node of a tree, the innermost first."""
    for child in children(node):
        yield from walk(child)
    yield node


def names_in(*nodes: Node) -> tuple[str, ...]:
    found = (each.name for node in nodes for each in walk(node) if isinstance(each, Name))
    return tuple(dict.fromkeys(found))


def bare(node: Node) -> Node:
    """A node without the brackets and `I()` around it."""
    match node:
        case Unary("(", inner) | Call("I", ((_, inner),)):
            return bare(inner)
    return node


def unquoted(node: Node) -> str:
    """A node as text, with no backticks if it is only a name."""
    return node.name if isinstance(node, Name) else str(node)


def level_name(value: float) -> str:
    """A number as a level: as R prints it, but with every digit of what may be an identifier."""
    return str(int(value)) if 1e15 <= abs(value) < LONGEST else number_text(value)


def number_text(value: float) -> str:
    """A number as R prints it: 15 digits at most, and scientific where that is shorter."""
    fixed = f"{value + 0.0:.15g}"
    mantissa, _, exponent = f"{value:.14e}".partition("e")
    scientific = f"{mantissa.rstrip('0').rstrip('.')}e{exponent}"
    return fixed if len(fixed) <= len(scientific) else scientific
