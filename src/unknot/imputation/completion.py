"""From data with gaps to several completed copies, under a model that holds every formula given."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from unknot import limits
from unknot.data.cells.precision import Masked
from unknot.data.source import Batch, Imputations, Source
from unknot.data.streaming.streams import overlaid
from unknot.data.variables import Array, Labels, Variable, gaps
from unknot.design.screening import complete, refuse_empty
from unknot.engine.passes import small_matrices
from unknot.errors import InputError
from unknot.formula.functions import required_names
from unknot.formula.syntax import Name
from unknot.formula.terms import Formula, Term
from unknot.imputation.chain import Chain
from unknot.imputation.matching import DONORS
from unknot.imputation.relations import exact_relations
from unknot.imputation.table import Table, main_effect, tabulate, values_of
from unknot.models.fitting import design_for, fit_design
from unknot.models.spec import Spec
from unknot.progress import progress

SEED = 0


def imputable(formula: Formula) -> list[str]:
    """The predictors. A row that lacks its outcome, offset, weight or cluster is left out."""
    fixed = replace(formula, terms=()).required
    return [name for name in required_names(*formula.parts) if name not in fixed]


def why_not_imputed(spec: Spec, source: Source, columns: int, count: int) -> str:
    """Why data are beyond imputation, as a clause. It is empty if they are not."""
    if not source.has_rows:
        return "it needs the rows themselves"
    if source.stream:
        return "it needs the rows in memory, and not in a streamed file, a lazy frame or Spark"
    if columns > limits.IMPUTED_COLUMNS:
        return f"the model has {columns:,} columns, and the limit is {limits.IMPUTED_COLUMNS:,}"
    if (cells := source.height * columns * count) > limits.IMPUTED_CELLS:
        return (
            f"rows × columns × imputations come to {cells:,}, and the limit is "
            f"{limits.IMPUTED_CELLS:,}"
        )
    return ""


def imputed(spec: Spec, formulas: Sequence[Formula], source: Source) -> Source:
    """The observed data, with their imputations if the spec asks for any and any are needed."""
    source = source.observed
    if not spec.impute:
        return source
    terms = {frozenset(term.parts): term for each in formulas for term in each.terms}
    offsets = tuple(dict.fromkeys(offset for each in formulas for offset in each.offsets))
    formula = replace(formulas[0], terms=tuple(terms.values()), offsets=offsets)
    absorbed = tuple(dict.fromkeys(term for each in formulas for term in each.absorbed))
    formula = replace(formula, absorbed=absorbed, auxiliary=spec.auxiliary)
    _refuse_beyond_limits(spec, source, len(terms) + 1)
    source.variables(formula.variables)
    source.check_unchanged(formula.variables)
    with np.errstate(all="ignore"):
        eligible = complete(replace(formula, terms=()), source.whole)
    absent = {name: gaps(source.whole[name]) & eligible for name in imputable(formula)}
    absent = {name: where for name, where in absent.items() if where.any()}
    if not absent:
        return source
    random = np.random.default_rng(SEED)
    filled = _at_random(source, eligible, absent, random)
    plain = replace(spec, impute=0)
    design = design_for(plain, _with_main_effects(formula, list(absent)), filled)
    _refuse_beyond_limits(spec, source, len(design.columns))
    model = fit_design(plain, design, filled)
    if model.n_within <= len(design.columns):
        raise InputError(
            f"{model.n:,} rows are too few to impute from in a model of so many columns. Use "
            "fewer terms, or leave impute out."
        )
    table = tabulate(model, np.flatnonzero(eligible), absent)
    _refuse_wide_factors(table)
    with small_matrices(table.matrix.shape[1]):
        chain = Chain(table, exact_relations(table), random)
        drawn = [chain.impute() for _ in progress(range(spec.impute), "Imputation")]
    completed = tuple(_completed(source, absent, each) for each in drawn)
    counts = Counter({name: int(where.sum()) for name, where in absent.items()})
    rows = int(np.logical_or.reduce(list(absent.values())).sum())
    return replace(completed[0], imputations=Imputations(source, completed, counts, rows))


def _refuse_beyond_limits(spec: Spec, source: Source, columns: int) -> None:
    if reason := why_not_imputed(spec, source, columns, spec.impute):
        raise InputError(
            f"Multiple imputation is not possible, as {reason}. Leave impute out to use the "
            "complete cases."
        )


def _refuse_wide_factors(table: Table) -> None:
    for each in table.targets:
        others = table.matrix.shape[1] - len(each.columns)
        most = min(limits.IMPUTED_LEVELS, limits.IMPUTED_COEFFICIENTS // others + 1)
        if each.classes is not None and (levels := len(each.own) + 1) > most:
            raise InputError(
                f"{each.name} has {levels:,} levels, and to impute it in this model the limit is "
                f"{most}. Group its levels, or write addNA({Name(each.name)})."
            )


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
