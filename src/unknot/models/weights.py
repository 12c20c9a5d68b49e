"""What a column of weights means, where the user has not said, and the rows that it stands for."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from unknot import audience, limits
from unknot.data.repeats import repeated
from unknot.data.source import Batch, Source
from unknot.data.variables import Array
from unknot.design.screening import complete
from unknot.engine.passes import Rows
from unknot.errors import InputError
from unknot.formula.dot import is_identifier
from unknot.formula.evaluate import is_categorical, numbers
from unknot.formula.syntax import Name, names_in
from unknot.formula.terms import Formula
from unknot.formula.trials import trials_in
from unknot.models.cases import cases_in
from unknot.models.clusters import find_clusters
from unknot.models.families.family import Check
from unknot.models.fitting import design_for, family_for
from unknot.models.options import FREQUENCY, PRECISION, SAMPLING
from unknot.models.spec import Spec

_MOST_CASES = 2**53
_LARGEST_TABLE = 100_000
"""Rows past which data are not searched for signs that they are a table of counts."""


def weighed(spec: Spec, formula: Formula | None, source: Source) -> tuple[Spec, Source]:
    """The spec with the type of its weights settled, and the source with any counted rows repeated.

    Repeating them makes every figure and finding that of the cases. Where they are too many to
    hold, the counts stay weights, and the model is `counted`. No formula stands for a description.
    """
    if (name := spec.weights) is None:
        return spec, source
    kind = spec.weight_type or _evident_type(spec, name, formula, source)
    spec = replace(spec, weight_type=kind)
    if kind != FREQUENCY or source.row_numbers is not None:
        return spec, source
    total, fractional = _count(name, source)
    if fractional:
        raise InputError(
            f"Frequency weights count rows, but '{name}' is not a whole number, 0 or more, in row "
            f"{fractional[0]:,}. For a survey's weights, set {audience.weight_type()} to sampling."
        )
    if total > _MOST_CASES:
        raise InputError(f"'{name}' adds up to {total:.3g}, which is too many cases to count.")
    small = min(limits.REPEATED_ROWS, limits.CELLS_IN_MEMORY // len(source.names))
    room = max(small, 2 * source.height)
    if source.stream or not 0 < total <= room:
        if spec.impute:
            raise InputError(f"The {total:,.0f} cases that '{name}' counts are too many to impute.")
        if formula and trials_in(formula.outcome):
            raise InputError(
                f"The rows cannot be repeated here as '{name}' says, which cbind needs. Set "
                "weight_type to precision, which gives the same estimates and ordinary errors."
            )
        return spec, source
    return spec, repeated(source, cases_in(source.whole, name))


def population_weights(spec: Spec, source: Source) -> str | None:
    """The weights, if a row stands for several cases and is not repeated. Summaries use these."""
    stand_for_cases = spec.weight_type in (FREQUENCY, SAMPLING) and source.row_numbers is None
    return spec.weights if stand_for_cases else None


def _count(name: str, source: Source) -> tuple[float, list[int]]:
    """The sum of a column, and some rows in which it is no count."""

    def step(batch: Batch) -> tuple[float, list[int]]:
        values = numbers(Name(name), batch, {})
        wrong = ~np.isnan(values) & ((values < 0) | (values % 1 != 0))
        return np.nansum(values), batch.rows[wrong][:1].tolist()

    return Rows(source, (name,), 1).run(step)


def _evident_type(spec: Spec, name: str, formula: Formula | None, source: Source) -> str:
    if spec.is_survey:
        return SAMPLING
    if formula and _are_precisions(spec, formula, source):
        return PRECISION
    total, fractional = _count(name, source)
    if fractional:
        return SAMPLING
    rows = replace(formula or Formula(None, ()), weights=None, auxiliary=spec.auxiliary)
    if not total or is_table(name, rows, source, filled=0.5):
        return FREQUENCY
    option = audience.weight_type() + audience.advice(" (--weight-type)")
    raise InputError(
        f"The weights '{name}' are whole numbers that add up to {total:,.0f}, and the errors "
        f"depend on what they mean. Set {option} to one of:\n"
        "  frequency: a row stands for that many identical cases\n"
        "  sampling: a row is one case, from a survey, weighted to represent a population\n"
        "  precision: a row is an average of that many, as the weights of R's lm and glm"
    )


def _are_precisions(spec: Spec, formula: Formula, source: Source) -> bool:
    """They are in a linear model, and where they are the trials or exposure under each rate."""
    if formula.outcome is None or trials_in(formula.outcome):
        return True
    if is_categorical(formula.outcome, source):
        return bool(spec.family and spec.family.normal)
    design = design_for(spec, replace(formula, terms=(), intercept=True), source)
    family = family_for(spec, design)
    if family.normal or Check.EVENTS not in (family.quasi_of or family).checks:
        return family.normal

    def step(batch: Batch) -> Array:
        block = design.code(batch)
        events = block.outcome * block.prior
        return np.array([(block.outcome % 1).any(), (np.abs(events - events.round()) > 0.01).any()])

    has_rates, has_part_events = design.rows(source).run(step)
    return bool(has_rates and (family.two_valued or not has_part_events))


def is_table(counts: str, formula: Formula, source: Source, filled: float) -> bool:
    """Whether each row is a different cell of a cross-table, with some share of its cells there.

    Its margins are the formula's variables, or else all the columns but the counts.
    """
    modelled = names_in(*filter(None, [formula.outcome]), *formula.parts)
    others = [each for each in source.names if each != counts]
    return any(_are_margins(each, formula, source, filled) for each in (modelled, others))


def _are_margins(names: Sequence[str], formula: Formula, source: Source, filled: float) -> bool:
    if source.height > _LARGEST_TABLE:
        return False
    margins, cells = [], 1
    with suppress(InputError):  # A column that cannot be read is no margin.
        for name in (each for each in names if not is_identifier(each, source)):
            margins.append(find_clusters(name, source))
            if (cells := cells * len(margins[-1].ids)) > source.height / filled:
                return False
        if not margins or max(len(each.ids) for each in margins) > max(source.height / 2, 2):
            return False

        def step(batch: Batch) -> list[Array]:
            return [np.array([each.of(batch) for each in margins])[:, complete(formula, batch)]]

        found = np.hstack(Rows(source, formula.variables, len(margins)).also(names).run(step))
        return np.unique(found, axis=1).shape[1] == found.shape[1]
    return False
