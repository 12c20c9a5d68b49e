"""Formula text to a tree. The text is only ever parsed, never run."""

import re
from functools import cache, lru_cache
from math import isinf
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedInput, v_args

from unknot import limits
from unknot.data.cells.precision import LONGEST
from unknot.data.names import NAME
from unknot.errors import InputError
from unknot.formula.syntax import Call, Chain, Constant, Name, Node, Unary, children

# The precedence is R's. Stata's # binds like : and its ## like *.
_GRAMMAR = rf"""
    start: [either] "~" either | either
    ?either: both (OR both)+ -> chain | both
    ?both: negated (AND negated)+ -> chain | negated
    ?negated: NOT negated -> unary | compared
    ?compared: sum COMPARE sum -> chain | sum
    ?sum: product (SIGN product)+ -> chain | product
    ?product: within (TIMES within)+ -> chain | within
    ?within: remainder (IN remainder)+ -> chain | remainder
    ?remainder: crossed (MODULO crossed)+ -> chain | crossed
    ?crossed: signed (COLON signed)+ -> chain | signed
    ?signed: SIGN signed -> unary | power
    ?power: atom POWER signed -> chain | atom
    ?atom: NAME -> name | QUOTED -> quoted | NUMBER -> number | TEXT -> text
         | "(" either ")" -> brackets
         | NAME "(" (argument ("," argument)*)? ")" -> call
    argument: [NAME "="] either

    OR: "|"
    AND: "&"
    NOT: /!(?!=)/
    COMPARE.2: /[<>=!]=|[<>]/
    SIGN: /[+-]/
    TIMES: /\*(?!\*)|\/|##/
    IN: "%in%"
    MODULO: "%%"
    COLON: /:|#(?!#)/
    POWER: /\^|\*\*/
    NAME: /{NAME}/
    QUOTED.2: /((c|i|ib\d+)\.)?`([^`\\]|\\.)+`/
    NUMBER: /(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?/
    TEXT: /"([^"\\]|\\.)*"|'([^'\\]|\\.)*'/
    %ignore /\s+/
"""

DOT = Call(".", ())
_TRUTHS = {"TRUE": True, "FALSE": False, "True": True, "False": False}


@lru_cache(16)
def parse(text: str) -> tuple[Node | None, Node]:
    """The two sides of a formula. The left is None where there is no outcome."""
    if len(text) > limits.FORMULA_LENGTH:
        raise InputError(f"The formula is longer than {limits.FORMULA_LENGTH:,} characters.")
    try:
        sides: Any = _parser().parse(text)
    except UnexpectedInput as error:
        raise InputError(_explain(text, error)) from None
    _check_depth([side for side in sides if side is not None])
    return sides


def bar_in(text: str) -> int | None:
    """Where the right side has its first | outside all brackets, if it has one."""
    depth, found = 0, None
    try:
        for token in _parser().lex(text) if "|" in text else ():
            depth += (token == "(") - (token == ")")
            if token == "~":
                found = None
            elif token == "|" and not depth and found is None:
                found = token.start_pos
    except UnexpectedInput as error:
        raise InputError(_explain(text, error)) from None
    return found


@v_args(inline=True)
class _Builder(Transformer[Token, Any]):
    def start(self, *sides: Node | None) -> tuple[Node | None, ...]:
        return sides if len(sides) == 2 else (None, *sides)

    def chain(self, *items: Any) -> Node:
        return Chain(items[::2], tuple("^" if op == "**" else str(op) for op in items[1::2]))

    def unary(self, operator: Token, operand: Node) -> Node:
        return Unary(str(operator), operand)

    def brackets(self, inner: Node) -> Node:
        return Unary("(", inner)

    def call(self, function: Token, *arguments: tuple[str, Node]) -> Node:
        return Call(str(function), arguments)

    def argument(self, keyword: Token | None, value: Node) -> tuple[str, Node]:
        return str(keyword or ""), value

    def name(self, token: Token) -> Node:
        if token in _TRUTHS:
            return Constant(_TRUTHS[token])
        return DOT if token == "." else Name(str(token))

    def quoted(self, token: Token) -> Node:
        prefix, _, rest = token.partition("`")
        return Name(prefix + _unescaped(rest[:-1]))

    def number(self, token: Token) -> Node:
        if isinf(value := float(token)):
            raise InputError(f"The number {token} in the formula is too large.")
        return Constant(int(token) if token.isdigit() and 1e15 <= value < LONGEST else value)

    def text(self, token: Token) -> Node:
        return Constant(_unescaped(token[1:-1]))


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", lexer="basic", transformer=_Builder())


def _unescaped(text: str) -> str:
    return re.sub(r"\\([\\`'\"])", r"\1", text)


def _check_depth(level: list[Node]) -> None:
    # Each bracket adds two levels to the tree: itself, and the chain within it.
    for _ in range(2 * limits.NESTING + 4):
        if not (level := [child for node in level for child in children(node)]):
            return
    raise InputError(f"The formula is nested more than {limits.NESTING} deep. Simplify it.")


def _explain(text: str, error: UnexpectedInput) -> str:
    token = getattr(error, "token", None)
    ended = token is not None and token.type == "$END"
    at = len(text.rstrip()) if ended else error.pos_in_stream or 0
    if ended:
        problem = "ends too soon. A term or a closing bracket is missing"
    elif text[at] in "`'\"" and token is None:
        problem = f"has a {text[at]} that is never closed"
    elif token == "=":
        problem = "has an '='. Write '~' between outcome and predictors, and '==' to compare"
    elif token is not None and token.type in ("NAME", "NUMBER", "QUOTED"):
        problem = f"needs an operator such as '+' before '{token}'"
    else:
        problem = f"has an unexpected '{token or text[at]}'"
    before = re.sub(r"\s", " ", text[max(0, at - 50) : at])
    after = re.sub(r"\s", " ", text[at : at + 20])
    return f"The formula {problem}:\n  {before}{after}\n  {' ' * len(before)}^"
