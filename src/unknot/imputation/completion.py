"""From data with gaps to several completed copies, under a model that holds every formula given."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from unknot.data.cells.precision import Masked
from unknot.data.source import Batch, Imputations, Source
from unknot.data.streaming.streams import overlaid
from unknot.data.variables import Array, Labels, Variable, gaps
from unknot.design.screening import complete, refuse_empty
from unknot.engine.passes import small_matrices
from unknot.errors import InputError
from unknot.formula.functions import required_names
from unknot.formula.terms import Formula, Term
from unknot.imputation.chain import Chain
from unknot.imputation.dummies import keep_exclusive, with_dummies_apart
from unknot.imputation.matching import DONORS
from unknot.imputation.refusals import beyond_limits, unsuited
from unknot.imputation.relations import exact_relations
from unknot.imputation.table import ImputationTable, main_effect, tabulate, values_of
from unknot.models.fitting import design_for, fit_design
from unknot.models.options import FREQUENCY
from unknot.models.spec import Spec
from unknot.progress import progress

SEED = 0
_TRIED_ROWS = 100_000


class _RefusalError(InputError):
    """Imputing is past a limit, or would be biased."""


def imputable(formula: Formula) -> list[str]:
    """The predictors. A row that lacks its outcome, offset, weight or cluster is left out."""
    fixed = replace(formula, terms=()).required
    return [name for name in required_names(*formula.parts) if name not in fixed]


def why_not_imputed(spec: Spec, source: Source, formula: Formula, columns: int) -> str:
    """Why imputing would fail, or nothing. Only small data get a trial."""
    try:
        _refuse(beyond_limits(source, columns, spec.impute))
        if source.height <= _TRIED_ROWS and spec.weight_type != FREQUENCY:
            _prepare(spec, [formula], source, np.random.default_rng(SEED))
    except InputError as error:
        return str(error)
    return ""


def imputed(spec: Spec, formulas: Sequence[Formula], source: Source) -> Source:
    """The observed data, with their imputations if the spec asks for any and any are needed."""
    source = source.observed
    if not spec.impute:
        return source
    random = np.random.default_rng(SEED)
    try:
        prepared = _prepare(spec, formulas, source, random)
    except _RefusalError as error:
        raise InputError(f"{error} Leave impute out to use the complete cases.") from None
    if not prepared:
        return source
    table, absent = prepared
    with small_matrices(table.matrix.shape[1]):
        chain = Chain(table, exact_relations(table), random)
        draws = chain.imputations()
        drawn = [next(draws) for _ in progress(range(spec.impute), "Imputation")]
    for formula, each in product(formulas, drawn):
        keep_exclusive(formula, source, absent, each, random)
    completed = tuple(_completed(source, absent, each) for each in drawn)
    counts = Counter({name: int(where.sum()) for name, where in absent.items()})
    rows = int(np.logical_or.reduce(list(absent.values())).sum())
    imputations = Imputations(source, completed, counts, rows, chain.methods())
    return replace(completed[0], imputations=imputations)


def _prepare(
    spec: Spec, formulas: Sequence[Formula], source: Source, random: np.random.Generator
) -> tuple[ImputationTable, dict[str, Array]] | None:
    """The table, and where each variable is to be imputed. None if nowhere."""
    terms = {frozenset(term.parts): term for each in formulas for term in each.terms}
    offsets = tuple(dict.fromkeys(offset for each in formulas for offset in each.offsets))
    formula = replace(formulas[0], terms=tuple(terms.values()), offsets=offsets)
    absorbed = tuple(dict.fromkeys(term for each in formulas for term in each.absorbed))
    formula = replace(formula, absorbed=absorbed, auxiliary=spec.auxiliary)
    _refuse(beyond_limits(source, len(terms) + 1, spec.impute))
    source.variables(formula.variables)
    source.check_unchanged(formula.variables)
    with np.errstate(all="ignore"):
        eligible = complete(replace(formula, terms=()), source.whole)
    absent = {name: gaps(source.whole[name]) & eligible for name in imputable(formula)}
    absent = {name: where for name, where in absent.items() if where.any()}
    if not absent:
        return None
    formula = with_dummies_apart(formula, absent)
    filled = _at_random(source, eligible, absent, random)
    plain = replace(spec, impute=0)
    design = design_for(plain, _with_main_effects(formula, list(absent)), filled)
    _refuse(beyond_limits(source, len(design.columns), spec.impute))
    model = fit_design(plain, design, filled)
    if model.n_within <= len(design.columns):
        raise InputError(
            f"{model.n:,} rows are too few to impute from in a model of so many columns. Use "
            "fewer terms, or leave impute out."
        )
    table = tabulate(model, np.flatnonzero(eligible), absent)
    _refuse(unsuited(table))
    return table, absent


def _refuse(reasons: Iterator[str]) -> None:
    if reason := next(reasons, None):
        raise _RefusalError(f"Multiple imputation is not possible, as {reason}.")


def _with_main_effects(formula: Formula, names: list[str]) -> Formula:
    """With an intercept too, so that it holds the formula however that is coded."""
    mains = [Term((main_effect(formula, name),)) for name in names]
    terms = {term.parts: term for term in (*formula.terms, *mains)}.values()
    ordered = tuple(sorted(terms, key=lambda term: len(term.parts)))
    return replace(formula, terms=ordered, intercept=True)


def _at_random(
    source: Source, eligible: Array, absent: Mapping[str, Array], random: np.random.Generator
) -> Source:
    """Filled with observed values, so that a design can be learnt and its faults named."""
    drawn = {}
    for name, where in absent.items():
        values = values_of(source.variable(name), source.height)[eligible & ~where]
        if not len(values):
            refuse_empty(int(eligible.sum()), Counter({name: int(where.sum())}), source)
        if len(values) < DONORS:
            raise InputError(
                f"{name} has a value in only {len(values)} of the rows that can be used, which is "
                "too few to impute the rest from. Leave it out."
            )
        drawn[name] = random.choice(values, where.sum())
    return _completed(source, absent, drawn)


def _completed(source: Source, absent: Mapping[str, Array], drawn: Mapping[str, Array]) -> Source:
    columns = {name: partial(_filled, name, absent[name], drawn[name]) for name in absent}
    return overlaid(source, list(absent), columns)


def _filled(name: str, where: Array, drawn: Array, batch: Batch) -> Variable:
    variable = batch.source.variable(name)
    values = values_of(variable, len(batch)).astype(drawn.dtype)
    values[where] = drawn
    if isinstance(variable.values, Labels):
        return replace(variable, values=replace(variable.values, codes=values))
    left = gaps(batch[name]) & ~where
    if values.dtype.kind != "f":
        return replace(variable, values=Masked(values, left))
    values[left] = np.nan
    return replace(variable, values=values)
