"""Many rows lost to missing values, and whether imputation would bring them back.

It is a caution if a fifth of the rows lack only predictors, or 40% are lost, and serious if that
doubles the intervals. It is one grade more if the exposure's conclusion changes with the rows.
"""

from collections import Counter
from dataclasses import dataclass, replace
from math import comb
from typing import NamedTuple

import numpy as np

from unknot.data.source import Batch
from unknot.data.variables import Array, Labels, gaps
from unknot.design.outcome import OutcomeKind
from unknot.design.screening import OUTSIDE_SUBSET, ZERO_WEIGHT, complete
from unknot.diagnostics.gaps import DosingRows, LateStart, Skipped, division_of, skipped_among
from unknot.findings.actions import fit_without
from unknot.findings.case import Case
from unknot.findings.evidence import Earlier, Evidence
from unknot.findings.places import row_of
from unknot.findings.shifts import changes_conclusion
from unknot.formula.syntax import level_name, names_in
from unknot.imputation.completion import imputable
from unknot.inference.distributions import two_sided
from unknot.inference.kinds import infer
from unknot.models.cases import cases_in
from unknot.models.model import Model, Need
from unknot.models.rows import eligible_rows

_SERIOUS_WIDENING = 2
"""Of the intervals, by rows that lack only predictors."""
_SAMPLE, _FEWEST = 2_000, 8
_WORTH_IMPUTING = 5
"""Rows."""
_NOT_ASKED = 0.9
_APART = 0.3
"""SDs of the outcome, between the rows lost and the rest, that are worth a word."""
_MOST_ARMS, _UNEQUAL_LOSS = 5, 0.1
_NEARLY_ALL = 0.8
"""Past this share missing, too little of a variable is left to impute the rest from."""


class MoreRows(NamedTuple):
    """The exposure's effect without the covariates that have most gaps, in the rows of each fit."""

    terms: list[int]
    rows: int
    label: str
    complete: dict[str, float]
    larger: dict[str, float]
    changes_conclusion: bool


class ByOutcome(NamedTuple):
    """The outcome's mean in the rows that lack a predictor, and in the rest."""

    lost: float
    kept: float


class ByExposure(NamedTuple):
    """The levels of the exposure that lack the outcome most and least, and their shares."""

    name: str
    levels: tuple[str, str]
    shares: tuple[float, float]


@dataclass(frozen=True)
class MissingRows(Evidence):
    """Its variables are the main causes, the largest first."""

    lost: int
    eligible: int
    by_variable: dict[str, int]
    recoverable: int
    """The rows that lack only predictors."""
    lacking_only: dict[str, int]
    """The predictors that alone cost many rows, the most first, and how many."""
    sparse: list[str]
    """The predictors of which nearly all is missing."""
    imputation_helps: bool
    more_rows: MoreRows | None
    skipped: Skipped | None
    late: tuple[str, LateStart] | None
    """A predictor that is recorded only from some time or age."""
    by_outcome: ByOutcome | None
    by_exposure: ByExposure | None
    lost_level: str | None
    """A factor of a balanced design, whose gaps are as many as any level's rows."""


@dataclass(frozen=True)
class RowsOfAnotherKind(Evidence):
    """Rows that the outcome does not apply to, as the doses in a record of doses and samples."""

    lost: int
    eligible: int
    by_variable: dict[str, int]
    division: DosingRows | LateStart


@dataclass(frozen=True)
class ImputedBlindly(Evidence):
    """Values were imputed for a group that has none to learn from."""

    skipped: Skipped


def find(case: Case, earlier: Earlier) -> list[MissingRows | RowsOfAnotherKind | ImputedBlindly]:
    model, limit = case.model, case.limits.missing_share
    missing = dict(sorted(model.tally.missing.items(), key=lambda item: (-item[1], item[0])))
    eligible = model.tally.total - missing.pop(ZERO_WEIGHT, 0) - missing.pop(OUTSIDE_SUBSET, 0)
    lost = eligible - model.n
    if (imputed := model.source.imputations) and (skipped := skipped_among(model, imputed.counts)):
        return [ImputedBlindly(skipped, severity="caution", variables=[skipped.name])]
    if not missing or lost / eligible < limit / 2:
        return []
    main = [name for name, count in missing.items() if count >= max(missing.values()) / 10]
    predictors = [name for name in imputable(model.design.formula) if name in missing]
    recoverable, only = _recoverable(model, predictors) if predictors else (0, Counter())
    lacking_only = {name: count for name, count in only.most_common() if count >= lost / 4}
    usable = model.n + recoverable
    sparse = [
        name for name in predictors if missing[name] - (eligible - usable) > _NEARLY_ALL * usable
    ]
    # A row with no outcome tells nothing of the slopes, so losing it costs less.
    costly = recoverable / usable >= limit or lost / eligible >= 2 * limit
    if division := _division(model, main, lost / eligible):
        return [
            RowsOfAnotherKind(lost, eligible, missing, division, severity="note", variables=main)
        ]
    skipped = skipped_among(model, [name for name in main if name in predictors])
    late = _late(model, main[0]) if main[0] in predictors and not model.spec.subset else None
    helps = recoverable >= max(usable * limit / 4, _WORTH_IMPUTING) and not (
        sparse or skipped or late
    )
    arms = (
        _by_exposure(case, each, main) for each in case.design.variables_of(sorted(case.exposure))
    )
    by_exposure = next(filter(None, arms), None)
    severity = "caution" if costly or by_exposure else "note"
    if usable >= _SERIOUS_WIDENING**2 * model.n:
        severity = "serious"
    more = _more_rows(case, [name for name in predictors if missing[name] >= lost / 4])
    if more and more.changes_conclusion:
        severity = "caution" if severity == "note" else "serious"
    return [
        MissingRows(
            lost,
            eligible,
            missing,
            recoverable,
            lacking_only,
            sparse,
            helps,
            more,
            skipped,
            late,
            _by_outcome(case, predictors) if recoverable else None,
            by_exposure,
            next(
                (name for name in main if name in predictors and _lacks_a_level(model, name)), None
            ),
            severity=severity,
            variables=main,
        )
    ]


