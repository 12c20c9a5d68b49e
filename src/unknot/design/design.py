"""A formula and what was learnt from its rows: all that is needed to code any batch."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from unknot.data.source import Batch, Source
from unknot.data.variables import Array
from unknot.design.absorbed import Absorbed
from unknot.design.centring import Centring, centre
from unknot.design.coding import Coder, plan
from unknot.design.columns import Base, Column, lay_out
from unknot.design.factors import Factor, learn_factors
from unknot.design.hierarchy import Hierarchy, find_containing, find_hierarchy
from unknot.design.magnitudes import Magnitude, magnitudes, refuse_extremes
from unknot.design.outcome import CATEGORICAL, Outcome, OutcomeKind, choose, may_be_binary
from unknot.design.screening import count_missing, finite_rows, present, refuse_empty
from unknot.design.survival import learn_survival
from unknot.design.transforms import learn_transforms
from unknot.design.trials import check_numeric, trials_of
from unknot.engine.block import DesignBlock
from unknot.engine.passes import Rows
from unknot.errors import InputError
from unknot.formula.evaluate import Learnt, is_categorical, numbers
from unknot.formula.survival import surv_in
from unknot.formula.syntax import Name, Node, names_in, unquoted
from unknot.formula.terms import Formula
from unknot.formula.trials import trials_in


@dataclass(frozen=True, eq=False)
class Design:
    formula: Formula
    outcome: Outcome | None
    columns: tuple[Column, ...]
    """The constant is at 0 even without an intercept, so that positions are the same anywhere."""
    factors: Mapping[Node, Factor]
    learnt: Learnt
    centring: Centring
    coder: Coder
    grain: Array
    """For each column and the outcome, the rounding error in one stored value."""
    magnitudes: Mapping[Base, Magnitude] = field(default_factory=dict)
    absorbed: Absorbed | None = None
    """The formula's fixed effects in one model's rows. Other rows must be coded without them."""

    @property
    def fitted(self) -> Array:
        """The positions of the columns that get a coefficient."""
        return np.arange(0 if self.formula.intercept else 1, len(self.columns))

    @property
    def reported(self) -> Array:
        """Those whose coefficient is shown. Fixed effects or a baseline replace the intercept."""
        hidden = self.formula.absorbed or (self.outcome and self.outcome.has_baseline)
        return self.fitted[1:] if hidden else self.fitted

    @property
    def weighted(self) -> bool:
        """Whether rows have weights: given ones, or their numbers of trials."""
        return bool(self.formula.weights or trials_in(self.formula.outcome))

    @property
    def absorbed_df(self) -> int:
        """What fixed effects add to the rank."""
        return self.absorbed.df if self.absorbed else 0

    @property
    def unabsorbed(self) -> "Design":
        """It codes the same columns with no fixed effects taken out."""
        return replace(self, absorbed=None) if self.absorbed else self

    @property
    def outcome_centre(self) -> float:
        """What is taken from the outcome before it is summed."""
        return self.outcome.centre if self.outcome else 0.0

    @cached_property
    def df(self) -> Array:
        """The number of columns of each term."""
        return np.bincount([column.term + 1 for column in self.columns])[1:]

    @cached_property
    def firsts(self) -> Array:
        return np.cumsum(self.df) - self.df + 1

    @cached_property
    def spans(self) -> tuple[Array, ...]:
        """The positions of each term's columns."""
        return tuple(map(np.arange, self.firsts, self.firsts + self.df))

    @cached_property
    def hierarchy(self) -> Hierarchy:
        return find_hierarchy(self.formula, self.factors)

    @cached_property
    def containing(self) -> list[list[int]]:
        return find_containing(self.formula)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """Each term's name in a formula."""
        return tuple(term.name for term in self.formula.terms)

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """Each term's name for people: without backticks, and `cyl` for `factor(cyl)`."""
        return tuple(" × ".join(map(self.label, term.parts)) for term in self.formula.terms)

    def label(self, part: Node) -> str:
        return self.factors[part].title if part in self.factors else unquoted(part)

    @cached_property
    def term_variables(self) -> tuple[tuple[str, ...], ...]:
        return tuple(names_in(*term.parts) for term in self.formula.terms)

    def terms_with(self, variables: Iterable[str]) -> list[int]:
        """The terms that hold any of some variables."""
        wanted = set(variables)
        return [at for at, names in enumerate(self.term_variables) if not wanted.isdisjoint(names)]

    def variables_of(self, terms: Iterable[int]) -> list[str]:
        return list(names_in(*(part for term in terms for part in self.formula.terms[term].parts)))

    def columns_of(self, terms: Iterable[int]) -> Array:
        return np.array([at for term in terms for at in self.spans[term]], dtype=int)

    def rows(self, source: Source) -> Rows:
        width = len(self.coder.places) + 2 * len(self.coder.grouped)
        return Rows(source, self.formula.variables, len(self.columns) if self.absorbed else width)

    def code(self, batch: Batch) -> DesignBlock:
        formula = self.formula
        codes = {factor: factor.codes(batch, self.learnt) for factor in self.factors.values()}
        dense, strips = self.coder.code(batch, codes, self.learnt)
        dense[:, -1] = self.outcome.values(batch, self.learnt) if self.outcome else 0
        offset = sum((numbers(each, batch, self.learnt) for each in formula.offsets), 0.0)
        weights = _weights(formula.weights, batch) if formula.weights else None
        if (trials := trials_of(formula, batch)) is not None:
            weights = trials if weights is None else trials * weights

        used = finite_rows(dense[:, -1:] if self.coder.is_finite_in(batch.source) else dense)
        for each in codes.values():
            used &= each >= 0
        for values in (*(strip.values for strip in strips), offset, weights):
            if isinstance(values, np.ndarray):
                used &= np.isfinite(values)
        if weights is not None:
            used &= weights > 0
            weights = weights / formula.weight_unit
        for name in formula.uncoded:
            used &= present(batch[name])
        block = DesignBlock(dense, self.coder.places, tuple(strips), used, weights, offset)
        if self.absorbed:
            block = self.absorbed.within(block, batch)
        return block if used.all() else block.keeping(used)

    def missing(self, batch: Batch, block: DesignBlock) -> Counter[str]:
        """What each row that was not used is missing."""
        if block.used.all():
            return Counter()
        return count_missing(self.formula, self.learnt, batch, np.flatnonzero(~block.used))


