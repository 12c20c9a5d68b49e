"""What a paper calls each variable, and the unit that its effect is given per."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from unknot.data.source import Source
from unknot.design.columns import Column
from unknot.design.design import Design
from unknot.design.transforms import width
from unknot.errors import InputError, nearest
from unknot.formula.functions import BASES, subject
from unknot.formula.powers import powers
from unknot.formula.syntax import Call, Name, Node, names_in, unquoted
from unknot.output.words import capital, plain

_TOKEN = re.compile(r"""`([^`]*)`|"[^"]*"|'[^']*'|([\w.]+)(?![\w.(])""")
_TIMES = "year|month|week|day|hour|minute|second"
_UNIT = re.compile(
    rf"(.+?)(?:, | \((?=.*\)$))((?:{_TIMES}|dollar|euro|point|inche)s|[%$€£]|°[CF]|mm ?Hg|lbs?|bpm"
    r"|kcal|min|[kcdmµμnp]?(?:g|m|mol|[Ll]|I?U|Eq)(?:[²³]|/[\w/²³^.]+)?)\)?"
)
"""A label that ends in a unit, as "Age, years" and "Glucose (mg/dL)" do."""


@dataclass(frozen=True)
class Labelling:
    labels: Mapping[str, str]
    """By the name of a variable, or by an expression as the formula writes it."""
    per: Mapping[str, float]

    def variable(self, name: str) -> str:
        return self.labels.get(name, name)

    @cached_property
    def in_prose(self) -> "Labelling":
        """With no units, unless they are all that tells two labels apart."""
        stems = {name: _split(label)[0] for name, label in self.labels.items()}
        uses = Counter(stems.values())
        return replace(
            self, labels={**self.labels, **{n: s for n, s in stems.items() if uses[s] == 1}}
        )

    @cached_property
    def in_tables(self) -> "Labelling":
        return replace(self, labels={name: headed(label) for name, label in self.labels.items()})

    def measured_in(self, name: str) -> str:
        """The unit that `in_prose` takes off a label, if any."""
        label = self.variable(name)
        return _split(label)[1] if label != self.in_prose.variable(name) else ""

    def part(self, design: Design, node: Node) -> str:
        """One of the things multiplied in a term."""
        title = design.label(node)
        if title in self.labels or node in design.factors:
            return self.expression(title, node)
        if isinstance(node, Call) and node.function in BASES:
            kind = "spline" if node.function == "ns" else "polynomial"
            return f"{self.part(design, subject(node))} ({kind}, {width(node)} df)"
        match [*powers(node).items()]:
            case [(Name(name), 2 | 3 as power)]:
                return f"{self.variable(name)} {'squared' if power == 2 else 'cubed'}"
        return self.expression(title, node)

    def expression(self, title: str, node: Node) -> str:
        """In the title of an expression such as `log(x)`, the label takes the place of x."""
        names = names_in(node)
        if title in self.labels or title in names:
            return self.variable(title)

        def labelled(token: re.Match[str]) -> str:
            name = token[1] or token[2]
            return self.variable(name) if name in names else token[0]

        return _TOKEN.sub(labelled, title)

    def term(self, design: Design, term: int) -> str:
        return " × ".join(self.part(design, node) for node in design.formula.terms[term].parts)

    def unit(self, column: Column) -> float:
        """What multiplies a coefficient, its error and its interval, on the scale of the link."""
        return math.prod(self.per.get(name, 1) ** power for name, power in _numbers(column))

    def per_unit(self, column: Column) -> str:
        """Such as ", per 10", to follow a label. It is empty if no unit was chosen."""
        units = [plain(self.per[name]) for name, _ in _numbers(column) if name in self.per]
        return f", per {' × '.join(units)}" if units else ""


def headed(label: str) -> str:
    """To begin a line. A word such as eGFR or β-blocker keeps its case."""
    word = label.partition(" ")[0]
    return capital(label) if word.islower() and word.isascii() else label


def _split(label: str) -> tuple[str, str]:
    found = _UNIT.fullmatch(label)
    return (found[1], found[2]) if found else (label, "")


def labelling(
    source: Source,
    variables: Sequence[str],
    labels: Mapping[str, str] | None,
    per: Mapping[str, float | str] | None = None,
    designs: Sequence[Design] = (),
    stepped: Sequence[str] = (),
) -> Labelling:
    """The user's labels, and else those that the file gives these variables.

    A label may be for any variable of the data, so that one set serves a whole paper. A variable
    that has no slope may have a unit if it is `stepped`: compared at values so far apart.
    """
    found = zip(variables, source.variables(variables), strict=True)
    known = {name: variable.label for name, variable in found if variable.label}
    parts = [each.label(node) for each in designs for node in each.formula.parts]
    parts += [each.outcome.title for each in designs if each.outcome]
    for name, label in (labels or {}).items():
        if (key := name if name in parts else source.match(name.strip("`"))) is None:
            hint = nearest(name, [*variables, *parts])
            raise InputError(f"'{name}', given in labels, is not a variable of the data. {hint}")
        known[key] = label.strip() or key
    numbers = [name for each in designs for column in each.columns for name, _ in _numbers(column)]
    numbers += stepped
    units = {}
    for name, unit in (per or {}).items():
        key = name if name in numbers else source.match(name.strip("`"))
        if key is None or key not in numbers:
            hint = nearest(name, dict.fromkeys(numbers)) if numbers else ""
            raise InputError(f"'{name}', given in per, has no slope of its own. {hint}".strip())
        units[key] = unit_of(name, unit)
    return Labelling(known, units)


def _numbers(column: Column) -> list[tuple[str, int]]:
    """What a column multiplies, with the powers. The columns of a spline have no unit."""
    return sorted(
        (unquoted(base.node), power) for base, power in column.powers if base.column is None
    )


def unit_of(name: str, given: float | str) -> float:
    try:
        unit = float(given)
    except ValueError:
        unit = math.nan
    if not 1e-30 < unit < 1e30:
        raise InputError(f"per needs a positive number for {name}, such as 10, not '{given}'.")
    return unit
