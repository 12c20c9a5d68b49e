"""The rules in rank order, and which of them apply to a model."""

from unknot.findings.case import Case
from unknot.findings.coding import coding
from unknot.findings.constant import constant
from unknot.findings.dependency import dependency
from unknot.findings.missing_rows import missing_rows
from unknot.findings.overlap import overlap
from unknot.findings.separation import separation
from unknot.findings.too_few_rows import no_room, too_few_rows
from unknot.output.finding import SEVERITIES, Finding


def obstacles(case: Case) -> list[Finding]:
    """The reasons for a figure that is missing or infinite. Every analysis reports these."""
    return [*no_room(case), *constant(case), *dependency(case), *separation(case)]


def diagnose(case: Case):
    found = [*too_few_rows(case), *constant(case), *dependency(case), *separation(case)]
    found += [*overlap(case, found), *missing_rows(case), *coding(case)]
    return sorted(found, key=lambda each: SEVERITIES.index(each.severity)), [], []
