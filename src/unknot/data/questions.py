"""Where a file can be read in several ways: the choices, and how to make one."""

import json
import re
from collections.abc import Iterable

from unknot.audience import advice
from unknot.data.names import quoted
from unknot.errors import Answer, Question
from unknot.shell import shell_word

_IN_PLAIN_WORDS = {
    "encoding": "choose the encoding {}",
    "header_row": "set the header row to {}",
    "missing": "add {} to the codes for missing",
}
_SCRIPTS = {
    "utf-8": "Unicode",
    "cp1252": "Western European",
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "cp932": "Japanese",
    "cp949": "Korean",
    "gb18030": "Simplified Chinese",
    "big5": "Traditional Chinese",
}


def way_out(option: str, value: str | int) -> str:
    """How to set an option, for users of the command, of Python or of the app."""
    flag = f"--{option.replace('_', '-')} {shell_word(str(value))}"
    keyword = f"{option}={json.dumps(value, ensure_ascii=False)}"
    plain = _IN_PLAIN_WORDS.get(option, "").format(value)
    return advice(f"pass {flag} (in Python, read(..., {keyword}))", plain=plain)


def as_categories(name: str) -> str:
    return advice(f"write factor({quoted(name)})", plain="change its type to category")


def which_decimal_mark(cell: str, mark: str, other: str, readings: tuple[str, str]) -> Question:
    """`readings` are with the mark as a decimal one, and as one that separates thousands."""
    answers = Answer(readings[0], {"decimal": mark}), Answer(readings[1], {"decimal": other})
    return Question(f"Which number is '{cell}'?", answers)


def which_date_order(cell: str, day_first: str, month_first: str) -> Question:
    answers = (
        Answer(f"{day_first} (day first)", {"dates": "dmy"}),
        Answer(f"{month_first} (month first)", {"dates": "mdy"}),
    )
    return Question(f"Which date is '{cell}'?", answers)


def whether_names(place: str, line: int) -> Question:
    answers = Answer("Column names", {"header_row": line}), Answer("Data", {"header_row": 0})
    return Question(f"What does {place} hold?", answers)


def which_sheet(names: Iterable[str]) -> Question:
    answers = tuple(Answer(name, {"sheet": name}) for name in names)
    return Question("Which sheet holds the data?", answers)


def which_encoding(likely: str | None, tried: str | None) -> Question:
    offered = dict.fromkeys([likely, *_SCRIPTS] if likely else _SCRIPTS)
    answers = tuple(
        Answer(f"{_SCRIPTS[each]} ({each})" if each in _SCRIPTS else each, {"encoding": each})
        for each in offered
        if each != tried
    )
    return Question("Which encoding was the file saved in?", answers)


def what_stray_means(name: str, cell: str, *, among_numbers: bool) -> Question:
    answers = [Answer(f"'{cell[:60]}' means missing", {"missing_in": {name: [cell]}})]
    if among_numbers:
        answers.append(Answer("Keep only the numbers", {"types": {name: "number"}}))
    answers.append(Answer("These are categories", {"types": {name: "category"}}))
    return Question(f"How should '{name}' be read?{on_detection_limit(cell)}", tuple(answers))


def on_detection_limit(cell: str) -> str:
    if not re.match(r"[<>≤≥]=?\s*(?:[-.,]?\d|L?L?O[DQ]|DL)", cell, re.IGNORECASE):
        return ""
    return " Leaving out values that are beyond a limit of detection can bias an estimate."
