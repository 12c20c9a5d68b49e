"""A group of collinear terms, with its symptoms."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from unknot.findings.case import Case
from unknot.findings.rules.overlap.rule import MOST_DETAILED, Effects, JointTest, Overlap
from unknot.findings.rules.overlap.symptoms import (
    AssociatedFactors,
    Changes,
    NoStrongPair,
    OppositeSigns,
    Pattern,
)
from unknot.findings.wording.advice import finding
from unknot.findings.wording.overlap_advice import advise
from unknot.output.finding import Finding
from unknot.output.tables import Column, Table
from unknot.output.words import (
    capital,
    counted,
    effects,
    exact_percent,
    fixed,
    listed,
    number,
    p_is,
    share,
)

UNCENTRED = (
    "The model has no intercept, so its VIFs are uncentred: predictors whose means are far from "
    "zero inflate each other even if they are uncorrelated."
)


def word_overlap(case: Case, found: Overlap) -> Finding:
    terms = list(found.vifs)
    noun = "predictor" if len(found.variables) == len(terms) else "term"
    names = listed((case.design.labels[term] for term in terms), most=12)
    headline = f"{capital(counted(len(terms), noun, words=True))} overlap: {names}."
    advice = advise(case, found.decision)
    details = list(_details(case, found))
    return finding("overlap", found, headline, details, advice, _figures(case, found))


def _details(case: Case, found: Overlap) -> Iterator[str | Table | None]:
    terms, estimated = list(found.vifs), found.effects
    held = [term for term in terms if estimated and term not in estimated.members]
    if estimated and estimated.joint_test:
        yield _significance(case, estimated.joint_test, held)
    yield _table(case, found)
    if estimated and estimated.choices:
        but = f", other than {case.names(held)}" if held else ""
        yield (
            f"'Kept alone' is refitted without the rest of the group{but}. The CI ratio is the "
            "width of the interval now over its width then."
        )
    if len(found.explainers) < len(terms):
        yield f"The table has the {MOST_DETAILED} most inflated."
    if (case.design.df[terms] > 1).any():
        yield "Each VIF is that of the term's worst contrast, since some have several."
    yield _pattern(case, found.pattern) if case.model.base.constant else UNCENTRED
    if estimated:
        yield from _changes(case, estimated.changes)
        yield _joint_effect(case, estimated)


def _table(case: Case, found: Overlap) -> Table:
    explained_by = _explained_by(case, found)
    vifs = [found.vifs[term] for term in found.explainers]
    data = {"term": list(explained_by), "vif": vifs, "explained_by": list(explained_by.values())}
    columns: list[Column] = []
    if found.predictors_only:
        data["widening"] = np.sqrt(vifs)
        columns = [Column("widening")]
    elif found.effects and (choices := found.effects.choices):
        data["adjusted"] = case.effect(choices.adjusted)
        data["kept_alone"] = case.effect(choices.without_others)
        data["widening"] = choices.ci_ratio
        adjusted = Column("adjusted", case.effect_name)
        columns = [adjusted, Column("kept_alone"), Column("widening", "CI ratio")]
    return Table(data, ["term", "vif", *columns, "explained_by"])


def _explained_by(case: Case, found: Overlap) -> dict[str, list[str]]:
    labels = case.design.labels
    return {labels[term]: [labels[at] for at in by] for term, by in found.explainers.items()}


def _figures(case: Case, found: Overlap) -> dict[str, Any]:
    names = case.design.names
    explained_by = _explained_by(case, found)
    figures: dict[str, Any] = {
        "terms": [names[at] for at in found.vifs],
        "vif": np.array(list(found.vifs.values())),
        "explained_by": explained_by,
    }
    if estimated := found.effects:
        if joint := estimated.joint_test:
            tested = [names[at] for at in estimated.members]
            figures["joint_test"] = joint.test._asdict() | {"kind": joint.kind, "terms": tested}
        if choices := estimated.choices:
            figures["kept_alone"] = dict(zip(explained_by, choices.without_others, strict=True))
            figures["ci_ratio"] = dict(zip(explained_by, choices.ci_ratio, strict=True))
        if estimated.joint_effect:
            figures["joint_effect"] = estimated.joint_effect
    if estimates := found.decision.estimates:
        figures["exposure_without"] = {
            "dropped": case.design.variables_of(found.decision.terms),
            "estimate": estimates[1],
            "ci_ratio": found.decision.ci_ratio,
        }
    return figures


def _significance(case: Case, joint: JointTest, held: list[int]) -> str | None:
    """The joint test of some of a group's members, against their separate tests."""
    members, significant = list(joint.p_values), joint.significant_members
    if len(members) < 2 or np.isnan(joint.test.p_value):
        return None
    who, result = "they", f" ({p_is(joint.test.p_value)})"
    if held:
        who, result = case.names(members), f", with {case.names(held)} held fixed{result}"
    if not joint.significant:
        if case.model.separation:  # It may have left few rows to judge by.
            return None
        return f"Even together {who} show no clear link with {case.outcome}{result}."
    together = f"Together {who} matter{result}"
    if len(significant) == len(members):
        return f"{together}, and despite the wider intervals each is still significant."
    if np.isnan(least := np.min(list(joint.p_values.values()))):
        return f"{together}."
    if 2 * len(significant) > len(members) + 1:
        others = [term for term in members if term not in significant]
        return f"{together}, and all but {case.names(others)} can still be singled out."
    if significant:
        return f"{together}, but only {case.names(significant)} can be singled out."
    return f"{together}; none can be singled out (all p ≥ {fixed(np.floor(least * 100) / 100)})."