def _division(model: Model, gappy: list[str], lost: float) -> DosingRows | LateStart | None:
    """What marks the rows with no outcome, if they are nearly all that is lost."""
    outcome = model.design.formula.outcome
    if not outcome or model.spec.subset or gappy[0] not in names_in(outcome):
        return None
    sample = model.source.sample(_SAMPLE)
    is_most = gaps(sample[gappy[0]]).mean() >= _NOT_ASKED * lost
    return division_of(sample, gappy[0]) if is_most else None


def _late(model: Model, name: str) -> tuple[str, LateStart] | None:
    found = division_of(model.source.sample(_SAMPLE), name)
    return (name, found) if isinstance(found, LateStart) else None


def _more_rows(case: Case, gappy: list[str]) -> MoreRows | None:
    """Both fits lack the covariates, so that only the rows differ."""
    model, design = case.model, case.design
    terms = design.hierarchy.with_higher(case.droppable(design.terms_with(gappy)))
    asked = [design.firsts[at] for at in sorted(case.exposure) if case.is_slope(at)]
    is_plain = model.has(Need.FORMULA, Need.ONE_EQUATION) and model.converged and not case.saturated
    if not (asked and is_plain and case.has_estimates and (larger := fit_without(case, terms))):
        return None
    column = design.columns[asked[0]]
    names = [each.name for each in larger.design.columns]
    if larger.n == model.n or not larger.converged or column.name not in names:
        return None
    before = row_of(case.refitted(terms), asked[0])
    after = row_of(infer(larger).coefficients, names.index(column.name))
    if not np.isfinite([before["p_value"], after["p_value"]]).all():
        return None
    fits = before, row_of(case.coefficients, asked[0])
    changes = all(changes_conclusion(each, after, case.limits.alpha) for each in fits)
    return MoreRows(terms, larger.n, column.label, before, after, changes)


def _lacks_a_level(model: Model, name: str) -> bool:
    values = model.source.sample(_SAMPLE)[name]
    if not isinstance(values, Labels):
        return False
    sizes = np.unique(values.codes, return_counts=True)[1]
    return bool(len(sizes) > 2 and sizes[0] > 2 and np.ptp(sizes) == 0)


def _by_outcome(case: Case, predictors: list[str]) -> ByOutcome | None:
    """In a sample, if they differ clearly."""
    model, outcome = case.model, case.design.outcome
    if not outcome or outcome.kind is not OutcomeKind.NUMBER or outcome.trials or model.counted:
        return None
    sample = model.source.sample(_SAMPLE * 10)
    known = eligible_rows(model, sample)
    with np.errstate(all="ignore"):
        values = outcome.values(sample, model.design.learnt)[known] + outcome.centre
    absent = np.any([gaps(sample[name])[known] for name in predictors], axis=0)
    if min(absent.sum(), (~absent).sum()) < _FEWEST or not values.std() > 0:
        return None
    found = ByOutcome(values[absent].mean(), values[~absent].mean())
    apart = abs(found.lost - found.kept) / values.std()
    z = apart / np.sqrt(1 / absent.sum() + 1 / (~absent).sum())
    return found if apart >= _APART and two_sided(z, np.inf) < case.limits.alarm else None


def _by_exposure(case: Case, name: str, gappy: list[str]) -> ByExposure | None:
    """In a sample, if the outcome is lost at clearly different rates."""
    model, outcome = case.model, case.design.formula.outcome
    lacking = [each for each in names_in(outcome) if each in gappy] if outcome else []
    if not lacking or model.counted or model.source.variable(name).temporal:
        return None
    sample = model.source.sample(_SAMPLE * 10)
    known = ~gaps(values := sample[name])
    known &= complete(replace(model.design.formula, outcome=None, terms=()), sample)
    levels, codes, sizes = np.unique(
        (values.codes if isinstance(values, Labels) else values)[known],
        return_inverse=True,
        return_counts=True,
    )
    if not 2 <= len(levels) <= _MOST_ARMS:
        return None
    absent = np.any([gaps(sample[each])[known] for each in lacking], axis=0)
    shares = np.bincount(codes, absent) / sizes
    ends = [shares.argmax(), shares.argmin()]
    if (apart := np.ptp(shares)) < _UNEQUAL_LOSS:
        return None
    z = apart / (absent.std() * np.sqrt(np.sum(1 / sizes[ends])))
    if two_sided(z, np.inf) * comb(len(levels), 2) >= case.limits.alarm:
        return None
    most, least = (
        values.levels[at] if isinstance(values, Labels) else level_name(at) for at in levels[ends]
    )
    return ByExposure(name, (most, least), (shares.max(), shares.min()))


def _recoverable(model: Model, predictors: list[str]) -> tuple[int, Counter[str]]:
    """The rows that lack only predictors, and those that lack only each one."""
    counts = model.spec.weights if model.counted else None

    def step(batch: Batch) -> tuple[int, Array]:
        absent = np.array([gaps(batch[name]) for name in predictors]) & eligible_rows(model, batch)
        cases, lacking = cases_in(batch, counts), absent.sum(axis=0)
        return int(cases[lacking > 0].sum()), absent[:, lacking == 1] @ cases[lacking == 1]

    total, only = model.rows.run(step)
    return total, Counter(dict(zip(predictors, map(int, only), strict=True)))
