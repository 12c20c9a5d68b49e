"""A group of terms replaced by one score."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from unknot.data.variables import Array
from unknot.design.design import Design
from unknot.errors import InputError, nearest
from unknot.formula.syntax import Chain, Constant, Node, Unary, bare, call
from unknot.formula.terms import Formula, Term
from unknot.formula.update import respelt
from unknot.models.regression import Regression

_METHODS = ("mean", "component")


@dataclass(frozen=True, eq=False)
class Score:
    node: Node
    weights: Array
    """Of each member's z-score."""
    correlations: Array
    """Of each member with the score. Their mean square is the share of variance that it holds."""


def score_of(regression: Regression, terms: Sequence[int], method: str = "mean") -> Score:
    """A sum of z-scores that rises with the first member. Signs are the first component's."""
    if method not in _METHODS:
        raise InputError(f"There is no method '{method}'. {nearest(method, _METHODS)}")
    design = regression.design
    for term in terms:
        first, parts = design.firsts[term], design.formula.terms[term].parts
        if design.df[term] > 1 or len(parts) > 1 or parts[0] in design.factors:
            raise InputError(
                f"{design.labels[term]} is not one number a row, so it has no z-score. "
                "Leave it out of the group, or give an expression of your own."
            )
        if regression.deviations[first] <= regression.noise[first]:
            raise InputError(f"{design.labels[term]} never varies. Leave it out of the group.")
    columns = design.columns_of(terms)
    unit = regression.root[1:, columns] / regression.deviations[columns]
    cosines = unit.T @ unit
    loadings = np.linalg.eigh(cosines).eigenvectors[:, -1]
    loadings *= -1 if loadings[0] < 0 else 1
    if method == "mean":
        weights = np.where(loadings < 0, -1, 1) / len(terms)
        total = Unary("(", Chain(_z_scores(design, terms), _signs(weights)))
        node: Node = call("I", Chain((total, Constant(float(len(terms)))), ("/",)))
    else:
        weights = loadings.round(4)  # As the formula shows them, so that it gives the same fit.
        node = weighted_sum(design, terms, weights)
    held = weights * regression.deviations[columns] / regression.overall_deviations[columns]
    return Score(node, weights, cosines @ held / np.linalg.norm(unit @ held))


def weighted_sum(design: Design, terms: Sequence[int], weights: Array) -> Node:
    """Of some terms' z-scores. The first weight is not negative."""
    products = zip(map(Constant, np.abs(weights).tolist()), _z_scores(design, terms), strict=True)
    return call("I", Chain(tuple(Chain(each, ("*",)) for each in products), _signs(weights)))


def _z_scores(design: Design, terms: Sequence[int]) -> tuple[Node, ...]:
    return tuple(call("scale", bare(design.formula.terms[term].parts[0])) for term in terms)


def _signs(weights: Array) -> tuple[str, ...]:
    return tuple("-" if each < 0 else "+" for each in weights[1:])


def short_label(label: str, score: Node) -> str:
    return label.replace(str(score), "score")


def combined_formula(design: Design, terms: Sequence[int], score: Node) -> Formula:
    """The score takes the members' place, in their interactions with other variables too."""
    written = design.formula.terms
    members = {written[term].parts[0] for term in terms}
    for term in design.hierarchy.with_higher(terms):
        parts = written[term].parts
        if sum(part in members for part in parts) != 1 or (term in terms and len(parts) > 1):
            raise InputError(
                f"One score cannot stand for the members of the group in {written[term].name}. "
                "Take that term out of the formula, or leave its variables out of the group."
            )
    distinct: dict[frozenset[Node], Term] = {}
    for old in written:
        parts = tuple(score if part in members else part for part in old.parts)
        distinct.setdefault(frozenset(parts), Term(parts, old.stata))
    return respelt(design.formula, list(distinct.values()))
