"""A limit that pruning could not meet, because the terms to blame are protected."""

import numpy as np

from unknot.findings.case import Case
from unknot.output.finding import Finding
from unknot.output.words import listed, number, plain, share
from unknot.remedy.pruning.dropping import Rules, least_vifs
from unknot.remedy.pruning.ties import Ties

_ADVICE = "Protect fewer terms, raise the limit, or keep the model and accept wider intervals."


def exceeded_limits(case: Case, rules: Rules) -> list[Finding]:
    """Of the pruned model, with the rules in its own numbering of the terms."""
    if not (rules.keep or case.model.base.intercept_terms):
        return []
    return [*_inflated(case, rules), *_correlated(case, rules)]


def _inflated(case: Case, rules: Rules) -> list[Finding]:
    if not (over := np.flatnonzero(rules.exceeded(case.inflation.essential)).tolist()):
        return []
    least = least_vifs(case.model.geometry, rules.protected(case.model.base))
    floors = listed((f"{number(least[t])} for {case.design.labels[t]}" for t in over), most=5)
    stay = "stays" if len(over) == 1 else "stay"
    why = (
        "The protected terms overlap each other. Even with every other term gone, the VIF would "
        f"be {floors}."
    )
    advice = _ADVICE
    if not set(over).isdisjoint(holders := case.model.base.intercept_terms):
        why = f"The intercept is implied by {case.names(holders)}, which pruning therefore keeps."
        advice = "To let it choose among them, give the model an intercept of its own."
    headline = f"{case.names(over)} {stay} above a VIF of {plain(rules.max_vif)}."
    evidence = {"essential_vif": case.inflation.essential[over], "least_vif": least[over]}
    variables = case.design.variables_of(over)
    return [Finding("overlap", "caution", variables, headline, [why], advice, evidence=evidence)]


def _correlated(case: Case, rules: Rules) -> list[Finding]:
    if rules.max_correlation is None:
        return []
    ties = Ties(case.model.base)
    if not len(pairs := ties.pairs_above(rules.max_correlation)):
        return []
    shown = (f"{case.names(pair, 'with')} ({share(ties.correlations[*pair])})" for pair in pairs)
    limit = plain(rules.max_correlation)
    headline = f"Protected terms correlate above {limit}: {listed(shown, most=5)}."
    evidence = {"correlations": ties.correlations[*pairs.T]}
    variables = case.design.variables_of(np.unique(pairs).tolist())
    return [Finding("overlap", "caution", variables, headline, [], _ADVICE, evidence=evidence)]
