"""What qualifies an exposure's effect: the adjustment, and the findings that bear on it."""

from collections.abc import Iterator
from math import isclose

import numpy as np

from unknot.collinearity.trends import is_trend
from unknot.findings.case import Case
from unknot.findings.catalogue import CODES
from unknot.findings.places import places_of, row_of
from unknot.findings.ranking import Diagnosis
from unknot.findings.reversals import main_causes
from unknot.findings.rules.overlap.groups import PARTNER_VIF
from unknot.findings.rules.overlap.roles import is_fixed_effects
from unknot.models.model import Need
from unknot.output.finding import Finding
from unknot.output.words import listed, number, percent

MOST_EXPOSURES = 4
_HALVED, _NONE_LEFT = 0.5, 0.005
"""Shares of a crude effect."""
_SUGGESTIVE = 0.1
"""A p-value."""
_UNMOVED = 0.05
_RESTORED = 0.2
_AMONG_PREDICTORS = ("constant", "dependency", "overlap", "sign_reversal")
"""Findings that affect no estimate but those of their own variables."""
_OF_THE_MODEL = ("missing_rows", "dependent_rows", "outcome_type")
"""Those that can affect any estimate, even as notes."""
_FAULTS = {
    "proportional_hazards": "non-proportional hazards",
    "proportional_odds": "non-proportional odds",
    "unequal_follow_up": "unequal follow-up",
    "time_varying_covariate": "immortal time",
    "calibration": "poor calibration",
}
"""For the kinds that do not name their fault."""


def on_adjustment(case: Case, diagnosis: Diagnosis) -> Iterator[str]:
    """For exposures of which no finding says what the covariates do to them."""
    told = {name for each in diagnosis.evidence for name in each.explains}
    for each in diagnosis.findings:
        told.update(each.variables if each.code in ("overlap", "sign_reversal") else ())
    for term in filter(case.is_slope, sorted(case.exposure)[:MOST_EXPOSURES]):
        if told.isdisjoint(case.design.variables_of([term])):
            yield from filter(None, [_attenuation(case, term), _inflation(case, term)])


def _attenuation(case: Case, term: int) -> str | None:
    """Where adjustment at least halves an effect, short of a sign reversal."""
    model, alpha = case.model, case.limits.alpha
    is_plain = model.has(Need.ONE_EQUATION) and model.base.constant and model.converged
    is_adjusted = case.goal == "explain" and term in case.crude and len(case.design.spans) > 1
    if not (is_plain and is_adjusted and case.has_estimates):
        return None
    crude = row_of(case.crude[term].coefficients, 0)
    adjusted = row_of(case.coefficients, case.design.firsts[term])
    if not crude["p_value"] < _SUGGESTIVE:
        return None
    left = adjusted["estimate"] / crude["estimate"]
    if not left < _HALVED or (left < 0 and adjusted["p_value"] < alpha):
        return None
    causes = main_causes(model, term, np.ones(1), np.sign(crude["estimate"]))
    names = listed((case.design.labels[at] for each in causes for at in each), most=3)
    name, much = case.names([term]), "all" if left < _NONE_LEFT else percent(1 - left)
    scale = ", on the log scale" if model.family.scale.is_ratio and much != "all" else ""
    said = f"Adjustment removes {much} of the crude effect{scale}"
    if not _restores(case, term, [at for each in causes for at in each], crude["estimate"]):
        return f"{said}."
    said += f", mostly through {names}."
    if all(is_fixed_effects(case, at) or is_trend(model, at) for each in causes for at in each):
        return said
    return (
        f"{said} Keep what is a confounder. With a mediator in the model, only the direct effect "
        f"of {name} is left."
    )


def _restores(case: Case, term: int, causes: list[int], crude: float) -> bool:
    """The shares of covariates are exact in least squares. Other fits must bear them out."""
    model, at = case.model, case.design.firsts[term]
    if not (model.estimator.iterative and model.has(Need.SUBMODELS)) or model.likelihood.is_large:
        return True
    adjusted, without = case.coefficients["estimate"][at], case.refitted(causes)["estimate"][at]
    return bool((without - adjusted) / (crude - adjusted) >= _RESTORED)


def _inflation(case: Case, term: int) -> str | None:
    """Of an exposure whose collinearity is too mild for a finding, but is not nothing."""
    vif = case.inflation.worst[term]
    if not (PARTNER_VIF <= vif < np.inf and (others := case.explainers(term))):
        return None
    sources = listed((case.design.labels[at] for at in others), most=3)
    return (
        f"{case.names([term])} is correlated with {sources} (VIF {number(vif)}), so the "
        "adjustment costs precision."
    )


def bearing(case: Case, diagnosis: Diagnosis) -> str:
    """Most faults that are more than a note can move an effect, whichever variable they are in."""
    names = set(case.design.variables_of(case.exposure))
    corrected = [each.rows for each in diagnosis.evidence if each.refit]
    about: dict[str, str] = {}
    for each in diagnosis.findings:
        is_general = each.code in _OF_THE_MODEL or not each.variables
        involved = is_general or not names.isdisjoint(each.variables)
        if "estimate_refit" in (seen := each.evidence):
            effects = [seen["estimate"], seen["estimate_refit"]]
            if case.model.family.scale.is_ratio:  # One in very small units may have underflowed.
                effects = np.log(np.maximum(effects, 1e-300)).tolist()
            involved = not isclose(*effects, rel_tol=_UNMOVED)
        involved |= bool(each.rows) and each.rows in corrected
        spreads = each.severity != "note" and each.code not in _AMONG_PREDICTORS
        if spreads or (
            involved and (each.code != "coding" or seen.get("situation") == "dummy_set")
        ):
            about.setdefault(_subject(each), each.severity)
    if about:
        named = listed(f"{subject} ({severity})" for subject, severity in about.items())
        own = (each.subject for each in diagnosis.signs if names & {*each.variables})
        more = f" There is also a weaker sign of {signs}." if (signs := listed(own)) else ""
        return f"Findings that bear on this: {named}.{more}"
    places = places_of(case.model, case.design.columns_of(sorted(case.exposure)))
    if case.model.clusters and np.isnan(case.all_coefficients["ci_low"][places]).all():
        return "With so few clusters, the effect cannot be told from differences between them."
    if diagnosis.signs:
        named = "; ".join(each.subject for each in diagnosis.signs)
        lead = "No finding below bears on this. " if diagnosis.findings else ""
        return f"{lead}Weaker signs, listed at the end, may bear on it: {named}."
    if diagnosis.inconclusive:
        return "No finding bears on this, but some checks were inconclusive."
    if diagnosis.findings:
        return "No finding below bears on this."
    return "The checks found nothing that bears on this, but cannot see every fault."


def _subject(finding: Finding) -> str:
    kind = finding.evidence.get("kind", "")
    if kind == "seasonality" or (kind and finding.code in ("assumption", "outcome_type")):
        return _FAULTS.get(kind, kind.replace("_", " "))
    return CODES[finding.code]
