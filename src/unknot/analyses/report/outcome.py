"""What the methods paragraph says of the outcome, and of the kind of regression that it got."""

from collections.abc import Iterator

import numpy as np

from unknot.analyses.report.naming import outcome_name
from unknot.analyses.shared.labels import Labelling
from unknot.design.factors import Factor
from unknot.design.survival import Survival
from unknot.formula.syntax import names_in, unquoted
from unknot.models.model import Model
from unknot.output.words import counted, listed, number

_MOST_CATEGORIES = 12


def modelled(model: Model, named: Labelling) -> str:
    """To follow "We modelled"."""
    outcome = model.design.outcome
    assert outcome
    if outcome.survival:
        return f"the hazard of {outcome_name(model, named)}"
    if outcome.trials:
        return "grouped trials (events: {}; others: {})".format(*map(unquoted, outcome.trials))
    return outcome_name(model, named, unit=True)


def regression(model: Model) -> str:
    family = model.family
    method = model.estimator.name if family.log_likelihood else "quasi-likelihood"
    if family.working_likelihood and not model.unpenalized:
        method = "a working likelihood"
    if model.survey and model.estimator.iterative:
        method = "pseudo-likelihood"
    if model.censored:
        weighted = "weighted " if model.design.weighted else ""
        return f"{family.title} regression ({weighted}partial likelihood, Efron's method for ties)"
    link = f", linear in the {family.scale.link_name}" if family.scale.is_ratio else ""
    modified = "modified " if family.working_likelihood and model.spec.robust else ""
    return f"{modified}{family.title} regression ({method}{link})"


def outcome_methods(model: Model, named: Labelling) -> Iterator[str]:
    outcome, family = model.design.outcome, model.family
    assert outcome
    if outcome.survival:
        yield from _survival(model, outcome.survival, named)
    if outcome.categories:
        yield (_ordered if outcome.has_baseline else _unordered)(outcome.categories)
    if outcome.trials and not model.design.formula.weights:
        events, trials = round(model.events), round(model.totals.weight)
        yield f"The data held {counted(events, 'event')} in {counted(trials, 'trial')}."
    if family.theta and model.settled:
        yield _theta(model, family.theta.estimate)
    if family.working_likelihood and model.spec.robust:
        yield "As the outcome is not a count, its errors were robust (Zou's method)."
    elif family.working_likelihood:
        yield "Its errors took the events as Poisson counts, so are too large unless they are rare."


def _survival(model: Model, survival: Survival, named: Labelling) -> Iterator[str]:
    stop, status, start = survival.parts
    entry = "" if start is None else f", with entry at {named.variable(unquoted(start))}"
    censored = "none was censored" if status is None else "times with no event were censored"
    yield f"The time scale was {named.variable(unquoted(stop))}{entry}; {censored}."
    if status is not None and not model.design.weighted:
        yield f"The data held {counted(round(model.events), 'event')}."
    if strata := names_in(*model.design.formula.strata):
        names = listed(map(named.variable, strata))
        yield f"Each stratum of {names} had a baseline hazard of its own."


def _ordered(categories: Factor) -> str:
    names = categories.names
    shown = names if len(names) <= _MOST_CATEGORIES else [*names[:3], "...", *names[-2:]]
    return (
        f"The categories were ordered {' < '.join(shown)}, with a threshold between each and the "
        "next; an odds ratio is for a higher category, and is assumed equal at every threshold."
    )


def _unordered(categories: Factor) -> str:
    reference, *others = categories.names
    return (
        f"Each odds ratio compares one category ({listed(others, 'or', _MOST_CATEGORIES)}) with "
        f"the reference category, {reference}; a term was tested in all categories together."
    )


def _theta(model: Model, theta: float) -> str:
    if np.isinf(theta):
        return "The estimate of theta was infinite, so the model reduced to a Poisson one."
    how = "pooled over the imputations" if model.completed else "estimated with the coefficients"
    return f"The variance was the mean plus its square over theta ({number(theta)}, {how})."
