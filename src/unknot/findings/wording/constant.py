"""Predictors with one value."""

from unknot.findings.actions import recheck_without
from unknot.findings.case import Case
from unknot.findings.rules.constant import Constant
from unknot.findings.wording.advice import Advice, finding
from unknot.output.finding import Finding
from unknot.output.words import listed, plain


def word_constant(case: Case, found: Constant) -> Finding:
    terms = list(found.values)
    does, its, it = (
        ("does", "its effect", "it") if len(terms) == 1 else ("do", "their effects", "them")
    )
    values = {
        case.design.labels[term]: f"'{value}'" if isinstance(value, str) else plain(value)
        for term, value in found.values.items()
    }
    always = listed(f"{name} is always {value}" for name, value in values.items())
    details = [f"{always}, so {its} cannot be estimated."]
    if case.model.missing:
        details.append("Rows with missing values were left out, and the other values may be there.")
    headline = f"{case.names(terms)} {does} not vary in the rows used."
    if case.exposure.intersection(terms):
        advice = Advice("Check how the rows were chosen.")
    else:
        suggestion = f"Check how the rows were chosen, or leave {it} out; the fit stays the same."
        has_others = len(case.design.hierarchy.with_higher(terms)) < len(case.design.spans)
        advice = Advice(suggestion, recheck_without(case, terms) if has_others else None)
    return finding("constant", found, headline, details, advice, {"values": values})
