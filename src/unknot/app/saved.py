"""An analysis as a small JSON file. It has the choices and the kept models, and none of the rows.

A file may come from anyone, so it can name only analyses, and of their keywords none that opens
another file. Each value is held to its keyword's annotation.
"""

import inspect
import json
from collections.abc import Collection
from dataclasses import asdict
from pathlib import Path
from typing import Any

import unknot
from unknot.app.analysis import QUESTION, Analysis, Keywords, ModelChoices, offered, updated
from unknot.arguments import argument
from unknot.errors import InputError
from unknot.formula.grammar import parse
from unknot.keywords import analyses
from unknot.models.options import ModelOptions

KIND = "unknot analysis"
VERSION = 1
MOST_BYTES = 5_000_000
MOST_KEPT = 1_000

_NOT_SAVED = "This is not an analysis that Unknot saved, or it was cut short or changed since."
_LISTS = ("exposure", "keep")
"""Functions also take one name for these, but the app always holds a list."""


def dumps(analysis: Analysis, file_name: str | None) -> str:
    """The data's name is only for people: opening the analysis opens no file."""
    whole = {"kind": KIND, "version": VERSION, "data": file_name, **asdict(analysis)}
    return json.dumps(whole, indent=2) + "\n"


def load(path: Path) -> Analysis:
    with path.open("rb") as file:
        return loads(file.read(MOST_BYTES + 1))


def loads(text: str | bytes) -> Analysis:
    if len(text) > MOST_BYTES:
        raise InputError(
            f"A saved analysis is at most {MOST_BYTES / 1e6:g} MB, and this file is larger."
        )
    try:
        whole = json.loads(text)
    except (ValueError, RecursionError):
        raise InputError(_NOT_SAVED) from None
    match whole:
        case {"kind": kind, "version": int(version), **parts} if kind == KIND and version > 0:
            if version > VERSION:
                raise InputError("A newer Unknot saved this analysis. Upgrade Unknot to open it.")
            try:
                return _analysis(parts)
            except InputError as error:
                raise InputError(f"This saved analysis cannot be opened. {error}") from None
    raise InputError(_NOT_SAVED)


def _analysis(parts: Any) -> Analysis:
    parts = _entries(parts, ("data", "reading", "model", "kept", "settings", "every_column"))
    kept = parts.get("kept", [])
    if not isinstance(kept, list) or len(kept) > MOST_KEPT:
        raise InputError(f"Its kept models must be a list of at most {MOST_KEPT:,}.")
    models = tuple(map(_model, kept))
    if not all(each.formula for each in models):
        raise InputError("One of its kept models has no formula.")
    settings = _entries(parts.get("settings", {}), analyses())
    return Analysis(
        _keywords(parts.get("reading", {}), "read"),
        _model(parts.get("model", {})),
        models,
        {function: _keywords(given, function) for function, given in settings.items()},
        parts.get("every_column") is True,
    )


def _model(parts: Any) -> ModelChoices:
    parts = _entries(parts, ("formula", "question", "options"))
    if not isinstance(formula := parts.get("formula", ""), str):
        raise InputError("One of its formulas is not text.")
    if formula:
        parse(formula)
    question = _keywords(_entries(parts.get("question", {}), QUESTION), "check")
    for key in _LISTS:
        if not isinstance(question.get(key, []), list):
            raise InputError(f"Its '{key}' is not a list.")
    options = _entries(parts.get("options", {}), ModelOptions.__annotations__)
    return ModelChoices(formula, question, _keywords(options, "check"))


def _keywords(given: Any, name: str) -> Keywords:
    parameters = inspect.signature(getattr(unknot, name)).parameters
    given = updated({}, _entries(given, offered(name)))
    return {key: argument(key, value, parameters[key].annotation) for key, value in given.items()}


def _entries(given: Any, allowed: Collection[str]) -> dict[str, Any]:
    if not isinstance(given, dict):
        raise InputError("It is damaged: a part that should have named entries has none.")
    for key in given:
        if key not in allowed:
            raise InputError(f"It has the entry '{key[:60]}', which this version does not know.")
    return given