def _pattern(case: Case, pattern: Pattern | None) -> str | None:
    match pattern:
        case NoStrongPair(strongest):
            return (
                f"No two of them correlate beyond {share(strongest)}, so a table of correlations "
                "would miss this: it is their modest correlations that add up."
            )
        case AssociatedFactors(terms, v, test):
            result = "not tested, as the rows are clustered"
            if test:
                result = f"χ² {number(test.statistic)}, {p_is(test.p_value)}"
            return (
                f"{case.names(terms)} sort the rows much alike (Cramér's V {share(v)}; {result})."
            )
        case OppositeSigns(terms, r):
            return (
                f"{case.names(terms)} rise together (r = {share(r)}) yet get opposite signs, so "
                "their estimates partly cancel."
            )
    return None


def _changes(case: Case, changes: Changes) -> Iterator[str]:
    for terms, crude, here in (
        (changes.turned_positive, "negative", "positive"),
        (changes.turned_negative, "positive", "negative"),
    ):
        if terms:
            signs, each = ("signs", "each") if len(terms) > 1 else ("sign", "it")
            yield (
                f"Do not read the {signs} of {case.names(terms, 'or')}: {each} is {crude} "
                f"unadjusted, and {here} but uncertain here."
            )
    for terms, where in (
        (changes.faded, "unadjusted but not here, which does not show that there is no effect"),
        (changes.emerged, "only here, with the others held fixed (suppression)"),
    ):
        if terms:
            verb = "is" if len(terms) == 1 else "are each"
            yield f"{case.names(terms)} {verb} significant {where}."


def _joint_effect(case: Case, estimated: Effects) -> str | None:
    if not (effect := estimated.joint_effect):
        return None
    change = f"{case.outcome if case.design.outcome else 'the linear predictor'} changes by"
    if quantity := case.model.family.scale.quantity:
        change = f"the {quantity} {'are' if quantity.endswith('s') else 'is'} multiplied by"
    value, low, high = effects([case.effect(effect[k]) for k in ("estimate", "ci_low", "ci_high")])
    return (
        f"Joint effect: where {case.names(estimated.members)} are each one SD higher, with all "
        f"else held fixed, {change} {value} ({exact_percent(case.model.spec.level)} CI {low} to "
        f"{high})."
    )
