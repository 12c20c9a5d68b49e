"""The choices that override what is detected in a file."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass

from unknot.errors import InputError

SEPARATOR_NAMES = {
    "\\t": "\t",
    "tab": "\t",
    "space": " ",
    "comma": ",",
    "semicolon": ";",
    "bar": "|",
}


@dataclass(frozen=True)
class Options:
    sheet: str | int | None = None
    sep: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header_row: int | None = None
    missing: tuple[str, ...] = ()
    dates: str | None = None

    def __post_init__(self) -> None:
        sep, row = self.sep, self.header_row
        if sep is not None and not (
            isinstance(sep, str) and len(sep) == 1 and sep.isascii() and sep not in '"\r\n\0'
        ):
            raise InputError(f"The separator must be one character, 'tab' or 'space', not {sep!r}.")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"The decimal mark must be '.' or ',', not {self.decimal!r}.")
        if self.dates not in (None, "dmy", "mdy"):
            raise InputError(f"The order of dates must be 'dmy' or 'mdy', not {self.dates!r}.")
        if row is not None and not (isinstance(row, int) and row >= 0):
            raise InputError(f"The header row counts from 1, or is 0 for none; {row!r} is neither.")
        try:
            "".encode("utf-8" if self.encoding is None else self.encoding)
        except (LookupError, TypeError, ValueError):
            raise InputError(
                f"There is no encoding named {self.encoding!r}. Try utf-8, utf-16 or cp1252."
            ) from None

    @property
    def flags(self) -> tuple[str, ...]:
        """The same choices on a command line."""
        given = asdict(self) | {"sep": {"\t": "tab", " ": "space"}.get(self.sep or "", self.sep)}
        return tuple(
            word
            for option, value in given.items()
            for each in (value if isinstance(value, tuple) else [value])
            if each is not None
            for word in (f"--{option.replace('_', '-')}", str(each))
        )

    @property
    def missing_numbers(self) -> list[float]:
        """The missing codes that are numbers, so that 999 also matches 999.0."""
        numbers = []
        for code in self.missing:
            with suppress(ValueError):
                numbers.append(float(code.replace(",", ".") if self.decimal == "," else code))
        return numbers


def missing_codes(missing: Iterable[str | float] | str | float | None) -> tuple[str, ...]:
    if missing is None:
        return ()
    several = isinstance(missing, Iterable) and not isinstance(missing, str)
    return tuple(str(code).strip() for code in (missing if several else [missing]))  # type: ignore[union-attr]


def way_out(option: str, value: str | int) -> str:
    """How to set an option, for users of the command and of Python alike."""
    plain = all(char.isalnum() or char in ".,-_" for char in str(value))
    typed = value if plain else f'"{value}"'
    keyword = f'"{value}"' if isinstance(value, str) else value
    return f"pass --{option.replace('_', '-')} {typed} (in Python, read(..., {option}={keyword}))"
