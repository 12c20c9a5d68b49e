"""The value of an expression in each row of a batch."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from unknot.data.cells.columns import stored
from unknot.data.cells.precision import Masked, as_written, comparable, refuse_rounded, widened
from unknot.data.source import Batch, Source
from unknot.data.variables import Array, Labels, truths
from unknot.errors import InputError
from unknot.formula.dates import with_dates_read
from unknot.formula.functions import (
    ELEMENTWISE,
    FACTORS,
    LEARNT,
    as_list,
    literal,
    options,
    subject,
)
from unknot.formula.levels import collapsed, from_dummies, with_missing_level
from unknot.formula.survival import SURV
from unknot.formula.syntax import Call, Chain, Constant, Name, Node, Unary, bare, level_name
from unknot.formula.trials import Trials, trials_in

Learnt = Mapping[Node, Callable[[Array], Array]]
"""For each call such as `scale(x)`, the function that the model's rows have fixed."""

_ARITHMETIC = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "%%": np.mod,
}
COMPARISONS = {
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
}
_LOGIC = {"&": np.logical_and, "|": np.logical_or}


_doubles = partial(np.asarray, dtype=float)


def is_categorical(node: Node, source: Source) -> bool:
    match bare(node):
        case Name(name):
            variable = source.variable(name)
            if variable.doubt:
                raise InputError(variable.doubt)
            return isinstance(variable.values, Labels)
        case Call(function):
            return function in FACTORS or function == "dummies"
        case Chain(_, (operator, *_)):
            return operator not in _ARITHMETIC
        case Unary(operator):
            return operator == "!"
    return False


def numbers(
    node: Node, batch: Batch, learnt: Learnt, widen: Callable[[Array], Array] = _doubles
) -> Array:
    """Floats, not finite wherever an input is missing or the result is undefined."""
    match node := bare(node):
        case Constant(float(value) | int(value)):
            return np.full(len(batch), float(value))
        case Constant(text):
            raise InputError(f'"{text}" is text. Put a column\'s name in backticks, not quotes.')
        case _ if is_categorical(node, batch.source):
            coded = labels(node, batch, learnt)
            if coded.numbers is None:
                example = f'I({node} == "{coded.levels[0]}")' if coded.levels else "a comparison"
                raise InputError(f"{node} is categorical, but a number is needed, as in {example}.")
            return np.array([*coded.numbers, np.nan], dtype=float)[coded.codes]
        case Name(name):
            return widen(np.asarray(batch[name]))
        case Unary(operator, operand):
            return numbers(operand, batch, learnt, widen) * (-1 if operator == "-" else 1)
        case Chain():
            values = _finite(numbers(node.operands[0], batch, learnt, widen))
            for operator, operand in node.steps:
                other = _finite(numbers(operand, batch, learnt, widen))
                values = _ARITHMETIC[operator](values, other)
            return values
    assert isinstance(node, Call)
    if node.function == SURV:
        raise InputError(f"{node} is a censored time, but this needs one number for each row.")
    if trials := trials_in(node):
        return np.divide(*events_and_trials(trials, batch))
    values = _finite(numbers(subject(node), batch, learnt, widen))
    if node.function in LEARNT:
        return learnt[node](values)
    return ELEMENTWISE[node.function](values, **options(node))


def events_and_trials(trials: Trials, batch: Batch) -> tuple[Array, Array]:
    """Signs are dropped, so that a negative count is refused and cannot pass for an empty row."""
    events, others = (np.abs(_finite(numbers(each, batch, {}))).round() for each in trials)
    return events, events + others


