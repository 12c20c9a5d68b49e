"""Functions that depend on the model's rows: centring, scaling, polynomials and splines."""

from collections.abc import Callable
from functools import partial

import numpy as np

from unknot.data.cells.precision import as_written
from unknot.data.source import Batch, Source
from unknot.data.streaming.streams import require_room
from unknot.data.variables import Array
from unknot.design.screening import complete, refuse_row, sample_values
from unknot.engine.passes import Rows
from unknot.engine.triangular import root_of
from unknot.errors import InputError
from unknot.formula.evaluate import Learnt, numbers
from unknot.formula.functions import LEARNT, options, subject
from unknot.formula.syntax import Call, Node, walk
from unknot.formula.terms import Formula

Transform = Callable[[Array], Array]
"""Never a closure, so that a fitted model can be pickled."""


def learn_transforms(formula: Formula, rows: Rows) -> Learnt:
    """One pass for each depth of nesting, so `poly(scale(x), 2)` takes two."""
    pending = dict.fromkeys(each for whole in formula.expressions for each in _learnt_calls(whole))
    learnt: dict[Node, Transform] = {}
    while pending:
        ready = [node for node in pending if learnt.keys() >= set(_learnt_calls(subject(node)))]
        centres = {node: _typical(subject(node), formula, rows.source, learnt) for node in ready}
        for call in filter(_needs_quantiles, ready):
            require_room(rows.source, 2, f"Placing the knots of {call}", "Give them, with knots=.")
        for node, pieces in rows.run(partial(_gather, formula, centres, learnt)).items():
            seen = np.concatenate(pieces)
            if node.function == "ns":
                learnt[node] = _spline(node, seen)
            else:
                learnt[node] = _moments(node, seen, centres[node])
            del pending[node]
    return learnt


def width(node: Call) -> int:
    """The number of columns of `poly` or `ns`."""
    given = options(node)
    return len(given["knots"]) + 1 if "knots" in given else given.get("degree", given.get("df", 1))


