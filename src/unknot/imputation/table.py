"""What imputation models are fitted to: the design's columns, the study design, the outcome."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from unknot.data.cells.columns import stored
from unknot.data.source import Source
from unknot.data.variables import Array, Labels, Variable
from unknot.engine.block import DesignBlock
from unknot.formula.functions import BASES
from unknot.formula.syntax import Call, Name, Node, names_in
from unknot.formula.terms import Formula
from unknot.imputation.groups import Groups
from unknot.models.model import Model
from unknot.models.ways import columns_in

_CONTINUOUS = 20
"""So many different values are no mere scale of points."""


@dataclass(frozen=True, eq=False)
class Target:
    """A variable to impute. Rows and columns are positions in the table."""

    name: str
    missing: Array
    observed: Array
    columns: Array
    """Those that are computed from it."""
    own: Array
    """Those of its main effect. A number has one, on whose scale it is matched."""
    classes: Array | None
    """The class of each observed row, if it is categorical or has two values."""
    additive: bool
    """Whether its main effect is its only term."""
    plain: bool
    """Whether it is a number whose main effect is itself."""
    bounds: tuple[float, float] | None
    """If it is continuous, how far it may go where no donor is near."""
    groups: Groups | None
    """Those within which it never varies, as a patient's height does not between visits."""
    within: bool
    """Whether it is drawn by regression within the fixed effects, and not from donors."""


@dataclass(frozen=True, eq=False)
class ImputationTable:
    """The model's rows, with gaps filled at random. Columns are centred, and numbers scaled."""

    model: Model
    values: Mapping[str, Array]
    """Each variable as it is stored, or the codes of its labels."""
    matrix: Array
    """The design's columns, those of the study design, and last those made from the outcome."""
    centres: Array
    scales: Array
    predictors: int
    """How many columns are not made from the outcome."""
    outcomes: int
    """How many columns, the very last, are the outcome itself."""
    block: DesignBlock
    groupings: list[Groups]
    """For each, the design's columns are followed by their means in the rest of a row's group."""
    effects: Mapping[str, Groups]
    """The absorbed factors, and any other whose levels are as those of a short panel."""
    targets: list[Target]

    @cached_property
    def known(self) -> Array:
        """Where the design's columns rest on no imputed value."""
        known = np.ones((len(self.matrix), len(self.model.design.columns)), bool)
        for each in self.targets:
            known[np.ix_(each.missing, each.columns)] = False
        return known

    @property
    def precision(self) -> Array | None:
        """The weights, if they say how much each row's outcome tells."""
        return None if self.model.spec.is_survey else self.block.weights

    def with_means(self, columns: Array) -> Array:
        """Some of the design's columns, and then their means under each grouping."""
        width = len(self.model.design.columns) - 1
        return (columns + width * np.arange(len(self.groupings) + 1)[:, None]).ravel()

    def partners(self, target: Target) -> Array:
        """The constant, and the columns of the variables that it shares a term with."""
        design = self.model.design
        names = design.variables_of(design.terms_with([target.name]))
        return np.append(0, design.columns_of(design.terms_with(names)))

    def follow(self, matrix: Array, columns: Array) -> None:
        """Bring the means of some columns up to date."""
        places = self.with_means(columns).reshape(-1, len(columns))[1:]
        for groups, means in zip(self.groupings, places, strict=True):
            for at, place in zip(columns, means, strict=True):
                matrix[:, place] = groups.others(matrix[:, at])

    def uncoded(self, target: Target, coded: Array) -> Array:
        """The values of a plain number, from those of its column."""
        row = target.observed[0]
        (at,) = target.own
        return self.values[target.name][row] + (coded - self.matrix[row, at]) * self.scales[at]

    def code(self, values: Mapping[str, Array], columns: Array) -> tuple[Array, Array]:
        """Some of the design's columns for other rows, and where they are defined."""
        block = _block(self.model, values)
        return (block.some(columns) - self.centres[columns]) / self.scales[columns], block.used


def values_of(variable: Variable, height: int) -> Array:
    values = variable.values
    return values.codes if isinstance(values, Labels) else stored(values, slice(0, height)).values


def main_effect(formula: Formula, name: str) -> Node:
    """The one form in which a formula has a variable, such as log(x), or else the variable."""
    first, *others = (part for part in formula.parts if name in names_in(part))
    several_columns = isinstance(first, Call) and first.function in BASES
    return Name(name) if others or several_columns or len(names_in(first)) > 1 else first


