"""A VIF that another coding of the same model would remove."""

from unknot.findings.actions import action, recheck
from unknot.findings.case import Case
from unknot.findings.rewriting import as_one_factor, as_term, rewritten
from unknot.findings.rules.coding import Coding, DummySet
from unknot.findings.wording.advice import Advice, finding
from unknot.formula.powers import powers
from unknot.formula.syntax import bare
from unknot.output.finding import Finding
from unknot.output.words import listed, number
from unknot.remedy.centring import centred_formula

_HARMLESS = "Nothing needs fixing. {} would lower it, and change no fitted value."


def word_coding(case: Case, found: Coding | DummySet) -> Finding:
    if isinstance(found, DummySet):
        return _dummy_set(case, found)
    figures = {"vif": found.vif, "essential_vif": found.essential_vif}
    vifs = f"{number(found.vif.max())}, or {number(found.essential_vif.max())} after centring"
    if found.stored:
        headline, advice, situation = _stored(case, found)
        detail = f"That raises the VIF of {case.names(found.terms)} to {vifs}, and does no harm."
        return finding("coding", found, headline, [detail], advice, figures | situation)
    headline = f"The high VIF of {case.names(found.terms)} comes from coding, not from the data."
    detail = (
        f"It reaches {vifs}: a power or a product is correlated with its own parts whenever zero, "
        "or the reference level, is not central."
    )
    if centred := centred_formula(case.design, found.variables):
        advice = Advice(_HARMLESS.format("Centring"), action(case.model, "vif", centred.text))
    else:
        suggestion = _HARMLESS.format("Another coding of the levels")
        advice = Advice(suggestion, action(case.model, "vif"), "To see both figures:")
    return finding("coding", found, headline, [detail], advice, figures)


def _stored(case: Case, found: Coding) -> tuple[str, Advice, dict[str, object]]:
    labels = case.design.labels
    holds = {labels[at]: str(bare(node)).replace("*", "×") for at, node in found.stored.items()}
    kinds = {"polynomial" if len(powers(n)) == 1 else "interaction" for n in found.stored.values()}
    named = listed((f"{name} ({product})" for name, product in holds.items()), most=5)
    kind = " or ".join(sorted(kinds, reverse=True))
    headline = f"{named} are {kind} terms."
    if len(holds) == 1:
        headline = f"{named} is {'a' if kind == 'polynomial' else 'an'} {kind} term."
    keep = "Keep each such term with its variables, and read their coefficients together."
    changes = {at: as_term(node) for at, node in found.stored.items() if at not in case.protected}
    advice = Advice(keep, action(case.model, "vif"), "To see their VIFs:")
    if changes:
        lead_in = "Written in the formula, effects and predictions follow them too:"
        advice = Advice(keep, recheck(case, rewritten(case.design, changes)), lead_in)
    return headline, advice, {"situation": f"{max(kinds)}_term", "products": holds}


def _dummy_set(case: Case, found: DummySet) -> Finding:
    headline = f"{case.names(found.terms)} are dummy variables: no row has more than one of them."
    detail = (
        f"Their VIFs reach {number(found.vif.max())} because the reference group, which has none "
        f"of them, is small. As one factor, their VIF is at most {number(found.essential_vif)}."
    )
    formula = rewritten(case.design, as_one_factor(case.design, found.terms))
    step = action(case.model, "vif", formula)
    if case.protected.isdisjoint(found.terms):
        step = recheck(case, formula)
    suggestion = "Keep them all: leaving one out would merge it with the reference group."
    advice = Advice(suggestion, step, "As one term, they have the same fit and one GVIF:")
    figures = {"vif": found.vif, "essential_vif": found.essential_vif, "situation": "dummy_set"}
    return finding("coding", found, headline, [detail], advice, figures)
