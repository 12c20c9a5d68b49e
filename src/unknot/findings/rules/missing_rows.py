"""Many rows lost to missing values, and whether imputation would bring them back."""

from dataclasses import dataclass, replace

from unknot.design.screening import OUTSIDE_SUBSET, ZERO_WEIGHT, complete
from unknot.findings.case import Case
from unknot.findings.evidence import Earlier, Evidence
from unknot.imputation.completion import imputable
from unknot.models.cases import cases_in
from unknot.models.model import Model

_SERIOUS_WIDENING = 2
"""Of the intervals, by rows that lack only predictors."""
_NEARLY_ALL = 0.8
"""Past this share missing, too little of a variable is left to impute the rest from."""


@dataclass(frozen=True)
class MissingRows(Evidence):
    """Its variables are the main causes, the largest first."""

    lost: int
    eligible: int
    by_variable: dict[str, int]
    recoverable: int
    """The rows that lack only predictors."""
    sparse: list[str]
    """The predictors of which nearly all is missing."""
    imputation_helps: bool


def find(case: Case, earlier: Earlier) -> list[MissingRows]:
    model, limit = case.model, case.limits.missing_share
    missing = dict(sorted(model.tally.missing.items(), key=lambda item: (-item[1], item[0])))
    eligible = model.tally.total - missing.pop(ZERO_WEIGHT, 0) - missing.pop(OUTSIDE_SUBSET, 0)
    lost = eligible - model.n
    if not missing or lost / eligible < limit / 4:
        return []
    main = [name for name, count in missing.items() if count >= max(missing.values()) / 10]
    predictors = [name for name in imputable(model.design.formula) if name in missing]
    recoverable = _with_outcome(model) - model.n if predictors else 0
    usable = model.n + recoverable
    sparse = [
        name for name in predictors if missing[name] - (eligible - usable) > _NEARLY_ALL * usable
    ]
    # A row with no outcome tells nothing of the slopes, so losing it costs less.
    costly = recoverable / usable >= limit or lost / eligible >= 2 * limit
    helps = recoverable / usable >= limit / 4 and not sparse
    severity = "caution" if costly else "note"
    if usable >= _SERIOUS_WIDENING**2 * model.n:
        severity = "serious"
    return [
        MissingRows(
            lost, eligible, missing, recoverable, sparse, helps, severity=severity, variables=main
        )
    ]


def _with_outcome(model: Model) -> int:
    """The rows that have all that is not imputed."""
    formula = replace(model.design.formula, terms=())
    if {*model.missing} <= {*imputable(model.design.formula)}:
        return model.tally.total
    counts = model.spec.weights if model.counted else None
    return model.rows.run(lambda rows: int(cases_in(rows, counts)[complete(formula, rows)].sum()))
