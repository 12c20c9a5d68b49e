"""Which term to drop next, judged from one summary."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from unknot.collinearity.levels import factor_of
from unknot.collinearity.vif import inflation
from unknot.data.variables import Array
from unknot.errors import InputError
from unknot.models.regression import Regression
from unknot.remedy.pruning.ties import EQUAL, Ties, largest
from unknot.remedy.pruning.updating import RemainingTerms

_MOST_TIED = 20
"""Rivals that a step names. With more columns than rows, every term is one."""


@dataclass(frozen=True)
class Rules:
    max_vif: float = 5
    keep: tuple[int, ...] = ()
    prefer: tuple[int, ...] = ()
    """The most wanted first. Any term that is not here is wanted less than all that are."""
    max_correlation: float | None = None
    by_outcome: bool = False
    """Whether pruning is to find `relevance` from the model that it is given."""
    exempt: tuple[int, ...] = ()
    """Powers and products of an absorbed variable, which inflates them even once it has left."""
    relevance: tuple[float, ...] = ()
    """How closely each term is related to the outcome, if that is to decide which goes."""

    def __post_init__(self) -> None:
        if self.max_vif < 1:
            raise InputError(
                f"max_vif must be a number, 1 or more, not {self.max_vif!r}. 5 and 10 are usual."
            )
        limit = self.max_correlation
        if limit is not None and not 0 < limit <= 1:
            raise InputError(f"max_correlation must be above 0 and at most 1, not {limit!r}.")

    def exceeded(self, vifs: Array) -> Array:
        return (vifs > self.max_vif * (1 + EQUAL)) | np.isinf(vifs)

    def protected(self, regression: Regression) -> Array:
        """A mask of the terms to keep, their lower-order terms, and any that imply an intercept."""
        design = regression.design
        mask = np.zeros(len(design.spans), bool)
        mask[regression.intercept_terms] = True
        for term in self.keep:
            mask[[term, *design.hierarchy.lower.get(term, ())]] = True
        return mask

    def among(self, kept: list[int]) -> "Rules":
        """For the model of just some terms, which numbers them afresh."""
        places = {term: at for at, term in enumerate(kept)}
        keep, prefer, exempt = (
            tuple(places[term] for term in terms if term in places)
            for terms in (self.keep, self.prefer, self.exempt)
        )
        relevance = tuple(self.relevance[term] for term in kept) if self.relevance else ()
        return replace(self, keep=keep, prefer=prefer, exempt=exempt, relevance=relevance)


@dataclass(frozen=True)
class Step:
    term: int
    reason: str
    """One of constant, correlation, dependency, vif, keep, prefer and hierarchy."""
    vif: float = np.nan
    partner: int | None = None
    """The term that it is most collinear with, leaves for the sake of, or leaves with."""
    tied: tuple[int, ...] = ()
    correlation: float = np.nan


def prune_terms(
    regression: Regression, rules: Rules, most: int | None, unweighted: Regression
) -> list[Step]:
    """The drops, in order, with no pass over the rows.

    After `most` of them none is made for a finite VIF. It also stops once a factor that stands in
    for the intercept has left. Correlations are those of `unweighted`.
    """
    state = _State(regression, rules, Ties(unweighted))
    vifs = inflation(regression).essential
    for term in sorted(np.flatnonzero(np.isnan(vifs) & ~state.protected).tolist(), key=state.order):
        if state.alive[term]:
            state.drop(Step(term, "constant"))
    if rules.max_correlation is not None:
        state.drop_correlated(rules.max_correlation)
    if rules.exceeded(vifs).any():
        while state.drop_inflated(most):
            pass
    return state.steps


class _State:
    def __init__(self, regression: Regression, rules: Rules, ties: Ties) -> None:
        self.regression, self.rules, self.ties = regression, rules, ties
        self.hierarchy = regression.design.hierarchy
        self.protected = rules.protected(regression)
        self.alive = np.ones(len(self.protected), bool)
        self.steps: list[Step] = []
        self.intercept = [regression.design.columns[at].term for at in regression.constant if at]
        """The terms that imply the intercept. If one repeats others and leaves, all is redone."""
        self.dislike = np.full(len(self.alive), len(rules.prefer))
        for rank, term in reversed(list(enumerate(rules.prefer))):
            self.dislike[[term, *self.hierarchy.lower.get(term, ())]] = rank

    def order(self, term: int) -> tuple[int, int]:
        return len(self.hierarchy.lower.get(term, ())), self.ties.alphabetical[term]

    def drop(self, step: Step) -> list[int]:
        higher = [term for term in self.hierarchy.higher.get(step.term, ()) if self.alive[term]]
        if higher and step.reason in ("constant", "dependency") and self._is_absorbed(step.term):
            higher = []
        higher.sort(key=self.order)
        self.steps += [step, *(Step(term, "hierarchy", partner=step.term) for term in higher)]
        self.alive[gone := [step.term, *higher]] = False
        return gone

    def _is_absorbed(self, term: int) -> bool:
        """Whether factors or fixed effects stand for a number, so that its powers may stay."""
        regression, design = self.regression, self.regression.design
        own = design.spans[term]
        if (
            factor_of(design, term)
            or (regression.overall_deviations <= regression.noise)[own].any()
        ):
            return False
        factors = [at for at in np.flatnonzero(self.alive).tolist() if factor_of(design, at)]
        columns = np.append(0, design.columns_of(factors))
        return regression.regress(np.append(columns, own)).rank == regression.regress(columns).rank

    def choose(self, terms: Array, blame: Array, reason: str) -> Step:
        """Of the least wanted of some terms, the one that is most to blame.

        Where one leaves for another's sake, what matters is how much that helps, not its relevance.
        """
        terms = largest(terms, self.dislike[terms]) if self.rules.prefer else terms
        if self.rules.relevance and reason not in ("keep", "prefer"):
            terms = largest(terms, -np.array(self.rules.relevance)[terms])
        terms = largest(terms, blame[terms])
        loser = self.ties.loser(terms, self.alive)
        if len(rivals := terms[terms != loser]) > 1:
            rivals = rivals[np.argsort(self.ties.alphabetical[rivals])]
        return Step(loser, reason, tied=tuple(rivals[:_MOST_TIED].tolist()))

    def drop_correlated(self, limit: float) -> None:
        """One of each pair that is over the limit, the closest pair first."""
        pairs = self.ties.pairs_above(limit)
        sizes = self.ties.correlations[*pairs.T]
        names = np.sort(self.ties.alphabetical[pairs])
        for at in np.lexsort((*names.T, -sizes.round(9))):
            pair = pairs[at]
            if self.alive[pair].all() and len(free := pair[~self.protected[pair]]):
                step = self.choose(free, np.ones(len(self.alive)), "correlation")
                partner = int(pair.sum()) - step.term
                self.drop(replace(step, partner=partner, correlation=sizes[at]))

    def drop_inflated(self, most: int | None) -> bool:
        """Drop by updating one factorization. True if it is time for a new one."""
        terms = RemainingTerms(self.regression, self.alive, self.protected)
        before = len(self.steps)
        while terms.singular or most is None or len(self.steps) < most:
            if not self.alive[self.intercept].all():
                break
            step = self._next(terms)
            vif = step.vif if step else self.rules.max_vif
            if len(self.steps) > before and terms.loses_digits(vif):
                return True
            if step is None:
                return terms.singular
            for term in self.drop(step):
                terms.remove(term)
        return False

    def _next(self, terms: RemainingTerms) -> Step | None:
        vifs, exempt = terms.vifs(), list(self.rules.exempt)
        over = self.rules.exceeded(vifs)
        over[exempt] = np.isinf(vifs[exempt])
        if len(free := np.flatnonzero(over & ~self.protected)):
            step = self.choose(free, vifs, "dependency" if terms.singular else "vif")
            if terms.singular:
                return replace(step, vif=vifs[step.term])
            if spare := self._instead_of_preferred(terms, step.term, vifs):
                return spare
            return replace(step, vif=vifs[step.term], partner=self._closest(terms, step.term))
        if terms.singular or not over.any() or not (over := over & self._within_reach).any():
            return None
        term = self.ties.first_of_largest(np.flatnonzero(over), vifs[over])
        return self._for_sake_of(terms, term, self.alive & ~self.protected, vifs, "keep")

    def _instead_of_preferred(self, terms: RemainingTerms, term: int, vifs: Array) -> Step | None:
        """It goes only if it would be over the limit even without all that are wanted less."""
        spare = self.alive & ~self.protected & (self.dislike > self.dislike[term])
        if not spare.any():
            return None
        if self.rules.exceeded(least_vifs(self.regression, self.alive & ~spare))[term]:
            return None
        return self._for_sake_of(terms, term, spare, vifs, "prefer")

    def _for_sake_of(
        self, terms: RemainingTerms, term: int, spare: Array, vifs: Array, reason: str
    ) -> Step | None:
        gains = terms.gains(term, spare)
        if gains.max() <= 0:
            return None
        # Preference decides only among those that would help about as much as any.
        step = self.choose(np.flatnonzero(gains >= gains.max() / 2), gains, reason)
        return replace(step, vif=vifs[step.term], partner=term)

    def _closest(self, terms: RemainingTerms, term: int) -> int | None:
        others = self.alive.copy()
        others[[term, *self.hierarchy.lower.get(term, ())]] = False
        if (gains := terms.gains(term, others)).max() <= 0:
            return None
        return self.ties.first_of_largest(np.arange(len(gains)), gains)

    @cached_property
    def _within_reach(self) -> Array:
        """The protected terms that would meet the limit if all the others left."""
        return ~self.rules.exceeded(least_vifs(self.regression, self.protected))


def least_vifs(regression: Regression, protected: Array) -> Array:
    """The VIFs that the protected terms give each other, which no drop can lower."""
    return RemainingTerms(regression, protected, protected).vifs()
