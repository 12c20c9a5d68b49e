"""Which rows a model can use, and why the others cannot be used."""

from collections import Counter
from collections.abc import Callable
from typing import NoReturn

import numpy as np

from unknot.audience import advice
from unknot.data.source import Batch, Source
from unknot.data.variables import Array, Labels, gaps
from unknot.design.trials import trials_of
from unknot.engine.passes import Rows
from unknot.errors import InputError
from unknot.formula.evaluate import Learnt, is_categorical, numbers
from unknot.formula.syntax import Call, Chain, Name, Node, bare, children, names_in, walk
from unknot.formula.terms import Formula
from unknot.formula.trials import trials_in

ZERO_WEIGHT = "(weight of zero)"
OUTSIDE_SUBSET = "a place in the subset"
"""What a row lacks if the subset leaves it out, or another library's fit was never given it."""
_SAMPLE_SIZE = 32


def complete(formula: Formula, batch: Batch) -> Array:
    """The rows that have a finite value in each of the model's variables, and some weight."""
    usable = np.ones(len(batch), bool)
    numeric = []
    names = formula.required
    for name, variable in zip(names, batch.source.variables(names), strict=True):
        if isinstance(variable.values, Labels):
            usable &= variable.values.codes[batch.span] >= 0
        else:
            numeric.append(name)
    for _, panel in batch.panels(tuple(numeric)):
        if panel.dtype.kind == "f":
            usable &= finite_rows(panel)
    if formula.weights or trials_in(formula.outcome):
        usable &= ~_weightless(formula, batch)
    return usable


def _weightless(formula: Formula, batch: Batch) -> Array:
    """As in R, a row with no trial has a weight of zero."""
    trials = trials_of(formula, batch)
    weightless = np.zeros(len(batch), bool) if trials is None else trials == 0
    if formula.weights:
        weightless |= numbers(Name(formula.weights), batch, {}) == 0
    return weightless


def present(values: Array | Labels) -> Array:
    return values.codes >= 0 if isinstance(values, Labels) else np.isfinite(values)


def finite_rows(matrix: Array) -> Array:
    # NaN and infinity, alone among floats, are not zero when multiplied by zero.
    zeros = np.zeros(matrix.shape[1], matrix.dtype)
    return np.isfinite(matrix[:, 0] if len(zeros) == 1 else matrix @ zeros)


def sample_values(formula: Formula, source: Source, evaluate: Callable[[Batch], Array]) -> Array:
    """In a few `complete` rows, since the others may hold anything. `evaluate` gives a column each.

    It takes a pass only where most rows are left out.
    """

    def first_complete(batch: Batch) -> Array:
        return evaluate(batch)[:, np.flatnonzero(complete(formula, batch))[:_SAMPLE_SIZE]]

    sample = source.sample(_SAMPLE_SIZE)
    with np.errstate(all="ignore"):
        values = first_complete(sample)
    if 4 * values.shape[1] >= len(sample):
        return values
    rows = Rows(source, formula.variables, len(formula.variables) + 1)
    return rows.run(first_complete, lambda left, right: np.hstack([left, right])[:, :_SAMPLE_SIZE])


def count_missing(formula: Formula, learnt: Learnt, batch: Batch, unused: Array) -> Counter[str]:
    """Count the unused rows that lack each variable. One that lacks none is an error."""
    missing: Counter[str] = Counter()
    if OUTSIDE_SUBSET in formula.auxiliary:  # Whatever else such a row lacks is of no account.
        outside = gaps(batch[OUTSIDE_SUBSET][unused])
        missing[OUTSIDE_SUBSET] = int(np.count_nonzero(outside))
        unused = unused[~outside]
    explained = np.zeros(len(unused), bool)
    for name in formula.required:
        absent = gaps(batch[name][unused])
        missing[name] += int(np.count_nonzero(absent))
        explained |= absent
    weightless = _weightless(formula, batch)[unused]
    missing[ZERO_WEIGHT] = int(np.count_nonzero(weightless))
    explained |= weightless
    if not explained.all():
        refuse_row(formula.expressions, batch, int(unused[~explained][0]), learnt)
    return +missing


def refuse_row(nodes: tuple[Node, ...], batch: Batch, at: int, learnt: Learnt) -> NoReturn:
    """Name the innermost expression that has no finite value in a row."""
    row = batch.row(at)
    number = int(row.rows[0])
    for node in (each for whole in nodes for each in walk(whole)):
        if not names_in(node) or is_categorical(node, batch.source):
            continue
        if np.isfinite(numbers(node, row, learnt)).all():
            continue
        if trials_in(node):  # Its counts are finite, so they are both zero.
            continue
        if isinstance(node, Name):
            raise InputError(
                f"'{node.name}' is infinite in row {number:,}. Correct it, or make it missing."
            )
        inputs = [each for each in map(bare, children(node)) if names_in(each)]
        given = " and ".join(f"{each} is {numbers(each, row, learnt)[0]:g}" for each in inputs)
        raise InputError(f"{node} is undefined in row {number:,}, where {given}. {_way_out(node)}")
    raise InputError(f"The values in row {number:,} are too large to multiply. Rescale them.")


def _way_out(node: Node) -> str:
    if isinstance(node, Call) and node.function in ("log", "log2", "log10"):
        return "A logarithm needs values above zero; log1p also allows zero."
    if isinstance(node, Chain) and "/" in node.operators:
        return "A divisor cannot be zero."
    return "Correct the value, or use another function."


def missing_as_level(source: Source, missing: Counter[str]) -> str:
    """A sentence to append on how to keep the rows, if categories are much of what they lack."""
    most = max(missing.values(), default=0)
    for name, count in missing.most_common():
        if 2 * count < most or name not in source.names:
            continue
        variable = source.variable(name)
        if isinstance(variable.values, Labels) and variable.values.levels and not variable.doubt:
            typed = f"write addNA({Name(name)}) in the formula (or addNA(.) for a dot)"
            way = advice(typed, plain=f"enter {name} with missing as a category")
            return f' If NA or a blank is a category of its own, such as "none", {way}.'
    return ""


def refuse_empty(height: int, missing: Counter[str], source: Source | None = None) -> NoReturn:
    if not height:
        raise InputError("The data have no rows.")
    missing = missing.copy()
    if not (height := height - missing.pop(OUTSIDE_SUBSET, 0)):
        raise InputError("No row is in the subset. Check its condition.")
    way_out = missing_as_level(source, missing) if source else ""
    worst = ", ".join(f"{name} in {count:,}" for name, count in missing.most_common(5))
    raise InputError(
        f"None of the {height:,} rows is complete. Values are missing from {worst}. "
        f"Leave out the variables with the most.{way_out}"
    )
