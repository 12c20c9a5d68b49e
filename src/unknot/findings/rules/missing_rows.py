"""Many rows lost to missing values."""

from dataclasses import dataclass

from unknot.design.screening import OUTSIDE_SUBSET, ZERO_WEIGHT
from unknot.findings.case import Case
from unknot.findings.evidence import Earlier, Evidence


@dataclass(frozen=True)
class MissingRows(Evidence):
    """Its variables are the main causes, the largest first."""

    lost: int
    eligible: int
    by_variable: dict[str, int]


def find(case: Case, earlier: Earlier) -> list[MissingRows]:
    model = case.model
    missing = dict(sorted(model.missing.items(), key=lambda item: (-item[1], item[0])))
    eligible = model.source.height - missing.pop(ZERO_WEIGHT, 0) - missing.pop(OUTSIDE_SUBSET, 0)
    lost = eligible - model.n
    if not missing or lost / eligible < case.limits.missing_share / 4:
        return []
    main = [name for name, count in missing.items() if count >= max(missing.values()) / 10]
    severity = "caution" if lost / eligible >= case.limits.missing_share else "note"
    return [MissingRows(lost, eligible, missing, severity=severity, variables=main)]
