"""A group of collinear terms, with its symptoms."""

from collections.abc import Iterator, Sequence
from math import isclose
from typing import Any

import numpy as np

from unknot.collinearity.lags import DistributedLag
from unknot.collinearity.trends import Trend
from unknot.findings.case import Case
from unknot.findings.places import Effect, column_at, label_at
from unknot.findings.rules.overlap.choices import Choice
from unknot.findings.rules.overlap.cost import Cost, agrees, is_lost
from unknot.findings.rules.overlap.pairwise import AssociatedFactors, Correlations
from unknot.findings.rules.overlap.roles import is_fixed_effects
from unknot.findings.rules.overlap.rule import Overlap, shows_choices
from unknot.findings.wording.advice import finding
from unknot.findings.wording.overlap_advice import advise, with_interval
from unknot.findings.wording.overlap_tables import (
    choices_table,
    contrasts_table,
    exposure_table,
    slope_label,
    vif_table,
)
from unknot.findings.wording.sign_reversal import reversal_figures, what_differs, what_reverses
from unknot.models.model import Need
from unknot.output.finding import Finding
from unknot.output.tables import Table
from unknot.output.words import capital, counted, factor, listed, number, p_is, percent, share
from unknot.remedy.overfitting import excess_error

UNCENTRED = (
    "The model has no intercept, so its VIFs are uncentred: predictors whose means are far from "
    "zero inflate each other even if they are uncorrelated."
)
_MOST_GROUPS = 4
_STRONG, _VERY_STRONG = 0.7, 0.9
"""The lowest and the highest of the usual rules of thumb for a pairwise correlation."""
_APART = 0.4
"""A relative difference, at which a weighted VIF would seem at odds with the correlations."""
_NULL = 0.8
"""A p-value, beyond which an estimate has no sign to speak of."""


def word_overlap(case: Case, found: Overlap) -> Finding:
    terms = list(found.vifs)
    noun = "predictor" if len(case.design.variables_of(terms)) == len(terms) else "term"
    names = listed((case.design.labels[term] for term in terms), most=7)
    headline = f"{capital(counted(len(terms), noun, words=True))} are collinear: {names}."
    pairwise = _pairwise(case, found) if case.model.base.constant else UNCENTRED
    details = [" ".join(filter(None, [pairwise, _inflation(case, found)])), *_symptoms(case, found)]
    details.append(_other_groups(case, found.other_groups))
    if found.reversals:
        details.append(
            f"{what_reverses(case, found.reversals)} {what_differs(case, found.reversals)}"
        )
    figures = _figures(case, found)
    if lag := found.lag:
        details = [details[0], _lags(case, lag)]
        figures |= {"situation": "distributed_lag", "cumulative_effect": lag.total}
    elif absorbed := _absorbed(case, found):
        headline = absorbed
    elif trend := found.trend:
        details.insert(1, _common_trend(case, trend))
        figures |= {"situation": "common_trend", "time": trend.time}
    return finding("overlap", found, headline, details, advise(case, found), figures)


def _lags(case: Case, lag: DistributedLag) -> str:
    figures = with_interval(case, Effect(*(lag.total[key] for key in Effect._fields)))
    return (
        f"{case.names(lag.terms)} are one series at several lags (a distributed lag). Their "
        f"cumulative effect: one unit more of each {_change(case)} {figures}."
    )


def _change(case: Case) -> str:
    if quantity := case.model.family.scale.quantity:
        return f"multiplies the {quantity} by"
    return f"changes {case.outcome if case.design.outcome else 'the linear predictor'} by"


def _absorbed(case: Case, found: Overlap) -> str | None:
    """A headline for one number that is collinear with nothing but fixed effects."""
    effects = [term for term in found.vifs if is_fixed_effects(case, term)]
    numbers = [term for term in found.vifs if term not in effects]
    if not (effects and len(numbers) == 1 and case.is_slope(numbers[0])):
        return None
    absorbed = 1 - 1 / case.attribution.on_group(effects)[0][numbers[0]]
    return (
        f"The fixed effects of {case.names(effects)} absorb {percent(absorbed)} of the variation "
        f"in {case.names(numbers)}."
    )


def _other_groups(case: Case, groups: list[list[int]]) -> str | None:
    said = [listed((case.design.labels[at] for at in each), most=5) for each in groups]
    if rest := said[_MOST_GROUPS:]:
        said[_MOST_GROUPS:] = [counted(len(rest), "more group")]
    return f"Also collinear: {'; '.join(said)}." if said else None