def tabulate(model: Model, rows: Array, gaps: Mapping[str, Array]) -> ImputationTable:
    """From a model of the filled rows, with a main effect for each variable that has `gaps`."""
    design, source = model.design, model.source
    names = design.formula.variables
    values = {name: values_of(source.variable(name), source.height)[rows] for name in names}
    block = _block(model, values)
    coded = block.full()
    groupings = _groupings(model, values)
    effects = _effects(model, values, gaps)
    linear = model.family.normal and (block.weights is None or model.spec.is_survey)
    within = linear and bool(effects)
    targets = [_target(model, n, values[n], gaps[n][rows], coded, groupings, within) for n in gaps]
    targets.sort(key=lambda each: (len(each.missing), each.name))

    few = [each for each in groupings if each.suit_dummies(coded.shape[1])]
    many = [each for each in groupings if each not in few]
    width = len(design.columns)
    # The means of other rows' columns follow the imputations, so they only have a place here.
    study = [np.zeros((len(rows), width - 1)) for _ in many] + [each.dummies() for each in few]
    outcome = [each - each.mean() for each in _outcome_columns(model, block, rows)]
    count = len(outcome)
    study += [each.others(column) for each in many for column in outcome]
    if design.formula.offsets:
        study.append(np.asarray(block.offset))
    if block.weights is not None:
        logs = np.log(block.weights)
        study.append(logs)
        outcome = [each * (logs - logs.mean()) for each in outcome] + outcome
    matrix = np.asfortranarray(np.column_stack([coded[:, :-1], *study, *outcome]))
    centres, scales = matrix.mean(axis=0), matrix.std(axis=0)
    # A dummy keeps its scale, so that a rare level's prior is no wider than another's.
    scales[((matrix == 0) | (matrix == 1)).all(axis=0) | (scales <= 1e-12 * abs(centres))] = 1
    centres[0] = 0
    matrix -= centres
    matrix /= scales
    predictors = matrix.shape[1] - len(outcome)
    table = ImputationTable(
        model, values, matrix, centres, scales, predictors, count, block, many, effects, targets
    )
    table.follow(matrix, np.arange(1, width))
    return table


def _outcome_columns(model: Model, block: DesignBlock, rows: Array) -> list[Array]:
    """A censored time counts by its event and Nelson-Aalen hazard (White and Royston, 2009)."""
    outcome = model.design.outcome
    if outcome is None:
        return []
    if model.parameters and outcome.survival:
        likelihood = model.parameters.likelihood
        with np.errstate(all="ignore"):
            null = likelihood.at(0 * likelihood.estimates).fit_of(model.source.whole, 0)
        return [null.information[rows], block.outcome]
    if outcome.equations > 1:
        return [(block.outcome == at + 1) * 1.0 for at in range(outcome.equations)]
    return [block.outcome]


def _groupings(model: Model, values: Mapping[str, Array]) -> list[Groups]:
    """The coarsest first. A survey's units may be numbered afresh in each stratum."""
    spec = model.spec
    strata = () if spec.strata is None else (spec.strata,)
    baselines = names_in(*model.design.formula.strata)
    names = [strata, baselines, *((*strata, *columns_in(way)) for way in spec.ways)]
    absorbed = [names_in(*term.parts) for term in model.design.formula.absorbed]
    distinct = filter(None, dict.fromkeys(names + absorbed))
    found = [Groups.of([values[name] for name in each], each in absorbed) for each in distinct]
    return sorted((each for each in found if each.sizes.max() > 1), key=lambda it: len(it.sizes))


def _effects(model: Model, values: Mapping[str, Array], gaps: Container[str]) -> dict[str, Groups]:
    design = model.design
    effects = {}
    for term in design.formula.absorbed:
        effects[term.name] = Groups.of([values[name] for name in names_in(*term.parts)])
    for at, term in enumerate(design.formula.terms):
        name, *others = names_in(*term.parts)
        if term.parts[0] in design.factors and not (others or name in gaps):
            groups = Groups.of([values[name]])
            if groups.are_short and len(groups.sizes) == design.df[at] + 1:
                effects[name] = groups
    return effects


def _target(
    model: Model,
    name: str,
    values: Array,
    gaps: Array,
    coded: Array,
    groupings: list[Groups],
    within: bool,
) -> Target:
    design = model.design
    part = main_effect(design.formula, name)
    terms = design.terms_with([name])
    own = next(design.spans[at] for at in terms if design.formula.terms[at].parts == (part,))
    observed = np.flatnonzero(~gaps)
    seen = coded[np.ix_(observed, own)] @ np.arange(1, len(own) + 1)
    classes = None
    if part in design.factors or ((seen == seen.min()) | (seen == seen.max())).all():
        classes = np.unique(seen, return_inverse=True)[1]
    columns = design.columns_of(terms)
    plain = classes is None and part == Name(name)
    bounds = None
    if plain and not any(name in names_in(each) for each in design.factors):
        bounds = _bounds(values[observed])
    missing = np.flatnonzero(gaps)
    groups = next((each for each in groupings if each.determine(observed, seen)), None)
    additive = len(terms) == 1
    any_value = part == Name(name) or len(np.unique(seen)) >= _CONTINUOUS
    within = within and additive and any_value and not (groups or part in design.factors)
    if within:
        classes, plain, bounds = None, part == Name(name), None
    return Target(
        name, missing, observed, columns, own, classes, additive, plain, bounds, groups, within
    )


def _bounds(values: Array) -> tuple[float, float] | None:
    """An end that several rows share may be a floor or a ceiling, and a sign may be a rule."""
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) < _CONTINUOUS:
        return None
    low, high = distinct[[0, -1]].astype(float)
    return (
        low if counts[0] > 1 or low >= 0 else -np.inf,
        high if counts[-1] > 1 or high <= 0 else np.inf,
    )


def _block(model: Model, values: Mapping[str, Array]) -> DesignBlock:
    with np.errstate(all="ignore"):
        return model.design.unabsorbed.code(source_of(model, values).whole)


def source_of(model: Model, values: Mapping[str, Array]) -> Source:
    def variable(name: str) -> Variable:
        real = model.source.variable(name).values
        return Variable(
            replace(real, codes=values[name]) if isinstance(real, Labels) else values[name]
        )

    height = len(next(iter(values.values())))
    return Source(tuple(values), height, lambda names: list(map(variable, names)))
