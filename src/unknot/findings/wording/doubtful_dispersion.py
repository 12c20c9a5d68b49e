"""A test that rests on the dispersion being 1."""

from unknot.findings.actions import action
from unknot.findings.case import Case
from unknot.findings.rules.doubtful_dispersion import DoubtfulDispersion
from unknot.findings.wording.advice import Advice, finding
from unknot.models.building import with_estimated_dispersion
from unknot.output.finding import Finding
from unknot.output.words import listed, number, p_is


def word_doubtful_dispersion(case: Case, found: DoubtfulDispersion) -> Finding:
    size, quasi = case.model.pearson_dispersion, with_estimated_dispersion(case.model).family
    kind = "overdispersed" if size > 1 else "underdispersed"
    headline = f"{case.outcome} may be {kind}, and a conclusion rests on that."
    tests = (
        f"{case.design.columns[at].label} ({p_is(after)}, against {p_is(before)})"
        for at, (before, after) in found.changed.items()
    )
    detail = (
        f"The dispersion is {number(size, 2)}, where the model assumes 1 ({p_is(found.p_value)}). "
        f"With {quasi.title} errors, significance is {'lost' if size > 1 else 'gained'} for "
        f"{listed(tests, most=3)}."
    )
    refit = action(case.model, "fit", options={"family": quasi.name, "firth": None})
    advice = Advice("Report the intervals that allow for it.", refit, "For those:")
    figures = {"kind": "overdispersion" if size > 1 else "underdispersion", "dispersion": size}
    figures |= {"p_value": found.p_value, "widening": size**0.5}
    return finding("assumption", found, headline, [detail], advice, figures)
