"""One cluster that decides the exposure's estimate, though none of its rows does."""

from dataclasses import dataclass

import numpy as np

from unknot.data.variables import Labels
from unknot.diagnostics.intraclass import groups_of
from unknot.findings.case import Case
from unknot.findings.evidence import Earlier, Evidence
from unknot.findings.forms import Form, shift_under
from unknot.findings.rules.assumption.rule import advised_form
from unknot.findings.shifts import Shift, within
from unknot.formula.syntax import Constant, Name, names_in
from unknot.models.excerpts import excerpt
from unknot.models.samples import numeric_among

_DOMINANT = 0.3
"""Our choice: one cluster's share of the exposure's sum of squares."""
_FAR = 1.5
"""Standard errors."""
_BEYOND_SIZE = 3
"""How many times its share of the rows that must be."""


@dataclass(frozen=True)
class InfluentialCluster(Evidence):
    cluster: str
    """Which, such as `site = 3`."""
    count: int
    share: float
    shift: Shift
    condition: str
    """Holds in the other rows."""


def find(case: Case, earlier: Earlier) -> list[InfluentialCluster]:
    model, slopes = case.model, [at for at in sorted(case.exposure) if case.is_slope(at)]
    if (
        not (model.clusters and slopes and case.goal == "explain")
        or model.survey
        or case.design.absorbed
    ):
        return []
    name, *others = model.clusters.columns
    exposures = numeric_among(model, case.design.variables_of(slopes[:1]))
    if (
        others
        or name not in model.source.names  # Clusters may be combinations of columns.
        or len(exposures) != 1
        or name in names_in(*case.design.formula.parts)
        or any(e.rows for e in earlier)
    ):
        return []
    rows = excerpt(model, [name, *exposures]).whole
    ids, values = rows[name], np.asarray(rows[exposures[0]], float)
    groups = groups_of(ids.codes if isinstance(ids, Labels) else ids)
    squares = np.bincount(groups, (values - values.mean()) ** 2)
    own = groups == squares.argmax()
    share = float(squares.max() / (squares.sum() or np.inf))
    if share < max(_DOMINANT, _BEYOND_SIZE * own.mean()):
        return []
    if (form := advised_form(case)) and _bends(case, form, slopes[0]):  # It is only the long tail.
        return []
    first = own.argmax()
    value = Constant(ids.levels[ids.codes[first]] if isinstance(ids, Labels) else float(ids[first]))
    condition = f"{Name(name)} != {value}"
    if not ((rest := within(model, condition)) and rest.converged):
        return []
    shift = shift_under(case, Form("subset", rest), slopes[:1])
    if not (shift and shift.matters(case.limits.alpha, 0) and _moves_far(shift)):
        return []
    found = InfluentialCluster(
        cluster=f"{name} = {value}",
        count=model.n - rest.n,
        share=share,
        shift=shift,
        condition=condition,
        severity="caution",
        variables=exposures,
    )
    return [found]


def _moves_far(shift: Shift) -> bool:
    """By the smaller error, since the cluster itself may be what makes the other large."""
    return shift.size * max(shift.widening, 1) >= _FAR


def _bends(case: Case, form: Form, term: int) -> bool:
    """Whether the form has a logarithm or a spline in place of the term."""
    return case.design.names[term] not in form.model.design.names