def learn_design(
    formula: Formula,
    source: Source,
    two_valued: bool = False,
    centred: bool = True,
    kind: OutcomeKind | None = OutcomeKind.NUMBER,
) -> Design:
    """`two_valued` reads an outcome of two numbers as an event. `centred` is for any other.

    With no `kind`, the outcome decides it.
    """
    if not source.height:
        refuse_empty(0, Counter())
    source.variables(formula.variables)  # Together, which spares a file several readings.
    if trials := trials_in(formula.outcome):
        check_numeric(trials, source)
        centred = False
    rows = Rows(source, formula.variables, len(formula.variables) + 1)
    learnt = learn_transforms(formula, rows)
    surv = surv_in(formula.outcome)
    target = None if surv else formula.outcome
    categorical = [node for node in formula.parts if is_categorical(node, source)]
    if target is not None and (is_categorical(target, source) or kind in CATEGORICAL):
        categorical.append(target)
    maybe = target if target and two_valued and may_be_binary(formula, source, learnt) else None
    factors = learn_factors(categorical, formula, rows, learnt, maybe)
    if not all(factor.levels for factor in factors.values()):
        missing = rows.run(
            lambda batch: count_missing(formula, learnt, batch, np.arange(len(batch)))
        )
        refuse_empty(source.height, missing, source)
    outcome = choose(target, factors.pop(target, None), centred, kind, source) if target else None
    if surv and formula.outcome:
        survival = learn_survival(surv, source, learnt)
        outcome = Outcome(formula.outcome, kind=OutcomeKind.SURVIVAL, survival=survival)
    if outcome and outcome.has_baseline:  # As in R, it cannot be taken out.
        formula = replace(formula, intercept=True)
    return assemble(formula, outcome, lay_out(formula, factors), factors, learnt, source)


def assemble(
    formula: Formula,
    outcome: Outcome | None,
    columns: tuple[Column, ...],
    factors: Mapping[Node, Factor],
    learnt: Learnt,
    source: Source,
    known: Mapping[Base, Magnitude] | None = None,
) -> Design:
    """A design from its columns. To share a summary with another, it needs that one's centres."""
    target = Base(outcome.node) if outcome and outcome.centred else None
    weights = Base(Name(formula.weights)) if formula.weights else None
    bases = dict.fromkeys(base for column in columns for base, _ in column.powers)
    bases |= dict.fromkeys(filter(None, [target, weights]))
    found = {base: each for base, each in (known or {}).items() if base in bases}
    if unknown := [base for base in bases if base not in found]:
        found |= magnitudes(unknown, formula, source, learnt)
        refuse_extremes(columns, target, found, formula, source, learnt)
    centres = {base: each.centre for base, each in found.items()}
    centring = centre(columns, formula.intercept, centres)
    if outcome and target and centring.constant:
        outcome = replace(outcome, centre=centres[target])
    simple = [next(iter(c.powers))[0] if c.degree == 1 and not c.cell else None for c in columns]
    grain = np.array([found[base].grain if base else 0.0 for base in (*simple, target)])
    coder = plan(columns, centring.centred, centres, source)
    return Design(formula, outcome, columns, factors, learnt, centring, coder, grain, found)


def _weights(name: str, batch: Batch) -> Array:
    weights = numbers(Name(name), batch, {})
    if (negative := weights < 0).any():
        at = int(negative.argmax())
        raise InputError(f"The weight '{name}' is negative in row {batch.rows[at]:,}.")
    return weights
