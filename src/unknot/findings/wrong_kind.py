"""What the findings of a wrong kind of model share: the later findings that are its symptoms."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from unknot.findings.evidence import Evidence
from unknot.findings.wording import symptoms
from unknot.models.model import Model
from unknot.output.finding import Finding

_OF_THE_DISTRIBUTION = ("unequal_variance", "skewed_outcome", "overdispersion")
_LOGGED = ("log outcome", "log-log")


@dataclass(frozen=True, kw_only=True)
class WrongKind(Evidence):
    advised: Model | None = None
    """The advised model on all the rows. A pattern that it lacks is a symptom."""
    new_distribution: bool = False
    """Whether the advice gives up the distribution that the model assumes, or mends its fit."""


def is_about_distribution(finding: Finding) -> bool:
    figures = finding.evidence
    is_link = symptoms.is_curve(finding) and not finding.variables
    return (
        is_link or figures.get("kind") in _OF_THE_DISTRIBUTION or figures.get("remedy") in _LOGGED
    )


def with_likely_symptoms(cause: Finding, gone: Sequence[Finding]) -> Finding:
    """With its symptoms told, and as severe as any of them."""
    if not gone:
        return cause
    told = [*dict.fromkeys(symptoms.symptom(each) or "the skewness" for each in gone)]
    cause = replace(cause, details=[*cause.details, symptoms.also_seen(told)])
    for each in gone:
        cause = symptoms.in_place_of(cause, each)
    return cause