def _typical(node: Node, formula: Formula, source: Source, learnt: Learnt) -> float:
    """A value from the middle of an expression's range in the model's rows."""
    (values,) = sample_values(formula, source, lambda batch: numbers(node, batch, learnt)[None])
    values = np.sort(values[np.isfinite(values)])
    return float(values[len(values) // 2]) if len(values) else 0.0


def _learnt_calls(node: Node) -> list[Call]:
    return [each for each in walk(node) if isinstance(each, Call) and each.function in LEARNT]


def _needs_quantiles(node: Call) -> bool:
    return node.function == "ns" and "knots" not in options(node)


def _gather(
    formula: Formula, centres: dict[Call, float], learnt: Learnt, batch: Batch
) -> dict[Call, list[Array]]:
    """Quantiles need every value. For the rest, a triangular factor of the powers is enough."""
    usable = complete(formula, batch)
    found: dict[Call, list[Array]] = {}
    for node, centre in centres.items():
        values = numbers(subject(node), batch, learnt)
        if "Boundary.knots" in options(node):  # A value at a knot must not fall just outside it.
            values = numbers(subject(node), batch, learnt, as_written)
        if (undefined := usable & ~np.isfinite(values)).any():
            refuse_row((subject(node),), batch, int(undefined.argmax()), learnt)
        if node.function == "ns":
            seen = values[usable]
            ends_do = len(seen) and not _needs_quantiles(node)
            found[node] = [np.array([seen.min(), seen.max()]) if ends_do else seen]
        else:
            found[node] = [root_of(_powers(values[usable] - centre, width(node)))]
    return found


def _powers(values: Array, degree: int) -> Array:
    return np.vander(values, degree + 1, increasing=True)


def _polynomial(basis: Array, centre: float, values: Array) -> Array:
    return _powers(values - centre, len(basis) - 1) @ basis


def _raw(degree: int, values: Array) -> Array:
    return _powers(values, degree)[:, 1:]


def _figure(figure: float, values: Array) -> Array:
    return values * 0 + figure


def _scaled(mean: float, deviation: float, values: Array) -> Array:
    return (values - mean) / deviation


def _moments(node: Call, factors: Array, centre: float) -> Transform:
    degree = width(node)
    given = options(node)
    if given.get("raw"):
        return partial(_raw, degree)
    widest = np.abs(factors[:, 1]).max(initial=0)
    if node.function == "poly" and widest and not abs(np.log10(widest)) * degree < 150:
        raise InputError(f"The values in {node} are too large or small to square. Rescale them.")
    root = np.zeros((degree + 1, degree + 1))
    root[: len(factors)] = root_of(factors)
    root *= np.sign(root.diagonal())[:, None]
    if not root[0, 0]:  # No row is complete, which the main pass will explain.
        return partial(_raw, degree) if node.function == "poly" else np.asarray
    if node.function == "poly":
        if (root.diagonal() <= 1e-13 * np.linalg.norm(root, axis=0)).any():
            raise InputError(f"{node} needs more than {degree} different values. Lower the degree.")
        return partial(_polynomial, np.linalg.inv(root)[:, 1:], centre)

    count = root[0, 0] ** 2
    mean = centre + root[0, 1] / root[0, 0]
    deviation = root[1, 1] / np.sqrt(max(count - 1, 1))
    if node.function in ("mean", "sd"):
        return partial(_figure, mean if node.function == "mean" else deviation)
    if not given.get("center", True):  # R then divides by the root mean square.
        mean, deviation = 0.0, np.sqrt(deviation**2 + mean**2 * count / max(count - 1, 1))
    scaled = node.function == "scale" and given.get("scale", True) and deviation > 0
    return partial(_scaled, mean, deviation if scaled else 1)


def _natural_spline(curve: Callable[..., Array], low: float, high: float, values: Array) -> Array:
    """Cubic between its boundary knots and straight beyond them, in the basis that R uses."""
    inside = np.clip(values, low, high)
    result = curve(inside)
    if (beyond := values != inside).any():
        result[beyond] += curve(inside[beyond], 1) * (values - inside)[beyond, None]
    return result


def _spline(node: Call, values: Array) -> Transform:
    from scipy.interpolate import BSpline  # Slow to import.

    given = options(node)
    if not len(values):
        return partial(_raw, width(node))
    ends = given.get("Boundary.knots", [values.min(), values.max()])
    if len(ends) != 2 or any(isinstance(knot, str) for knot in (*ends, *given.get("knots", ()))):
        raise InputError(f"In {node}, knots must be numbers, and Boundary.knots two of them.")
    low, high = sorted(ends)
    within = values[(values >= low) & (values <= high)]
    if "knots" in given:
        knots = np.sort(given["knots"])
    else:
        shares = np.linspace(0, 1, width(node) + 1)[1:-1]
        knots = _off_the_ends(np.quantile(within if len(within) else low, shares), low, high)
    if low == high or (knots <= low).any() or (knots >= high).any():
        raise InputError(
            f"The knots of {node} must lie strictly between {low:g} and {high:g}. "
            "Give other knots, or fewer degrees of freedom."
        )
    grid = np.concatenate([[low] * 4, knots, [high] * 4])
    splines = np.eye(len(grid) - 4)[:, 1:]
    bends = BSpline(grid, splines, 3)([low, high], 2)
    straight = np.linalg.qr(bends.T, mode="complete").Q[:, 2:]
    return partial(_natural_spline, BSpline(grid, splines @ straight, 3), low, high)


def _off_the_ends(knots: Array, low: float, high: float) -> Array:
    """As R does, move a knot that ties with an end an eighth of the way to the next knot."""
    for end in (low, high):
        if len(others := knots[knots != end]):
            knots[knots == end] += (others[np.abs(others - end).argmin()] - end) / 8
    return knots
