"""A finding: one cause of trouble, with its symptoms, its evidence and what to do."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from unknot.output.action import Action
from unknot.output.blocks import Blocks, Callout, Command
from unknot.output.tables import Table

SEVERITIES = ("serious", "caution", "note")


@dataclass(frozen=True)
class Finding:
    code: str
    severity: str
    variables: list[str]
    headline: str
    details: Sequence[str | Table | None] = field(default=(), repr=False)
    suggestion: str = field(default="", repr=False)
    """What to do, in whole sentences that stand without the action."""
    action: Action | None = field(default=None, repr=False)
    rows: list[int] = field(default_factory=list)
    evidence: Mapping[str, Any] = field(default_factory=dict, repr=False)
    lead_in: str = field(default="", repr=False)
    """Words such as "To see both figures:", which are shown only with the action."""
    recommended: str | None = field(default=None, repr=False)
    """The formula that the advice puts in place of the model's. None leaves the model as it is."""

    @property
    def command(self) -> str:
        """A shell command, or a Python call on `df` with Unknot as `uk`: the next step."""
        return str(self.action or "")

    @property
    def message(self) -> str:
        texts = (each for each in self.details if each and isinstance(each, str))
        return " ".join([self.headline, *texts])

    @property
    def advice(self) -> str:
        return f"{self._before_command}\n{self.command}".strip()

    @property
    def _before_command(self) -> str:
        if not self.action:
            return self.suggestion
        if self.lead_in or not self.suggestion:
            return f"{self.suggestion} {self.lead_in}".strip()
        return self.suggestion.removesuffix(".") + ":"

    def to_dict(self) -> dict[str, Any]:
        keys = ("code", "severity", "variables", "rows", "message", "advice", "command", "evidence")
        return {key: getattr(self, key) for key in keys}

    def callout(self) -> Callout:
        body: Blocks = [*self.details, self._before_command, Command(self.command)]
        return Callout(self.severity, self.headline, body)
