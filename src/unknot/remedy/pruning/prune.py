"""Pruning a model until its own essential VIFs are within a limit."""

from dataclasses import dataclass, replace

from unknot.models.model import Model
from unknot.models.submodels import submodel
from unknot.remedy.pruning.dropping import Rules, Step, prune_terms
from unknot.remedy.pruning.relevance import relevance

_MOST_REFITTED = 50
"""Up to this many terms, a model whose fit has weights is fitted again after every drop."""


@dataclass(frozen=True, eq=False)
class Pruning:
    """Terms are numbered as in the model that was given."""

    steps: list[Step]
    kept: list[int]
    model: Model
    rules: Rules
    """For that model, in its own numbering."""
    relevance: tuple[float, ...]

    @property
    def dropped(self) -> list[int]:
        return [step.term for step in self.steps]


def prune_model(model: Model, rules: Rules) -> Pruning:
    """It ends only when the smaller model, measured afresh, has nothing more to drop.

    The VIFs of a generalized linear model carry its fit's weights, which each drop changes.
    """
    if rules.by_outcome:
        rules = replace(rules, relevance=relevance(model))
    steps: list[Step] = []
    kept, smaller = list(range(len(model.design.spans))), model
    while kept:
        most = None
        if model.estimator.iterative:
            most = 1 if len(kept) <= _MOST_REFITTED else len(kept) // 10
        new = prune_terms(smaller.geometry, rules.among(kept), most, smaller.base)
        if not new:
            break
        steps += [_renumbered(step, kept) for step in new]
        gone = {step.term for step in steps}
        kept = [term for term in kept if term not in gone]
        orphans = (term for term in model.design.hierarchy.with_higher(gone) if term not in gone)
        rules = replace(rules, exempt=tuple(orphans))
        smaller = submodel(model, kept)
    return Pruning(steps, kept, smaller, rules.among(kept), rules.relevance)


def _renumbered(step: Step, kept: list[int]) -> Step:
    partner = None if step.partner is None else kept[step.partner]
    tied = tuple(kept[term] for term in step.tied)
    return replace(step, term=kept[step.term], partner=partner, tied=tied)
