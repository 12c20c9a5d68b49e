"""The crude and adjusted effects that Table 2, its picture and the opening sentences all show."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from unknot.analyses.check.answer import with_powers_written
from unknot.analyses.report.comparisons import Contrasts, contrasts_of, entangled, is_basis
from unknot.analyses.shared.labels import Labelling, headed
from unknot.contrasts.predictors import Predictor, ReferenceGrid
from unknot.contrasts.slopes import Effect, Point
from unknot.data.streaming.streams import room
from unknot.data.variables import Array
from unknot.errors import InputError
from unknot.findings.case import Case
from unknot.formula.syntax import Name, Node, names_in
from unknot.inference.kinds import infer
from unknot.inference.wald import Estimates
from unknot.models.equations import equations
from unknot.models.model import Model, Need
from unknot.models.submodels import submodel
from unknot.output.words import plain

_MOST_PREDICTORS = 40
_MOST_LEVELS = 15
_MOST_LEVELS_OF_EXPOSURE = 60


class Figure(NamedTuple):
    """On the scale of the link."""

    estimate: float
    ci_low: float
    ci_high: float
    p_value: float


class Comparison(NamedTuple):
    level: str
    """What is compared with the reference. It is empty for a slope."""
    at: str
    """The values of what the predictor interacts with."""
    adjusted: Sequence[Figure]
    """One for each equation."""
    crude: Sequence[Figure] = ()
    at_value: str = ""
    """If it interacts with just one variable, that value without the name."""


@dataclass(frozen=True, eq=False)
class Entry:
    """One predictor's lines. It has none if they would be too many, or would mean nothing."""

    label: str
    """As a table has it, with any unit that was chosen."""
    name: str
    """As a sentence has it."""
    terms: list[int]
    comparisons: list[Comparison]
    reference: str = ""
    reference_at: int = 0
    """How many of the values along a curve are below it."""
    step: str = "per unit"
    """What a slope is for, such as "per 10 years"."""
    measured_in: str = ""
    node: Node | None = None
    """What the rows are counted by."""
    contrasts: Contrasts | None = None
    at_zero: bool = False
    """Whether it could be given only as a coefficient of a term that has relatives."""

    @property
    def curved(self) -> bool:
        return bool(self.contrasts and self.contrasts.curved)

    @property
    def moderated(self) -> bool:
        return any(each.at for each in self.comparisons)

    def valued(self, level: str) -> str:
        """A value along a curve has its unit."""
        return f"{level} {self.measured_in}".strip() if self.curved else level


