"""Binding an expression to the data: its names become columns, and its functions are checked."""

import re

import numpy as np

from unknot.audience import advice
from unknot.data.names import quoted
from unknot.data.source import Source
from unknot.data.variables import Labels
from unknot.errors import InputError, nearest
from unknot.formula.functions import BASES, as_list, literal, options, subject
from unknot.formula.grammar import DOT
from unknot.formula.survival import STRATA, SURV, surv_in
from unknot.formula.syntax import Call, Chain, Constant, Name, Node, Unary, call, names_in
from unknot.formula.trials import CBIND, trials_in
from unknot.notes import Note

_PREFIXED = re.compile(r"(c|i|ib(\d+))\.(.+)", re.DOTALL)
_QUOTED = re.compile(r"`[^`]*`|\"[^\"]*\"|'[^']*'")
_IN_A_SHELL = " In a shell, put the formula in single quotes; in Windows' cmd, in double quotes."


def bind_outcome(node: Node, source: Source) -> Node:
    """Only here can a call stand for several columns."""
    if isinstance(node, Call) and (surv_in(node) or trials_in(node)):
        arguments = ((keyword, bind(each, source, True)) for keyword, each in node.arguments)
        return Call(node.function, tuple(arguments))
    return bind(node, source, nested=True)


def bind(node: Node, source: Source, nested: bool = False) -> Node:
    """The same expression with each name spelt as in the data."""
    match node:
        case Name(name):
            return Name(source.find(name))
        case Unary(operator, operand):
            return Unary(operator, bind(operand, source, True))
        case Chain((left, right), ("%in%" | "==" | "!=",)) if _lists_levels(node):
            left = bind(left, source, True)
            _check_levels(left, as_list(literal(right)), source)
            return Chain((left, _spelt_out(right)), node.operators)
        case Chain((Constant(str(level)) as left, right), ("==" | "!=",)):
            right = bind(right, source, True)
            _check_levels(right, [level], source)
            return Chain((left, right), node.operators)
        case Chain(operands, operators):
            if misplaced := {":", "#", "##", "%in%"}.intersection(operators):
                raise InputError(f"'{misplaced.pop()}' has no meaning in the expression {node}.")
            return Chain(tuple(bind(each, source, True) for each in operands), operators)
        case Call(function, arguments):
            if node == DOT:
                raise InputError("'.' stands for all other columns, and can only be a term.")
            if function in (SURV, CBIND):
                raise InputError(f"{node} can only be the whole outcome, before the ~.")
            if function == "cluster":
                raise InputError(f"Leave {node} out of the formula, and name the ids in cluster.")
            options(node)
            if nested and function in BASES | {"offset", STRATA}:
                raise InputError(f"{node} must be a term of its own, not part of an expression.")
            if function == "dummies":
                return Call(
                    function, tuple(("", bind(each, source, True)) for _, each in arguments)
                )
            inner = bind(subject(node), source, True)
            if function == "month" and not _is_date(inner, source):
                raise InputError(
                    f"{node} needs a column of dates, not text, with no time of day or time zone."
                )
            if function == "collapse":
                _check_levels(inner, options(node)["level"], source)
            rest = ((keyword, _spelt_out(value)) for keyword, value in arguments[1:])
            return Call(function, ((arguments[0][0], inner), *rest))
    return node


def bind_stata(name: str, source: Source, crossed: bool) -> Node:
    """A name that may have one of Stata's prefixes. A real column of that name always wins.

    As in Stata, a name with no prefix is categorical where it is `crossed` with # or ##.
    """
    prefixed = None if source.match(name) else _PREFIXED.fullmatch(name)
    if not prefixed and not crossed:
        return Name(source.find(name))
    prefix, base, stem = prefixed.groups() if prefixed else ("i", None, name)
    node: Node = Name(stem := source.find(stem))
    if not prefixed and _is_fractional(source, stem):
        raise InputError(
            f"With # and ##, a name without a prefix is categorical, but '{stem}' has fractions. "
            f"Write c.{quoted(stem)}."
        )
    labelled = isinstance(source.variable(stem).values, Labels)
    if prefix == "c":
        return call("as.numeric", node) if labelled else node
    if not labelled:
        node = call("factor", node)
    return Call("relevel", (("", node), ("ref", Constant(base)))) if base else node


def shadowed(names: tuple[str, ...], source: Source) -> list[Note]:
    """A note for each column that could also have been read as a Stata prefix and a name."""
    wording = "'{name}' is read as the column of that name, not as Stata's {prefix}. on '{stem}'."
    return [
        Note("stata_prefix", wording, name=name, prefix=found[1], stem=found[3])
        for name in names
        if (found := _PREFIXED.fullmatch(name)) and source.match(found[3])
    ]


def refuse_unquoted(text: str, source: Source, containing: str = "") -> None:
    """Refuse a formula that names a column such as IL-6 without backticks."""
    outside = _QUOTED.sub("``", text).casefold()
    for name in sorted((each for each in source.names if containing in each), key=len)[::-1]:
        if name.casefold() in outside and quoted(name) != name and name not in ("0", "1", "."):
            whole = rf"(?<![\w.]){re.escape(name.casefold())}(?![\w.])"
            if name.strip() and re.search(whole, outside):
                raise InputError(
                    f"To use the column '{name}' in a formula, put it in backticks: "
                    f"{quoted(name)}.{advice(_IN_A_SHELL)}"
                ) from None


def _spelt_out(constant: Node) -> Node:
    """R's T and F as TRUE and FALSE, so that they are not taken for columns."""
    return Constant(literal(constant)) if names_in(constant) else constant


def _lists_levels(node: Chain) -> bool:
    value = literal(node.operands[1])
    return isinstance(value, str) or (node.operators == ("%in%",) and value is not None)


def _check_levels(node: Node, wanted: list[object], source: Source) -> None:
    """A misspelt level would otherwise compare as false in every row."""
    variable = source.variable(node.name) if isinstance(node, Name) else None
    if variable and isinstance(values := variable.values, Labels):
        if variable.cardinality and variable.cardinality.distinct > len(values.levels):
            return  # There are too many to list.
        for level in wanted:
            if isinstance(level, str) and level not in values.levels:
                raise InputError(f"{node} has no level '{level}'. {nearest(level, values.levels)}")


def _is_date(node: Node, source: Source) -> bool:
    """A time of day may have been moved to UTC, and so into another month."""
    if not (isinstance(node, Name) and source.variable(node.name).temporal == "date"):
        return False
    return not _is_fractional(source, node.name)


def _is_fractional(source: Source, name: str) -> bool:
    values = source.sample(1000)[name]
    return not isinstance(values, Labels) and bool((np.floor(values) < values).any())
