"""VIFs that another coding of the same model would remove."""

from unknot.findings.actions import action
from unknot.findings.case import Case
from unknot.findings.rewriting import as_one_factor, as_term, rewritten
from unknot.findings.rules.coding import Coding
from unknot.findings.wording.advice import Advice, finding
from unknot.formula.powers import powers
from unknot.formula.syntax import bare, names_in
from unknot.formula.terms import Term
from unknot.output.finding import Finding
from unknot.output.words import capital, listed, number

_SMALL_REFERENCE = (
    "Each is compared with that small group, which widens its interval. To compare with a larger "
    "one, make that the reference. These VIFs need no remedy."
)


def word_coding(case: Case, found: Coding) -> Finding:
    design, terms = case.design, list(found.essential_vifs)
    vifs, essential = case.inflation.vif[terms], list(found.essential_vifs.values())
    holds = {
        design.labels[at]: str(bare(node)).replace("*", "×") for at, node in found.stored.items()
    }
    inflated = {*design.variables_of(terms)}
    causes = [
        f"{design.labels[at]} is {holds[design.labels[at]]}"
        for at, node in found.stored.items()
        if at in terms or not inflated.isdisjoint(names_in(node))
    ]
    changes: dict[int, Term | None] = {at: as_term(node) for at, node in found.stored.items()}
    for members in found.dummy_sets:
        causes.append(f"{case.names(members)} are dummies with a small reference group")
        changes |= as_one_factor(design, members)
    cause = listed(causes, most=3) or _relatives(case, found)
    names, vif = listed((design.labels[at] for at in terms), most=4), number(vifs.max())
    headline = f"The VIF of {names}, {vif}, comes from coding: {cause}."
    if terms[1:]:
        headline = f"The VIFs of {names}, up to {vif}, come from coding: {cause}."
    ways = ["after centring"] if len(terms) > sum(map(len, found.dummy_sets)) else []
    if found.dummy_sets:
        ways.append("as one factor")
    left = "it is" if len(terms) == 1 else "the largest of these is"
    advice = Advice(
        _SMALL_REFERENCE if found.dummy_sets else "That needs no remedy.",
        action(case.model, "vif", rewritten(design, changes) if changes else None),
        f"{capital(listed(ways, 'or'))}, {left} {number(max(essential))}:",
    )
    figures: dict[str, object] = {"vif": vifs, "essential_vif": essential}
    if found.stored:
        is_power = any(len(powers(node)) == 1 for node in found.stored.values())
        figures["situation"] = "polynomial_term" if is_power else "interaction_term"
        figures["products"] = holds
    elif found.dummy_sets:
        figures["situation"] = "dummy_set"
    return finding("coding", found, headline, [], advice, figures)


def _relatives(case: Case, found: Coding) -> str:
    design = case.design
    built = {*design.hierarchy.with_higher(found.essential_vifs)} & {*design.hierarchy.lower}
    kinds = {"powers" if len(design.term_variables[at]) == 1 else "interactions" for at in built}
    return f"{listed(sorted(kinds, reverse=True)) or 'terms'} are correlated with their own parts"
