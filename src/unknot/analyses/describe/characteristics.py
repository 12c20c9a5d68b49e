"""The figures of Table 1: which variables it has, how each is summarised, and how groups differ."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from unknot.analyses.describe.choices import (
    COUNTS,
    MEAN,
    MEDIAN,
    Choice,
    chosen_variables,
    title_of,
)
from unknot.data.source import Batch, Source
from unknot.data.streaming.streams import from_sample, overlaid
from unknot.data.variables import Array, Variable, truths
from unknot.descriptives.balance import smd_of_means, smd_of_shares
from unknot.descriptives.group_tests import GroupTest, compare_means, compare_ranks, compare_shares
from unknot.descriptives.groups import (
    Frequencies,
    Grouping,
    Moments,
    group_frequencies,
    group_moments,
    group_quartiles,
    group_sample,
    group_sizes,
)
from unknot.descriptives.summaries import VariableSummary, summarise_variables
from unknot.descriptives.weighted import weights_in
from unknot.design.factors import Factor, learn_factors
from unknot.design.screening import OUTSIDE_SUBSET, complete, refuse_empty
from unknot.errors import InputError
from unknot.formula.evaluate import labels
from unknot.formula.syntax import Node, names_in
from unknot.formula.terms import Formula
from unknot.models.cases import count_complete
from unknot.models.model import Model
from unknot.models.spec import Spec
from unknot.models.subset import blank_outside
from unknot.output.words import counted

MOST_GROUPS = 12
_SKEWED = 1


class Characteristic(NamedTuple):
    choice: Choice
    summary: str
    found: Moments | Frequencies
    factor: Factor | None
    quartiles: Array | None
    smd: float
    test: GroupTest


@dataclass(frozen=True, eq=False)
class Characteristics:
    grouping: Grouping
    sizes: Array
    """Of each group, and then of all."""
    rows: list[Characteristic]
    ungrouped: int
    """The rows that are left out for want of a group."""
    summaries: Mapping[str, VariableSummary]
    inside: Source
    """The data, with no value in a row that is not described."""
    left_out: list[str]
    """Which variables are not shown, and why."""
    sampling: list[str]


def rows_of(model: Model) -> tuple[Source, Spec]:
    """A model's rows as a subset of its data, with the values that were observed."""
    formula, completed = model.design.formula, model.source

    def used(batch: Batch) -> Array:
        return complete(formula, Batch(completed, batch.span) if completed.imputations else batch)

    def mark(batch: Batch) -> Variable:
        inside = used(batch)
        return Variable(truths(inside, ~inside))

    observed = completed.observed
    source = overlaid(observed, formula.variables, {OUTSIDE_SUBSET: mark})
    return replace(source, names=observed.names), replace(model.spec, impute=0, subset="its rows")


def characteristics(
    source: Source,
    spec: Spec,
    nodes: Sequence[Node],
    by: Node | None,
    summary: Mapping[str, str],
    tests: bool,
) -> Characteristics:
    """`by` is categorical, and `summary` has the user's choices by the names of the variables."""
    grouping, eligible = _grouped(Grouping(source, _for_description(spec), None), by)
    sizes = group_sizes(grouping)
    names = names_in(*nodes)
    inside = _only_grouped(
        grouping, names, bool(grouping.required.variables) or eligible > sizes[-1]
    )
    summaries, _ = summarise_variables(inside, names)
    choices, left_out = chosen_variables(nodes, summaries, summary, inside)
    categorical = [each.node for each in choices if each.summary == COUNTS]
    factors = _factors(grouping, categorical)
    frequencies = group_frequencies(grouping, list(factors.values()))
    scales = {each.node: _scale(summaries[each.name]) for each in choices if each.summary != COUNTS}
    moments = group_moments(grouping, scales)
    sample = group_sample(grouping, list(scales))
    quartiles = group_quartiles(grouping, sample)
    tested = tests and by is not None

    def of_levels(choice: Choice) -> Characteristic:
        factor, found = factors[choice.node], frequencies[choice.node]
        test = compare_shares(grouping, factor, found) if tested else GroupTest()
        return Characteristic(choice, COUNTS, found, factor, None, smd_of_shares(found), test)

    def of_numbers(choice: Choice) -> Characteristic:
        node, found = choice.node, moments[choice.node]
        how = choice.summary or (MEDIAN if _is_skewed(found) else MEAN)
        test = GroupTest()
        if tested and how == MEAN:
            test = compare_means(grouping, node, found)
        elif tested:
            test = compare_ranks(grouping, node, found, sample)
        return Characteristic(choice, how, found, None, quartiles[node], smd_of_means(found), test)

    rows = [(of_levels if each.summary == COUNTS else of_numbers)(each) for each in choices]
    sampling = []
    if not sample.whole:
        sampling = [f"Quartiles and ranks {from_sample(len(sample.groups), sizes[-1])}"]
    ungrouped = eligible - int(sizes[-1])
    return Characteristics(grouping, sizes, rows, ungrouped, summaries, inside, left_out, sampling)


