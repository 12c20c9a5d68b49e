"""A next step: an analysis to run, written as a shell command or as a Python call."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from unknot.shell import shell_word

_PIECES = re.compile(
    r"""`(?:[^`\\]|\\.)*` | '(?:[^'\\]|\\.)*'
    | "(?P<text>(?:[^"\\]|\\.)*)" | (?P<gap>\s*[\t\r\n]\s*)""",
    re.VERBOSE,
)
_NAMING_TERMS = ("exposure", "keep", "prefer")


class DataFile(NamedTuple):
    path: str
    flags: Sequence[str] = ()
    """How it is to be read, in the command's words."""


@dataclass(frozen=True)
class Action:
    analysis: str
    data: DataFile | str
    """A file, or the Python expression for what is in memory, such as `df` or `model`."""
    formula: str | None = None
    options: Mapping[str, object] = field(default_factory=dict)
    """The analysis's keywords. Those that are None or empty are not written."""

    def __str__(self) -> str:
        """Text that runs: a shell command for a file, and otherwise a Python call."""
        options = {key: _simplest(value) for key, value in self.options.items()}
        options = {key: value for key, value in options.items() if value is not None}
        if isinstance(self.data, DataFile):
            return self._shell_command(self.data, options)
        return self._python_call(self.data, options)

    def _shell_command(self, file: DataFile, options: Mapping[str, object]) -> str:
        formula = [for_shell(self.formula)] if self.formula else []
        words = ["unknot", self.analysis, file.path, *formula, *file.flags]
        for key, value in options.items():
            flag = "--" + key.replace("_", "-")
            if isinstance(value, dict):
                value = [f"{name}={each}" for name, each in value.items()]
            for each in value if isinstance(value, list) else [value]:
                typed = for_shell(str(each)) if key in _NAMING_TERMS else str(each)
                words += [flag] if each is True else [flag, typed]
        return " ".join(map(shell_word, words))

    def _python_call(self, data: str, options: Mapping[str, object]) -> str:
        formula = [python_literal(self.formula)] if self.formula else []
        keywords = [f"{key}={python_literal(value)}" for key, value in options.items()]
        return f"uk.{self.analysis}({', '.join([data, *formula, *keywords])})"


def for_shell(formula: str) -> str:
    """On one line, and with its text in single quotes, so that it can go between double ones."""

    def respelt(piece: re.Match[str]) -> str:
        if piece["text"] is not None:
            return "'" + re.sub(r"(\\.)|'", lambda each: each[1] or r"\'", piece["text"]) + "'"
        return " " if piece["gap"] else piece[0]

    return _PIECES.sub(respelt, formula)


def _simplest(value: object) -> object:
    """A list of one is its member, and one of none is no option at all."""
    if isinstance(value, list) and len(value) < 2:
        return value[0] if value else None
    return None if value == {} else value


def python_literal(value: object) -> str:
    match value:
        case str():
            spelt = str.__repr__(value)
            return spelt if '"' in value or "'" in value else f'"{spelt[1:-1]}"'
        case float() if not math.isfinite(value):
            return f'float("{value}")'
        case Mapping():
            entries = (": ".join(map(python_literal, item)) for item in value.items())
            return "{" + ", ".join(entries) + "}"
        case list() | tuple():
            return "[" + ", ".join(map(python_literal, value)) + "]"
    return str(value)
