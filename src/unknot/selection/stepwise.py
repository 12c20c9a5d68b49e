"""Stepwise search: one whole term at a time, never leaving a term without its lower relatives."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from unknot.errors import InputError
from unknot.inference.distributions import Test
from unknot.inference.kinds import infer
from unknot.models.model import Model
from unknot.models.resampling import bootstrap
from unknot.models.subsets.scoring import scorer
from unknot.models.subsets.trials import Scorer, Terms, Trial, toggled, trial_of
from unknot.selection.criteria import MoveTests, criteria, deviances_suffice, is_quasi, trial_test

_TIE = 1e-7
"""Criteria this close are equal, so that the order of the terms decides and rounding does not."""


@dataclass(frozen=True)
class Plan:
    direction: str
    start: str
    criterion: str
    enter: float
    remove: float
    keep: Terms = ()
    penalty: float = 2
    """What a degree of freedom must gain: 2 or, for BIC, the log of the independent units."""


class Step(NamedTuple):
    term: int | None
    """The one that came or went. The first step is the start, and has none."""
    terms: Terms
    trial: Trial


@dataclass(frozen=True, eq=False)
class Search:
    model: Model
    plan: Plan

    @cached_property
    def steps(self) -> list[Step]:
        """It never returns to a model, so it ends even where tests would go round in a circle."""
        full = self.plan.start == "full"
        terms = tuple(range(len(self.model.design.spans)) if full else sorted(self._forced))
        steps: list[Step] = []
        seen = set()
        moved = None
        while frozenset(terms) not in seen:
            seen.add(frozenset(terms))
            trial, best = self._by_deviance(terms) if self._scorer else self._by_refits(terms)
            steps.append(Step(moved, terms, trial))
            if (moved := best) is not None:
                terms = toggled(terms, moved)
        return steps

    @property
    def judged_by(self) -> str:
        """The key of what decides a move: aic, bic, qaic, qbic, p_value or chi_squared."""
        criterion = self.plan.criterion
        if criterion == "p":
            return "p_value"
        if not infer(self.model).uses_deviance:
            return "chi_squared"
        return f"q{criterion}" if is_quasi(self.model) else criterion

    def test(self, before: Step, after: Step) -> Test:
        assert after.term is not None
        if deviances_suffice(self.model):
            return trial_test(self.model, before.trial, after.trial)
        return self._tests(before.terms, after.term)

    def untested(self) -> list[int]:
        """The terms that ended where they did only because they have no test."""
        terms = self.steps[-1].terms
        tests = {at: self._tests(terms, at) for at in self._moves(terms) if not self._scorer}
        return [at for at, test in tests.items() if test.df and math.isnan(test.p_value)]

    def resampled(self, random: np.random.Generator, rounds: Iterable[int]) -> list[Terms]:
        """The terms chosen in each bootstrap resample that can be fitted."""
        resample = bootstrap(self.model, random)
        chosen = []
        for _ in rounds:
            try:
                # Its weights count repeated rows, so it stands for as many rows as the data have.
                again = replace(resample(), n=self.model.n)
                if again.settled:
                    chosen.append(Search(again, self.plan).steps[-1].terms)
            except InputError:  # Such as a resample with no event in it.
                continue
        return chosen

    @cached_property
    def _forced(self) -> set[int]:
        lower = self.model.design.hierarchy.lower
        return {at for term in self.plan.keep for at in (term, *lower.get(term, ()))}

    @cached_property
    def _scorer(self) -> Scorer | None:
        """None if deviances cannot judge the moves."""
        by_p = self.plan.criterion == "p"
        enough = deviances_suffice(self.model) if by_p else infer(self.model).uses_deviance
        return scorer(self.model) if enough else None

    @cached_property
    def _tests(self) -> MoveTests:
        return MoveTests(self.model)

    def _moves(self, terms: Terms) -> list[int]:
        """In the order in which R breaks ties: those that can leave, then those that can enter."""
        design = self.model.design
        inside = set(terms)
        higher, lower = design.hierarchy.higher, design.hierarchy.lower
        moves = []
        if self.plan.direction != "forward":
            free = (at for at in terms if at not in self._forced)
            moves += [at for at in free if at not in higher or inside.isdisjoint(higher[at])]
        if self.plan.direction != "backward":
            outside = (at for at in range(len(design.spans)) if at not in inside)
            moves += [at for at in outside if at not in lower or inside.issuperset(lower[at])]
        return moves

    def _by_refits(self, terms: Terms) -> tuple[Trial, int | None]:
        current = trial_of(self.model, self._tests.fit(terms))
        best = _best_test(self.plan, terms, self._moves(terms), partial(self._tests, terms))
        return current, best

    def _by_deviance(self, terms: Terms) -> tuple[Trial, int | None]:
        assert self._scorer
        moves = self._moves(terms)
        current, trials = self._scorer(terms, moves)
        options = dict(zip(moves, trials, strict=True))
        # A move that wins on a bound is fitted, and must then win again.
        while (best := self._best_trial(terms, current, options)) is not None:
            if options[best].exact:
                break
            options[best] = self._scorer(toggled(terms, best), [])[0]
        return current, best

    def _best_trial(self, terms: Terms, current: Trial, trials: dict[int, Trial]) -> int | None:
        model = self.model
        options = {}
        as_good = current.deviance * (1 + _TIE) + model.rounding
        redundant = None
        for term, trial in trials.items():
            if trial.rank >= model.n or not math.isfinite(trial.deviance):
                continue
            if trial.rank != current.rank:
                options[term] = trial
            elif term in terms and trial.deviance <= as_good:
                redundant = term
        if redundant is not None:  # As in R, the last term that only repeats others leaves first.
            return redundant
        if self.plan.criterion != "p":
            candidates = [current, *options.values()]
            values = criteria(model, candidates, self.plan.penalty, is_quasi(model))
            return [None, *options][int(np.argmax(values <= values.min() + _TIE))]

        def test(term: int) -> Test:
            """A term that a perfect fit can do without has none, and is the first to go."""
            found = trial_test(model, current, options[term])
            return found._replace(statistic=0, p_value=1) if math.isnan(found.p_value) else found

        return _best_test(self.plan, terms, list(options), test)


def _best_test(
    plan: Plan, terms: Terms, moves: list[int], test: Callable[[int], Test]
) -> int | None:
    """Removal is tried first. A term that has no test stays where it is."""
    by_p = plan.criterion == "p"

    def evidence(term: int) -> tuple[float, float, int]:
        """With many rows several p-values are exactly zero, and the gain then tells them apart."""
        statistic, df, df_residual, p_value = test(term)
        if not df:  # It only repeats other terms.
            return -math.inf, 0, -term
        chi_squared = statistic if df_residual == math.inf else statistic * df
        gain = chi_squared - plan.penalty * df
        return -p_value if by_p else gain, gain, -term

    to_stay, to_enter = (-plan.remove, -plan.enter) if by_p else (0, 0)
    inside = set(terms)
    leaving = {at: evidence(at) for at in moves if at in inside}
    if weak := [at for at in leaving if leaving[at][0] < to_stay]:
        return min(weak, key=leaving.__getitem__)
    entering = {at: evidence(at) for at in moves if at not in inside}
    strong = [at for at in entering if entering[at][0] > to_enter]
    return max(strong, key=entering.__getitem__, default=None)