def _common_trend(case: Case, trend: Trend) -> str:
    verb = "moves" if len(trend.terms) == 1 else "move"
    return (
        f"This is a common trend: {case.names(trend.terms)} {verb} with time (|r| with "
        f"{trend.time} is {share(trend.weakest)} or more). Changes from one period to the next may "
        "be less alike."
    )


def _pairwise(case: Case, found: Overlap) -> str | None:
    match found.pairwise:
        case Correlations(closest, weakest):
            first = next(iter(closest.values()))
            if len(found.vifs) == 2:
                return f"Their correlation is {share(first)}."
            if weakest >= _VERY_STRONG:
                return f"Every pair has |r| of {share(weakest)} or more."
            if abs(first) < _STRONG:
                return f"No pair is beyond |r| = {share(abs(first))}, so correlations miss this."
            pairs = [
                f"{case.names(pair)} (r = {share(r)})"
                for pair, r in closest.items()
                if abs(r) >= _STRONG
            ]
            lead = "Close pairs include" if pairs[1:] else "The closest pair is"
            return f"{lead} {', '.join(pairs)}."
        case AssociatedFactors(terms, v, test):
            tested = f"; χ² {number(test.statistic)}, {p_is(test.p_value)}" if test else ""
            return f"{case.names(terms)} are associated (Cramér's V {share(v)}{tested})."
    return None


def _inflation(case: Case, found: Overlap) -> str:
    term, vif = found.lead, found.vifs[found.lead]
    measure = "variance inflation factor (VIF)" if found.is_first else "VIF"
    said = f"The {measure} of {case.design.labels[term]} is {number(vif)}"
    if case.design.df[term] > 1:
        said += f" for its worst contrast ({number(case.inflation.essential[term])} on average)"
    elif not isclose(vif, case.base_inflation.worst[term], rel_tol=_APART):
        said += f" under the fit's weights ({number(case.base_inflation.worst[term])} without)"
    explainers = found.explainers[term]
    if explainers and {term, *explainers} != {*found.vifs}:
        said += f", mostly from {listed((case.design.labels[at] for at in explainers), most=3)}"
    if case.has_effects or case.design.outcome or case.goal == "predict" or np.isinf(vif):
        return f"{said}."
    return f"{said}, which makes an interval {factor(np.sqrt(vif))} wider."


def _symptoms(case: Case, found: Overlap) -> Iterator[str | Table | None]:
    """Only those that bear on the question."""
    aside = case.exposure and found.lead not in case.exposure
    if case.goal == "predict" or aside or len(case.design.variables_of(found.vifs)) == 1:
        return
    if case.design.outcome and not case.has_estimates:
        return
    if found.exposure:
        if choice := found.exposure.choice:
            yield _about_exposure(case, found, choice, found.exposure.covariates)
        yield exposure_table(case, found)
        yield contrasts_table(case, found)
        return
    if found.cost is Cost.CONCLUSION and len(found.members) < 2:
        yield "They are jointly significant, but none is individually."
    yield _significance(case, found)
    if shows_choices(case, found):
        yield choices_table(case, found) if found.choices else vif_table(case, found)
        yield " ".join(_changes(case, found))
        yield _joint_effect(case, found)


def _about_exposure(case: Case, found: Overlap, choice: Choice, others: list[int]) -> str | None:
    """What the collinearity does to the conclusion about it."""
    name, alpha = case.design.labels[found.lead], case.limits.alpha
    rest, them = case.names(others), "them" if others[1:] else "it"
    if others[1:] and len(others) + 1 == len(found.vifs):
        rest = "the others"
    now, then = (each.p_value < alpha for each in choice[:2])
    verdicts = {
        np.sign(each.estimate) * (each.p_value < alpha)
        for each in (choice.adjusted, *found.without_each.values())
    }
    if len(verdicts) > 1 and not is_lost(choice, alpha):
        return f"The conclusion about {name} depends on which of the others are held fixed."
    if agrees(choice, alpha):
        return f"{name} is significant, with the same sign, with {rest} or without {them}."
    if is_lost(choice, alpha):
        return (
            f"Without {rest}, {name} is significant. With {them}, the interval includes both "
            "that estimate and no effect."
        )
    if not (now or then):
        return f"{name} is not significant with {rest}, nor without {them}."
    if found.reversals:
        return None
    if now and then:
        return f"Sign reversal: without {rest}, {name} is significant in the other direction."
    if now:
        return f"{name} is significant with {rest}, but not without {them} (suppression)."
    return f"{name} is significant without {rest}, but not in the full model."


