"""What every rule returns. A rule adds the figures that its judgement rests on."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from unknot.models.model import Model


@dataclass(frozen=True, eq=False, kw_only=True)
class Evidence:
    severity: str
    variables: list[str] = field(default_factory=list)
    rows: list[int] = field(default_factory=list)
    final: bool = False
    """Whether the model means so little that the later rules are not applied."""
    circular: bool = False
    """Whether it shows that the outcome is a formula of the predictors."""
    explains: list[str] = field(default_factory=list)
    """The variables whose collinearity with each other it accounts for."""
    refit: Model | None = None
    """For a probable error, the model with it put right, which later rules judge.

    Its formula and its spec must give it again, since their actions are written from them.
    """
    correction: str = ""
    """How that differs, such as "with the offset", unless it only lacks rows or terms."""
    outlying: bool = False
    """Whether its rows, though they may be correct, can by themselves cause other findings."""
    robust: Model | None = None
    """For dependent rows, the model under errors that allow for them, which later rules judge."""


@dataclass(frozen=True)
class Remark(Evidence):
    """It makes no finding, but keeps its rule out of the list under "No sign of"."""

    subject: str = ""
    detail: str = ""
    severity: str = field(default="note", kw_only=True)
    rule: str = field(default="", kw_only=True, compare=False)
    """The subject of the rule that made it."""

    def __str__(self) -> str:
        return f"{self.subject} ({self.detail})" if self.detail else self.subject


class NotChecked(Remark):
    """What a rule could not look at. The detail is a clause: "as it has too many levels"."""


class Sign(Remark):
    """What was seen, but is too slight or uncertain for a finding."""


class Inconclusive(Remark):
    """A check that neither found its fault nor cleared it. With no subject, it has its rule's."""


NO_CLAIM = Remark()
"""The rule is not listed at all: it does not apply, or another finding speaks for it."""

Earlier = Sequence[Evidence]
"""What the rules before have found, so that one cause is not reported twice."""
