"""The one exception that bad input raises."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """The data, formula or options cannot be used. The message says what, where and what to do."""

    def __str__(self) -> str:
        return encodable(super().__str__())


def encodable(text: str) -> str:
    """With any surrogate spelt out. Wrong decoding leaves them, and UTF-8 cannot hold them."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def nearest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the closest known name, or else lists the first few."""
    spelt = {option.casefold(): option for option in known}
    if close := get_close_matches(name.casefold(), spelt, n=1):
        return f"Did you mean '{spelt[close[0]]}'?"
    options = list(spelt.values())
    more = f" and {len(options) - 12:,} more" if len(options) > 12 else ""
    return f"The choices are: {', '.join(options[:12])}{more}."
