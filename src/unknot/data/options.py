"""The choices that override what is detected in a file."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import repeat
from typing import NamedTuple

from unknot.audience import advice
from unknot.errors import InputError

SEPARATOR_NAMES = {
    "\\t": "\t",
    "tab": "\t",
    "space": " ",
    "comma": ",",
    "semicolon": ";",
    "bar": "|",
}
_DECIMAL_COMMA = r"-?(\d+|\d{1,3}(\.\d{3})+),\d+"
_THOUSANDS = r"-?\d{1,3}(,\d{3})+(\.\d+)?"
_UNLIKE_A_LIST = r"-?\d\d+,\d|(\d+),\1"
"""Such as 99,9 and 99,99: a list would run from short to long, and not repeat itself."""


class ColumnOptions(NamedTuple):
    """The choices for one column, each under the keyword of `read` that gives it."""

    name: str
    types: str | None = None
    references: str | None = None
    order: tuple[str, ...] = ()
    variable_labels: str | None = None
    missing_in: tuple[str, ...] = ()


@dataclass(frozen=True)
class Options:
    sheet: str | int | None = None
    sep: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header_row: int | None = None
    missing: tuple[str, ...] = ()
    dates: str | None = None
    columns: tuple[ColumnOptions, ...] = ()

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
        codes = (each for code in self.missing for each in _listed(code, self.decimal))
        object.__setattr__(self, "missing", tuple(dict.fromkeys(codes)))

    def of(self, name: str) -> "Options":
        """Those for one column, with its own missing codes among the rest."""
        if not (own := self._missing_in.get(name)):
            return self
        return replace(self, missing=(*self.missing, *own), columns=())

    @cached_property
    def _missing_in(self) -> dict[str, tuple[str, ...]]:
        return {each.name: each.missing_in for each in self.columns}

    @property
    def flags(self) -> tuple[str, ...]:
        """The same choices on a command line."""
        spelt = replace(self, columns=())
        given = vars(spelt) | {"sep": {"\t": "tab", " ": "space"}.get(self.sep or "", self.sep)}
        pairs = [(option, "", value) for option, value in given.items()]
        for name, *own in self.columns:
            pairs += zip(ColumnOptions._fields[1:], repeat(f"{name}="), own)
        return tuple(
            word
            for option, prefix, value in pairs
            for each in (value if isinstance(value, tuple) else [value])
            if each is not None
            for word in (f"--{option.replace('_', '-')}", f"{prefix}{each}")
        )

    @property
    def missing_numbers(self) -> list[float]:
        """The missing codes that are numbers, so that 999 also matches 999.0."""
        return [number for code in self.missing if (number := code_number(code)) is not None]


def code_number(code: str) -> float | None:
    """The number that a missing code is. Any comma still in it is a decimal mark."""
    if re.fullmatch(r"[-+]?[0-9]{1,38}", code):
        return int(code)
    try:
        return float(code.replace(",", "."))
    except ValueError:
        return None


def missing_codes(missing: Iterable[str | float] | str | float | None) -> tuple[str, ...]:
    if missing is None:
        return ()
    several = isinstance(missing, Iterable) and not isinstance(missing, str)
    return tuple(str(code).strip() for code in (missing if several else [missing]))  # type: ignore[union-attr]


def _listed(code: str, decimal: str | None) -> list[str]:
    """The codes that commas join, unless the commas belong to a number or a phrase."""
    parts = [each.strip() for each in code.split(",")]
    numeric = [re.fullmatch(r"[-+]?\d*\.?\d+", each) for each in parts]
    worded = [each for each, number in zip(parts, numeric, strict=True) if not number]
    if len(parts) == 1 or not all(parts) or any(re.search(r"\d", each) for each in worded):
        return [code]  # Such as <0,5.
    if worded and ", " in code:
        return [code]  # Such as "No, never".
    if decimal == ",":
        if re.fullmatch(_DECIMAL_COMMA, code):
            return [code]
        unclear = re.search(r"\d,\d", code)
    elif re.fullmatch(_UNLIKE_A_LIST, code):
        if decimal is None:  # The file will show whether it can be one number.
            return [code]
        raise unclear_comma(code)
    else:
        unclear = re.fullmatch(_THOUSANDS if decimal else f"{_THOUSANDS}|{_DECIMAL_COMMA}", code)
    if unclear:
        raise unclear_comma(code)
    return [code, *parts] if worded else parts


def unclear_comma(code: str) -> InputError:
    first, second, *_ = (each.strip() for each in code.split(","))
    typed = advice(f", as in --missing {first} --missing {second} (in Python, a list)")
    return InputError(
        f"A comma in the missing code '{code}' could join two codes or be part of a number. "
        f"Give each code by itself{typed}, and write a number with no comma, as in 99.9 or 9999."
    )
