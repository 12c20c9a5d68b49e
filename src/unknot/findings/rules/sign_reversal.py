"""A change of sign on adjustment that no collinear group or known relation accounts for.

It is judged for the exposure or, with none, for each main effect. It is a note unless both effects
are significant and dropping one covariate restores the crude sign. With no exposure, one that is
gone in the advised form of the model is only named among the weaker signs.
"""

from dataclasses import dataclass

from unknot.collinearity.dummies import dummy_sets
from unknot.collinearity.grouping import connected
from unknot.findings.case import Case
from unknot.findings.evidence import (
    NO_CLAIM,
    Earlier,
    Evidence,
    NotChecked,
    Remark,
    Sign,
)
from unknot.findings.places import places_of
from unknot.findings.reversals import (
    Reversal,
    effects_asked,
    is_material,
    looks_reversed,
    reversals_among,
    why_no_sign,
)
from unknot.findings.rules.assumption.rule import advised_form
from unknot.findings.rules.overlap.rule import Overlap
from unknot.findings.shifts import contrasts_of
from unknot.models.equations import equations
from unknot.models.model import Need
from unknot.output.words import listed


@dataclass(frozen=True)
class SignReversal(Evidence):
    reversals: list[Reversal]


def find(case: Case, earlier: Earlier) -> list[Evidence]:
    if case.goal == "predict":
        return [NotChecked("sign reversal", "as the goal is prediction")]
    asked = effects_asked(case)
    told = {one.term for each in earlier if isinstance(each, Overlap) for one in each.reversals}
    found = reversals_among(case, [term for term in asked if term not in told])
    found = [each for each in found if not _is_explained(case, each, earlier)]
    artefacts = [each for each in found if not case.exposure and _is_due_to_form(case, each)]
    found = [each for each in found if each not in artefacts]
    # Effects turned by the same covariate, or by each other, have one cause.
    groups = connected([each.term, *each.turned_by] for each in found)
    evidence = [_evidence(case, [each for each in found if each.term in group]) for group in groups]
    if len(notes := [each for each in evidence if each.severity == "note"]) > 1:
        evidence = [each for each in evidence if each not in notes]
        evidence.append(_evidence(case, [one for each in notes for one in each.reversals]))
    passed_over: dict[str, list[str]] = {}
    for term in asked:
        if reason := why_no_sign(case, term):
            passed_over.setdefault(reason, []).append(case.design.labels[term])
    unseen: list[Remark] = [
        NotChecked(f"the sign of {listed(labels, most=3)}", reason)
        for reason, labels in passed_over.items()
    ]
    is_moderated = not all(map(case.has_contrasts, case.exposure))
    if told or is_moderated or any(looks_reversed(case, term) for term in case.crude):
        unseen.append(NO_CLAIM)
    named = {name for each in [*earlier, *evidence] for name in each.variables}
    if terms := list(dict.fromkeys(each.term for each in artefacts)):
        named.update(case.design.variables_of(terms))
        reason = "it is gone in a form of the model that fits better"
        unseen.append(Sign(f"a sign reversal of {case.names(terms)}", reason))
    turned = [
        case.design.labels[term]
        for term in asked
        if named.isdisjoint(case.design.variables_of([term])) and _is_turned(case, term)
    ]
    if turned:
        unseen.append(Sign(f"a sign reversal of {listed(turned, most=4)}", ""))
    return [*evidence, *unseen]


def _is_turned(case: Case, term: int) -> bool:
    """Whether a slope is significant, and opposite to its crude effect."""
    if not (term in case.crude and case.is_slope(term)):
        return False
    places, adjusted = places_of(case.model, case.design.spans[term]), case.all_coefficients
    opposite = case.crude[term].coefficients["estimate"] * adjusted["estimate"][places] < 0
    return bool((opposite & (adjusted["p_value"][places] < case.limits.alpha)).any())


def _is_due_to_form(case: Case, reversal: Reversal) -> bool:
    """Whether the crude sign is back once a missed curve or the wrong scale is mended."""
    form = advised_form(case) if case.model.has(Need.ROWS) else None
    if not form or form.kind == "interaction":
        return False
    design, name = form.model.design, case.design.names[reversal.term]
    if not (form.is_rescaling or name in design.names):
        return False
    term = reversal.term if form.is_rescaling else design.names.index(name)
    return term not in design.hierarchy.higher and any(
        contrast.weights @ fit.fit.estimates[design.spans[term]] * reversal.crude > 0
        for own, fit in zip(case.equations, equations(form.model), strict=True)
        for contrast in contrasts_of(own, reversal.term)
        if contrast.label == reversal.label
    )


def _is_explained(case: Case, reversal: Reversal, earlier: Earlier) -> bool:
    """Within a known relation, such as parts of a whole, no member can move by itself."""
    terms = {reversal.term, *reversal.turned_by}
    if any(terms <= {*each} for each in dummy_sets(case.model.base)):  # Only the reference differs.
        return True
    names = {*case.design.variables_of(sorted(terms))}
    return any(names <= {*each.explains} for each in earlier)


def _evidence(case: Case, reversals: list[Reversal]) -> SignReversal:
    reversals = sorted(reversals, key=lambda each: each.without is None)
    terms = [*(each.term for each in reversals), *(at for e in reversals for at in e.turned_by)]
    severity = "caution" if any(is_material(case, each) for each in reversals) else "note"
    return SignReversal(reversals, severity=severity, variables=case.design.variables_of(terms))
