"""Which wording each kind of evidence gets."""

from collections.abc import Callable
from typing import Any

from unknot.findings.case import Case
from unknot.findings.evidence import Evidence
from unknot.findings.wording import (
    assumption,
    coding,
    constant,
    coupling,
    dependency,
    identity,
    influential_rows,
    missing_rows,
    overdispersion,
    overlap,
    perfect_fit,
    separation,
    sign_reversal,
    too_few_rows,
)
from unknot.output.finding import Finding

_WORDINGS: tuple[Callable[[Case, Any], Finding], ...] = (
    assumption.curvature,
    assumption.unequal_variance,
    coding.coding,
    constant.constant,
    coupling.coupling,
    dependency.dependency,
    identity.broken_identity,
    identity.hidden_identity,
    influential_rows.influential_rows,
    missing_rows.missing_rows,
    overdispersion.overdispersion,
    overlap.overlap,
    perfect_fit.perfect_fit,
    separation.separation,
    sign_reversal.sign_reversal,
    too_few_rows.saturated,
    too_few_rows.too_few_rows,
)
_BY_EVIDENCE = {wording.__annotations__["found"]: wording for wording in _WORDINGS}
"""As in functools.singledispatch, each states its evidence by the type of its argument."""


def worded(case: Case, found: Evidence) -> Finding:
    return _BY_EVIDENCE[type(found)](case, found)
