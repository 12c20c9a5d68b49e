"""Separation, and whether Firth's method is open to the model."""

from unknot.diagnostics.separation import Pure
from unknot.findings.actions import firth_fit
from unknot.findings.case import Case
from unknot.findings.rules.separation import Separated
from unknot.findings.wording.advice import Advice, finding
from unknot.findings.wording.perfect_fit import about_copy
from unknot.output.finding import Finding
from unknot.output.words import counted, listed, plain

_PENALIZED = (
    "Firth's estimates are finite all the same. Trust their direction more than their size."
)


def word_separation(case: Case, found: Separated) -> Finding:
    terms = list(found.terms)
    kind, extent, lost = "complete", "every row", "any coefficient"
    if not found.complete:
        kind, extent = "quasi-complete", f"{found.rows_fitted:,} of {counted(case.model.n, 'row')}"
        lost = listed(case.design.columns[at].label for at in found.infinite)
        lost += "; the other estimates hold"
    predict = "together predict" if len(terms) > 1 else "predicts"
    subject = case.names(terms)
    if any(case.design.hierarchy.lower.get(term) and not found.terms[term] for term in terms):
        subject += ", with any lower-order terms,"
    headline = f"{subject} {predict} {case.outcome} perfectly in {extent}."
    details = [
        *(_in_words(case, term, pure) for term in terms for pure in found.terms[term]),
        f"This is {kind} separation, not collinearity. There is no finite estimate for {lost}.",
    ]
    advice = Advice(
        "Check that no predictor is a consequence of the outcome, and merge very small groups "
        "if that makes sense.",
        firth_fit(case.model),
        "Firth's method gives finite estimates and intervals:",
    )
    if found.is_copy:
        headline, advice = about_copy(case, terms[0])
    if found.penalized:
        details, advice = [_PENALIZED], Advice("Report the method with the estimates.")
    figures = {"kind": kind, "rows_fitted": found.rows_fitted, "copy_of_outcome": found.is_copy}
    return finding("separation", found, headline, details, advice, figures)


def _in_words(case: Case, term: int, pure: Pure) -> str:
    outcome = case.design.outcome
    if factors := case.factors_of(term):
        cells = (zip(factors, cell, strict=True) for cell in pure.values)
        named = (" and ".join(f"{f.title} is '{f.names[at]}'" for f, at in cell) for cell in cells)
        where = listed(named, "or", 4)
    else:
        ends = dict.fromkeys(map(plain, (pure.values.min(), pure.values.max())))
        where = f"{case.design.labels[term]} is {' to '.join(ends)}"
    named_outcome = outcome and outcome.factor and outcome.factor.names[pure.outcome]
    rows = "the one row" if pure.rows == 1 else f"all {pure.rows:,} rows"
    return f"In {rows} where {where}, {case.outcome} is {named_outcome or plain(pure.outcome)}."
