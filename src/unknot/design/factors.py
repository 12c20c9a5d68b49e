"""The levels of each categorical part of a model, in their order, the reference first."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from unknot import limits
from unknot.data.source import Batch
from unknot.data.variables import Array, Labels
from unknot.design.screening import complete
from unknot.engine.passes import Rows
from unknot.errors import InputError, nearest
from unknot.formula.evaluate import Learnt, labels, level_text
from unknot.formula.functions import FACTORS, options, subject
from unknot.formula.levels import NA_LEVEL
from unknot.formula.syntax import Call, Node, bare, level_name, names_in, unquoted
from unknot.formula.terms import Formula

UNSEEN = -2


class _Level(NamedTuple):
    sort_key: Any
    number: float | None


_Found = dict[Node, dict[str, _Level]]


@dataclass(frozen=True, eq=False)
class Factor:
    node: Node
    levels: tuple[str, ...]
    """As they are spelt in the data."""
    names: tuple[str, ...]
    """As they are shown, which `labels=` may change."""
    numbers: tuple[float, ...] | None = None
    """The values of a numeric outcome that has just two."""

    @cached_property
    def title(self) -> str:
        """What people call it: `cyl` for `factor(cyl)`."""
        return unquoted(unwrapped(self.node))

    def codes(self, batch: Batch, learnt: Learnt) -> Array:
        """The position of each row's level: -1 where it is missing, UNSEEN where it is new."""
        coded = labels(self.node, batch, learnt)
        if coded.levels == self.levels:
            return coded.codes
        places = {level: at for at, level in enumerate(self.levels)}
        return np.array([*(places.get(level, UNSEEN) for level in coded.levels), -1])[coded.codes]


def learn_factors(
    nodes: Sequence[Node], formula: Formula, rows: Rows, learnt: Learnt, maybe: Node | None = None
) -> dict[Node, Factor]:
    """The levels that occur in the model's rows. `maybe` is included only if it has just two."""

    def step(screened: bool, batch: Batch) -> _Found:
        usable = complete(formula, batch) if screened else slice(None)
        found: _Found = {}
        for node in (*nodes, *([] if maybe is None else [maybe])):
            coded = labels(node, batch, learnt)
            codes = coded.codes[usable]
            present = np.flatnonzero(np.bincount(codes[codes >= 0], minlength=1))
            found[node] = {
                coded.levels[at]: _level(coded, at)
                for at in present[: 3 if node is maybe else limits.COLUMNS + 1].tolist()
            }
        return merge(found, {})

    def merge(left: _Found, right: _Found) -> _Found:
        merged = {node: levels | right.get(node, {}) for node, levels in left.items()}
        for node in nodes:
            if len(merged[node]) > limits.COLUMNS:
                raise InputError(
                    f"{node} has more than {limits.COLUMNS:,} levels, which is the limit. "
                    "If it identifies rows, leave it out; otherwise group its rare levels."
                )
        return merged

    if not nodes and maybe is None:
        return {}
    # Two values in all the rows settle it without reading the other variables.
    found: _Found = {}
    if maybe is not None and not nodes:
        found = Rows(rows.source, names_in(maybe), 1).run(partial(step, False), merge)
    if maybe is None or len(found.get(maybe, ())) != 2:
        found = rows.run(partial(step, True), merge)
    return {
        node: _two_valued(node, levels) if node is maybe else _arranged(node, levels)
        for node, levels in found.items()
        if node is not maybe or len(levels) == 2
    }


def _level(coded: Labels, at: int) -> _Level:
    number = coded.numbers[at] if coded.numbers else None
    declared_order = at if number is None else number
    return _Level(declared_order if coded.declared else coded.levels[at], number)


def _two_valued(node: Node, found: dict[str, _Level]) -> Factor:
    return replace(_arranged(node, found), numbers=tuple(sorted(key for key, _ in found.values())))


def _arranged(node: Node, found: dict[str, _Level]) -> Factor:
    names = {level: level for level in sorted(found, key=lambda level: found[level].sort_key)}
    by_number = {level_name(n): level for level, (_, n) in found.items() if n is not None}
    for wrapper in wrappers(node) if found else ():
        given = options(wrapper)
        if wrapper.function == "addNA" and NA_LEVEL in found:  # As in R, it comes last.
            names.pop(NA_LEVEL, None)
            names[NA_LEVEL] = NA_LEVEL if "NA" in names.values() else "NA"
        elif any(each.function == "addNA" for each in wrappers(node)[len(wrappers(wrapper)) :]):
            names.pop(NA_LEVEL, None)
        if "levels" in given:
            listed = [by_number.get(text, text) for text in map(level_text, given["levels"])]
            if unlisted := [level for level in names if level not in listed]:
                raise InputError(f"{wrapper} does not list the level '{unlisted[0]}'. Add it.")
            names = {level: names.get(level, level) for level in listed}
        if "labels" in given:
            shown = list(map(level_text, given["labels"]))
            if not len(shown) == len(set(shown)) == len(names):
                raise InputError(f"{wrapper} needs {len(names)} different labels, one a level.")
            names = dict(zip(names, shown, strict=True))
        names = {level: name for level, name in names.items() if level in found}
        if "ref" in given:
            text = level_text(given["ref"])
            first = (by_number | {name: level for level, name in names.items()}).get(text)
            if first is None:
                hint = nearest(text, names.values())
                raise InputError(
                    f"{subject(wrapper)} has no level '{text}' in the rows used. {hint}"
                )
            names = {first: names[first]} | names
    return Factor(node, tuple(names), tuple(names.values()))


def wrappers(node: Node) -> list[Call]:
    """The calls such as `factor` and `relevel` around a variable, the innermost first."""
    node = bare(node)
    if isinstance(node, Call) and node.function in FACTORS:
        return [*wrappers(subject(node)), node]
    return []


def unwrapped(node: Node) -> Node:
    """What is inside those calls."""
    return bare(subject(calls[0]) if (calls := wrappers(node)) else node)
