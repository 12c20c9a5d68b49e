"""One remedy tried on a model: what it fits, how it predicts, and what would make it again."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from unknot.data.variables import Array
from unknot.errors import InputError
from unknot.formula.syntax import Node
from unknot.formula.terms import Formula
from unknot.models.folds import Folds
from unknot.models.model import Model
from unknot.models.submodels import refit, restricted, submodel
from unknot.models.subsets.recoding import may_recode
from unknot.remedy.combining import combined_formula, score_of, weighted_sum
from unknot.remedy.pruning.dropping import Rules
from unknot.remedy.pruning.prune import prune_model
from unknot.remedy.shrinkage.method import Method
from unknot.remedy.shrinkage.tuning import Tuned, nested_deviances, tune


@dataclass(frozen=True, eq=False)
class Alternative:
    """It has an ordinary `model`, or a `tuned` fit, or else a `note` on why it has neither."""

    kind: str
    name: str
    model: Model | None = None
    tuned: Tuned | None = None
    dropped: Sequence[int] = ()
    """The first model's terms that no longer have a coefficient of their own."""
    deviances: Array | None = None
    """In each fold, when it is held out."""
    options: Mapping[str, object] = field(default_factory=dict)
    """The keywords of the function that makes it."""
    lead: int | None = None
    """The first model's term that it is about."""
    score: Node | None = None
    note: str = ""
    deferred: bool = False
    """Whether it was left out only to save time."""
    advised: bool = False
    """Whether it is the model that the findings recommend."""
    formula: str | None = None
    """Where it is not the first model's, less the terms dropped."""


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Each fold's deviance under a remedy worked out without it. NaN if that has no finite fit."""

    folds: Folds
    _smaller: dict[tuple[int, ...], Folds] = field(default_factory=dict, init=False)

    def of_terms(self, choose: Callable[[Model], Sequence[int]]) -> Array:
        """For a remedy that picks some of the terms, given the training rows' model."""
        return self._each(lambda fold, trained: self._subset(fold, trained, choose(trained)))

    def of_model(self, make: Callable[[Model], Model]) -> Array:
        """For one that writes a new model of all the rows, given the training rows' model."""
        return self._each(lambda fold, fit: replace(self.folds, model=make(fit)).held_out(fold))

    def _each(self, measure: Callable[[int, Model], float]) -> Array:
        try:
            return np.array([measure(*each) for each in enumerate(self._trained)])
        except InputError:  # Such as a fold that holds every event.
            return np.full(self.folds.count, np.nan)

    def _subset(self, fold: int, trained: Model, terms: Sequence[int]) -> float:
        model, design = self.folds.model, self.folds.model.design
        if len(terms) == len(design.spans):
            return self.folds.held_out(fold, trained)
        if self._from_summaries:
            gone = np.setdiff1d(np.arange(1, len(design.columns)), design.columns_of(terms))
            return self.folds.held_out(fold, restricted(trained, gone))
        if (key := tuple(terms)) not in self._smaller:
            self._smaller[key] = replace(self.folds, model=submodel(model, terms))
        return self._smaller[key].held_out(fold)

    @cached_property
    def _from_summaries(self) -> bool:
        return not (self.folds.model.estimator.iterative or may_recode(self.folds.model.design))

    @cached_property
    def _trained(self) -> list[Model]:
        return list(map(self.folds.training, range(self.folds.count)))


def dropping(model: Model, held: HeldOut | None, plan: Alternative) -> Alternative:
    kept = [term for term in range(len(model.design.spans)) if term not in plan.dropped]
    deviances = held.of_terms(lambda trained: kept) if held else None
    return replace(plan, model=submodel(model, kept), deviances=deviances)


def rewritten(
    model: Model, held: HeldOut | None, plan: Alternative, formula: Formula
) -> Alternative:
    """Another formula, which is fitted only if its figures can be compared with the model's."""
    fitted = refit(model, formula) if formula.outcome == model.design.formula.outcome else None
    if not fitted or fitted.n != model.n:
        return replace(plan, note="Not compared, as it has another outcome or other rows.")
    return replace(plan, model=fitted, deviances=held.of_model(lambda _: fitted) if held else None)


def pruned(model: Model, held: HeldOut | None, rules: Rules) -> Alternative:
    found = prune_model(model, rules)
    deviances = held.of_terms(lambda trained: prune_model(trained, rules).kept) if held else None
    options = {
        "max_vif": None if rules.max_vif == Rules.max_vif else rules.max_vif,
        "keep": [model.design.names[term] for term in rules.keep],
    }
    return Alternative("prune", "pruned", found.model, None, found.dropped, deviances, options)


def combined(model: Model, held: HeldOut | None, name: str, terms: list[int]) -> Alternative:
    design = model.design
    columns = design.columns_of(terms)

    def relearnt(trained: Model) -> Model:
        """With the signs and the standard deviations of the training rows."""
        rescaled = model.base.deviations[columns] / trained.base.deviations[columns].clip(1e-300)
        weights = score_of(trained.base, terms).weights * rescaled
        return refit(model, combined_formula(design, terms, weighted_sum(design, terms, weights)))

    try:
        score = score_of(model.base, terms).node
        fitted = refit(model, combined_formula(design, terms, score))
    except InputError as error:
        return Alternative("combine", name, note=str(error))
    deviances = held.of_model(relearnt) if held else None
    options = {"variables": [design.names[term] for term in terms]}
    return Alternative("combine", name, fitted, None, terms, deviances, options, score=score)


def shrunk(plan: Alternative, method: Method, folds: Folds) -> Alternative:
    try:
        tuned = tune(method, folds.model, folds)
        deviances = nested_deviances(method, folds)
    except InputError as error:  # Too few events or clusters to tune on.
        return replace(plan, note=str(error))
    return replace(plan, tuned=tuned, deviances=deviances, dropped=tuned.dropped)
