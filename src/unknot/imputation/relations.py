"""Exact relations among the predictors, which imputed values must keep.

Otherwise coefficients that the data cannot determine would seem determined, by noise alone.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from unknot.data.variables import Array
from unknot.engine.rank import noise_of, regress
from unknot.engine.summary import Summary
from unknot.engine.triangular import root_of
from unknot.imputation.table import ImputationTable, Target


@dataclass(frozen=True, eq=False)
class Relations:
    """Some that share variables."""

    weights: Array
    """A column for each, with a weight for each of the design's columns in the table."""
    members: list[Target]
    redundant: list[Target]
    """The members that follow from the rest, and so predict nothing."""
    linear: bool
    """Whether every member is a number, as it stands, that can be solved for."""

    def restore(self, table: ImputationTable, matrix: Array, values: Mapping[str, Array]) -> None:
        """Change imputed values as little as will do, the redundant ones first."""
        columns = np.flatnonzero(self.weights.any(axis=1))
        freedom = np.zeros((len(matrix), len(self.weights)))
        for each in self.members:
            freedom[np.ix_(each.missing, each.own)] = 1e4 if each in self.redundant else 1
        freedom = freedom[:, columns]
        weights = self.weights[columns]
        open_ = freedom.any(axis=1)
        now = matrix[:, columns]
        if self.linear:
            rows = np.flatnonzero(open_)
            ways = freedom[rows, :, None] * weights
            misses = (now[rows] @ weights)[:, :, None]
            now[rows] -= (ways @ np.linalg.pinv(weights.T @ ways, 1e-12) @ misses)[:, :, 0]
            matrix[:, columns] = now
            for each in self.members:
                values[each.name][each.missing] = table.uncoded(
                    each, matrix[each.missing, each.own]
                )
            return
        whole = np.flatnonzero(~open_)
        donors = whole[np.unique(now[whole], axis=0, return_index=True)[1]]
        chosen = np.arange(len(matrix))
        for row in np.flatnonzero(open_ & (abs(now @ weights) > 1e-6).any(axis=1)):
            distances = (now[donors] - now[row]) ** 2 @ (1 / (freedom[row] + 1e-6))
            chosen[row] = donors[distances.argmin()]
        for each in self.members:
            values[each.name][each.missing] = values[each.name][chosen[each.missing]]


def exact_relations(table: ImputationTable) -> list[Relations]:
    """Those among main effects that the complete rows show, and that no other row contradicts."""
    from scipy.sparse.csgraph import connected_components  # Slow to import.

    found = _broken(table)
    if not found:
        return []
    holds = np.array([[each[t.own].any() for t in table.targets] for each in found])
    count, labels = connected_components(holds @ holds.T)
    groups = []
    for label in range(count):
        chosen = np.flatnonzero(labels == label)
        members = [t for t, held in zip(table.targets, holds[chosen].T, strict=True) if held.any()]
        weights = np.column_stack([found[at] for at in chosen])
        redundant: list[Target] = []
        for each in sorted(members, key=lambda target: (len(target.own), -len(target.missing))):
            columns = np.concatenate([target.own for target in (*redundant, each)])
            if np.linalg.matrix_rank(weights[columns], 1e-6) == len(columns):
                redundant.append(each)
        linear = all(each.plain for each in members)
        groups.append(Relations(weights, members, redundant, linear))
    return groups


def _broken(table: ImputationTable) -> list[Array]:
    """The relations that hold wherever they can be checked, but not after filling at random."""
    design = table.model.design
    width = len(design.columns)
    matrix = table.matrix[:, :width]
    known = table.known
    complete = matrix[known.all(axis=1)]
    columns = np.unique(np.concatenate([[0], *(each.own for each in table.targets)]))
    main = (at for at, term in enumerate(design.formula.terms) if len(term.parts) == 1)
    always = np.intersect1d(design.columns_of(main), np.flatnonzero(known.all(axis=0)))
    columns = np.concatenate([[0], always, columns[1:]]).astype(int)
    if len(complete) <= len(columns):
        return []
    summary = Summary(root_of(complete))
    noise = noise_of(summary, design.grain[:-1] / table.scales[:width], centred=True)
    solution = regress(summary, columns, noise)
    parts = solution.involves(solution.relations, solution.cov_factor)
    parts[0] = True
    broken = []
    for relation in np.where(parts, solution.relations, 0).T:
        weights = np.zeros(width)
        weights[columns] = relation
        misses = abs(matrix @ weights) > 10 * abs(weights) @ noise / np.sqrt(len(complete))
        checked = known[:, weights != 0].all(axis=1)
        if misses.any() and not misses[checked].any():
            broken.append(weights / abs(weights).max())
    return broken