def _significance(case: Case, found: Overlap) -> str | None:
    """The joint test of some of a group's members, against their separate tests."""
    joint, members, alpha = found.joint_test, found.members, case.limits.alpha
    if not joint or len(members) < 2 or np.isnan(joint.test.p_value):
        return None
    who, result = "They", p_is(joint.test.p_value)
    if held := [term for term in found.vifs if term not in members]:
        who = f"With {case.names(held)} held fixed, {case.names(members)}"
    if joint.test.p_value >= alpha:  # Separation may have left few rows to judge by.
        return None if case.model.separation else f"{who} are not jointly significant ({result})."
    jointly = f"{who} are jointly significant ({result})"
    significant = [term for term in members if joint.p_values[term] < alpha]
    others = [term for term in members if term not in significant]
    if not others:
        return f"{jointly}, and so is each individually."
    if np.isnan(list(joint.p_values.values())).any():
        return f"{jointly}."
    if not significant:
        none = "neither" if len(members) == 2 else "none"
        return f"{jointly}, but {none} is individually: the data cannot say which matters."
    if len(others) < len(significant):
        return f"{jointly}, and so is each individually, except {case.names(others)}."
    if len(significant) > len(found.explainers):
        return f"{jointly}, and {len(significant):,} of them are individually."
    return f"{jointly}, but individually only {case.names(significant)} {_are(significant)}."


def _are(terms: Sequence[object]) -> str:
    return "is" if len(terms) == 1 else "are"


def _changes(case: Case, found: Overlap) -> Iterator[str]:
    alpha = case.limits.alpha
    reversed_, suppressed = [], []
    told = {each.term for each in found.reversals}
    for place, (now, then, _) in found.choices.items():
        if column_at(case.model, place).term in told:
            continue
        if then.p_value < alpha <= now.p_value < _NULL and now.estimate * then.estimate < 0:
            reversed_.append(slope_label(case, place))
        elif now.p_value < alpha <= then.p_value:
            suppressed.append(slope_label(case, place))
    if reversed_:
        yield f"With the others, the sign is reversed but uncertain for {listed(reversed_)}."
    if suppressed:
        names = listed(suppressed)
        yield f"{names} {_are(suppressed)} significant only with the others (suppression)."


def _joint_effect(case: Case, found: Overlap) -> str | None:
    if not (effect := found.joint_effect):
        return None
    who = (
        "each" if len(found.members) == len(found.vifs) else f"each of {case.names(found.members)}"
    )
    figures = with_interval(case, Effect(*(effect[key] for key in Effect._fields)))
    return f"Joint effect: one SD more of {who}, all else held fixed, {_change(case)} {figures}."


def _figures(case: Case, found: Overlap) -> dict[str, Any]:
    names, labels = case.design.names, case.design.labels
    figures: dict[str, Any] = {
        "terms": [names[at] for at in found.vifs],
        "vif": np.array(list(found.vifs.values())),
        "explained_by": {
            labels[term]: [labels[at] for at in by] for term, by in found.explainers.items()
        },
    }
    if joint := found.joint_test:
        tested = [names[at] for at in found.members]
        figures["joint_test"] = joint.test._asdict() | {"kind": joint.kind, "terms": tested}
    if choices := {slope_label(case, at): each for at, each in found.choices.items()}:
        figures["kept_alone"] = {name: each.without.estimate for name, each in choices.items()}
        figures["kept_alone_ci"] = {name: [*each.without[1:3]] for name, each in choices.items()}
        figures["ci_ratio"] = {name: each.ci_ratio for name, each in choices.items()}
    if found.reversals:
        figures["reversals"] = reversal_figures(case, found.reversals)
    if found.other_groups:
        figures["other_groups"] = [[names[at] for at in each] for each in found.other_groups]
    if found.joint_effect:
        figures["joint_effect"] = found.joint_effect
    if (cost := found.exposure) and not np.isnan(cost.ci_ratio):
        figures["exposure_without"] = {
            "exposure": names[cost.term],
            "dropped": case.design.variables_of(cost.covariates),
            "ci_ratio": cost.ci_ratio,
            "coefficients": {
                label_at(case.model, at, column_at(case.model, at).name): each.without._asdict()
                for at, each in cost.choices.items()
            },
            **(cost.choice.without._asdict() if cost.choice else {}),
        }
    if found.without_each:
        without = found.without_each.items()
        figures["exposure_without_each"] = {names[at]: each._asdict() for at, each in without}
    if case.goal == "predict" and case.model.has(Need.OUTCOME):
        figures["excess_error"] = excess_error(case.model)
    return figures