def labels(node: Node, batch: Batch, learnt: Learnt) -> Labels:
    """Categories. Numbers become one category for each value."""
    match node := with_dates_read(node, batch.source):
        case Name(name) if isinstance(values := batch[name], Labels):
            return values
        case Call("addNA"):
            return with_missing_level(labels(subject(node), batch, learnt))
        case Call("collapse"):
            given = options(node)
            inner = labels(subject(node), batch, learnt)
            return collapsed(
                inner, list(map(level_text, given["level"])), level_text(given["into"])
            )
        case Call("dummies", arguments):
            columns = np.array([numbers(each, batch, learnt) for _, each in arguments])
            return from_dummies(node, columns, batch.rows)
        case Call(function) if function in FACTORS:
            return labels(subject(node), batch, learnt)
        case Unary("!", operand):
            truth = numbers(operand, batch, learnt)
            return truths(truth == 0, ~np.isfinite(truth))
        case Chain((left, right), ("%in%",)):
            return _is_among(left, as_list(literal(right)), batch, learnt)
        case Chain((left, Constant(str(text))) | (Constant(str(text)), left), ("==" | "!=" as op,)):
            found = _is_among(left, [text], batch, learnt)
            return found if op == "==" else truths(found.codes == 0, found.codes < 0)
        case Chain((left, right), (operator,)) if operator in COMPARISONS:
            sides = [_exact(each, batch, learnt) for each in (left, right)]
            truth = COMPARISONS[operator](*comparable(*(side.values for side in sides)))
            missing = np.broadcast_to(sides[0].missing | sides[1].missing, len(batch))
            return truths(np.broadcast_to(truth, len(batch)), missing)
        case Chain(_, (operator, *_)) if operator in _LOGIC:
            first, *rest = (numbers(each, batch, learnt) for each in node.operands)
            missing = ~np.logical_and.reduce(np.isfinite([first, *rest]))
            for other in rest:
                first = _LOGIC[operator](first, other)
            return truths(first, missing)
    return _distinct(node, batch, learnt)


def level_text(level: Any) -> str:
    """A level typed in a formula, as it is spelt in the data."""
    if isinstance(level, bool):
        return str(Constant(level))
    return level if isinstance(level, str) else level_name(level)


def _exact(node: Node, batch: Batch, learnt: Learnt) -> Masked:
    """A variable as it is stored, a constant as one value, or arithmetic on what was written."""
    node = bare(node)
    if isinstance(node, Name):
        if not isinstance(values := batch.source.variable(node.name).values, Labels):
            return stored(values, batch.span)
    elif type(constant := literal(node)) in (int, float):
        return Masked(_constant(constant), np.array([False]))
    found = numbers(node, batch, learnt, as_written)
    return Masked(found, ~np.isfinite(found))


def _constant(number: float) -> Array:
    """An integer if it is whole, so that a column of integers can be compared as it is."""
    return np.array([int(number) if number % 1 == 0 and abs(number) < 2**63 else number])


def _is_among(node: Node, wanted: list[Any], batch: Batch, learnt: Learnt) -> Labels:
    coded = labels(node, batch, learnt)
    texts = {level_text(each) for each in wanted if each is not None}
    hits = np.array([*(level in texts for level in coded.levels), False])
    if coded.numbers:
        hits[:-1] |= [number in wanted for number in coded.numbers]
    return truths(hits[coded.codes], coded.codes < 0)


def _distinct(node: Node, batch: Batch, learnt: Learnt) -> Labels:
    exact = _exact(node, batch, learnt)
    values, missing = (np.broadcast_to(each, len(batch)) for each in (exact.values, exact.missing))
    present = values[~missing]
    distinct = np.unique([present.min(), present.max()]) if len(present) else present
    if not ((present == distinct[:1]) | (present == distinct[-1:])).all():  # Two need no sorting.
        distinct = np.unique(present)
    refuse_rounded(str(node), distinct)
    # A binary search is slow where its branches cannot be foreseen, as with a binary outcome.
    places = values > distinct[0] if len(distinct) == 2 else np.searchsorted(distinct, values)
    codes = np.where(missing, -1, places)
    found = tuple(widened(distinct).tolist())
    return Labels(codes, tuple(map(level_name, found)), found, declared=True)


def _finite(values: Array) -> Array:
    """Infinities as NaN, so that 1/x or exp(-x) cannot hide one."""
    infinite = np.isinf(values)
    return np.where(infinite, np.nan, values) if infinite.any() else values
