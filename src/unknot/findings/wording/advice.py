"""What every finding ends with, and how one is put together."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from unknot.findings.evidence import Evidence
from unknot.output.action import Action
from unknot.output.finding import Finding
from unknot.output.tables import Table


class Advice(NamedTuple):
    suggestion: str
    action: Action | None = None
    lead_in: str = ""


def finding(
    code: str,
    found: Evidence,
    headline: str,
    details: Sequence[str | Table | None],
    advice: Advice,
    figures: Mapping[str, Any],
) -> Finding:
    """`figures` are the evidence under its published keys."""
    return Finding(
        code,
        found.severity,
        found.variables,
        headline,
        [each for each in details if each],
        rows=found.rows,
        evidence=figures,
        **advice._asdict(),
    )
