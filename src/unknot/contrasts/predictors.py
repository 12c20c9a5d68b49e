"""A model's variables as things to set: the values each takes, and the design's row there."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from unknot.data.cells.columns import object_variable, stored
from unknot.data.cells.precision import widened
from unknot.data.source import Batch, Source
from unknot.data.streaming.streams import require_room
from unknot.data.variables import Array, Labels, Variable, gaps
from unknot.design.design import Design
from unknot.errors import InputError, nearest
from unknot.formula.evaluate import level_text
from unknot.formula.functions import FACTORS
from unknot.formula.powers import powers
from unknot.formula.syntax import Call, Name, level_name, names_in, walk
from unknot.models.model import Model
from unknot.models.rows import rows_for, usable
from unknot.output.words import plain


@dataclass(frozen=True, eq=False)
class Predictor:
    """A value is a number or, for a column of labels, the position of a label."""

    name: str
    title: str
    observed: Array
    """Its value in each of the model's rows, unless only a share of them was asked for."""
    levels: Mapping[float, str]
    """If it is categorical, a value for each level, the reference first."""
    defaults: tuple[float, ...]
    """Every level, both values of a number that has two, or else the mean and 1 SD each side."""

    @property
    def continuous(self) -> bool:
        return not self.levels and len(self.defaults) == 3

    @property
    def typical(self) -> float:
        """Where it is held unless the user says otherwise."""
        return self.defaults[1 if self.continuous else 0]

    @cached_property
    def range(self) -> tuple[float, float]:
        return float(self.observed.min()), float(self.observed.max())

    @cached_property
    def quartiles(self) -> tuple[float, float]:
        low, high = np.quantile(self.observed, [0.25, 0.75]).tolist()
        return low, high

    @property
    def usual_pair(self) -> tuple[float, float]:
        """Two values of a number to compare: its quartiles or, if they are one, its extremes."""
        return self.quartiles if self.quartiles[0] < self.quartiles[1] else self.range

    def shown(self, value: float) -> str | float:
        return self.levels.get(value, value)

    def label(self, value: float) -> str:
        return self.levels[value] if self.levels else plain(value, 4 if abs(value) < 1000 else 6)

    def read(self, given: Any, option: str = "at") -> tuple[float, ...]:
        """Values as a user gives them: one, a list, or text with commas."""
        named = {name: value for value, name in self.levels.items()}
        if isinstance(given, str):
            given = [given] if given in named else [each.strip() for each in given.split(",")]
        wanted = list(given) if isinstance(given, Iterable) else [given]
        if not wanted:
            raise InputError(f"{option} gives no value for {self.title}.")
        return tuple(dict.fromkeys(self._value(each, named) for each in wanted))

    def _value(self, given: Any, named: Mapping[str, float]) -> float:
        given = given.item() if isinstance(given, np.generic) else given
        if named:
            text = level_text(given) if isinstance(given, int | float) else str(given)
            if text not in named:
                hint = nearest(text, named)
                raise InputError(f"{self.title} has no level '{text}' in the rows used. {hint}")
            return named[text]
        try:
            if np.isfinite(value := float(given)):
                return value
        except (TypeError, ValueError):
            pass
        raise InputError(f"{self.title} is a number, so it cannot be set at {given!r}.")


def predictor_named(model: Model, given: Any, option: str) -> str:
    """The variable that an option means. `factor(cyl)` and `log(x)` mean cyl and x."""
    text = str(given).strip()
    known = names_in(*model.design.formula.parts)
    if (name := model.source.match(text.strip("`"))) in known:
        return str(name)
    for part in model.design.formula.parts:
        if str(part).replace(" ", "") == text.replace(" ", "") and len(names_in(part)) == 1:
            return names_in(part)[0]
    if name in names_in(*model.design.formula.strata):
        raise InputError(
            f"'{text}', given as {option}, only sets the strata: it has no effect to estimate, and "
            f"changes no other. To let that of x differ between them, write x * strata({name})."
        )
    hint = "Add it to the formula." if name else nearest(text, known)
    raise InputError(f"'{text}', given as {option}, is not a predictor in the model. {hint}")


def stratifies(design: Design, predictor: Predictor) -> bool:
    """Whether rows that differ in it can have different baseline hazards."""
    return predictor.name in names_in(*design.formula.strata)


def is_linear_in(design: Design, name: str, terms: Iterable[int]) -> bool:
    """Whether some terms are linear in a variable."""
    for term in terms:
        parts = [part for part in design.formula.terms[term].parts if name in names_in(part)]
        held = [each for part in parts for each in powers(part, loosely=True).items()]
        if [each for each in held if name in names_in(each[0])] not in ([], [(Name(name), 1)]):
            return False
    return True