def _for_description(spec: Spec) -> Spec:
    """Precision weights, and a model's family and estimator, say nothing of who is in the data."""
    spec = replace(spec, family=None, offset=None, firth=False, profile=False)
    if spec.is_survey or spec.weights in spec.auxiliary:
        return spec
    return replace(spec, weights=None, weight_type=None)


def _grouped(whole: Grouping, by: Node | None) -> tuple[Grouping, int]:
    """With the number of rows that would be described if each had a group."""
    if weights := whole.weights:
        whole.rows([]).run(lambda batch: len(weights_in(batch, weights)))
    if not (eligible := int(group_sizes(whole)[-1])):
        source = whole.source
        missing = {
            name: source.height - count_complete(source, [name], None)
            for name in whole.required.variables
        }
        refuse_empty(source.height, +Counter(missing))
    if by is None:
        return whole, eligible

    def step(batch: Batch) -> set[str]:
        coded = labels(by, batch, {})
        codes = np.flatnonzero(np.bincount(coded.codes[whole.of(batch)[0]].astype(np.intp) + 1)[1:])
        return {coded.levels[at] for at in codes[: MOST_GROUPS + 1]}

    found = whole.rows([by]).run(step, lambda left, right: left | right)
    title = title_of(by)
    if len(found) > MOST_GROUPS:
        raise InputError(
            f"by needs a variable of at most {MOST_GROUPS} groups, but {title} has more values. "
            'Split a measurement at a value, as in by="age >= 65", and join rare categories.'
        )
    if len(found) < 2:
        held = f"is {found.pop()} in every row that has it" if found else "has no value"
        raise InputError(
            f"by needs two groups or more, but among {counted(eligible, 'row')} {title} {held}."
        )
    return replace(whole, by=_factors(whole, [by])[by]), eligible


def _factors(grouping: Grouping, nodes: Sequence[Node]) -> dict[Node, Factor]:
    """With the levels that occur in the rows described."""
    source = _marked(grouping)
    required = Formula(None, (), auxiliary=(OUTSIDE_SUBSET,))
    rows = replace(grouping.rows(nodes), source=source).also([OUTSIDE_SUBSET])
    return learn_factors(nodes, required, rows, {})


def _marked(grouping: Grouping) -> Source:
    def mark(batch: Batch) -> Variable:
        inside = np.zeros(len(batch), bool)
        inside[grouping.of(batch)[0]] = True
        return Variable(truths(inside, ~inside))

    return overlaid(grouping.source, grouping.rows([]).names, {OUTSIDE_SUBSET: mark})


def _only_grouped(grouping: Grouping, names: Sequence[str], some_are_out: bool) -> Source:
    if not some_are_out:
        return grouping.source
    return blank_outside(_marked(grouping), names, Spec(subset="the groups"), None)


def _scale(found: VariableSummary) -> tuple[float, float]:
    deviation = found.figures.get("sd", 1)
    return found.figures.get("mean", 0), deviation if deviation > 0 else 1


def _is_skewed(found: Moments) -> bool:
    """By more than a normal sample of this size would be, as a rule."""
    return bool(abs(found.skewness) > max(_SKEWED, 2 * np.sqrt(6 / found.n[-1])))
