"""Which other terms account for a term's inflation.

Each term is seen through its own part, which no centring or reference level changes, and a term
of several columns through its worst contrast.
"""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from unknot import limits
from unknot.collinearity.clusters import similarities
from unknot.collinearity.large_terms import shared_part
from unknot.collinearity.vif import own_part, worst_contrast
from unknot.data.variables import Array
from unknot.engine.triangular import inverse, norms, squares, svd
from unknot.inference.distributions import f_tail
from unknot.models.regression import Regression

_NOTHING = 1e-14
"""A share of variance that cross-products cannot tell from zero."""


@dataclass(frozen=True, eq=False)
class Attribution:
    regression: Regression
    n: int
    axes: Array
    """Each term's own part, as orthonormal columns in the places of the design's."""
    cosines: Array
    spans: tuple[Array, ...]
    """The places of each term's axes. Those of a large term that explain nothing may be absent."""

    def columns_of(self, terms: Iterable[int]) -> Array:
        return np.array([at for term in terms for at in self.spans[term]], dtype=int)

    def absent(self, terms: Iterable[int]) -> int:
        return sum(self.regression.design.df[term] - len(self.spans[term]) for term in terms)

    def explainers(
        self, term: int, share: float, alarm: float, given: Sequence[int] = ()
    ) -> list[int]:
        """A small set that gives `share` of the term's adjusted log VIF, the most telling first.

        Each member but the first adds more than chance would, at the level `alarm`. What the
        `given` terms explain is set aside first.
        """
        contrast = worst_contrast(self.regression, term)
        start = self._start(term, contrast.values, given)
        others = np.setdiff1d(self._others(term), given).astype(int)
        kept, firsts = self.regression.working.kept, self.regression.design.firsts
        used = np.add.reduceat(kept, firsts, dtype=int)[others].sum()
        goal = share * start.adjusted(1 / contrast.vif, used) + (1 - share) * start.score
        if goal <= start.score:
            return []
        forward = start
        while forward.score < goal and (best := forward.best(others)) is not None:
            forward = forward.adding([best])
        found = self._pruned(start, forward.terms, goal, alarm)
        if len(found) > 2:
            # Forward search is blind to a difference of two near twins. The full regression is not.
            ranked = start
            for other in self._by_partial(term, contrast.cov_factor, others)[: len(found) + 2]:
                if ranked.score < goal:
                    ranked = ranked.adding([other])
            if ranked.score >= goal:
                found = min(found, self._pruned(start, ranked.terms, goal, alarm), key=len)
        return found

    def vif_beyond(self, term: int, given: Sequence[int]) -> float:
        """The factor by which the other terms raise the VIF that the `given` ones make."""
        contrast = worst_contrast(self.regression, term)
        return float(contrast.vif * self._start(term, contrast.values, given).left)

    def on_group(self, group: Collection[int]) -> tuple[Array, Array, int]:
        """Each term's VIF on just a group, for its worst contrast and on average; and the rank."""
        design = self.regression.design
        columns = self.columns_of(group)
        along = _whitener(self.cosines[np.ix_(columns, columns)]).T @ self.cosines[columns]
        worst = 1 / np.maximum(1 - squares(along.T)[design.firsts], _NOTHING)
        average = worst.copy()
        for term in np.flatnonzero(design.df > 1):
            shares = np.linalg.svd(along[:, self.spans[term]], compute_uv=False) ** 2
            vifs = 1 / np.maximum(1 - shares, _NOTHING)
            worst[term], average[term] = vifs[0], np.exp(np.log(vifs).sum() / design.df[term])
        return worst, average, len(along) + self.absent(group)

    def closeness(self, one: int, other: int) -> float:
        """Two terms' correlation or, with several columns, the root mean square canonical one."""
        spans = self.regression.design.spans
        block = self.cosines[np.ix_(spans[one], spans[other])]
        return float(
            block[0, 0] if block.size == 1 else np.sqrt((block**2).sum() / min(block.shape))
        )

    def similarities(self, terms: Sequence[int]) -> Array:
        """Each pair's squared correlation, or their partial one if that is larger.

        Near copies have the first, and a total and its parts the second.
        """
        spans = [self.spans[term] for term in terms]
        directions = np.vstack([self._directions(term) for term in terms])
        ends = np.cumsum([len(span) for span in spans])
        partial = similarities(directions @ directions.T, np.split(np.arange(ends[-1]), ends[:-1]))
        return np.maximum(similarities(self.cosines, spans), partial)

    def _directions(self, term: int) -> Array:
        """An orthonormal basis of the term's rows of the covariance factor, padded with zeros."""
        part = shared_part(self.regression, term) if self.absent([term]) else None
        rows = part.cov_factor if part else self.regression.working.cov_factor[self.spans[term]]
        _, sizes, directions = svd(rows)
        directions *= (sizes > _NOTHING * sizes[0])[:, None]
        return np.pad(directions, ((0, len(rows) - len(sizes)), (0, 0)))

    def _others(self, term: int) -> Array:
        design = self.regression.design
        relatives = [*design.hierarchy.lower.get(term, ()), *design.hierarchy.higher.get(term, ())]
        holders = self.regression.intercept_terms
        if term in holders and len(holders) > 1:
            # The rest of a full set would explain it exactly, so the largest is the reference.
            parts = {
                at: abs(weight * self.regression.summary.means[at])
                for at, weight in self.regression.constant.items()
                if at not in design.spans[term]
            }
            relatives.append(design.columns[max(parts, key=parts.__getitem__)].term)
        return np.delete(np.arange(len(design.spans)), [term, *relatives])

    def _start(self, term: int, values: Array, given: Sequence[int]) -> "_Search":
        span = self.spans[term]
        covariances = values @ self.axes[:, span] @ self.cosines[span]
        search = _Search(self, covariances, self.cosines.diagonal(), self.cosines[:0], self.n - 1)
        search = search.adding([*self.regression.design.hierarchy.lower.get(term, []), *given])
        return replace(search, df=search.df - search.used, used=0, terms=[])

    @cached_property
    def _variances(self) -> Array:
        working = self.regression.working
        return np.where(working.kept, squares(working.cov_factor), np.inf)

    @cached_property
    def _covariances(self) -> Array:
        return self.regression.working.cov_factor @ self.regression.working.cov_factor.T

    def _by_partial(self, term: int, cov_factor: Array, others: Array) -> list[int]:
        design, working = self.regression.design, self.regression.working
        is_plain = design.df[term] == 1 and term not in design.hierarchy.higher
        if is_plain and 2 * len(design.spans) > len(design.columns):
            shared = self._covariances[design.firsts[term]]  # One product serves every such term.
        else:
            shared = working.cov_factor @ cov_factor
        by_term = np.maximum.reduceat(shared**2 / self._variances, design.firsts)
        return others[np.argsort(-by_term[others])].tolist()

    def _pruned(self, start: "_Search", terms: list[int], goal: float, alarm: float) -> list[int]:
        whole = start.adding(terms)
        for spare in terms[::-1] if len(terms) <= 12 else ():
            if rest := [other for other in whole.terms if other != spare]:
                trial = start.adding(rest)
                extra, df = max(whole.used - trial.used, 1), whole.df - whole.used
                gain = (trial.left / max(whole.left, _NOTHING) - 1) * df / extra
                if trial.score >= goal or f_tail(gain, extra, df) > alarm:
                    whole = trial
        return whole.terms


