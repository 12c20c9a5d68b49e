"""One imputation: each variable in turn is drawn given the others, for some rounds.

A variable with only a main effect is regressed on the other columns and the outcome, as by mice.
That would flatten an interaction or a curve, so any other is drawn from its regression on the other
predictors times the likelihood of the outcome (Bartlett and others, 2015).
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from unknot.data.variables import Array
from unknot.imputation.groups import Groups
from unknot.imputation.matching import draw_regression, local_residuals, match, nearest_donors
from unknot.imputation.outcome_models import outcome_model
from unknot.imputation.posterior import class_posterior, log_probabilities
from unknot.imputation.relations import Relations
from unknot.imputation.table import ImputationTable, Target
from unknot.imputation.within import WithinRegression

ROUNDS = 5
SLOW_ROUNDS = 10
"""Where a value's draw rests on other imputed values of the same variable."""
BURN_IN = 30
"""Further rounds before the first imputation, where the outcome's likelihood weighs the draws."""
_CANDIDATES = 20
_CODED_AT_ONCE = 32_768


class Chain:
    def __init__(
        self, table: ImputationTable, relations: Sequence[Relations], random: np.random.Generator
    ) -> None:
        self._table = table
        self._relations = relations
        self._random = random
        self._matrix = table.matrix.copy(order="F")
        self._gram = self._matrix.T @ self._matrix
        self._values = dict(table.values) | {
            t.name: table.values[t.name].copy() for t in table.targets
        }
        self._modes: dict[tuple[str, bytes], Array] = {}
        self._useful = np.ones(self._matrix.shape[1], bool)
        self._drawn = list(table.targets)
        for group in relations:
            for each in group.redundant:
                self._useful[table.with_means(each.own)] = False
                if group.linear:
                    self._drawn.remove(each)
        solved = [each for group in relations if group.linear for each in group.members]
        for each in solved + [each for each in self._drawn if each.within and each.plain]:
            self._values[each.name] = self._values[each.name].astype(float)
        effects = list(table.effects.values())
        self._within = {t: WithinRegression(effects, t.observed) for t in self._drawn if t.within}
        model = table.model
        linear = model.family.normal or model.family.two_valued
        suits = linear and table.precision is None
        unsuited = (each for each in self._drawn if not (each.groups or (each.additive and suits)))
        self._compatible = list(unsuited) if model.design.outcome else []
        slow = self._compatible or (table.groupings and len(self._within) < len(self._drawn))
        self._rounds = SLOW_ROUNDS if slow else ROUNDS
        self._outcome = outcome_model(table) if self._compatible else None

    def imputations(self) -> Iterator[dict[str, Array]]:
        """Each variable's imputed values, again and again.

        A start flattens any interaction or curve, and where much is missing that fades slowly. So
        a chain that has an outcome model is started once and thinned. Others start afresh.
        """
        self._start()
        if self._outcome:
            self._run(BURN_IN)
        while True:
            self._run(self._rounds - 1)
            yield {each.name: self._values[each.name][each.missing] for each in self._table.targets}
            if not self._outcome:
                self._start()

    def _run(self, rounds: int) -> None:
        for _ in range(rounds):
            if self._outcome:
                self._outcome.redraw(self._matrix[:, : self._table.predictors], self._random)
            for target in self._drawn:
                if target in self._compatible:
                    self._draw_compatibly(target)
                else:
                    self._draw(target, self._useful)
            self._restore_relations()

    def methods(self) -> dict[str, str]:
        """The standard name of the way in which each variable is imputed."""
        return {each.name: self._method(each) for each in self._table.targets}

    def _method(self, target: Target) -> str:
        if target not in self._drawn:
            return "an exact relation with other predictors"
        if target in self._compatible:
            return "substantive-model-compatible sampling"
        if target.within:
            return "Bayesian linear regression with the fixed effects"
        method = "predictive mean matching"
        if target.classes is not None:
            method = f"{'multinomial' if target.classes.max() > 1 else 'logistic'} regression"
        return f"{method} at the level of the group" if target.groups else method

    def _start(self) -> None:
        """Only from what is filled so far. Random values would linger among collinear variables."""
        for at, target in enumerate(self._drawn):
            ready = self._useful.copy()
            for later in self._drawn[at:]:
                ready[self._table.with_means(later.columns)] = False
            self._draw(target, ready)
        self._restore_relations()

    def _draw(self, target: Target, usable: Array) -> None:
        """From the regression of its observed values on some columns."""
        columns = _without(usable, target.columns)
        if target.groups:
            self._draw_by_group(target, target.groups, columns)
        elif target.within:
            self._draw_within(target, columns)
        else:
            donors, misses = self._donors(target, self._matrix, self._gram, columns)
            self._take(target, self._donated(target, donors, misses), donors)

    def _draw_within(self, target: Target, columns: Array) -> None:
        table = self._table
        if any(each.fixed for each in table.groupings):  # Means would give away a row's own value.
            design = np.arange(1, len(table.model.design.columns))
            columns = np.setdiff1d(columns, table.with_means(design)[len(design) :])
        matrix = self._matrix[:, np.append(columns, target.own)]
        drawn = self._within[target].draw(matrix, target.missing, self._random)
        if target.plain:
            self._take(target, table.uncoded(target, drawn))
        else:
            donors = target.observed[nearest_donors(matrix[target.observed, -1], drawn)]
            self._take(target, self._values[target.name][donors], donors)

    def _draw_by_group(self, target: Target, groups: Groups, columns: Array) -> None:
        """A group keeps its one value. One that has none gets it from a regression of means."""
        table, matrix = self._table, self._matrix
        examples = groups.examples(target.observed)
        seen, unseen = np.flatnonzero(examples >= 0), np.flatnonzero(examples < 0)
        donors = target.observed[examples]
        misses = np.zeros(len(examples))
        if len(unseen):
            predictors = matrix[:, columns[columns < len(table.model.design.columns)]]
            # The outcome comes with the constant, and its products stand in for interactions.
            partners = np.intersect1d(columns, table.partners(target))
            outcomes = matrix[:, matrix.shape[1] - table.outcomes :].T
            products = (each[:, None] * matrix[:, partners] for each in outcomes)
            means = groups.means(np.column_stack([predictors, *products]))
            means = np.column_stack([means, matrix[donors, target.own[0]]])
            last = means.shape[1] - 1
            classes = None if target.classes is None else target.classes[examples[seen]]
            level = replace(
                target, missing=unseen, observed=seen, own=np.array([last]), classes=classes
            )
            chosen, misses[unseen] = self._donors(level, means, means.T @ means, np.arange(last))
            donors[unseen] = donors[chosen]
        own = groups.codes[target.missing]
        self._take(target, self._donated(target, donors[own], misses[own]), donors[own])

    def _donors(
        self, target: Target, matrix: Array, gram: Array, columns: Array
    ) -> tuple[Array, Array]:
        """An observed row for each missing one, and by how much a poor match misses."""
        missing = matrix[target.missing]
        random = self._random
        if target.classes is not None:
            observed = matrix.T[columns].take(target.observed, axis=1).T
            logs = self._class_model(target, columns, observed, target.classes, missing[:, columns])
            return self._members(target, _choose(logs, random)), np.zeros(len(missing))
        places = np.append(columns, target.own)
        fit = draw_regression(gram - missing.T @ missing, places, len(target.observed), random)
        means = matrix @ fit.estimate
        wanted = missing @ fit.drawn
        donors = target.observed[match(means[target.observed], wanted, random)]
        return donors, fit.poor(wanted - means[donors])

    def _draw_compatibly(self, target: Target) -> None:
        """Candidates come from the other predictors, and the outcome's likelihood picks one."""
        columns = _without(self._useful[: self._table.predictors], target.columns)
        propose = self._near_values if target.classes is None else self._every_class
        candidates, logs = propose(target, columns)
        rows = target.missing
        step = _CODED_AT_ONCE // candidates.shape[1]
        for start in range(0, len(rows), step):
            some = slice(start, start + step)
            logs[some] += self._log_likelihoods(target, rows[some], candidates[some])
        self._take(target, candidates[np.arange(len(rows)), _choose(logs, self._random)])

    def _every_class(self, target: Target, columns: Array) -> tuple[Array, Array]:
        """For each row, a value of each class, and its log probability."""
        assert target.classes is not None
        rows = target.missing
        position = self._matrix[:, target.own] @ np.arange(1, len(target.own) + 1)
        classes = target.classes[nearest_donors(position[target.observed], position)]
        predictors = self._matrix[:, columns]
        logs = self._class_model(target, columns, predictors, classes, predictors[rows])
        donors = self._members(target, np.tile(np.arange(logs.shape[1]), (len(rows), 1)))
        return self._values[target.name][donors], logs

    def _near_values(self, target: Target, columns: Array) -> tuple[Array, Array]:
        """Equally likely ones. With the current value among them, a few will do."""
        matrix = self._matrix
        rows = target.missing
        random = self._random
        own = matrix[:, target.own[0]]
        fit = draw_regression(self._gram, np.append(columns, target.own), len(matrix), random)
        wanted = local_residuals(matrix @ fit.drawn, own, rows, _CANDIDATES, random)
        donors = target.observed[nearest_donors(own[target.observed], wanted)]
        others = self._donated(target, donors, fit.poor(wanted - own[donors]))
        candidates = np.column_stack([self._values[target.name][rows], others])
        return candidates, np.zeros(candidates.shape)

    def _donated(self, target: Target, donors: Array, misses: Array) -> Array:
        """The donors' values. One that is a poor match is moved by what it misses by.

        Otherwise the tails, where donors are few, would be drawn in, and collinear slopes biased.
        """
        values = self._values[target.name][donors]
        if target.bounds:
            far = misses != 0
            moved = values[far] + misses[far] * self._table.scales[target.own]
            values[far] = np.clip(
                moved if values.dtype.kind == "f" else moved.round(), *target.bounds
            )
        return values

    def _log_likelihoods(self, target: Target, rows: Array, candidates: Array) -> Array:
        assert self._outcome
        count = candidates.shape[1]
        values = {name: np.repeat(each[rows], count) for name, each in self._values.items()}
        coded, defined = self._table.code(
            values | {target.name: candidates.ravel()}, target.columns
        )
        rest = self._outcome.coefficients.copy()
        own = (rest[:, target.columns] @ coded.T).reshape(len(rest), -1, count)
        rest[:, target.columns] = 0
        linear = own + (rest @ self._matrix[rows, : rest.shape[1]].T)[:, :, None]
        logs = self._outcome.log_likelihoods(rows, linear)
        return np.where(defined.reshape(-1, count), logs, -np.inf)

    def _class_model(
        self, target: Target, columns: Array, predictors: Array, classes: Array, wanted: Array
    ) -> Array:
        """The log probability of each class, in some wanted rows."""
        if not classes.any():
            return np.zeros((len(wanted), 1))
        key = target.name, columns.tobytes()
        posterior = class_posterior(predictors, classes, self._modes.get(key))
        self._modes[key] = posterior.mode
        return log_probabilities(posterior.draw(self._random), wanted).T

    def _members(self, target: Target, classes: Array) -> Array:
        """An observed row of each of some classes."""
        assert target.classes is not None
        counts = np.bincount(target.classes)
        places = (np.cumsum(counts) - counts)[classes] + self._random.integers(counts[classes])
        return target.observed[np.argsort(target.classes.astype(np.int16), kind="stable")[places]]

    def _take(self, target: Target, new: Array, donors: Array | None = None) -> None:
        values = self._values[target.name]
        rows = target.missing
        before = values[rows]
        values[rows] = new
        if target.additive and donors is not None:  # Their columns spare coding any.
            moved = new.astype(float) - values[donors] if target.bounds else 0
            for at in target.columns:
                self._matrix[rows, at] = self._matrix[donors, at] + moved / self._table.scales[at]
            self._update_gram(target.columns)
        elif not (defined := self._recode(target)).all():  # As log(a - b) may not be.
            values[rows[~defined]] = before[~defined]

    def _recode(self, target: Target) -> Array:
        values = {name: each[target.missing] for name, each in self._values.items()}
        coded, defined = self._table.code(values, target.columns)
        self._matrix[np.ix_(target.missing[defined], target.columns)] = coded[defined]
        self._update_gram(target.columns)
        return defined

    def _update_gram(self, columns: Array) -> None:
        self._table.follow(self._matrix, columns)
        for at in self._table.with_means(columns):
            self._gram[at] = self._gram[:, at] = self._matrix[:, at] @ self._matrix

    def _restore_relations(self) -> None:
        for group in self._relations:
            group.restore(self._table, self._matrix, self._values)
            for each in group.members:
                self._recode(each)


def _without(usable: Array, columns: Array) -> Array:
    usable = usable.copy()
    usable[columns] = False
    return np.flatnonzero(usable)


def _choose(logs: Array, random: np.random.Generator) -> Array:
    """A column for each row, with chances in proportion to the exponentials."""
    totals = np.cumsum(np.exp(logs - logs.max(axis=1, keepdims=True)), axis=1)
    return (totals < random.random((len(logs), 1)) * totals[:, -1:]).sum(axis=1)
