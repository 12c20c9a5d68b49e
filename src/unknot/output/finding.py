"""A finding: one cause of trouble, with its symptoms, its evidence and what to do."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from unknot.output.blocks import Block, Callout, Command, Table, Text

SEVERITIES = ("serious", "caution", "note")


@dataclass(frozen=True)
class Finding:
    code: str
    severity: str
    variables: list[str]
    headline: str
    details: Sequence[str | Table] = field(default=(), repr=False)
    suggestion: str = field(default="", repr=False)
    command: str = field(default="", repr=False)
    """A shell command, or a Python call on `df` with Unknot as `uk`, that takes the next step."""
    rows: list[int] = field(default_factory=list)
    evidence: Mapping[str, Any] = field(default_factory=dict, repr=False)

    @property
    def message(self) -> str:
        return " ".join([self.headline, *(each for each in self.details if isinstance(each, str))])

    @property
    def advice(self) -> str:
        return f"{self._lead_in}\n{self.command}".strip()

    @property
    def _lead_in(self) -> str:
        """The suggestion, less any words that introduce a command that is not there."""
        if self.command or not self.suggestion.endswith(":"):
            return self.suggestion
        return re.sub(r"\. (To|Without) [^:]*$", "", self.suggestion[:-1]) + "."

    def to_dict(self) -> dict[str, Any]:
        keys = ("code", "severity", "variables", "rows", "message", "advice", "command", "evidence")
        return {key: getattr(self, key) for key in keys}

    def callout(self) -> Callout:
        said = [*self.details, self._lead_in]
        body: list[Block] = [Text(each) if isinstance(each, str) else each for each in said if each]
        if self.command:
            body.append(Command(self.command))
        return Callout(self.severity, self.headline, body)
