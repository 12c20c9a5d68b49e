"""Matched sets of cases and controls."""

from unknot.findings.case import Case
from unknot.findings.rules.matched_sets import MatchedSets
from unknot.findings.wording.advice import Advice, finding
from unknot.findings.wording.outcome_type import check_of
from unknot.inference.kinds import infer
from unknot.output.finding import Finding
from unknot.output.words import effects, listed, p_is

_MOST_SHOWN = 3


def word_matched_sets(case: Case, found: MatchedSets) -> Finding:
    name = found.variables[0]
    headline = f"The rows look like matched sets, by {name}."
    bias = "A model that ignores the matching can bias the odds ratios."
    if found.is_fitted:
        headline = f"A coefficient for each matched set in {name} exaggerates the odds ratios."
        bias = "More sets do not lessen this bias (the incidental parameters problem)."
    details = [f"There are {found.sets:,} sets, mostly of {found.size} rows with one event. {bias}"]
    if fixed := found.matched_on:
        details.append(
            f"{case.names(fixed)} {'do' if fixed[1:] else 'does'} not vary within a set, so "
            f"{'their effects' if fixed[1:] else 'its effect'} cannot be estimated from these data."
        )
    figures: dict[str, object] = {"kind": "matched_sets", "sets": found.sets}
    advice = Advice("Use conditional logistic regression.")
    if trial := found.trial:
        figures |= {"family": trial.model.family.name, "formula": trial.formula}
        table, design = infer(trial.model).coefficients, trial.model.design
        asked = {case.design.names[term] for term in case.exposure or range(len(case.design.spans))}
        said = [
            f"{effects([case.effect(table['estimate'][at])])[0]} for {column.label} "
            f"({p_is(table['p_value'][at])})"
            for at, column in enumerate(design.columns)
            if at and design.names[column.term] in asked
        ]
        details.append(f"Within sets, the odds ratio is {listed(said, most=_MOST_SHOWN)}.")
        lead_in = "It is this Cox model, whose hazard ratios are the odds ratios:"
        advice = Advice(advice.suggestion, check_of(case, trial), lead_in)
    return finding("outcome_type", found, headline, details, advice, figures)
