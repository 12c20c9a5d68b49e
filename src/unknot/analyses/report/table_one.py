"""Who was analysed: the report's Table 1 and, for a censored outcome, its survival curves."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from unknot.analyses.describe.by_group import TableOne, table_one
from unknot.analyses.describe.survival import (
    survival_chart,
    survival_groups,
    survival_section,
    survival_tables,
)
from unknot.analyses.report.counts import has_events
from unknot.analyses.report.table_two import TableTwo
from unknot.analyses.shared.labels import Labelling
from unknot.design.factors import Factor, learn_factors
from unknot.formula.survival import surv_in
from unknot.formula.syntax import Name, Node, call, names_in, unquoted
from unknot.models.model import Model
from unknot.output.blocks import Blocks, Chart
from unknot.output.tables import Columns

_MOST_GROUPS = 5


class SurvivalSummary(NamedTuple):
    tables: dict[str, Columns]
    blocks: Blocks
    chart: Chart


def exposure_groups(two: TableTwo | None) -> Node | None:
    """The exposure, if there is just one and it has a few levels that were all observed."""
    asked = two.asked if two else []
    if not two or len(asked) != 1 or (node := asked[0].node) is None:
        return None
    sizes = [each.n for each in two.levels(asked[0]).values()]
    is_observed = sum(sizes) == two.counts.total.n
    return node if 1 < len(sizes) <= _MOST_GROUPS and is_observed else None


def first_table(model: Model, named: Labelling, by: str | None, exposure: Node | None) -> TableOne:
    """By the user's groups, or else by the exposure, or else by the outcome's categories."""
    outcome = model.design.outcome
    if by is None and exposure is not None and len(names_in(exposure)) == 1:
        factor = model.design.factors.get(exposure)
        by = factor.title if factor else names_in(exposure)[0]
    elif by is None and outcome and (categories := outcome.factor or outcome.categories):
        by = outcome.title if len(categories.names) <= _MOST_GROUPS else None
    is_alone = len(model.design.spans) == 1 and not model.censored
    # Table 2 counts the events, and censored times have no mean.
    found = table_one(model, named.in_tables, by, outcome=is_alone or not has_events(model))
    table = replace(found.table, notes=[*found.table.notes, *found.left_out])
    if by and by in named.labels:
        table = replace(table, caption=f"Characteristics of the sample, by {named.variable(by)}")
    return found._replace(table=table)


def survival_summary(model: Model, named: Labelling, exposure: Node | None) -> SurvivalSummary:
    """In the model's own rows, so that its counts are those of Table 2."""
    survival = surv_in(model.design.formula.outcome)
    assert survival
    groups = survival_groups(model)
    for factor in _grouping(model, exposure):
        title = named.in_tables.variable(factor.title)
        groups += [each._replace(variable=title) for each in survival_groups(model, factor)]
    tables = survival_tables(groups, model.spec)
    survival = survival._replace(stop=Name(named.in_tables.variable(unquoted(survival.stop))))
    section = survival_section(tables, survival, model.spec)
    chart = survival_chart(groups, survival, model.spec)
    return SurvivalSummary({"survival": tables["survival"]}, [section], chart)


def _grouping(model: Model, exposure: Node | None) -> Sequence[Factor]:
    design = model.design
    if exposure is None:
        return []
    if exposure in design.factors:
        return [design.factors[exposure]]
    coded = call("factor", exposure)
    return list(learn_factors([coded], design.formula, model.rows, design.learnt).values())
