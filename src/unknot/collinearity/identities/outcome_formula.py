"""The formula, if any, that builds the outcome from predictors and the file's other columns."""

from collections.abc import Iterator

import numpy as np

from unknot.collinearity.identities.identity import Identity, breaks
from unknot.collinearity.identities.search import fit_identity, on_scale
from unknot.collinearity.identities.trimmed_regression import central_rows, trusted_count
from unknot.data.variables import Array
from unknot.engine.triangular import norms, squares
from unknot.formula.syntax import Name
from unknot.models.model import Model
from unknot.models.rows import gather
from unknot.models.samples import MOST_VARIABLES, numeric_among, numeric_predictors

_FORMS = [(False, 0), (True, 0), (True, 100), (True, 1), (True, -100), (True, -1)]
"""Whether it is a product, and the shift that turns a relative change into a ratio."""
_MOST_CELLS = 30_000_000
"""To be read from columns that the model does not use."""


def unused_variables(model: Model) -> tuple[list[str], list[str]]:
    """Those that are searched, and those that are not, in a file both long and wide."""
    used = set(model.design.formula.variables)
    unused = [name for name in model.source.names if name not in used]
    most = max(MOST_VARIABLES, _MOST_CELLS // model.source.height)
    return unused[:most], unused[most:]


def origins(
    model: Model, outcome: str, least_r2: float
) -> Iterator[tuple[Identity, dict[str, Array]]]:
    """Formulas that hold in all but a few rows and use a predictor, each with sample values."""
    inside = numeric_predictors(model)
    names = [outcome, *inside, *numeric_among(model, unused_variables(model)[0])]
    values = gather(model, list(map(Name, names)), most=max(600, 4 * len(inside) + 80))[1]
    # A column that the outcome was computed from is known wherever the outcome is.
    known = np.isfinite(values).mean(axis=0) >= 0.95
    names, values = [names[at] for at in np.flatnonzero(known)], values[:, known]
    values = np.where(np.isfinite(values), values, np.nan)
    filled = np.where(np.isnan(values), np.nanmedian(values, axis=0), values)
    own = np.arange(len(inside) + 1)
    for product, shift in _FORMS if inside else ():
        moved = filled + shift * (np.arange(len(names)) == 0)
        if product and len(set(np.sign(np.quantile(moved[:, 0], [0.05, 0.95])))) > 1:
            continue
        scaled = on_scale(moved, product)
        for pool in _pools(scaled, own):
            start, _ = central_rows(scaled[:, pool])
            members = [names[at] for at in pool]
            found = fit_identity(members, filled[:, pool], 0, start, product, least_r2, shift)
            if found and shift and not _is_relative_change(found):
                continue
            coupled = found and found.exact and not found.weights.keys().isdisjoint(inside)
            if found and coupled and breaks(model, found).are_few(model.n):
                yield found, dict(zip(names, filled.T, strict=True))


def _is_relative_change(found: Identity) -> bool:
    """Whether it is 0 when nothing changes. Any other shift only patches a poor fit."""
    return bool(np.isclose(found.constant, found.shift, 1e-3)) and not sum(found.weights.values())


def _pools(values: Array, own: Array) -> Iterator[Array]:
    """The model's variables with the most promising other columns, one at a time and then all."""
    centred = values - values.mean(axis=0)
    centred /= norms(centred.T) + 1e-300
    others = np.arange(len(own), values.shape[1])
    rest = centred[:, np.append(0, others)]
    rest = rest - centred[:, own[1:]] @ np.linalg.lstsq(centred[:, own[1:]], rest, rcond=1e-7)[0]
    promise = np.abs(rest[:, 0] @ rest[:, 1:]) / np.sqrt(squares(rest[:, 1:].T) + 1e-12)
    best = others[np.argsort(-promise)]
    room = trusted_count(len(values)) // 2 - len(own)
    extras = (best[:1], best[1:2], best[: min(max(room, 0), 20)])
    for extra in dict.fromkeys(map(tuple, extras)):
        yield np.array([*own, *extra], dtype=int)
