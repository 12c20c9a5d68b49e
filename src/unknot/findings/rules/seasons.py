"""Seasons that a series has and its model lacks. They are serious if they change a conclusion."""

from dataclasses import dataclass, replace

from unknot.data.column_names import names_season
from unknot.diagnostics.row_order import Series, columns_of, series_in_data
from unknot.diagnostics.scale import refitted
from unknot.diagnostics.seasons import PERIODS, Cycle, as_term, strongest_cycle
from unknot.findings.case import Case
from unknot.findings.evidence import Earlier, Evidence, Sign
from unknot.findings.forms import Form, shift_under
from unknot.findings.rules.dependent_rows.costs import under
from unknot.findings.rules.dependent_rows.series import newey_west
from unknot.findings.shifts import Shift
from unknot.models.model import Model, Need
from unknot.models.residuals import has_residuals
from unknot.models.rows import can_gather
from unknot.output.words import percent

_MUCH = 0.25
"""Our choice: the partial R² from which seasons are a finding."""


@dataclass(frozen=True)
class Seasonality(Evidence):
    series: Series
    cycle: Cycle
    seasonal: Model
    shift: Shift | None


class SignOfSeasons(Sign):
    """A cycle that cannot be written as a term."""


def find(case: Case, earlier: Earlier) -> list[Seasonality | Sign]:
    model = case.model
    is_series = not (model.clusters or model.survey or model.counted or model.source.stream)
    if not (is_series and model.has(Need.MEAN) and has_residuals(model)):
        return []
    if not can_gather(model) or case.design.absorbed or not model.base.constant:
        return []
    columns = columns_of(model)
    if not (columns.time_names() or any(map(names_season, columns.variables))):
        return []
    if not (series := series_in_data(columns)) or not (cycle := strongest_cycle(columns, series)):
        return []
    if not (cycle.share >= _MUCH and cycle.p_value * len(PERIODS) < case.limits.alarm / 5):
        return []
    term = as_term(columns, series, cycle)
    seasonal = term and refitted(model, case.design.formula.followed_by(f" + {term}"))
    if not seasonal or seasonal.rank < model.rank + cycle.period - 1:
        # The time may be text, or a predictor may be one of the seasons.
        seen = f"a cycle of {cycle.period} rows, with a partial R² of {percent(cycle.share)}"
        return [SignOfSeasons("seasonality", seen)]
    asked = case.exposure or range(len(case.design.spans))
    judged = replace(case, model=seasonal).judged
    shift = shift_under(case.as_judged(), Form("seasons", judged), asked)
    # What is left of the residuals may persist, so a verdict needs errors that allow for that.
    robust = shift_under(case, Form("seasons", under(seasonal, newey_west(series))), asked)
    decides = case.goal != "predict" and all(e and e.changes_conclusion for e in (shift, robust))
    decides &= bool(case.exposure or (shift and shift.before["p_value"] < case.limits.alpha))
    variables = [*filter(None, [cycle.column or series.time])]
    exposed = case.design.variables_of(sorted(case.exposure))
    return [
        Seasonality(
            series,
            cycle,
            seasonal,
            shift,
            refit=seasonal,
            correction="with the seasons",
            severity="serious" if decides else "caution",
            variables=variables,
            explains=[*variables, *exposed],
        )
    ]
