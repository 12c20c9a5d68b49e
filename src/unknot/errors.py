"""The one exception that bad input raises, and the question that it may ask."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any, NamedTuple


class Answer(NamedTuple):
    label: str
    options: Mapping[str, Any]
    """The keywords of `read` that give this answer."""

    def applied(self, reading: Mapping[str, Any]) -> dict[str, Any]:
        """Keywords of `read`, with these added.

        >>> Answer("Yes", {"missing_in": {"x": ["<5"]}}).applied({"missing_in": {"x": [99]}})
        {'missing_in': {'x': [99, '<5']}}
        """
        return _merged(reading, self.options)


@dataclass(frozen=True)
class Question:
    """What only the owner of a file can say about how to read it."""

    text: str
    answers: tuple[Answer, ...] = field(hash=False)


class InputError(ValueError):
    """The data, formula or options cannot be used. The message says what, where and what to do.

    If an option of `read` would settle it, `question` holds the choices. Otherwise that is None.
    """

    def __init__(self, message: object, question: Question | None = None) -> None:
        super().__init__(message)
        self.question: Question | None = question or getattr(message, "question", None)

    def __str__(self) -> str:
        return encodable(super().__str__())


def _merged(old: Any, new: Any) -> Any:
    if isinstance(old, Mapping) and isinstance(new, Mapping):
        return {**old, **{key: _merged(old.get(key), value) for key, value in new.items()}}
    return [*old, *new] if isinstance(old, list | tuple) and isinstance(new, list) else new


def encodable(text: str) -> str:
    """With any surrogate spelt out. Wrong decoding leaves them, and UTF-8 cannot hold them."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def nearest(name: str, known: Iterable[str], otherwise: str = "") -> str:
    """A sentence that offers the closest known name, or else says `otherwise` or lists a few."""
    spelt = {option.casefold(): option for option in known}
    if close := get_close_matches(name.casefold(), spelt, n=1):
        return f"Did you mean '{spelt[close[0]]}'?"
    if otherwise:
        return otherwise
    options = list(spelt.values())
    more = f" and {len(options) - 12:,} more" if len(options) > 12 else ""
    return f"The choices are: {', '.join(options[:12])}{more}."
