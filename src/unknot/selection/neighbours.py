"""The models one step from a model: each without one of its terms, or with one more variable.

Each is the fit that its own formula would give, so it gains or loses rows where the variable has
gaps. Those that keep the model's rows come from a shared summary, if that answers for them.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from operator import or_

from unknot.data.names import quoted
from unknot.data.source import Batch
from unknot.data.variables import Labels
from unknot.design.screening import present
from unknot.engine.passes import Rows
from unknot.errors import InputError
from unknot.formula.terms import Formula
from unknot.formula.update import respelt
from unknot.imputation.completion import imputed
from unknot.inference.kinds import infer
from unknot.models.building import fit_formula
from unknot.models.model import Model, Need
from unknot.models.submodels import refit, submodel

_COLUMNS_AT_ONCE = 64
"""Of candidates in one summary. The work of a pass grows with the square of its width."""

_PASSES_TO_CONVERGE = 6
_PASSES_TO_PROFILE = 40
_PASSES_TO_IMPUTE = 20

_PASS_OVERHEAD = 200_000
"""What a pass costs however few its rows, as a number of values."""


@dataclass(frozen=True)
class Neighbour:
    fit: Callable[[], Model]
    cost: float
    """Roughly, the values that it reads, or work that takes as long."""


def without(model: Model, terms: Sequence[int]) -> Neighbour:
    design = model.design
    kept = [at for at in range(len(design.spans)) if at not in terms]
    gone = set(design.variables_of(terms)) - set(design.variables_of(kept))
    changes_rows = model.completed or not gone.isdisjoint(model.missing)
    if changes_rows and model.has(Need.FORMULA):
        formula = respelt(design.formula, [design.formula.terms[at] for at in kept])
        return Neighbour(partial(_afresh, model, formula.text), _cost(model, 0, shared=False))
    return Neighbour(partial(submodel, model, kept), _cost(model, 0, shared=True))


def with_each(model: Model, names: Sequence[str]) -> dict[str, Neighbour]:
    whole = _without_gaps(model, names) if names and not model.completed else set()
    found = {}
    for name in names:
        alone = partial(_afresh, model, _extended(model, [name]))
        found[name] = Neighbour(alone, _cost(model, _width(model, name), shared=False))
    if model.estimator.iterative:  # Each takes its own passes anyway.
        return found
    # One summary is held at a time, as the neighbours are fitted in order.
    largest = lru_cache(1)(partial(_with_all, model))
    for group in _groups(model, [name for name in names if name in whole]):
        for name in group:
            fit = partial(_from_largest, model, name, partial(largest, group), found[name].fit)
            found[name] = Neighbour(fit, _cost(model, _width(model, name), shared=True))
    return found


def _from_largest(
    model: Model, name: str, largest: Callable[[], Model | None], alone: Callable[[], Model]
) -> Model:
    if (whole := largest()) is None:
        return alone()
    own, design = set(model.design.names), whole.design
    pairs = enumerate(zip(design.names, design.term_variables, strict=True))
    return submodel(whole, [at for at, (term, names) in pairs if term in own or name in names])


def _with_all(model: Model, names: tuple[str, ...]) -> Model | None:
    """None if one of them cannot be used. Fitted alone, each then gets its own reason."""
    try:
        return refit(model, _read(model, _extended(model, names)))
    except InputError:
        return None


def _afresh(model: Model, text: str) -> Model:
    formula = _read(model, text)
    return fit_formula(model.spec, formula, imputed(model.spec, [formula], model.source))


def _read(model: Model, text: str) -> Formula:
    """The text already holds any offset that was given as an option."""
    return replace(model.spec, offset=None).formula(text, model.source)


def _extended(model: Model, names: Sequence[str]) -> str:
    return model.design.formula.followed_by("".join(f" + {quoted(name)}" for name in names))


def _without_gaps(model: Model, names: Sequence[str]) -> set[str]:
    def with_gaps(batch: Batch) -> set[str]:
        return {name for name in names if not present(batch[name]).all()}

    return set(names) - Rows(model.source, tuple(names), len(names)).run(with_gaps, or_)


def _groups(model: Model, names: Sequence[str]) -> Iterator[tuple[str, ...]]:
    group: list[str] = []
    columns = 0
    for name in names:
        if group and columns + _width(model, name) > _COLUMNS_AT_ONCE:
            yield tuple(group)
            group, columns = [], 0
        group.append(name)
        columns += _width(model, name)
    yield tuple(group)


def _width(model: Model, name: str) -> int:
    values = model.source.variable(name).values
    return len(values.levels) if isinstance(values, Labels) else 1


def _cost(model: Model, more_columns: int, shared: bool) -> float:
    spec, columns = model.spec, (len(model.design.columns) + more_columns) * model.n_equations
    passes = int(spec.robust) + int(not shared)
    if model.estimator.iterative:
        passes += _PASSES_TO_PROFILE if infer(model).profile else _PASSES_TO_CONVERGE
    if spec.impute:
        passes = spec.impute * (passes + _PASSES_TO_IMPUTE)
    one_pass = _PASS_OVERHEAD + model.source.height * columns * max(1, columns / 100)
    return passes * one_pass + (passes + 1) * columns**3 / 10
