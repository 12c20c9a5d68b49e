"""The outcome, the measure of effect and lists of variables, as a paper names them."""

import re
from collections.abc import Iterable, Iterator

from unknot.analyses.shared.labels import Labelling
from unknot.design.outcome import OutcomeKind
from unknot.formula.functions import subject
from unknot.formula.syntax import Call, Node, bare, names_in, unquoted
from unknot.models.model import Model
from unknot.output.words import listed

_BRACKETED = re.compile(r"\([^()]*\)")
_MEANS_YES = {"1", "true", "yes"}


def outcome_name(model: Model, named: Labelling, unit: bool = False) -> str:
    """For an event, the event: a level is named unless it only says that the event happened."""
    if not (outcome := model.described_outcome):
        return "the outcome"
    prose = named.in_prose
    if survival := outcome.survival:
        if (status := survival.parts.status) is None:
            return prose.variable(unquoted(survival.parts.stop))
        title = unquoted(bare(status))
        if title in named.labels or not survival.event or survival.event == f"{title} = 1":
            return prose.variable(title)
        return survival.event
    title, node = prose.variable(outcome.title), model.design.formula.outcome
    if node is not None and not outcome.trials:
        title = prose.expression(outcome.title, node)
    if outcome.event and outcome.event.lower() not in _MEANS_YES and outcome.event != outcome.title:
        return f"{title} = {outcome.event}"
    measured = named.measured_in(outcome.title) if unit else ""
    return f"{title} ({measured})" if measured else title


def fitted_within(model: Model, named: Labelling, strata: bool = True) -> Iterator[str]:
    """What every effect allows for, crude or adjusted."""
    design = model.design
    if strata and design.formula.strata:
        yield f"strata of {in_a_list(map(named.variable, names_in(*design.formula.strata)))}"
    if design.absorbed:
        names = (named.variable(each.name) for each in design.absorbed.factors)
        yield f"fixed effects of {in_a_list(names)}"
    if offsets := design.formula.offsets:
        titles = (named.expression(unquoted(_inside(each)), each) for each in offsets)
        yield f"an offset of {' + '.join(titles)}"


def _inside(offset: Node) -> Node:
    return subject(offset) if isinstance(offset, Call) and offset.function == "offset" else offset


def measure(model: Model) -> str:
    scale = model.family.scale
    if scale.is_ratio:
        return scale.name
    return "mean difference" if model.design.outcome and model.family.normal else "coefficient"


def categories(model: Model) -> list[str]:
    """What each equation compares. A single equation needs no name."""
    outcome = model.design.outcome
    if not (outcome and outcome.categories and outcome.kind is OutcomeKind.UNORDERED):
        return [""]
    reference, *others = outcome.categories.names
    return [f"{each} vs {reference}" for each in others]


def is_ordered(model: Model) -> bool:
    outcome = model.described_outcome
    return bool(outcome and outcome.kind is OutcomeKind.ORDERED)


def in_a_list(items: Iterable[str], most: int = 12) -> str:
    """With semicolons, if an item has a comma of its own."""
    names = list(items)
    if len(names) < 3 or not any(", " in _BRACKETED.sub("", each) for each in names):
        return listed(names, most=most)
    if len(names) > most + 1:
        names = [*names[:most], f"{len(names) - most:,} more"]
    return f"{'; '.join(names[:-1])}; and {names[-1]}"


def predictors(model: Model, named: Labelling, but: Iterable[str] = ()) -> list[str]:
    design, others, named = model.design, {*but}, named.in_prose
    names = design.variables_of(range(len(design.spans)))
    if model.origin:  # Its terms arrive coded, and their variables are columns.
        terms = enumerate(design.term_variables)
        return [named.term(design, at) for at, own in terms if others.isdisjoint(own)]
    return [named.variable(name) for name in names if name not in others]
