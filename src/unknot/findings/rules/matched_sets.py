"""Sets of one case and its controls, which call for conditional logistic regression."""

from dataclasses import dataclass, replace

import numpy as np

from unknot.data.names import quoted
from unknot.data.source import Batch
from unknot.data.variables import Array, Labels
from unknot.diagnostics.intraclass import groups_of, is_constant_in
from unknot.diagnostics.outcome_shape import has_single_events
from unknot.diagnostics.row_order import Columns, columns_of, has_fractions
from unknot.findings.case import Case
from unknot.findings.evidence import Earlier, Evidence
from unknot.findings.other_kinds import Trial, tried_in_full
from unknot.findings.rules.too_few_rows import blocks_of
from unknot.formula.syntax import Call, Chain, Constant, Node, names_in
from unknot.models.model import Model
from unknot.models.rows import eligible_rows

_MOST_ROWS = 50_000
_GLANCE = 100
_FEWEST_SETS = 15
_SMALL_SET = 6
"""Rows. A coefficient for each set inflates log odds ratios by about 1 / (rows - 1)."""
_MOST_CASES = 0.55
"""Of the rows. Pairs have half, and gaps can take more controls than cases."""
_MOST = 0.8
"""Of the sets, the share that must have the usual size, and one case."""


@dataclass(frozen=True)
class MatchedSets(Evidence):
    sets: int
    size: int
    matched_on: list[int]
    """The terms that are constant within each set."""
    trial: Trial | None
    """A Cox model with a stratum for each set, which has the conditional likelihood unless
    some set has several cases."""
    is_fitted: bool = False
    """Whether the model has a coefficient for each set."""


def find(case: Case, earlier: Earlier) -> list[MatchedSets]:
    """Sets that the model ignores."""
    formula = case.design.formula
    assert formula.outcome
    return _among(case, {*case.model.source.names} - {*names_in(formula.outcome, *formula.parts)})


def find_fitted(case: Case, earlier: Earlier) -> list[MatchedSets]:
    """Small sets with a coefficient each. Only the advised model is then worth judging."""
    plain = [at for at in blocks_of(case) if at not in case.design.hierarchy.related]
    found = [] if case.model.unpenalized else _among(case, {*case.design.variables_of(plain)})
    return [
        replace(each, is_fitted=True, severity="serious", final=bool(each.trial))
        for each in found
        if each.size <= _SMALL_SET
    ]


def _among(case: Case, names: set[str]) -> list[MatchedSets]:
    model = case.model
    if not (names and has_single_events(model)) or model.source.stream or model.n > _MOST_ROWS:
        return []
    if not _FEWEST_SETS <= model.events <= _MOST_CASES * model.n:
        return []
    columns, is_case = columns_of(model), _cases(model)
    for name in (each for each in columns.variables if each in names):
        first = columns.values(name, np.flatnonzero(is_case)[:_GLANCE])
        if has_fractions(first) or len(np.unique(first)) < _MOST * len(first):
            continue
        groups = groups_of(columns.values(name))
        events = np.bincount(groups, is_case)
        sizes = _set_sizes(model, name)
        size, kept = int(np.median(sizes)), max(model.n / sizes.sum(), _MOST)
        is_regular = size > 1 and np.mean(sizes == size) >= _MOST
        if is_regular and np.mean(events == 1) >= _MOST * kept and np.mean(events > 1) < 1 - _MOST:
            fixed = _constant_terms(case, columns, groups)
            found = MatchedSets(
                sets=len(sizes),
                size=size,
                matched_on=[at for at in fixed if name not in case.design.term_variables[at]],
                trial=_conditional(case, name, fixed) if events.max() == 1 else None,
                severity="caution",
                variables=[*dict.fromkeys([name, *case.design.variables_of(fixed)])],
            )
            return [found]
    return []


def _cases(model: Model) -> Array:
    def step(batch: Batch) -> list[Array]:
        block = model.design.code(batch)
        return [block.outcome[block.used] > 0]

    return np.concatenate(model.rows.run(step))


def _set_sizes(model: Model, name: str) -> Array:
    """Before gaps in the predictors cost any rows."""
    rows = model.source.whole
    codes = values.codes if isinstance(values := rows[name], Labels) else values
    return np.bincount(groups_of(codes[eligible_rows(model, rows)]))


def _constant_terms(case: Case, columns: Columns, groups: Array) -> list[int]:
    names = (name for name in case.design.formula.variables if name in columns.variables)
    constant = {name for name in names if is_constant_in(columns.values(name), groups)}
    return [at for at, each in enumerate(case.design.term_variables) if constant >= {*each}]


def _conditional(case: Case, name: str, fixed: list[int]) -> Trial | None:
    formula, outcome = case.design.formula, case.design.outcome
    assert outcome
    assert outcome.factor
    terms = tuple(term for at, term in enumerate(formula.terms) if at not in fixed)
    if not terms or case.protected & {*fixed}:
        return None
    status: Node = outcome.node
    if not (outcome.is_condition or outcome.factor.numbers == (0, 1)):
        event = outcome.factor.numbers[1] if outcome.factor.numbers else outcome.factor.names[1]
        status = Chain((status, Constant(event)), ("==",))
    written = replace(
        formula, outcome=Call("Surv", (("", Constant(1.0)), ("", status))), terms=terms
    )
    return tried_in_full(case.model, f"{written} + strata({quoted(name)})", "cox")
