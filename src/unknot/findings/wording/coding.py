"""A VIF that centring would remove."""

from unknot.findings.actions import action
from unknot.findings.case import Case
from unknot.findings.rules.coding import Coding
from unknot.findings.wording.advice import Advice, finding
from unknot.output.finding import Finding
from unknot.output.words import number
from unknot.remedy.centring import centred_formula

_HARMLESS = "Nothing needs fixing. {} would lower it, and change no fitted value."


def word_coding(case: Case, found: Coding) -> Finding:
    headline = f"The high VIF of {case.names(found.terms)} comes from coding, not from the data."
    detail = (
        f"It reaches {number(found.vif.max())} as written, but only "
        f"{number(found.essential_vif.max())} in essence: a power or a product resembles its "
        "own parts whenever zero, or the reference level, is not central."
    )
    if centred := centred_formula(case.design, found.variables):
        advice = Advice(_HARMLESS.format("Centring"), action(case.model, "vif", centred.text))
    else:
        suggestion = _HARMLESS.format("Another coding of the levels")
        advice = Advice(suggestion, action(case.model, "vif"), "To see both figures:")
    figures = {"vif": found.vif, "essential_vif": found.essential_vif}
    return finding("coding", found, headline, [detail], advice, figures)
