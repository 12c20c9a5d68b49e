"""Columns that hold a power or a product of other predictors, such as expersq beside exper."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from unknot.collinearity.identities.search import fineness, rounding_step
from unknot.collinearity.numeric_terms import numeric_terms
from unknot.data.source import Batch
from unknot.data.variables import Array
from unknot.engine.triangular import squares
from unknot.formula.evaluate import numbers
from unknot.formula.syntax import Chain, Constant, Name, Node, call
from unknot.models.model import Model, Need
from unknot.models.rows import gather, picked, rows_for
from unknot.models.samples import MOST_VARIABLES

_SCREENED_ROWS = 16
_FEW_TERMS = 40
"""Among more, only the columns with a VIF of 2 are tried."""
_POWERS = (2, 3, 4)


@dataclass(frozen=True)
class _Product:
    """One column as a multiple of the product of others, in which a square lists its base twice."""

    target: int
    factors: tuple[int, ...]
    scale: float
    step: float

    def holds(self, values: Array) -> bool:
        expected = self.scale * values[:, self.factors].prod(axis=1)
        # A power has one reading. A loose product may be a rounded ratio, read backwards.
        precision = 1e-4 if len(set(self.factors)) == 1 else 3e-6
        room = 0.55 * self.step + precision * np.abs(expected)
        return bool((np.abs(values[:, self.target] - expected) <= room + 1e-300).all())


def with_stored_powers(model: Model) -> Model:
    """The same fit, with each stored power or product a higher-order relative of its variables."""
    design = model.design
    if design.formula.stored or not (stored := _stored_powers(model)):
        return model
    return model.annotated(replace(design.formula, stored=stored))


def _stored_powers(model: Model) -> tuple[tuple[Node, Node], ...]:
    design, base = model.design, model.base
    if not model.has(Need.ROWS) or model.overfull:
        return ()
    numeric = numeric_terms(model, range(len(design.spans)))
    terms, nodes = list(numeric), list(numeric.values())
    if not 1 < len(terms) <= MOST_VARIABLES:
        return ()
    columns = design.firsts[terms]
    vifs = base.deviations[columns] ** 2 * squares(base.cov_factor[columns])
    tried = (vifs >= 2) | ~base.estimable[columns] | (len(terms) <= _FEW_TERMS)
    targets = [at for at in np.flatnonzero(tried).tolist() if isinstance(nodes[at], Name)]
    if not targets:
        return ()
    values = gather(model, nodes, most=600)[1]
    names = list(map(str, nodes))
    found: dict[int, _Product] = {}
    # Among columns of 1 and -1, each is the product of the others. The longest name is taken.
    for target in sorted(targets, key=lambda at: (len(names[at]), names[at]), reverse=True):
        for factors in _candidates(values, target):
            product = _fitted(values, target, factors)
            circular = target in _expanded(factors, found)
            if product and not circular and not _is_numerator(values, product, names):
                found[target] = product
                break
    found = _confirmed(model, nodes, found)
    return tuple(
        (nodes[at], _written([nodes[each] for each in _expanded((at,), found)]))
        for at in sorted(found)
    )


def _candidates(values: Array, target: int) -> Iterator[tuple[int, ...]]:
    """Factors whose logarithms add up to the target's, in a few rows where that is not small."""
    sizes = np.abs(values[:, target])
    rows = np.flatnonzero(sizes)
    if len(rows) < 3:
        return
    rows = rows[np.argsort(sizes[rows])][len(rows) // 3 :]
    few = np.abs(values[rows[np.linspace(0, len(rows) - 1, _SCREENED_ROWS).astype(int)]])
    others = np.flatnonzero(few.all(axis=0) & (np.arange(values.shape[1]) != target))
    logs = np.log(few[:, [target, *others]])
    logs -= logs.mean(axis=0)
    own, logs = logs[:, 0], logs[:, 1:]
    limit = 0.01 * own @ own + 1e-9
    for power in _POWERS:
        for at in others[squares(own - power * logs.T) < limit].tolist():
            yield (at,) * power
    distances = squares(own - logs.T)
    misses = distances[:, None] + distances + 2 * logs.T @ logs - own @ own
    pairs = np.argwhere(np.triu(misses < limit, 1))
    for pair in pairs[np.argsort(misses[tuple(pairs.T)], kind="stable")][:30]:
        yield tuple(others[pair].tolist())


def _fitted(values: Array, target: int, factors: tuple[int, ...]) -> _Product | None:
    own, product = values[:, target], values[:, factors].prod(axis=1)
    if len(own) < 8 or not (np.ptp(own) and np.ptp(product)):
        return None
    cosines = own @ values[:, factors] / np.sqrt(own @ own * squares(values[:, factors].T))
    is_power = len(set(factors)) == 1
    if np.abs(cosines).max() > 1 - 1e-13 or (is_power and len(np.unique(product)) < 3):
        return None  # A copy of one of them.
    scale = own @ product / (product @ product)
    step = rounding_step(own)
    for each in (10.0 ** np.rint(np.log10(abs(scale) or 1)), scale):
        for rounding in (0.0, step if step < own.std() / 5 else 0.0):
            if (found := _Product(target, factors, each, rounding)).holds(values):
                return found
    return None


def _is_numerator(values: Array, product: _Product, names: list[str]) -> bool:
    """Whether a factor is rather the ratio of the target to the other, having more digits."""
    if len(set(product.factors)) == 1:
        return False
    if product.step:  # A count is what a rate was computed from.
        return product.step >= 1
    own = fineness(values[:, product.target]), -len(names[product.target])
    return any(
        values[:, divisor].all()
        and np.ptp(np.abs(values[:, divisor])) > 0
        and (3 * fineness(values[:, ratio]), -len(names[ratio])) < own
        for ratio, divisor in (product.factors, product.factors[::-1])
    )


def _expanded(factors: tuple[int, ...], found: dict[int, _Product]) -> list[int]:
    """In columns that are not products themselves."""
    return sorted(
        each
        for at in factors
        for each in (_expanded(found[at].factors, found) if at in found else [at])
    )


def _confirmed(model: Model, nodes: list[Node], found: dict[int, _Product]) -> dict[int, _Product]:
    """Those that hold in every row."""
    used = sorted({at for each in found.values() for at in (each.target, *each.factors)})

    def step(batch: Batch) -> Array:
        rows = picked(model, batch)
        values = np.empty((len(batch.rows[rows]), len(nodes)), order="F")
        for at in used:
            values[:, at] = numbers(nodes[at], batch, model.design.learnt)[rows]
        return np.array([each.holds(values) for each in found.values()])

    if not found:
        return found
    holds = rows_for(model, [nodes[at] for at in used]).run(step, lambda left, right: left & right)
    return {at: each for (at, each), kept in zip(found.items(), holds, strict=True) if kept}


def _written(factors: list[Node]) -> Node:
    """As in I(a^2 * b)."""
    raised = [
        node
        if (power := factors.count(node)) == 1
        else Chain((node, Constant(float(power))), ("^",))
        for node in dict.fromkeys(factors)
    ]
    whole = raised[0] if len(raised) == 1 else Chain(tuple(raised), ("*",) * (len(raised) - 1))
    return call("I", whole)