def _whitener(cosines: Array) -> Array:
    """Weights that make orthonormal columns. Only a near dependency needs eigenvectors."""
    with suppress(np.linalg.LinAlgError):
        whitener = inverse(np.linalg.cholesky(cosines, upper=True))
        if squares(whitener).sum() * _NOTHING * len(cosines) < 1e-2:
            return whitener
    sizes, directions = np.linalg.eigh(cosines)
    real = sizes > _NOTHING * len(sizes)
    return directions[:, real] / np.sqrt(sizes[real])


def attribution(regression: Regression, n: int, complete: bool = True) -> Attribution:
    """Unless it is `complete`, a large term has only the axes that it shares with the others."""
    design = regression.design
    root = regression.summary.root[int(bool(regression.constant)) :, :-1]
    width = len(design.columns)
    purpose = f"Tracing the collinearity of {width - 1:,} columns"
    limits.require_memory(
        width**2 + 6 * root.size, purpose, "Use fewer terms, or group rare levels."
    )
    lengths = norms(root.T)
    axes = root / np.where(lengths > regression.noise[:-1], lengths, np.inf)
    spans = list(design.spans)
    for term, span in enumerate(design.spans):
        if len(span) > 1 and not complete and (part := shared_part(regression, term)):
            spans[term] = span[: part.axes.shape[1]]
            axes[:, span] = 0
            axes[:, spans[term]] = part.axes
        elif len(span) > 1 or term in design.hierarchy.lower:
            scaled, slopes = own_part(regression, term)
            if not len(slopes.columns):
                continue
            scaled = scaled / np.maximum(lengths[slopes.columns], np.finfo(float).tiny)
            directions, sizes, _ = svd(scaled)
            if len(span) == 1:  # Keep its sign, which the decomposition does not.
                directions = scaled / max(sizes[0], np.finfo(float).tiny)
            axes[:, span] = 0
            axes[:, span[: len(sizes)]] = directions * (sizes**2 > _NOTHING)
    used = np.concatenate([[0], *spans])
    if len(used) == len(design.columns):
        return Attribution(regression, n, axes, axes.T @ axes, design.spans)
    cosines = np.zeros((len(design.columns),) * 2)
    cosines[np.ix_(used, used)] = axes[:, used].T @ axes[:, used]
    return Attribution(regression, n, axes, cosines, tuple(spans))


