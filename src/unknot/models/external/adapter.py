"""A model fitted elsewhere as one of ours, with its design exactly as it was fitted."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from unknot.data.formats.frames import from_pandas
from unknot.data.source import Batch, Source
from unknot.data.streaming.streams import overlaid
from unknot.data.variables import Array, Labels, Variable
from unknot.design.columns import CONSTANT, Base, Column
from unknot.design.design import Design, assemble
from unknot.design.screening import OUTSIDE_SUBSET
from unknot.engine.summary import Summary
from unknot.engine.triangular import inverse, root_of
from unknot.errors import InputError
from unknot.formula.grammar import parse
from unknot.formula.syntax import Call, Constant, Name, Node, names_in
from unknot.formula.terms import Formula, Term
from unknot.models.estimators import EXTERNAL
from unknot.models.external.agreement import require_maximum, require_same_fit
from unknot.models.external.description import ExternalFit
from unknot.models.external.numbering import number_rows
from unknot.models.external.rowless import design_without_rows, fit_summary, load_absent
from unknot.models.external.terms import Coding
from unknot.models.families.linear import UNKNOWN
from unknot.models.fitting import fit_design
from unknot.models.model import Model
from unknot.models.options import ORDINARY
from unknot.models.regression import solve
from unknot.models.spec import Spec

_COMPLETE = "a value that the fit needed"
_WEIGHTS = "the fit's weights"
_OFFSET = "(offset)"
_ONE_TRIAL = "one trial each"
_GROUPS = "the fit's groups"
_INVALID = "The fit has no valid covariance, so it may not have converged."


@dataclass(frozen=True)
class _Coded(Formula):
    """A formula whose terms arrive already coded, as the columns `inputs`."""

    inputs: tuple[Node, ...] = ()
    marks: tuple[str, ...] = ()
    """Those of them that only tell which rows were fitted, by being missing in the others."""

    @cached_property
    def uncoded(self) -> tuple[str, ...]:
        return (*super().uncoded, *self.marks)

    @cached_property
    def expressions(self) -> tuple[Node, ...]:
        return (*self.inputs, *map(Name, filter(None, [self.weights, *self.auxiliary])))


def adapt(fitted: ExternalFit) -> Model:
    """Robust errors are only named in its spec, if at all. `external_model` answers for them."""
    slopes, terms, columns = _lay_out(fitted)
    spec = _spec(fitted)
    intercept = fitted.baseline or len(slopes) < len(fitted.names)
    formula = _Coded(None, terms, intercept, auxiliary=tuple(spec.roles))
    formula = replace(formula, strata=fitted.response.strata)
    formula = replace(formula, text=f"{fitted.response.outcome.node} {formula}")
    summary = None if fitted.refit else _summary(fitted, slopes)
    if fitted.design is None:
        if summary is None:
            raise InputError(f"{_INVALID} To examine its predictors alone, pass their data.")
        names = [*dict.fromkeys([*fitted.names, *names_in(*formula.parts, *formula.strata)])]
        source = replace(_empty_source(names, fitted.n), notes=fitted.notes, has_rows=False)
        design = design_without_rows(formula, None, columns, source)
        model = fit_summary(spec, design, source, summary)
    else:
        if not (fitted.refit or summary):
            notes = (*fitted.notes, f"{_INVALID} Its predictors are examined alone.")
            fitted = replace(fitted, notes=notes)
        model = fit_design(spec, *_with_rows(fitted, spec, formula, columns, slopes))
    model = replace(model, origin=fitted.title, external_errors=fitted.random_effects)
    if fitted.refit:
        return noted(model, *require_same_fit(fitted, model))
    if summary is None or len(model.base.repeated):  # The estimates then mean nothing.
        return model
    require_maximum(fitted)
    if model.base.intercept_terms:  # VIFs are centred on the constant that those columns make.
        root = summary.root.copy()
        constant = model.base.constant
        root[:, 0] = root[:, list(constant)] @ list(constant.values())
        summary = Summary(root_of(root))
    fit = model.base if fitted.design is None else solve(model.design, summary)
    return as_given(replace(model, fit=fit, events=fitted.events), fitted)


def as_given(model: Model, fitted: ExternalFit) -> Model:
    """With estimates that cannot be had again here, but that read as their family's do."""
    family = fitted.family
    named = replace(UNKNOWN, name=family.name, title=family.title, scale=family.scale)
    named = replace(named, checks=family.checks)  # So that they can be listed as not made.
    return replace(model, family=named, estimator=EXTERNAL, given_outcome=fitted.response.outcome)


def noted(model: Model, *notes: str) -> Model:
    if not notes:
        return model
    return replace(model, source=replace(model.source, notes=(*model.source.notes, *notes)))


def _spec(fitted: ExternalFit) -> Spec:
    if not fitted.refit:
        return Spec()
    spec = Spec(fitted.family)
    if robust := fitted.robust:
        return replace(spec, errors=robust.kind, cluster=None if robust.groups is None else _GROUPS)
    return replace(spec, errors=ORDINARY) if fitted.family.working_likelihood else spec


