"""Separation, near separation, and predictors that copy a binary outcome."""

from dataclasses import replace

import numpy as np

from unknot.diagnostics.separation import Pure
from unknot.findings.actions import action, firth_fit, recheck_without
from unknot.findings.case import Case
from unknot.findings.rules.separation import (
    Decisive,
    HeldByRows,
    NearCopy,
    NearlySeparated,
    Separated,
)
from unknot.findings.wording.advice import Advice, finding
from unknot.findings.wording.perfect_fit import about_copy
from unknot.output.finding import Finding
from unknot.output.tables import Column, Table
from unknot.output.words import counted, listed, number, p_is, plain, rows_listed, share

_MOST_BLAMED = 4
_PENALIZED = (
    "Firth's estimates are finite all the same. Trust their direction more than their size."
)


def word_separation(
    case: Case, found: Separated | NearCopy | NearlySeparated | HeldByRows | Decisive
) -> Finding:
    if isinstance(found, HeldByRows):
        return _held_by_rows(case, found)
    if isinstance(found, Decisive):
        return _decisive(case, found)
    if isinstance(found, NearCopy):
        return _near_copy(case, found)
    if isinstance(found, NearlySeparated):
        return _nearly_separated(case, found)
    return _separated(case, found)


def _held_by_rows(case: Case, found: HeldByRows) -> Finding:
    them = "them" if found.rows[1:] else "it"
    headline = f"The outcome is nearly separated: the estimates rest on {rows_listed(found.rows)}."
    result = "no estimate is finite"
    if np.isfinite(found.growth):
        result = f"the log odds ratios are about {number(found.growth, 1)} times as large"
    detail = f"The model fits {them} worst. Without {them}, {result}."
    advice = Advice(
        f"Check {them} against the records, and trust the directions more than the sizes.",
        firth_fit(case.model),
        "Firth's method gives steadier estimates and intervals:",
    )
    figures = {"kind": "few_overlapping_rows", "growth": found.growth}
    return finding("separation", found, headline, [detail], advice, figures)


def _near_copy(case: Case, found: NearCopy) -> Finding:
    name = case.names([found.term])
    headline = f"{name} is almost a copy of the outcome (r = {share(found.correlation)})."
    details = ["The other estimates rest on the few rows in which the two disagree."]
    if found.separates:
        details = [f"It separates the outcome, so the estimate for {name} is not finite."]
    advice = Advice(
        f"If {name} was derived from {case.outcome}, or is known only after it, this is target "
        "leakage. If not, keep it, and use Firth's method or analyse its groups apart.",
        recheck_without(case, [found.term]) if case.can_drop([found.term]) else None,
        "If it is leakage, leave it out:",
    )
    figures = {"kind": "near_copy", "correlation": found.correlation, "copy_of_outcome": False}
    return finding("separation", found, headline, details, advice, figures)


def _decisive(case: Case, found: Decisive) -> Finding:
    name, design = case.names([found.term]), case.design
    ratio = case.effect(case.coefficients["estimate"][design.firsts[found.term]])
    headline = f"{name} nearly separates the outcome: its {case.effect_name} is {number(ratio)}."
    details, figures = [], {"kind": "decisive", "estimate": ratio}
    if found.term in case.exposure:
        details = ["So its size rests on the few rows that go against the rest."]
        advice = Advice(
            f"Report its counts too, and check that {case.outcome} does not determine it."
        )
        return finding("separation", found, headline, details, advice, figures)
    for term in filter(case.is_slope, sorted(case.exposure)):
        at, without = design.firsts[term], case.refitted([found.term])
        before, after = (
            f"{number(case.effect(each['estimate'][at]))} ({p_is(each['p_value'][at])})"
            for each in (case.coefficients, without)
        )
        details.append(
            f"That of {design.columns[at].label} is {before} with it, and {after} without."
        )
    advice = Advice(
        f"If {name} is a consequence of {case.outcome}, or is known only after it, this is target "
        "leakage. If not, keep it, and use Firth's method or analyse its groups apart.",
        recheck_without(case, [found.term]),
        "If it is leakage, leave it out:",
    )
    return finding("separation", found, headline, details, advice, figures)


def _nearly_separated(case: Case, found: NearlySeparated) -> Finding:
    terms = list(found.p_values)
    columns = case.design.firsts[terms]
    headline = f"Wald's test fails for {case.names(terms)}, as the outcome is nearly separated."
    figures = {
        "terms": [case.design.labels[term] for term in terms],
        "estimate": case.effect(case.coefficients["estimate"][columns]),
        "wald_p_value": case.coefficients["p_value"][columns],
        "p_value": list(found.p_values.values()),
    }
    tests = Column("wald_p_value", "Wald p", "p"), Column("p_value", "likelihood ratio p")
    details: list[str | Table] = [
        Table(figures, [Column("terms", "", "text"), Column("estimate", case.effect_name), *tests]),
        "A very large estimate inflates its own standard error (the Hauck-Donner effect).",
    ]
    advice = Advice(
        "Report the likelihood ratio. Firth's method also shrinks the estimate.",
        action(case.model, "fit", options={"profile": True}),
        "For profile-likelihood tests and intervals:",
    )
    return finding("separation", found, headline, details, advice, {"kind": "near"} | figures)