@dataclass(eq=False)
class _Search:
    """A regression of one unit column, grown a term at a time by Cholesky's method."""

    attribution: Attribution
    covariances: Array
    variances: Array
    factor: Array
    df: int
    left: float = 1.0
    used: int = 0
    terms: list[int] = field(default_factory=list)

    @property
    def score(self) -> float:
        return self.adjusted(self.left, self.used)

    def adjusted(self, left: Array | float, used: Array | int) -> Any:
        """The log of the VIF that adjusted R² implies."""
        return -np.log(np.maximum(left, _NOTHING) * self.df / np.maximum(self.df - used, 0.5))

    def adding(self, terms: list[int]) -> "_Search":
        wider = replace(self, terms=[*self.terms, *terms])
        wider.used += self.attribution.absent(terms)
        for column in self.attribution.columns_of(terms):
            if wider.variances[column] > _NOTHING:
                pivot = np.sqrt(wider.variances[column])
                explained = wider.factor[:, column] @ wider.factor
                row = (self.attribution.cosines[column] - explained) / pivot
                along = wider.covariances[column] / pivot
                wider.covariances = wider.covariances - along * row
                wider.variances = wider.variances - row**2
                wider.factor = np.vstack([wider.factor, row])
                wider.left -= along**2
                wider.used += 1
        return wider

    def best(self, others: Array) -> int | None:
        design, done = self.attribution.regression.design, self.factor
        open_ = self.variances > _NOTHING
        gains = np.divide(
            self.covariances**2, self.variances, out=np.zeros(len(open_)), where=open_
        )
        candidates = others[~np.isin(others, self.terms)]
        if not len(candidates):
            return None
        firsts, sizes = design.firsts[candidates], design.df[candidates]
        gains = gains[firsts]
        for at in np.flatnonzero(sizes > 1):
            span = self.attribution.spans[candidates[at]]
            within = self.attribution.cosines[np.ix_(span, span)] - done[:, span].T @ done[:, span]
            ridge = _NOTHING * 100 * np.eye(len(span))
            gains[at] = self.covariances[span] @ np.linalg.solve(
                within + ridge, self.covariances[span]
            )
        scores = self.adjusted(self.left - gains, self.used + sizes)
        return int(candidates[np.argmax(scores)])
