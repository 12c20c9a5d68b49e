"""Crude and adjusted effects of opposite signs."""

from unknot.findings.actions import action, recheck_without
from unknot.findings.case import Case
from unknot.findings.rules.sign_reversal import Reversal, SignReversal
from unknot.findings.wording.advice import Advice, finding
from unknot.output.finding import Finding
from unknot.output.tables import Column, Table


def word_sign_reversal(case: Case, found: SignReversal) -> Finding:
    reversals, first = found.reversals, found.reversals[0]
    terms = [each.term for each in reversals]
    headline = f"The effects of {case.names(terms)} turn round when adjusted."
    if len(reversals) == 1:
        crude, adjusted = ("positive", "negative") if first.crude > 0 else ("negative", "positive")
        name = _label(case, first)
        headline = f"The effect of {name} is {crude} alone, but {adjusted} when adjusted."
    detail = (
        "Both are significant, and both may be real: they answer different questions. The "
        f"adjusted effect compares rows that are alike in {case.names(found.covariates)}."
    )
    spare = case.droppable(first.turned_by)
    advice = Advice(
        f"Report the adjusted effect if {case.names(first.turned_by)} is a confounder. If it lies "
        f"on the path from {case.names([first.term])} to {case.outcome}, or measures the same "
        f"thing, {'leave it out' if spare else 'say so, since the model keeps it'}.",
        recheck_without(case, spare) if spare else action(case.model, "fit"),
    )
    effects = [
        {
            "name": _label(case, each),
            "crude": each.crude,
            "adjusted": each.adjusted,
            "crude_p_value": each.crude_p_value,
            "adjusted_p_value": each.adjusted_p_value,
            "turned_by": case.design.variables_of(each.turned_by),
        }
        for each in reversals
    ]
    details = _table(case, reversals), detail
    return finding("sign_reversal", found, headline, details, advice, {"effects": effects})


def _label(case: Case, reversal: Reversal) -> str:
    label = case.design.labels[reversal.term]
    return f"{label}: {' vs '.join(reversal.levels)}" if reversal.levels else label


def _table(case: Case, reversals: list[Reversal]) -> Table:
    data = {
        "label": [_label(case, each) for each in reversals],
        "crude": case.effect([each.crude for each in reversals]),
        "crude_p": [each.crude_p_value for each in reversals],
        "adjusted": case.effect([each.adjusted for each in reversals]),
        "p_value": [each.adjusted_p_value for each in reversals],
        "explained_by": [[case.design.labels[at] for at in each.turned_by] for each in reversals],
    }
    crude = Column("crude", f"crude {case.effect_name}"), Column("crude_p", "p", "p")
    turned_by = Column("explained_by", "turned mostly by")
    return Table(data, ["label", *crude, "adjusted", "p_value", turned_by], most=8)
