"""Censored times, unequal follow-up, codes and counts, in a model that is not meant for them."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from unknot.diagnostics.censoring import FollowUp
from unknot.findings.actions import action, question
from unknot.findings.case import Case
from unknot.findings.other_kinds import Trial
from unknot.findings.rules.outcome_type import (
    CensoredTimes,
    CodedOutcome,
    CountOutcome,
    OnesAndTwos,
    UnequalFollowUp,
    WrongOutcome,
)
from unknot.findings.wording.advice import Advice, finding
from unknot.inference.kinds import infer
from unknot.models.model import Need
from unknot.output.action import Action
from unknot.output.finding import Finding
from unknot.output.words import counted, effects, p_is, percent, plain, spelt


def word_outcome_type(case: Case, found: WrongOutcome) -> Finding:
    worded = _KINDS[type(found)](case, found)
    if not (trial := found.trial):
        untried = "Unknot could not fit one with these terms and options."
        return replace(worded, suggestion=f"{worded.suggestion} {untried}")
    family, details = trial.model.family, [*worded.details]
    figures = {**worded.evidence, "family": family.name, "formula": trial.formula}
    if change := found.change:
        figures |= {"term": case.design.names[change.term]}
        figures |= {"p_value": change.before, "p_value_refit": change.after}
        details.append(_comparison(case, found))
    if trial.whole and (lost := case.model.n - trial.model.n) > 0:
        figures["rows_lost"] = lost
        details.append(
            f"The {family.title} model leaves out {counted(lost, 'more row')}, as its outcome is "
            "missing there."
        )
    step = check_of(case, trial)
    return replace(
        worded, details=details, evidence=figures, action=step, lead_in="To check that model:"
    )


def check_of(case: Case, trial: Trial) -> Action | None:
    options = question(case, replace(case.design.formula, outcome=None))
    options |= dict.fromkeys(case.model.spec.options) | trial.spec.options
    return action(case.model, "check", trial.formula, options)


def _comparison(case: Case, found: WrongOutcome) -> str:
    assert found.trial
    assert found.change
    model, (term, before, after, differs) = found.trial.model, found.change
    name, scale = case.names([term]), model.family.scale
    said = f"{name} has {p_is(after)}, against {p_is(before)} in your model"
    if p_is(after) == p_is(before):
        said = f"{name} also has {p_is(after)}"
    if case.is_slope(term) and model.has(Need.ONE_EQUATION):
        column = model.design.firsts[term]
        (effect,) = effects([scale(infer(model).coefficients["estimate"][column])])
        label = model.design.columns[column].label
        tests = f"{p_is(after)}, against {p_is(before)} in your model"
        said = f"the {scale.name} for {label} is {effect} ({tests})"
    lead = "A conclusion changes: in" if differs else "In"
    return f"{lead} a {model.family.title} model, {said}."


def _event(follow_up: FollowUp) -> str:
    return f"{follow_up.status} = {follow_up.event_value}"


def _follow_up_figures(kind: str, follow_up: FollowUp) -> dict[str, Any]:
    return {
        "kind": kind,
        "time": follow_up.time,
        "status": follow_up.status,
        "event": follow_up.event_value.value,
        "censored": 1 - float(follow_up.events.mean()),
    }


def _censored_times(case: Case, found: CensoredTimes) -> Finding:
    follow_up = found.follow_up
    figures = _follow_up_figures("censored_time", follow_up)
    headline = f"{follow_up.time} looks like a censored time, but is fitted as a measurement."
    detail = (
        f"If {_event(follow_up)} marks the event, {percent(figures['censored'])} of the times "
        "ended without it, but the model takes them as times to the event."
    )
    advice = Advice("A Cox model allows for censoring.")
    if not (follow_up.events | follow_up.censored).all():
        advice = Advice(
            "A Cox model allows for censoring. It takes other kinds of event as censored too, so "
            "its hazards are cause-specific. Check which value is the event of interest."
        )
    return finding("outcome_type", found, headline, [detail], advice, figures)


def _unequal_follow_up(case: Case, found: UnequalFollowUp) -> Finding:
    follow_up, (low, high) = found.follow_up, found.deciles
    figures = _follow_up_figures("unequal_follow_up", follow_up) | {"deciles": [low, high]}
    headline = "The rows seem to be followed for unequal times, which the model ignores."
    detail = (
        f"If {_event(follow_up)} marks the event, then among the rows without one, "
        f"{follow_up.time} runs from {plain(low, 4)} to {plain(high, 4)} (10th to 90th "
        "percentile). A row that is followed for longer has more chance of an event."
    )
    advice = Advice("A Cox model uses the times.")
    return finding("outcome_type", found, headline, [detail], advice, figures)


def _codes(case: Case, found: CodedOutcome) -> Finding:
    name, codes = case.outcome, found.codes
    headline = f"{name} has only {spelt(len(codes))} values, but is fitted as a measurement."
    detail = f"A linear model takes the steps from {codes[0]} to {codes[-1]} as equal."
    suggestion = (
        "If they are ordered categories, an ordinal model gives the odds of a higher one. If they "
        "have no order, use a multinomial model."
    )
    if found.unordered:
        headline = f"{name} looks like a code for categories, but is fitted as a measurement."
        detail = (
            f"A linear model puts the values {codes[0]} to {codes[-1]} in order, in equal steps, "
            "so other codes would give other effects."
        )
        suggestion = "A multinomial model assumes no order."
    if found.unordered == "data":
        headline = f"The values of {name} do not behave as a scale, but are fitted as one."
        detail += " The predictors explain over twice as much with no order as in an ordinal model."
    kind = "unordered_codes" if found.unordered else "ordered_codes"
    figures = {"kind": kind, "codes": codes}
    return finding("outcome_type", found, headline, [detail], Advice(suggestion), figures)


def _counts(case: Case, found: CountOutcome) -> Finding:
    headline = f"{case.outcome} looks like a count, but is fitted as a measurement."
    detail = "Counts usually vary more where their mean is higher, which a linear model ignores."
    if found.negative:
        detail += f" Its fitted values are negative in {percent(found.negative)} of the rows."
    suggestion = "If it is a count, a Poisson model gives rate ratios."
    if found.overdispersed:
        suggestion = (
            "If it is a count, a negative binomial model gives rate ratios, and allows for more "
            "variance than a Poisson model does."
        )
    figures = {"kind": "count_outcome", "negative": found.negative}
    return finding("outcome_type", found, headline, [detail], Advice(suggestion), figures)


def _ones_and_twos(case: Case, found: OnesAndTwos) -> Finding:
    headline = f"{case.outcome} is only ever 1 or 2, but is fitted as a count."
    detail = "If those are codes for no and yes, the ratios here are not risk ratios."
    advice = Advice("For risk ratios, model whether the event occurred, here taken to be 2.")
    return finding("outcome_type", found, headline, [detail], advice, {"kind": "binary_codes"})


_KINDS: dict[type[WrongOutcome], Callable[[Case, Any], Finding]] = {
    CensoredTimes: _censored_times,
    UnequalFollowUp: _unequal_follow_up,
    CodedOutcome: _codes,
    CountOutcome: _counts,
    OnesAndTwos: _ones_and_twos,
}
