"""The Python script that reproduces an analysis.

A name or a cell appears in it only as the `repr` of a string, and never in a comment.
"""

from collections.abc import Sequence

from unknot.app.analysis import Analysis, Keywords
from unknot.output.action import python_literal

_WIDTH = 88


def script(analysis: Analysis, file_name: str | None) -> str:
    """With no file, it is of the example."""
    lines = ['"""An analysis that was made in Unknot\'s app."""', "", "import unknot as uk"]
    if file_name is not None:
        lines += ["", "# Run this in the folder that holds the data, or write their whole path."]
        lines.append(_assignment("data", "read", [python_literal(file_name)], analysis.reading))
    elif analysis.reading:
        lines += ["from unknot.examples import PERIODONTAL", ""]
        lines.append(_assignment("data", "read", ["PERIODONTAL"], analysis.reading))
    else:
        lines += ["", "data = uk.example()"]
    if current := analysis.model.formula:
        lines.append(f"formula = {python_literal(current)}")
    for call in analysis.calls():
        formula = "formula" if call.formula == current else python_literal(call.formula)
        leading = ["data"] if call.formula is None else ["data", formula]
        lines += ["", _assignment("result", call.function, leading, call.keywords), "print(result)"]
    lines += ["", '# To keep a result: result.save("result.docx"), or .html, .xlsx or .png.', ""]
    return "\n".join(lines)


def _assignment(name: str, function: str, leading: Sequence[str], keywords: Keywords) -> str:
    if not all(word.isidentifier() for word in (function, *keywords)):
        raise ValueError("Only the names of functions and keywords are written as code.")
    arguments = [*leading, *(f"{key}={python_literal(value)}" for key, value in keywords.items())]
    if len(line := f"{name} = uk.{function}({', '.join(arguments)})") <= _WIDTH:
        return line
    return "\n".join([f"{name} = uk.{function}(", *(f"    {each}," for each in arguments), ")"])
