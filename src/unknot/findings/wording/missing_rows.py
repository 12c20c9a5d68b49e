"""Rows lost to missing values."""

from unknot.design.screening import missing_as_level
from unknot.findings.actions import recheck_without
from unknot.findings.case import Case
from unknot.findings.rules.missing_rows import MissingRows
from unknot.findings.wording.advice import Advice, finding
from unknot.output.finding import Finding
from unknot.output.words import listed, percent


def word_missing_rows(case: Case, found: MissingRows) -> Finding:
    lost, eligible, main = found.lost, found.eligible, found.variables[0]
    headline = (
        f"{lost:,} of {eligible:,} rows ({percent(lost / eligible)}) are lost to missing values."
    )
    causes = listed((f"{name} ({found.by_variable[name]:,})" for name in found.variables), "or", 6)
    terms = case.design.terms_with([main])
    advice = Advice(
        "The results hold for all rows only if the complete ones are typical of them. Consider "
        f"multiple imputation.{missing_as_level(case.model.source, case.model.missing)}",
        recheck_without(case, terms) if case.can_drop(terms) else None,
        f"To see what changes without {main}:",
    )
    figures = {"lost": lost, "by_variable": found.by_variable}
    return finding("missing_rows", found, headline, [f"They lack {causes}."], advice, figures)
