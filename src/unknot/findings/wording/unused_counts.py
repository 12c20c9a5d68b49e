"""A table of counts that is analysed as if each of its rows were one case."""

from unknot.findings.actions import action, question
from unknot.findings.case import Case
from unknot.findings.rules.unused_counts import UnusedCounts
from unknot.findings.wording.advice import Advice, finding
from unknot.models.options import FREQUENCY
from unknot.output.finding import Finding


def word_unused_counts(case: Case, found: UnusedCounts) -> Finding:
    model, name = case.model, found.counts
    headline = "The rows look like a table of counts, but each is taken as one case."
    cost = "Without the counts, the estimates and their errors mean nothing."
    if model.spec.weights:
        cost = "As precision weights, the counts give the right estimates but the wrong errors."
    detail = (
        f"Each row is a different cell of a cross-table that includes the outcome. If {name} "
        f"counts the cases, there are {found.total:,}, not {model.source.height:,}. {cost}"
    )
    options = {"weights": name, "weight_type": FREQUENCY} | question(case, case.design.formula)
    advice = Advice(
        f"Give {name} as frequency weights.", action(model, "check", options=options), "To do so:"
    )
    figures = {"kind": "counts", "weights": name, "cases": found.total}
    return finding("assumption", found, headline, [detail], advice, figures)