def _separated(case: Case, found: Separated) -> Finding:
    terms = list(found.terms)
    kind, extent, lost = "complete", "every row", "any coefficient"
    if found.rows_fitted < case.model.n:
        extent = f"{found.rows_fitted:,} of {counted(case.model.n, 'row')}"
    if not found.complete:
        columns = [at for at in found.infinite if at] or found.infinite
        kind, lost = "quasi-complete", listed(case.design.columns[at].label for at in columns)
        if _is_reference(case, found):
            lost = f"any comparison with the reference level of {case.names(terms)}"
        if len(terms) < len(case.design.spans):
            lost += "; the other estimates come from the other rows alone"
    predict = "together predict" if len(terms) > 1 else "predicts"
    subject = case.names(terms)
    if any(case.design.hierarchy.lower.get(term) and not found.terms[term] for term in terms):
        subject += ", with any lower-order terms,"
    headline = f"{subject} {predict} {case.outcome} perfectly in {extent}."
    details = [
        *(_in_words(case, term, pure) for term in terms for pure in found.terms[term]),
        f"This is {kind} separation, not collinearity. There is no finite estimate for {lost}.",
    ]
    suggestion = "Merge that level with another, if that makes sense."
    if (case.design.df[terms] == 1).all():
        suggestion = "Report its counts, and not its estimate."
    elif terms[1:] and any(found.terms.values()):
        suggestion = "Report the counts of those levels. The estimates rest on the other rows."
    elif terms[1:]:
        suggestion = "Those rows share a combination of levels. Merge levels, if that makes sense."
    elif _is_reference(case, found):
        suggestion = "Merge that level. Another reference level would leave only this one infinite."
    elif sum(len(each.values) for each in found.terms[terms[0]]) > 1:
        suggestion = "Merge those levels with others, if that makes sense."
    if not (2 * found.rows_fitted < case.model.n and all(map(case.factors_of, terms))):
        suggestion = (
            f"If {case.names(terms, 'or')} is a consequence of the outcome, this is target "
            "leakage: leave it out. If not, the data show a direction, and not a size."
        )
        if len(terms) > _MOST_BLAMED:
            suggestion = (
                f"Unless {case.outcome} was derived from them, the model has too many predictors "
                "for these rows."
            )
        if case.protected >= {*terms}:
            suggestion = "The data show a direction, and not a size. Report the counts too."
    advice = Advice(
        suggestion,
        firth_fit(case.model),
        "Firth's method gives finite estimates and intervals:",
    )
    if found.is_copy:
        headline, advice = about_copy(case, terms[0])
    elif found.refit and found.cut:
        below, above = map(plain, found.cut)
        headline = f"{case.outcome} seems to be {subject} cut between {below} and {above}."
        advice = Advice(
            f"If {case.outcome} was derived from {subject}, this is target leakage.",
            recheck_without(case, terms),
            f"To leave {subject} out:",
        )
    if found.penalized:
        details, advice = [_PENALIZED], Advice("Report the method with the estimates.")
    figures = {"kind": kind, "rows_fitted": found.rows_fitted, "copy_of_outcome": found.is_copy}
    worded = finding("separation", found, headline, details, advice, figures)
    return replace(worded, recommended=found.refit.design.formula.text) if found.refit else worded


def _is_reference(case: Case, found: Separated) -> bool:
    """Whether one level is at fault, and takes the others' estimates with it as their reference."""
    term, *others = found.terms
    if others or len(case.factors_of(term)) != 1 or case.design.df[term] < 2:
        return False
    return [each.values.tolist() for each in found.terms[term]] == [[[0]]]


def _in_words(case: Case, term: int, pure: Pure) -> str:
    outcome = case.design.outcome
    factors = case.factors_of(term)
    if len(factors) == 1:
        levels = (f"'{factors[0].names[at]}'" for (at,) in pure.values)
        where = f"{factors[0].title} is {listed(levels, 'or', 4)}"
    elif factors:
        cells = (zip(factors, cell, strict=True) for cell in pure.values)
        named = (" and ".join(f"{f.title} is '{f.names[at]}'" for f, at in cell) for cell in cells)
        where = listed(named, "or", 4)
    else:
        ends = dict.fromkeys(map(plain, (pure.values.min(), pure.values.max())))
        where = f"{case.design.labels[term]} is {' to '.join(ends)}"
    named_outcome = outcome and outcome.factor and outcome.factor.names[pure.outcome]
    rows = {1: "the one row", 2: "both rows"}.get(pure.rows, f"all {pure.rows:,} rows")
    return f"In {rows} where {where}, {case.outcome} is {named_outcome or plain(pure.outcome)}."
