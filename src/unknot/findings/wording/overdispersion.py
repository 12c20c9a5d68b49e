"""Overdispersion, and what the other findings do about it."""

from unknot.findings.actions import action, robust_fit
from unknot.findings.case import Case
from unknot.findings.rules.overdispersion import Overdispersion
from unknot.findings.wording.advice import Advice, finding
from unknot.models.model import Need
from unknot.output.finding import Finding
from unknot.output.words import factor, listed, number, percent


def word_overdispersion(case: Case, found: Overdispersion) -> Finding:
    model, quasi, size = case.model, case.judged.family, found.dispersion
    headline = (
        f"{case.outcome} is overdispersed: its variance is {number(size, 2)} times that of a "
        f"{model.family.title} count."
    )
    unpenalized = ", without Firth's penalty" if model.unpenalized else ""
    lost = listed((case.design.columns[at].label for at in found.lost), most=4)
    cost = f"So intervals should be {factor(size**0.5)} wider, and p-values are too small."
    if lost:
        cost += f" With that, {lost} {'are' if found.lost[1:] else 'is'} no longer significant."
    details = [cost]
    if not found.alone:
        details.append(f"The other findings are judged with {quasi.title} errors{unpenalized}.")
    suggestion = (
        f"Widen the intervals by that factor ({quasi.title}), or fit a negative binomial model."
    )
    if found.zeros:
        suggestion += (
            f" As {percent(found.zeros)} of the counts are 0, a hurdle or zero-inflated "
            "model may suit them better."
        )
    if model.has(Need.FORMULA):
        refit = action(model, "fit", options={"family": quasi.name, "firth": None})
        advice = Advice(suggestion, refit, f"To widen the intervals{unpenalized}:")
    else:  # Another library's model keeps its family.
        lead_in = "To keep the model, with robust errors that allow for it:"
        advice = Advice(suggestion, robust_fit(model), lead_in)
    figures = {"kind": "overdispersion", "dispersion": size, "p_value": found.p_value}
    figures |= {"widening": size**0.5, "lost": [case.design.columns[at].name for at in found.lost]}
    return finding("assumption", found, headline, details, advice, figures)
