"""What Table 1 is asked for: its groups, its variables, and the summary that suits each."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from unknot.data.source import Source
from unknot.data.variables import Labels
from unknot.descriptives.summaries import VariableSummary
from unknot.design.factors import Factor, wrappers
from unknot.design.outcome import CATEGORICAL
from unknot.errors import InputError, nearest
from unknot.formula.evaluate import is_categorical
from unknot.formula.functions import LEARNT, subject
from unknot.formula.survival import surv_in
from unknot.formula.syntax import Call, Name, Node, bare, call, names_in, walk
from unknot.formula.terms import Formula, read_formula
from unknot.models.spec import Spec
from unknot.output.words import listed

SUMMARIES = MEAN, MEDIAN, COUNTS = "mean", "median", "counts"
_FEW_VALUES = 6
_MOST_LEVELS = 30
_MOST_LEVELS_ASKED = 200
_UNSUITED = {
    "identifier": "it seems to identify rows",
    "date": "it holds dates",
    "empty": "it has no value in these rows",
}


class Choice(NamedTuple):
    name: str
    """That of the variable or, for a condition such as `age > 60`, its text."""
    node: Node
    summary: str | None
    """None leaves a number's to its shape."""
    asked: bool


def read_by(text: str, source: Source) -> Node:
    """A column, or an expression such as `age >= 65` or `factor(arm, labels = c("A", "B"))`."""
    if not any(sign in text for sign in "(<>=%`") or source.match(text):
        return _as_factor(Name(source.find(text)), source)
    (node,) = read_formula(f"~ I({text})", source).parts
    inner = bare(node)
    node = inner if isinstance(inner, Name) or wrappers(inner) else node
    if _is_learnt(node):
        raise InputError(f"by cannot be {text}. Give a column, or a condition such as age >= 65.")
    return _as_factor(node, source)


def read_summary(given: Mapping[str, str] | None, source: Source) -> dict[str, str]:
    for name, how in (given or {}).items():
        if how.lower() not in SUMMARIES:
            raise InputError(
                f"The summary of {name} must be {listed(SUMMARIES, 'or')}, not '{how}'."
            )
    return {source.find(name): how.lower() for name, how in (given or {}).items()}


def title_of(node: Node) -> str:
    return Factor(node, (), ()).title


def predictors_in(formula: Formula, source: Source) -> list[Node]:
    """Factors as the formula writes them, and numbers as they were measured: x for log(x)."""
    nodes: list[Node] = []
    for part in formula.parts:
        coded = not isinstance(part, Name) and is_categorical(part, source) and not _is_learnt(part)
        nodes += [part] if coded else map(Name, names_in(part))
    return nodes + [call("factor", Name(name)) for name in names_in(*formula.strata)]


def outcomes_in(formula: Formula, spec: Spec) -> list[Node]:
    if (outcome := formula.outcome) is None:
        return []
    if wrappers(outcome):
        return [outcome]
    if spec.family and spec.family.outcome in CATEGORICAL and not surv_in(outcome):
        return [call("factor", outcome)]
    return list(map(Name, names_in(outcome, *formula.offsets)))


def apart_from(by: Node | None, nodes: Sequence[Node]) -> list[Node]:
    """Each variable once, and not the one that makes the groups."""
    found: dict[str, Node] = {}
    for node in nodes:
        found.setdefault(title_of(node), node)
    return [node for title, node in found.items() if by is None or title != title_of(by)]


def chosen_variables(
    nodes: Sequence[Node],
    summaries: Mapping[str, VariableSummary],
    asked: Mapping[str, str],
    source: Source,
) -> tuple[list[Choice], list[str]]:
    """With a sentence for each reason that leaves some out."""
    titles = list(map(title_of, nodes))
    for name in asked:
        if name not in titles:
            hint = nearest(name, titles)
            raise InputError(f"'{name}', given in summary, is not a row of the table. {hint}")
    choices, left_out = [], []
    for name, node in zip(titles, nodes, strict=True):
        how = asked.get(name)
        found = summaries.get(name) if _is_variable(node) else None
        if found and (reason := _obstacle(found, node, how, source)):
            left_out.append(f"{name} is not shown, as {reason}")
        elif how in (MEAN, MEDIAN):
            choices.append(Choice(name, _as_number(name, how, source), how, True))
        elif how or not (found and isinstance(node, Name)) or _has_levels(found):
            choices.append(Choice(name, _as_factor(node, source), COUNTS, bool(how)))
        else:
            choices.append(Choice(name, node, None, False))
    if not choices:
        raise InputError(" ".join(["There is no variable to describe.", *left_out]))
    return choices, left_out


def _obstacle(found: VariableSummary, node: Node, how: str | None, source: Source) -> str | None:
    if found.kind == "faulty" and (isinstance(node, Name) or found.n is None):
        return f"its column is faulty. {found.notes[-1]}"
    if found.kind in _UNSUITED and not (how and found.n):
        return f"{_UNSUITED[found.kind]}."
    if not found.finite:
        return "it has no finite value."
    coded = isinstance(source.variable(found.name).values, Labels) or not isinstance(node, Name)
    most = _MOST_LEVELS_ASKED if how else _MOST_LEVELS
    if (how == COUNTS or (coded and not how)) and (found.distinct or most + 1) > most:
        return f"it has over {most} categories."
    return None


def _has_levels(found: VariableSummary) -> bool:
    """A number that takes a few values, again and again, is most likely a code or a grade."""
    distinct = len(found.values)
    repeats = distinct <= _FEW_VALUES and found.finite >= 4 * distinct
    return bool(found.labels) or repeats or set(found.values[:3].tolist()) == {0, 1}


def _as_number(name: str, how: str, source: Source) -> Node:
    values = source.variable(name).values
    if isinstance(values, Labels) and values.numbers is None:
        raise InputError(f"'{name}' is categorical, so it has no {how}.")
    return Name(name)


def _as_factor(node: Node, source: Source) -> Node:
    return node if is_categorical(node, source) else call("factor", node)


def _is_variable(node: Node) -> bool:
    calls = wrappers(node)
    return isinstance(bare(subject(calls[0]) if calls else node), Name)


def _is_learnt(node: Node) -> bool:
    return any(isinstance(each, Call) and each.function in LEARNT for each in walk(node))
