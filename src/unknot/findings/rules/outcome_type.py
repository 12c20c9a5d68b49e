"""An outcome that calls for another kind of model: censored times, a few codes, or counts.

The advised model is fitted first. A finding is a note unless a conclusion changes in it, a tenth of
the times are censored, 5% of the fitted counts are negative, or the codes have no order. A censored
time is serious if a conclusion changes too, or if half are censored. On large data the advised
model is tried on a sample and the strongest terms, and conclusions are not compared.
"""

from dataclasses import dataclass, replace

import numpy as np

from unknot import limits
from unknot.data.column_names import (
    names_categories,
    names_count,
    names_measure,
    names_survival,
)
from unknot.data.variables import Labels
from unknot.diagnostics.censoring import FollowUp, status_beside, time_beside
from unknot.diagnostics.codes import (
    are_counts,
    are_whole,
    codes_in,
    largest_fitted_count,
    share_below_zero,
)
from unknot.diagnostics.scale import on_log_scale, with_counts_logged
from unknot.findings.case import Case
from unknot.findings.evidence import Earlier, Evidence, NotChecked
from unknot.findings.other_kinds import Change, Trial, changes, tried
from unknot.findings.wrong_kind import WrongKind
from unknot.formula.syntax import Call, Chain, Constant, Name, call, names_in
from unknot.inference.distributions import chi_squared_tail
from unknot.inference.statistics import fit_measures
from unknot.models.excerpts import MOST_ROWS
from unknot.models.families.family import Check
from unknot.models.model import Need
from unknot.models.rows import gather, ranges

_MOST_CATEGORIES = 7
"""A scale with more points is commonly, and harmlessly, taken as a measurement."""
_CENSORED = 0.1
_HEAVILY_CENSORED = 0.5
_UNEQUAL_FOLLOW_UP = 2
"""How many times the ninth decile is the first, among the rows with no event."""
_ORDER_EXPLAINS = 0.5
"""Of what the predictors explain with no order assumed, the share that an order must keep."""
_ORDER_LOSES = 0.02
"""The share of the null deviance that is then worth a finding."""
_SCORE = 5
"""The median from which skewed whole numbers are as often scores or amounts as counts."""
_NEGATIVE = 0.05
"""The share of fitted counts below 0 at which the line predicts badly."""
_BEYOND = 5
"""Our choice: how many times the largest count a fitted one may be."""


@dataclass(frozen=True, kw_only=True)
class WrongOutcome(WrongKind):
    trial: Trial | None
    """The advised model, if it can be fitted."""
    change: Change | None
    """What that does to the test of the term that matters most."""
    doubtful: bool = False
    """If so, it is told only where it costs something, and takes over no finding about rows."""


@dataclass(frozen=True)
class CensoredTimes(WrongOutcome):
    follow_up: FollowUp


@dataclass(frozen=True)
class UnequalFollowUp(WrongOutcome):
    follow_up: FollowUp
    deciles: tuple[float, float]
    """The first and ninth, of the times with no event."""


@dataclass(frozen=True)
class CodedOutcome(WrongOutcome):
    codes: list[int]
    unordered: str
    """What speaks against an order: the `name`, the `data`, or nothing."""


@dataclass(frozen=True)
class CountOutcome(WrongOutcome):
    negative: float
    """The share of the line's fitted values that are below 0."""
    overdispersed: bool


@dataclass(frozen=True)
class OnesAndTwos(WrongOutcome):
    """A yes or no that is coded 1 and 2, and fitted as a count."""


def find(case: Case, earlier: Earlier) -> list[Evidence]:
    model, outcome = case.model, case.design.outcome
    assert outcome
    names = names_in(outcome.node)
    if len(names) != 1 or outcome.trials or not model.has(Need.MEAN):
        return []
    found: WrongOutcome | None
    if outcome.factor:
        found = _unequal_follow_up(case, names[0])
        return [found] if found else []
    found = _censored_times(case, names[0])
    if not found and model.family.normal and isinstance(outcome.node, Name):
        found = _whole_numbers(case, names[0])
    elif not found and model.checks(Check.EXCESS_ZEROS) and isinstance(outcome.node, Name):
        found = _ones_and_twos(case, outcome.node)
    if not found:
        is_time = model.family.normal and names_survival(names[0])
        return [NotChecked("censoring", "as no status was found for this time")] if is_time else []
    if trial := found.trial:
        advised = trial.model if trial.whole and not found.doubtful else None
        found = replace(found, advised=advised, new_distribution=True)
    # A scale or a count can be fitted as a line, so it is told only with a better model.
    return [found] if found.severity != "note" or (found.trial and not found.doubtful) else []


def _survival_trial(case: Case, follow_up: FollowUp) -> Trial | None:
    if case.model.source.height > limits.SURVIVAL_ROWS:
        return None
    outcome = Call("Surv", (("", Name(follow_up.time)), ("", follow_up.event)))
    return tried(case.model, outcome, "cox")


def _is_lost(change: Change | None) -> bool:
    return bool(change and change.changes_conclusion)


