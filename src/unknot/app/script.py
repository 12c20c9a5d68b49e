"""The Python script that reproduces an analysis.

A name or a cell appears in it only as the `repr` of a string, and never in a comment.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from unknot.app.analysis import Analysis, Keywords

_WIDTH = 88


def script(analysis: Analysis, file_name: str | None) -> str:
    """With no file, it is of the example."""
    lines = ['"""An analysis that was made in Unknot\'s app."""', "", "import unknot as uk"]
    if file_name is not None:
        lines += ["", "# Run this in the folder that holds the data, or write their whole path."]
        lines.append(_assignment("data", "read", [_literal(file_name)], analysis.reading))
    elif analysis.reading:
        lines += ["from unknot.examples import PERIODONTAL", ""]
        lines.append(_assignment("data", "read", ["PERIODONTAL"], analysis.reading))
    else:
        lines += ["", "data = uk.example()"]
    if current := analysis.model.formula:
        lines.append(f"formula = {_literal(current)}")
    for call in analysis.calls():
        formula = "formula" if call.formula == current else _literal(call.formula)
        leading = ["data"] if call.formula is None else ["data", formula]
        lines += ["", _assignment("result", call.function, leading, call.keywords), "print(result)"]
    lines += ["", '# To keep a result: result.save("result.docx"), or .html, .xlsx or .png.', ""]
    return "\n".join(lines)


def _assignment(name: str, function: str, leading: Sequence[str], keywords: Keywords) -> str:
    if not all(word.isidentifier() for word in (function, *keywords)):
        raise ValueError("Only the names of functions and keywords are written as code.")
    arguments = [*leading, *(f"{key}={_literal(value)}" for key, value in keywords.items())]
    if len(line := f"{name} = uk.{function}({', '.join(arguments)})") <= _WIDTH:
        return line
    return "\n".join([f"{name} = uk.{function}(", *(f"    {each}," for each in arguments), ")"])


def _literal(value: Any) -> str:
    match value:
        case str():
            spelt = str.__repr__(value)
            return spelt if '"' in value or "'" in value else f'"{spelt[1:-1]}"'
        case float() if not math.isfinite(value):
            return f'float("{value}")'
        case Mapping():
            return "{" + ", ".join(f"{_literal(k)}: {_literal(v)}" for k, v in value.items()) + "}"
        case list() | tuple():
            return "[" + ", ".join(map(_literal, value)) + "]"
    return str(value)