@dataclass(frozen=True, eq=False)
class ReferenceGrid:
    """Makes rows that no one was observed to have."""

    model: Model
    template: Mapping[str, Array | Labels]
    """Each variable in one of the model's rows."""
    labels: Mapping[str, str] = field(default_factory=dict)
    """What to call some variables."""

    @classmethod
    def of(cls, model: Model, labels: Mapping[str, str] | None = None) -> "ReferenceGrid":
        def step(batch: Batch) -> dict[str, Array | Labels]:
            first = np.flatnonzero(usable(model, batch))[:1]
            return {name: _picked(batch, name, first) for name in names} if len(first) else {}

        names = model.design.formula.variables
        first = step(model.source.sample(64))
        return cls(model, first or model.rows.run(step, lambda a, b: a or b), labels or {})

    def predictor(self, name: str, share: float = 1) -> Predictor:
        """From a `share` of the rows its range and levels are still exact, but not its mean."""
        design = self.model.design
        parts = [part for part in design.formula.parts if name in names_in(part)]
        calls = [each for part in parts for each in walk(part) if isinstance(each, Call)]
        if any(each.function == "dummies" and name in names_in(each) for each in calls):
            raise InputError(
                f"{name} is one level of dummies(), and cannot change alone. To compare the "
                "levels, see the coefficients of fit, or store them in one column."
            )
        is_factor = name in names_in(*design.factors)
        observed = _observed(self.model, name, share, is_factor)
        title = name
        levels: dict[float, str] = {}
        if len(parts) == 1 and parts[0] in design.factors and names_in(parts[0]) == (name,):
            factor = design.factors[parts[0]]
            distinct = np.unique(observed)
            codes = factor.codes(self._batch({name: distinct}), design.learnt)
            firsts = distinct[np.unique(codes, return_index=True)[1]].tolist()
            title = factor.title
            levels = dict(zip(firsts, factor.names, strict=True))
        elif isinstance(values := self.template[name], Labels):
            levels = {at: values.levels[int(at)] for at in np.unique(observed).tolist()}
            if not values.declared:
                levels = dict(sorted(levels.items(), key=lambda level: level[1]))
        elif any(each.function in FACTORS and each.arguments[0][1] == Name(name) for each in calls):
            levels = {value: level_name(value) for value in np.unique(observed).tolist()}
        if not levels:
            observed = observed.astype(float, copy=False)
        title = self.labels.get(title, title)
        return Predictor(name, title, observed, levels, tuple(levels) or _default_values(observed))

    def rows(self, settings: Mapping[str, Array]) -> Array:
        """The working columns at some values of some variables, and NaN where undefined.

        Other variables are as in one real row, so that they cancel in any difference.
        """
        design = self.model.design
        formula = replace(design.formula, outcome=None, weights=None, offsets=())
        plain = replace(design, formula=formula, outcome=None, absorbed=None)
        with np.errstate(all="ignore"):
            block = plain.code(self._batch(settings))
        return np.where(block.used[:, None], block.full()[:, :-1], np.nan)

    def variable(self, name: str, values: Array) -> Variable:
        """A variable of the model, with values as a `Predictor` holds them."""
        real = self.template[name]
        values = widened(values)
        if isinstance(real, Labels):
            return Variable(replace(real, codes=values.astype(int)))
        if values.dtype == object:
            return object_variable(name, values.tolist())
        return Variable(values)

    def _batch(self, settings: Mapping[str, Array]) -> Batch:
        height = len(next(iter(settings.values())))

        def made(name: str) -> Variable:
            real = self.template[name]
            values = settings.get(name, real.codes if isinstance(real, Labels) else real)
            return self.variable(name, np.broadcast_to(values, height))

        return Source(tuple(self.template), height, lambda names: list(map(made, names))).whole


def _picked(batch: Batch, name: str, rows: Array) -> Array | Labels:
    """Values that fall in the same levels as the stored ones do."""
    if isinstance(values := batch.source.variable(name).values, Labels):
        return values[batch.span][rows]
    return widened(stored(values, batch.span).values[rows])


def _observed(model: Model, name: str, share: float, is_factor: bool) -> Array:
    def values_in(batch: Batch, rows: Array) -> Array:
        values = _picked(batch, name, rows)
        return values.codes.astype(float) if isinstance(values, Labels) else values

    def sampled(batch: Batch) -> tuple[list[Array], list[Array]]:
        used = usable(model, batch)
        values = values_in(batch, used)
        return [values[batch.scattered(share)[used]]], [essential(values)]

    def essential(values: Array) -> Array:
        distinct = np.unique(values)
        return distinct if is_factor or len(distinct) < 3 else distinct[[0, 1, -1]]

    rows = rows_for(model, [Name(name)])
    if share < 1:
        sample, kept = map(np.concatenate, rows.run(sampled))
        return np.append(sample, np.setdiff1d(essential(kept), sample))
    require_room(model.source, 2, f"Finding the usual values of {name}", "Use a sample of them.")
    values = np.concatenate(rows.run(lambda batch: [values_in(batch, usable(model, batch))]))
    if (imputed := model.source.imputations) and name in imputed.counts:
        return values[~gaps(imputed.observed.whole[name])[usable(model, model.source.whole)]]
    return values


def _default_values(observed: Array) -> tuple[float, ...]:
    low, high = float(observed.min()), float(observed.max())
    if ((observed == low) | (observed == high)).all():
        return tuple(sorted({low, high}))
    mean, deviation = float(observed.mean()), float(observed.std(ddof=1))
    if abs(mean) < 1e-12 * deviation:  # All that centring leaves is rounding.
        mean = 0.0
    return mean - deviation, mean, mean + deviation
