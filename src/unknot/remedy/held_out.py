"""Each fold's deviance under a remedy that was worked out without that fold's rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from unknot.data.variables import Array
from unknot.errors import InputError
from unknot.models.folds import Folds
from unknot.models.model import Model
from unknot.models.submodels import restricted, submodel
from unknot.models.subsets.recoding import may_recode


@dataclass(frozen=True, eq=False)
class HeldOut:
    """A deviance is NaN where the other folds leave no finite fit."""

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
