"""The next step, as text that runs: a shell command for a file, and otherwise a Python call."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace

from unknot.findings.case import Case
from unknot.findings.thresholds import Thresholds
from unknot.formula.syntax import Name
from unknot.formula.terms import Formula, read_formula
from unknot.models.model import Model
from unknot.shell import shell_word

_PIECES = re.compile(
    r"""`(?:[^`\\]|\\.)*` | '(?:[^'\\]|\\.)*'
    | "(?P<text>(?:[^"\\]|\\.)*)" | (?P<gap>\s*[\t\r\n]\s*)""",
    re.VERBOSE,
)
_NAMING_TERMS = ("exposure", "keep", "prefer")


def command(
    model: Model,
    function: str,
    formula: str | None = None,
    options: Mapping[str, object] | None = None,
) -> str:
    design, source = model.design, model.source
    settings = {key: _simplest(value) for key, value in (options or {}).items()}
    settings = {key: value for key, value in settings.items() if value is not None}
    if model.origin:  # Its formula is another library's, so it cannot be changed here.
        unchanged = formula is None and (design.outcome or function in ("vif", "dependencies"))
        return _call(function, ["model"], settings) if unchanged else ""
    formula = formula or design.formula.text
    settings = model.spec.options | settings
    if not source.path:
        data = "df" if source.has_rows else f"uk.matrix(df, n={source.height})"
        return _call(function, [data, _python(formula)], settings)
    words = ["unknot", function, source.path, for_shell(formula), *source.flags]
    for key, value in settings.items():
        flag = "--" + key.replace("_", "-")
        if isinstance(value, dict):
            value = [f"{name}={each}" for name, each in value.items()]
        for each in value if isinstance(value, list) else [value]:
            typed = for_shell(str(each)) if key in _NAMING_TERMS else str(each)
            words += [flag] if each is True else [flag, typed]
    return " ".join(map(shell_word, words))


def for_shell(formula: str) -> str:
    """On one line, and with its text in single quotes, so that it can go between double ones."""

    def respelt(piece: re.Match[str]) -> str:
        if piece["text"] is not None:
            return "'" + re.sub(r"(\\.)|'", lambda each: each[1] or r"\'", piece["text"]) + "'"
        return " " if piece["gap"] else piece[0]

    return _PIECES.sub(respelt, formula)


def recheck(case: Case, formula: str) -> str:
    """`check` of another formula, asked the same question so that severities stay comparable."""
    model = case.model
    if model.origin or not (case.exposure or case.keep or case.baseline):
        return command(model, "check", formula, question(case, case.design.formula))
    written = read_formula(formula, model.source, case.design.formula.weights)
    return command(model, "check", formula, question(case, written))


def question(case: Case, formula: Formula) -> dict[str, object]:
    """The options that state the user's question, less those that a formula has no place for."""
    own, usual = case.design.formula, asdict(Thresholds())

    def named(terms: frozenset[int]) -> list[str]:
        wanted = {frozenset(own.terms[at].parts) for at in terms}
        return [term.name for term in formula.terms if frozenset(term.parts) in wanted]

    change = formula.outcome == own.outcome and Name(case.baseline or "") in formula.parts
    return {
        "goal": None if case.goal == "explain" else case.goal,
        "exposure": named(case.exposure) if case.exposure else None,
        "keep": named(case.keep) if case.keep else None,
        "baseline": case.baseline if change or formula is own else None,
        "thresholds": {k: value for k, value in asdict(case.limits).items() if value != usual[k]},
    }


def _simplest(value: object) -> object:
    """A list of one is its member, and one of none is no option at all."""
    if isinstance(value, list) and len(value) < 2:
        return value[0] if value else None
    return None if value == {} else value


def _call(function: str, arguments: list[str], keywords: Mapping[str, object]) -> str:
    named = (f"{key}={_python(value)}" for key, value in keywords.items())
    return f"uk.{function}({', '.join([*arguments, *named])})"


def formula_without(model: Model, terms: Iterable[int]) -> str:
    """The formula less some terms and their higher-order relatives, in the shorter spelling."""
    formula, gone = model.design.formula, model.design.hierarchy.with_higher(terms)
    subtracted = formula.text + "".join(f" - {formula.terms[term].name}" for term in gone)
    rest = tuple(term for at, term in enumerate(formula.terms) if at not in gone)
    if any(term.stata for term in rest):
        return subtracted
    return min(str(replace(formula, terms=rest)), subtracted, key=len)


def _python(value: object) -> str:
    return (
        json.dumps(value, ensure_ascii=False)
        if isinstance(value, str | list | dict)
        else repr(value)
    )
