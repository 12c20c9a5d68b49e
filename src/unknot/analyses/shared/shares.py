"""What the analyses that split R² have in common: its name, and the predictors that share it."""

from collections import Counter
from collections.abc import Mapping

from unknot.analyses.shared.changes import fit_name
from unknot.analyses.shared.naming import Names, terms_named
from unknot.audience import advice
from unknot.collinearity.grouping import connected
from unknot.design.design import Design
from unknot.errors import InputError
from unknot.models.model import Model, Need
from unknot.output.words import capital, listed


def measure_name(model: Model) -> str:
    return "explained randomness" if model.censored else fit_name(model)


def variation_name(model: Model) -> str:
    """What it is a share of."""
    return "randomness" if model.censored else model.family.measure.variation


def require_shares(model: Model, purpose: str) -> None:
    model.require(purpose, Need.OUTCOME)
    if not model.design.formula.intercept:
        raise InputError(
            f"{capital(measure_name(model))} can be split only in a model with an intercept. "
            "Remove the '- 1'."
        )
    if model.spec.firth:
        raise InputError(
            "Under Firth's method each subset has a penalty of its own, so the deviance cannot be "
            f"split. Leave firth out{advice(' (for a fitted model, pass firth=False)')}."
        )


def definition(model: Model) -> str | None:
    if model.censored:
        return (
            "A Cox model has no R². Explained randomness is O'Quigley, Xu and Stare's stand-in, "
            "1 - exp(-likelihood ratio χ² / events). It is not a share of the times' variance."
        )
    if model.family.joint:
        return "Deviance explained is McFadden's R², which tends to run lower than a line's R²."
    if model.family.theta:
        return "Every subset is fitted under the whole model's theta, so that deviances compare."
    if model.family.working_likelihood:
        return f"The deviance is that of the working {model.family.title} model."
    if model.design.outcome and model.design.outcome.trials:
        return "These are shares of the deviance between rows, and not between single trials."
    return None


def distinct_labels(design: Design) -> list[str]:
    """Terms with one label, as x and factor(x) have, are shown by their names."""
    counts = Counter(design.labels)
    pairs = zip(design.labels, design.names, strict=True)
    return [label if counts[label] == 1 else name for label, name in pairs]


def predictor_sets(
    model: Model, groups: Mapping[str, Names], join_relatives: bool
) -> dict[str, list[int]]:
    """The terms of each predictor, under its label.

    A group takes in its members' relatives, since a product without its parts depends on where
    zero is. With `join_relatives`, those in no group stay together too.
    """
    design = model.design
    labels = distinct_labels(design)
    given = {
        name: terms_named(model, members, f"part of '{name}'") for name, members in groups.items()
    }
    related = ([term, *design.hierarchy.higher.get(term, ())] for term in range(len(design.spans)))
    named: list[tuple[str, list[int]]] = []
    for terms in map(sorted, connected([*related, *filter(None, given.values())])):
        titles = [name for name, members in given.items() if set(terms).intersection(members)]
        if len(titles) > 1:
            raise InputError(
                f"The groups {listed(titles)} share a term or an interaction. Join them."
            )
        if titles:
            named.append((titles[0], terms))
        elif join_relatives:
            mains = [labels[term] for term in terms if term not in design.hierarchy.lower]
            named.append((" * ".join(mains), terms))
        else:
            named += [(labels[term], [term]) for term in terms]
    sets = {}
    for title, terms in sorted(named, key=lambda each: each[1]):
        if title in sets:
            raise InputError(f"'{title}' names both a group and a predictor outside it. Rename it.")
        sets[title] = terms
    return sets
