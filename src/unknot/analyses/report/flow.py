"""A count of the rows, from the data to the model."""

from collections.abc import Iterator
from typing import NamedTuple

from unknot.analyses.shared.labels import Labelling
from unknot.design.screening import OUTSIDE_SUBSET, ZERO_WEIGHT
from unknot.models.model import Model, Need
from unknot.output.blocks import Blocks
from unknot.output.tables import Column, Columns, Role, Table
from unknot.output.words import counted

_MOST_CAUSES = 10


class _Step(NamedTuple):
    step: str
    n: int
    role: Role = "plain"


def flow_table(model: Model, named: Labelling) -> Columns:
    steps = list(_steps(model, named))
    return {"step": [each.step for each in steps], "n": [each.n for each in steps]}


def flow(model: Model, named: Labelling) -> Blocks:
    if not model.has(Need.VALUES):
        return [f"The analysis used summary figures from {counted(model.n, 'observation')}."]
    if model.n == model.tally.total and not model.source.imputations:
        kept = "that the fitted model holds" if model.origin else "in the data"
        return [f"All {counted(model.n, 'observation')} {kept} were analysed."]
    overlap = model.tally.missing.total() > model.tally.total - model.n
    notes = ["An observation can lack several values."] if overlap else []
    roles = [each.role for each in _steps(model, named)]
    columns = [Column("step", "Observations"), Column("n", "n", "count")]
    caption = "From the data to the model"
    return [Table(flow_table(model, named), columns, caption=caption, notes=notes, roles=roles)]


def _steps(model: Model, named: Labelling) -> Iterator[_Step]:
    total, missing = model.tally.total, model.tally.missing.copy()
    yield _Step("In the data", total)
    if (subset := model.spec.subset) is not None:
        total -= (outside := missing.pop(OUTSIDE_SUBSET, 0))
        yield _Step(f"Outside the {'domain' if model.survey else 'subset'} {subset}", outside)
    if lost := total - model.n:
        yield _Step("Excluded", lost)
        for name, count in missing.most_common(_MOST_CAUSES):
            cause = (
                "Weight of zero"
                if name == ZERO_WEIGHT
                else f"Missing {named.in_prose.variable(name)}"
            )
            yield _Step(cause, count, "level")
        if rest := missing.most_common()[_MOST_CAUSES:]:
            cause = f"Values missing in {counted(len(rest), 'other variable')}"
            yield _Step(cause, sum(count for _, count in rest), "level")
    yield _Step("Analysed", model.n, "summary")
    if imputed := model.source.imputations:
        yield _Step("With an imputed value", imputed.rows, "level")
