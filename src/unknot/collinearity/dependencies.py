"""Exact relations among a model's columns, as equations in the user's names."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from unknot.collinearity.levels import factor_of, holds_as_given
from unknot.design.columns import Base, Column
from unknot.design.design import Design
from unknot.engine.triangular import norms
from unknot.models.regression import Regression
from unknot.output.words import plain

_MOST_LEVELS = 6
_LONGEST = 240
"""Characters, in an equation that people are asked to read."""

Sum = Mapping[str, float]
"""The weight of each name. The constant's name is ''."""


@dataclass(frozen=True)
class Relation:
    sides: tuple[Sum, Sum]
    weights: Mapping[int, float]
    """By column. The weighted sum is zero in every row."""
    terms: tuple[int, ...]
    flat: bool
    """Whether it only says that one column never varies."""

    @property
    def equation(self) -> str:
        return " = ".join(map(sum_text, self.sides))

    @property
    def is_readable(self) -> bool:
        levels = sum(name.startswith("[") for side in self.sides for name in side)
        return levels <= _MOST_LEVELS and len(self.equation) <= _LONGEST


def exact_relations(regression: Regression) -> list[Relation]:
    if not len(regression.repeated):
        return []
    design = regression.design
    found = []
    lengths = norms(regression.cov_factor)
    for weights, slack, flat in zip(
        regression.relations.T, regression.working.slack, regression.flat, strict=True
    ):
        members = np.flatnonzero(weights).tolist()
        named = {_column_text(design.columns[at]) if at else "": at for at in members}
        if len(named) < len(members):  # Such as x:g beside I(x):g.
            named = {design.columns[at].name if at else "": at for at in members}
        summed = {name: weights[at] for name, at in named.items()}
        errors = {name: lengths[at] * slack for name, at in named.items()}
        terms = tuple(dict.fromkeys(design.columns[at].term for at in members if at))
        for term in terms if len(terms) > 1 else ():
            _with_fewest_levels(design, term, summed, errors)
        sides = _sides(summed, errors)
        by_column = {at: weights[at] for at in members}
        if design.absorbed and not holds_as_given(regression, by_column):
            right = {name: weight for name, weight in sides[1].items() if name}
            sides = sides[0], right | {"fixed effects": 1}
        found.append(Relation(sides, by_column, terms, bool(flat)))
    return found


def _with_fewest_levels(
    design: Design, term: int, weights: dict[str, float], errors: dict[str, float]
) -> None:
    """Write 1 - [g = b] - [g = c] as [g = a], so that no reference level is left unsaid."""
    factor = factor_of(design, term)
    if not factor or design.df[term] == len(factor.names):
        return
    names = [f"[{factor.title} = {level}]" for level in factor.names]
    own = np.array([weights.get(name, 0.0) for name in names])
    if not own.any():
        return
    _, firsts, counts = np.unique(np.round(own / np.abs(own).max(), 6), True, return_counts=True)
    usual = own[firsts[counts.argmax()]]
    cancels = np.isclose(weights.get("", 0), -usual)
    if counts.max() + cancels <= np.count_nonzero(own == 0) + ("" not in weights):
        return
    error = max(errors.get(name, 0) for name in names)
    for name, weight in zip(
        ["", *names], [weights.get("", 0) + usual, *(own - usual)], strict=True
    ):
        weights[name], errors[name] = weight, errors.get(name, 0) + error
        if abs(weight) < 1e-6 * abs(usual):
            del weights[name], errors[name]


def _column_text(column: Column) -> str:
    """A column in an equation, where [g = a] is 1 in the rows of that level and 0 elsewhere."""
    if not column.cell:
        return column.label
    pieces = sorted(f"[{factor.title} = {factor.names[level]}]" for factor, level in column.cell)
    return " × ".join(pieces + sorted(_power_text(*each) for each in column.powers))


def _power_text(base: Base, power: float) -> str:
    name = str(base.node) if base.column is None else f"{base.node}{base.column + 1}"
    return f"{name}^{power}" if power > 1 else name


def _sides(weights: Sum, errors: Sum) -> tuple[Sum, Sum]:
    """The plainest way to write that a weighted sum is zero."""
    named = [weight for name, weight in weights.items() if name]
    if len({weight > 0 for weight in named}) > 1:
        subject, others = plainest(weights, errors)
        return {subject: 1}, others
    scaled = _scaled(weights, errors, min(named, key=abs))
    constant = scaled.pop("", 0.0)
    return scaled, {"": -constant}


def plainest(weights: Sum, errors: Sum) -> tuple[str, dict[str, float]]:
    """The member to solve for, so as to have the fewest minus signs and then the fewest digits."""

    def solved_for(subject: str) -> tuple[str, dict[str, float]]:
        others = _scaled(weights, errors, -weights[subject])
        del others[subject]
        return subject, dict(sorted(others.items(), key=lambda item: (not item[0], item[1] < 0)))

    def untidiness(choice: tuple[str, dict[str, float]]) -> tuple[int, int, bool, str]:
        subject, others = choice
        digits = sum(len(plain(abs(weight))) for weight in others.values())
        negative = sum(weight < 0 for name, weight in others.items() if name)
        return negative, digits, others.get("", 0) < 0, subject

    names = sorted(filter(None, weights))
    positive = sum(weights[name] > 0 for name in names)
    names.sort(key=lambda name: (weights[name] > 0) != (2 * positive < len(names)))
    return min(map(solved_for, names[:12]), key=untidiness)


def _scaled(weights: Sum, errors: Sum, by: float) -> dict[str, float]:
    """Each weight divided `by` one of them, with as few digits as its error allows."""
    relative_error = sum(errors[name] / abs(weight) for name, weight in weights.items() if name)
    return {
        name: tidy(weight / by, (errors[name] + relative_error * abs(weight)) / abs(by))
        for name, weight in weights.items()
        if weight
    }


def tidy(value: float, error: float) -> float:
    for digits in range(1, 7):
        if abs((rounded := float(f"{value:.{digits}g}")) - value) <= error:
            return rounded
    return value


def sum_text(weights: Sum) -> str:
    text = ""
    for name, weight in weights.items():
        size = "" if name and plain(abs(weight)) == "1" else plain(abs(weight))
        text += (" - " if weight < 0 else " + ") + f"{size} {name}".strip()
    return f"-{text[3:]}" if text.startswith(" - ") else text[3:] or "0"
