"""Spatial correlation, and what a smooth surface in the coordinates does to the model."""

from dataclasses import dataclass

from unknot.data.column_names import names_coordinate
from unknot.data.names import quoted
from unknot.diagnostics.row_order import Columns
from unknot.diagnostics.scale import refitted
from unknot.diagnostics.spatial import Moran, coordinates, moran
from unknot.findings.case import Case
from unknot.findings.evidence import Sign
from unknot.findings.forms import Form, shift_under
from unknot.findings.shifts import Shift
from unknot.findings.wrong_kind import WrongKind
from unknot.models.excerpts import MOST_ROWS
from unknot.models.model import Need
from unknot.output.words import p_is, share

_NOTABLE, _STRONG = 0.15, 0.3
"""Our choice: values of Moran's I."""
_ROWS_FOR_A_SURFACE = 100
"""To spare, for its 15 coefficients."""


@dataclass(frozen=True)
class SpatialCorrelation(WrongKind):
    moran: Moran
    surface: Form | None
    shift: Shift | None
    """What the surface does to an effect in question."""


def in_space(case: Case, columns: Columns, alarm: float) -> SpatialCorrelation | Sign | None:
    if not ((names := coordinates(columns)) and (found := moran(columns, names))):
        return None
    if found.p_value >= alarm or found.statistic < _NOTABLE:
        return _sign(case, found)
    surface = _surface(case, names)
    shift = shift_under(
        case, surface, case.exposure or filter(case.is_slope, range(len(case.design.spans)))
    )
    costly = found.statistic >= _STRONG or (case.exposure and shift and shift.changes_conclusion)
    severity = "caution" if costly else "note"
    advised = surface.model if surface and costly else None
    return SpatialCorrelation(
        found, surface, shift, advised=advised, severity=severity, variables=[*names]
    )


def sign_in_space(case: Case, columns: Columns) -> Sign | None:
    """Clusters that the model has may allow for it, or only for some of it."""
    names = coordinates(columns)
    is_named = names and names_coordinate(names[0]) is not None
    return _sign(case, found) if names and is_named and (found := moran(columns, names)) else None


def _sign(case: Case, found: Moran) -> Sign | None:
    seen = f"Moran's I {share(found.statistic)}, {p_is(found.p_value)}"
    return Sign("spatial correlation", seen) if found.p_value < case.limits.alpha else None


def _surface(case: Case, names: tuple[str, str]) -> Form | None:
    model, formula = case.model, case.design.formula
    is_affordable = model.df_residual >= _ROWS_FOR_A_SURFACE and model.n <= 4 * MOST_ROWS
    if not (is_affordable and model.has(Need.FORMULA)) or {*names} & {*formula.variables}:
        return None
    east, north = (f"ns({quoted(name)}, 3)" for name in names)
    fit = refitted(model, formula.followed_by(f" + {east} * {north}"))
    return Form("surface", fit) if fit else None