def _censored_times(case: Case, name: str) -> CensoredTimes | None:
    if not (follow_up := status_beside(case.model, name)):
        return None
    if follow_up.status in case.design.variables_of(case.protected):
        return None
    trial = _survival_trial(case, follow_up)
    change, censored = changes(case, trial), 1 - follow_up.events.mean()
    severity = "caution" if _is_lost(change) else "note"
    if censored >= _CENSORED:
        severity = "serious" if _is_lost(change) or censored >= _HEAVILY_CENSORED else "caution"
    variables = [name, follow_up.status]
    return CensoredTimes(
        follow_up, trial=trial, change=change, severity=severity, variables=variables
    )


def _unequal_follow_up(case: Case, name: str) -> UnequalFollowUp | None:
    """An offset is taken to allow for the times already."""
    if case.design.formula.offsets or not (follow_up := time_beside(case.model, name)):
        return None
    low, high = np.quantile(follow_up.times[follow_up.censored], [0.1, 0.9], method="nearest")
    if high < _UNEQUAL_FOLLOW_UP * low or not (trial := _survival_trial(case, follow_up)):
        return None
    change = changes(case, trial)
    return UnequalFollowUp(
        follow_up,
        (float(low), float(high)),
        trial=trial,
        change=change,
        severity="caution" if _is_lost(change) else "note",
        variables=[name, follow_up.time],
    )


def _whole_numbers(case: Case, name: str) -> WrongOutcome | None:
    model = case.model
    sample = model.source.sample(64)[name]
    if isinstance(sample, Labels) or not are_whole(sample[np.isfinite(sample)]):
        return None
    values = gather(model, [Name(name)], most=MOST_ROWS)[1][:, 0]
    if are_counts(name, values) and not names_categories(name) and (found := _counts(case, name)):
        return replace(found, doubtful=bool(np.median(values) >= _SCORE and not names_count(name)))
    codes = codes_in(values)
    if not codes or (len(codes) > _MOST_CATEGORIES and not names_categories(name)):
        return None
    if ranges(model, [Name(name)]).tolist() != [[codes[0], codes[-1]]]:
        return None
    return _codes(case, name, codes)


def _ones_and_twos(case: Case, name: Name) -> OnesAndTwos | None:
    model = case.model
    if not 1 < model.totals.outcome / model.base.summary.weight < 2:
        return None
    if {*gather(model, [name], most=MOST_ROWS)[1][:, 0]} != {1, 2}:
        return None
    trial = tried(model, call("I", Chain((name, Constant(2.0)), ("==",))), model.family.name)
    change = changes(case, trial)
    return OnesAndTwos(trial=trial, change=change, severity="serious", variables=[name.name])


def _counts(case: Case, name: str) -> CountOutcome | None:
    """Numbers that vary far less than Poisson counts are better left to the line."""
    least, most = ranges(case.model, [Name(name)])[0]
    if least < 0:
        return None
    trial = tried(case.model, Name(name), "poisson")
    if not trial or trial.model.pearson_dispersion < 1 / case.limits.dispersion:
        return None
    p_value = chi_squared_tail(trial.model.pearson, trial.model.df_residual)
    if overdispersed := bool(p_value < case.limits.alarm):
        trial = tried(case.model, Name(name), "negative_binomial")
    if trial and trial.whole and not _fits_better(case, trial, most):
        # Under a log link, a count that grows in step with a size needs that size's logarithm.
        if not (logged := on_log_scale(trial.model) or with_counts_logged(trial.model)):
            return None
        trial = trial._replace(formula=logged.design.formula.text, model=logged)
        if not _fits_better(case, trial, most):
            return None
    change, negative = changes(case, trial), share_below_zero(case.model, name)
    severity = "caution" if _is_lost(change) or negative >= _NEGATIVE else "note"
    return CountOutcome(
        negative, overdispersed, trial=trial, change=change, severity=severity, variables=[name]
    )


def _fits_better(case: Case, trial: Trial, largest: float) -> bool:
    """Counts are a unit apart, so a normal density stands in for their probability.

    A negative binomial model can be likely though it predicts far beyond any count.
    """
    if largest_fitted_count(trial.model) > _BEYOND * largest:
        return False
    line, counts = (fit_measures(each)["aic"] for each in (case.model, trial.model))
    return not counts > line


def _codes(case: Case, name: str, codes: list[int]) -> CodedOutcome:
    """A line through codes with no order means nothing. Through a scale, it seldom misleads."""
    trial, free = (tried(case.model, Name(name), each) for each in ("ordinal", "multinomial"))
    unordered = ""
    if names_categories(name):
        unordered = "name"
    elif trial and free and not names_measure(name) and _order_fails(case, trial, free, len(codes)):
        unordered = "data"
    trial = free if unordered else trial
    change = changes(case, trial)
    severity = "caution" if unordered or _is_lost(change) else "note"
    if unordered == "name" and _is_lost(change):
        severity = "serious"
    return CodedOutcome(
        codes, unordered, trial=trial, change=change, severity=severity, variables=[name]
    )


def _order_fails(case: Case, ordered: Trial, free: Trial, levels: int) -> bool:
    """Each coefficient lowers the deviance by about 1 by chance."""
    slopes = ordered.model.base.working.rank - 1
    extra = slopes * (levels - 2)
    lost = ordered.model.deviance - free.model.deviance
    kept = ordered.model.null_deviance - ordered.model.deviance - slopes
    large = kept < _ORDER_EXPLAINS * (kept + lost - extra)
    large &= lost - extra >= _ORDER_LOSES * ordered.model.null_deviance
    return bool(large and chi_squared_tail(lost, extra) < case.limits.alarm**2)
