"""Remarks on how a result came about. Code reads their codes and values, and people their words."""

import re
from collections.abc import Callable, Hashable
from dataclasses import dataclass

from unknot.errors import Question

_QUOTATION = re.compile(r"\[([^\]]*)\]")


@dataclass(frozen=True, init=False)
class Note:
    """A code and values, worded when shown.

    The wording is a template for `str.format`, so a user's text belongs among the values and never
    in it. Square brackets enclose what quotes a line of the user's file, or its path.

    Example:
        >>> note = Note("units", "Line {line} was set aside[: {cells}].", line=2, cells="'kg, cm'")
        >>> str(note), note.unquoted(), note.value("line")
        ("Line 2 was set aside: 'kg, cm'.", 'Line 2 was set aside.', 2)
    """

    code: str
    wording: str
    values: tuple[tuple[str, Hashable], ...]

    def __init__(self, code: str, wording: str, /, **values: Hashable) -> None:
        vars(self).update(code=code, wording=wording, values=tuple(values.items()))

    def value(self, name: str) -> Hashable:
        return dict(self.values)[name]

    @property
    def question(self) -> Question | None:
        """If the file might be read another way, the choices."""
        return next((value for _, value in self.values if isinstance(value, Question)), None)

    def __str__(self) -> str:
        return _QUOTATION.sub(r"\1", self.wording).format_map(dict(self.values))

    def unquoted(self) -> str:
        """For readers who are not to see the file, which has columns that no one analysed."""
        note = self.mapped(lambda value: value.unquoted() if isinstance(value, Note) else value)
        return _QUOTATION.sub("", self.wording).format_map(dict(note.values))

    def mapped(self, change: Callable[[Hashable], Hashable]) -> "Note":
        return Note(self.code, self.wording, **{name: change(value) for name, value in self.values})


@dataclass(frozen=True)
class RowNumber:
    """A row of a column, kept by its position and shown as counted from 1."""

    position: int

    def __str__(self) -> str:
        return f"{self.position + 1:,}"


@dataclass(frozen=True)
class Count:
    number: int
    noun: str
    at_least: bool = False
    """Whether only some of the data were counted."""

    def __str__(self) -> str:
        if self.at_least:
            return f"{self.number:,} or more {self.noun}s"
        return f"1 {self.noun}" if self.number == 1 else f"{self.number:,} {self.noun}s"