def _lay_out(fitted: ExternalFit) -> tuple[list[int], tuple[Term, ...], tuple[Column, ...]]:
    """The positions of the columns that are not the intercept, with their terms."""
    if len(set(fitted.names)) < len(fitted.names):
        raise InputError("Two columns of this model have the same name. Rename one, and refit.")
    coded = {name: fitted.terms.get(name, Coding((name,), name, name)) for name in fitted.names}
    parts = {name: coding.term for name, coding in coded.items()}
    if fitted.design is not None and not fitted.baseline and all(parts.values()):
        ones = np.flatnonzero((fitted.design == 1).all(axis=0))
        parts |= {fitted.names[at]: () for at in ones[:1]}
    places = {key: at for at, key in enumerate(dict.fromkeys(filter(None, parts.values())))}
    slopes = [at for at, name in enumerate(fitted.names) if parts[name]]
    slopes.sort(key=lambda at: places[parts[fitted.names[at]]])
    columns = [
        _column(coded[name], places[parts[name]]) for name in (fitted.names[at] for at in slopes)
    ]
    terms = tuple(Term(tuple(_part(text, fitted) for text in key)) for key in places)
    return slopes, terms, (CONSTANT, *columns)


def _column(coding: Coding, term: int) -> Column:
    powers = frozenset({(Base(Name(coding.name)), 1)})
    column = Column(coding.name, coding.label, term, powers=powers, parts=coding.parts)
    return replace(column, alias=coding.alias)


def _part(text: str, fitted: ExternalFit) -> Node:
    """Parsed where our grammar allows, so that x is known as a relative of I(x ** 2)."""
    known = getattr(fitted.frame, "columns", None)
    if not fitted.terms or (known is not None and text in known):
        return Name(text)
    try:
        node = parse(text)[1]
    except InputError:
        return Name(text)
    match node:
        case Call("Q", ((_, Constant(str(name))),)):
            return Name(name)
    names = names_in(node)
    return node if names and (known is None or all(name in known for name in names)) else Name(text)


def _with_rows(
    fitted: ExternalFit, spec: Spec, formula: _Coded, columns: tuple[Column, ...], slopes: list[int]
) -> tuple[Design, Source]:
    """Rows keep their numbers in the user's data, whose other columns stay within reach."""
    assert fitted.design is not None
    rows = number_rows(fitted)
    height, used = rows.height, rows.used
    given: dict[str, Array | Labels] = {fitted.names[at]: fitted.design[:, at] for at in slopes}
    outcome = fitted.response.outcome if fitted.refit else None
    own = fitted.response.variables
    given |= own if outcome else {name: own[name] for name in names_in(*formula.strata)}
    if outcome:
        weights = None
        if fitted.weights is not None and np.any(fitted.weights != 1):
            given[weights := _WEIGHTS] = fitted.weights
        elif fitted.family.two_valued and not (outcome.factor or outcome.trials):
            given[weights := _ONE_TRIAL] = np.ones(fitted.n)
        formula = replace(formula, outcome=outcome.node, weights=weights)
    if height > fitted.n:
        # Only these columns are missing in the rows left out, so no innocent variable is blamed.
        given = {name: _filled(values, used, height) for name, values in given.items()}
        given[_COMPLETE] = _padded(np.nan, np.setdiff1d(rows.given, used), height, 0)
        given[OUTSIDE_SUBSET] = _padded(0.0, rows.given, height, np.nan)
        formula = replace(formula, marks=(_COMPLETE, OUTSIDE_SUBSET))
    if outcome and fitted.offset is not None and fitted.offset.any():
        given[_OFFSET] = _padded(fitted.offset, used, height, 0)
        formula = replace(formula, offsets=(Name(_OFFSET),))
    inputs = tuple(Name(name) for name in given if name != formula.weights)
    formula = replace(formula, inputs=inputs)
    if spec.cluster and fitted.robust and fitted.robust.groups is not None:
        given[spec.ways[0]] = _padded(fitted.robust.groups, used, height, 0)
    data = _empty_source([], height) if rows.frame is None else from_pandas(rows.frame)
    made = {name: partial(_variable, values) for name, values in given.items()}
    source = replace(overlaid(data, (), made), notes=(*fitted.notes, *rows.notes))
    return assemble(formula, outcome, columns, {}, {}, source), source


def _empty_source(names: list[str], height: int) -> Source:
    return Source(tuple(names), height, load_absent, pandas=True)


def _variable(values: Array | Labels, batch: Batch) -> Variable:
    return Variable(values)


def _filled(values: Array | Labels, used: Array, height: int) -> Array | Labels:
    """With a value that is in the middle, and that some row has, in each row left out."""
    if isinstance(values, Labels):
        return replace(values, codes=_padded(values.codes, used, height, 0).astype(np.intp))
    return _padded(values, used, height, np.quantile(values, 0.5, method="nearest"))


def _padded(values: Array | float, used: Array, height: int, filler: float) -> Array:
    whole = np.full(height, float(filler))
    whole[used] = values
    return whole


def _summary(fitted: ExternalFit, slopes: list[int]) -> Summary | None:
    """Cross-products that imply the slopes' covariance and estimates, if that is a valid one."""
    assert fitted.covariance is not None
    try:
        factor = np.linalg.cholesky(fitted.covariance[np.ix_(slopes, slopes)][::-1, ::-1])
    except np.linalg.LinAlgError:
        return None
    root = np.eye(len(slopes) + 2)
    root[1:-1, 1:-1] = inverse(factor[::-1, ::-1])
    root[1:-1, -1] = root[1:-1, 1:-1] @ fitted.estimates[slopes]
    return Summary(root) if np.isfinite(root).all() else None