@dataclass(frozen=True, eq=False)
class Effects:
    """Of the first few predictors, with the exposures first."""

    case: Case
    named: Labelling
    exposures: Sequence[str]
    only_exposures: bool = False
    _crude: dict[tuple[int, ...], Model] = field(default_factory=dict, init=False)
    _predictors: dict[str, Predictor] = field(default_factory=dict, init=False)

    @cached_property
    def written(self) -> Case:
        """With any stored square or product in the formula, so that it moves with its variable."""
        case = self.case
        for name in case.design.variables_of(range(len(case.design.spans))):
            case = with_powers_written(case, name) if case.design.formula.stored else case
        return case

    @property
    def model(self) -> Model:
        return self.written.model

    @cached_property
    def entries(self) -> list[Entry]:
        design = self.model.design
        terms = sorted(range(len(design.spans)), key=lambda at: not self.is_exposure([at]))
        if self.only_exposures:
            terms = [at for at in terms if self.is_exposure([at])]
        joined = entangled(design) | {*self.model.base.intercept_terms}
        found: list[Entry] = []
        done: dict[str, bool] = {}
        for term in terms:
            if len(found) >= _MOST_PREDICTORS:
                break
            names = design.term_variables[term] if term in joined else ()
            for name in (each for each in names if each not in done):
                try:
                    found += self._by_contrasts(name)
                    done[name] = True
                except InputError:
                    done[name] = False
            if not any(done[name] for name in names):
                found.append(self._by_coefficients(term, term in joined))
        return sorted(found, key=lambda entry: not self.is_asked(entry))

    @property
    def left_out(self) -> int:
        """How many terms there was no room for."""
        return len(self.model.design.spans) - len({at for e in self.entries for at in e.terms})

    @property
    def has_crude(self) -> bool:
        return any(each.crude for entry in self.entries for each in entry.comparisons)

    def is_exposure(self, terms: Sequence[int]) -> bool:
        return not {*self.exposures}.isdisjoint(self.model.design.variables_of(terms))

    def is_asked(self, entry: Entry) -> bool:
        if entry.contrasts:
            return entry.contrasts.of.name in self.exposures
        return self.is_exposure(entry.terms)

    def overall_p_value(self, entry: Entry) -> float:
        """Of all the terms of a factor or a curve that is in no interaction."""
        key = "overall", *entry.terms
        return self.model.remember(key, lambda: infer(self.model).test(entry.terms).p_value)

    def at(self, point: Point) -> str:
        name = self.named.in_prose.variable
        return " and ".join(f"{name(of.name)} = {self._value(of, point[of])}" for of in point)

    @cached_property
    def grid(self) -> ReferenceGrid:
        self.model.require("Setting a variable", Need.FORMULA, Need.VALUES)
        return ReferenceGrid.of(self.model, self.named.in_tables.labels)

    def predictor(self, name: str) -> Predictor:
        """Streamed rows give their usual values from a sample."""
        if name not in self._predictors:
            share = room(self.model.source, 4 * len(self.model.design.spans))
            self._predictors[name] = self.grid.predictor(name, share)
        return self._predictors[name]

    def _value(self, of: Predictor, value: float) -> str:
        unit = "" if of.levels else self.named.measured_in(of.name)
        return f"{of.label(value)} {unit}".strip()

    def _entry(self, label: str, name: str, terms: list[int], key: str, per: str) -> Entry:
        """With its names, and no lines yet. `per` is the size of a chosen unit, as text."""
        unit = self.named.measured_in(key)
        step = f"per {_one(unit)}"
        if per:
            step = f"per {per} {unit}".strip()
            label = f"{headed(name) if unit else label}, {step}"
        return Entry(label, name, terms, [], step=step, measured_in=unit)

    def _by_coefficients(self, term: int, at_zero: bool) -> Entry:
        named, design = self.named, self.model.design
        span, parts = design.spans[term], design.formula.terms[term].parts
        per = named.per_unit(design.columns[span[0]]).removeprefix(", per ")
        names = (each.term(design, term) for each in (named.in_tables, named.in_prose))
        entry = self._entry(next(names), next(names), [term], design.labels[term], per)
        most = _MOST_LEVELS_OF_EXPOSURE if self.is_exposure([term]) else _MOST_LEVELS
        if len(span) >= most or is_basis(design, term):
            return entry
        factor = design.factors.get(parts[0]) if len(parts) == 1 else None
        reference = ""
        levels = [design.columns[at].label if len(span) > 1 else "" for at in span]
        if factor and len(factor.names) == len(span) + 1:
            reference, *levels = factor.names
        figures = self._coefficients(term, crude=not at_zero and len(design.spans) > 1)
        lines = [Comparison(level, "", *each) for level, each in zip(levels, figures, strict=True)]
        node = None if at_zero or per else parts[0]
        return replace(entry, comparisons=lines, reference=reference, node=node, at_zero=at_zero)

    def _coefficients(self, term: int, crude: bool) -> Iterator[tuple[list[Figure], list[Figure]]]:
        """For each column, its adjusted and its crude figures."""
        case, design = self.written, self.model.design
        alone = (
            [each.crude[term] for each in case.equations] if crude and term in case.crude else []
        )
        for at, column in enumerate(design.spans[term]):
            unit = self.named.unit(design.columns[column])
            adjusted = [_figure(each.coefficients, column, unit) for each in case.equations]
            yield adjusted, [_figure(each.coefficients, at, unit) for each in alone]

    def _by_contrasts(self, name: str) -> Iterator[Entry]:
        named, design = self.named, self.model.design
        if not (found := contrasts_of(self.grid, self.predictor, name, named.per)):
            return
        of, pair = found.of, found.effects[0].pair
        unit = None if pair else named.per.get(name)
        adjusted = _contrasted(self.grid, found, unit or 1)
        alone = self._alone(found.terms)
        crude = _contrasted(alone, found, unit or 1) if alone else [[] for _ in adjusted]
        cases = list(product(found.effects, found.points))
        comparisons = []
        for (effect, point), own, other in zip(cases, adjusted, crude, strict=True):
            level = of.label(effect.pair[1]) if effect.pair else ""
            at_value = self._value(*next(iter(point.items()))) if len(point) == 1 else ""
            comparisons.append(Comparison(level, self.at(point), own, other, at_value))
        label, prose = named.in_tables.variable(name), named.in_prose.variable(name)
        entry = self._entry(
            label, prose, design.terms_with([name]), name, plain(unit) if unit else ""
        )
        entry = replace(entry, comparisons=comparisons, contrasts=found)
        if not pair:
            yield entry
        elif of.continuous:
            below = sum(bool(each.pair and each.pair[1] < pair[0]) for each in found.effects)
            yield replace(entry, reference=of.label(pair[0]), reference_at=below)
        else:
            factors = (node for node in design.factors if names_in(node) == (name,))
            yield replace(entry, reference=of.label(pair[0]), node=next(factors, Name(name)))

    def _alone(self, terms: list[int]) -> ReferenceGrid | None:
        """In the model of only these terms, if that is another model and can be fitted."""
        model = self.model
        if len(terms) == len(model.design.spans) or not self.written.crude:
            return None
        if (key := tuple(terms)) not in self._crude:
            self._crude[key] = submodel(model, terms, intercept=True)
        return ReferenceGrid(self._crude[key], self.grid.template)


def _one(unit: str) -> str:
    singular = unit.removesuffix("s") if unit.isalpha() else unit  # In m/s it is no plural.
    return {"": "unit", "%": "percentage point", "inches": "inch"}.get(unit, singular)


def _contrasted(grid: ReferenceGrid, found: Contrasts, unit: float) -> list[list[Figure]]:
    """For each effect at each point, its figure in each equation."""
    effects = (Effect(grid, each.of, each.linear, each.pair) for each in found.effects)
    rows: Array = np.vstack([each.rows(found.points) for each in effects])
    tables = [infer(each).contrast(rows) for each in equations(grid.model)]
    return [[_figure(table, at, unit) for table in tables] for at in range(len(rows))]


def _figure(table: Estimates, row: int, unit: float) -> Figure:
    estimate, low, high, p_value = (float(table[key][row]) for key in Figure._fields)
    return Figure(estimate * unit, low * unit, high * unit, p_value)
