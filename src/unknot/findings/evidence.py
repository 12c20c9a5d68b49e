"""What every rule returns. A rule adds the figures that its judgement rests on."""

from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True, eq=False, kw_only=True)
class Evidence:
    severity: str
    variables: list[str] = field(default_factory=list)
    rows: list[int] = field(default_factory=list)
    circular: bool = False
    """Whether it shows that the outcome is a formula of the predictors."""
    explains: list[str] = field(default_factory=list)
    """The variables whose collinearity with each other it accounts for."""


Earlier = Sequence[Evidence]
"""What the rules before have found, so that one cause is not reported twice."""
