"""What imputation models are fitted to: the design's columns, the study design, the outcome."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from unknot.data.cells.columns import stored
from unknot.data.source import Source
from unknot.data.variables import Array, Labels, Variable
from unknot.engine.block import DesignBlock
from unknot.formula.syntax import Name, Node, names_in
from unknot.formula.terms import Formula
from unknot.imputation.groups import group_columns
from unknot.models.model import Model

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


@dataclass(frozen=True, eq=False)
class Table:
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
    block: DesignBlock
    precision: Array | None
    """The weights, if they say how much each row's outcome tells."""
    targets: list[Target]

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
    several_columns = getattr(first, "function", "") in ("poly", "ns")
    return Name(name) if others or several_columns or len(names_in(first)) > 1 else first


def tabulate(model: Model, rows: Array, gaps: Mapping[str, Array]) -> Table:
    """From a model of the filled rows, with a main effect for each variable that has `gaps`."""
    design, source = model.design, model.source
    names = design.formula.variables
    values = {name: values_of(source.variable(name), source.height)[rows] for name in names}
    block = _block(model, values)
    coded = block.full()
    targets = [_target(model, name, values[name], gaps[name][rows], coded) for name in gaps]
    known = np.ones(coded.shape, bool)
    for target in targets:
        known[np.ix_(target.missing, target.columns)] = False
    groupings = dict.fromkeys([*((name,) for name in model.spec.roles), *_absorbed(design.formula)])
    study = [group_columns([values[name] for name in each], coded, known) for each in groupings]
    if design.formula.offsets:
        study.append(np.asarray(block.offset))
    outcome = [block.outcome] if design.outcome else []
    if block.weights is not None:
        logs = np.log(block.weights)
        study.append(logs)
        outcome += [(each - each.mean()) * (logs - logs.mean()) for each in outcome]
    matrix = np.asfortranarray(np.column_stack([coded[:, :-1], *study, *outcome]))
    centres, scales = matrix.mean(axis=0), matrix.std(axis=0)
    # A dummy keeps its scale, so that a rare level's prior is no wider than another's.
    scales[((matrix == 0) | (matrix == 1)).all(axis=0) | (scales <= 1e-12 * abs(centres))] = 1
    centres[0] = 0
    matrix -= centres
    matrix /= scales
    predictors = matrix.shape[1] - len(outcome)
    targets.sort(key=lambda each: (len(each.missing), each.name))
    return Table(model, values, matrix, centres, scales, predictors, block, block.weights, targets)


def _absorbed(formula: Formula) -> list[tuple[str, ...]]:
    return [names_in(*term.parts) for term in formula.absorbed]


def _target(model: Model, name: str, values: Array, gaps: Array, coded: Array) -> Target:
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
    return Target(name, missing, observed, columns, own, classes, len(terms) == 1, plain, bounds)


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
    def variable(name: str) -> Variable:
        real = model.source.variable(name).values
        return Variable(
            replace(real, codes=values[name]) if isinstance(real, Labels) else values[name]
        )

    height = len(next(iter(values.values())))
    source = Source(tuple(values), height, lambda names: list(map(variable, names)))
    with np.errstate(all="ignore"):
        return replace(model.design, absorbed=None).code(source.whole)
