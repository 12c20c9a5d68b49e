"""The columns that patsy or formulaic made from a formula, under R's names for them."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from unknot.design.columns import Part

_WRAPPED = re.compile(r"""(?:C\()?(?:Q\(["'](.*?)["']\)|([\w.]+))(?:,.*)?\)?""")
_WHOLE = re.compile(r"(-?\d+)\.0")
_TRUTHS = {"False": "FALSE", "True": "TRUE"}


class Coding(NamedTuple):
    term: tuple[str, ...]
    """Its parts, as they are written. The intercept has none."""
    name: str
    label: str
    parts: frozenset[Part] = frozenset()
    """Empty unless it is a dummy, or a product with one."""
    alias: str = ""
    """The library's name for such a column."""


def codings(spec: Any) -> dict[str, Coding]:
    """By the library's name for each column."""
    levels = _levels(spec)
    found: dict[str, Coding] = {}
    for term, span in getattr(spec, "term_slices", {}).items():
        texts = tuple(text for part in term.factors if (text := _text(part)) != "1")
        found |= _of_term(texts, spec.column_names[span], levels)
    return found


def level_named(level: Any) -> str:
    text = str(level)
    whole = _WHOLE.fullmatch(text)
    return whole[1] if whole else _TRUTHS.get(text, text)


def _text(part: Any) -> str:
    return part.expr if hasattr(part, "expr") else part.name()


def _levels(spec: Any) -> dict[str, list[str]]:
    if hasattr(spec, "factor_infos"):
        found = {part.name(): about.categories for part, about in spec.factor_infos.items()}
    else:
        states = getattr(spec, "encoder_state", {})
        found = {text: state.get("categories") for text, (_, state) in states.items()}
    return {text: list(map(str, each)) for text, each in found.items() if each is not None}


def _of_term(
    texts: tuple[str, ...], names: list[str], levels: Mapping[str, list[str]]
) -> dict[str, Coding]:
    """Sums, polynomials and other contrasts than dummies keep the library's names."""
    dummy = r"\[(?:T\.)?(.*?)\]"
    pattern = ":".join(re.escape(text) + (dummy if text in levels else "()") for text in texts)
    cells = [found.groups() for name in names if (found := re.fullmatch(pattern, name))]
    coded = {text: {cell[at] for cell in cells} for at, text in enumerate(texts) if text in levels}
    is_dummies = all(each <= {*levels[text]} for text, each in coded.items())
    if not (coded and is_dummies and len(cells) == len(names)):
        return {name: Coding(texts, name, name) for name in names}
    references = {
        text: next((level_named(level) for level in levels[text] if level not in each), None)
        for text, each in coded.items()
    }
    return {
        name: _dummy(texts, [*map(level_named, cell)], references)._replace(alias=name)
        for name, cell in zip(names, cells, strict=True)
    }


def _dummy(texts: tuple[str, ...], cell: list[str], references: Mapping[str, str | None]) -> Coding:
    pairs = list(zip(texts, cell, strict=True))
    parts = [
        Part(_title(text), level, references[text]) if text in references else Part(text)
        for text, level in pairs
    ]
    labels = (_label(part, is_product=len(parts) > 1) for part in parts)
    name = ":".join(text + level for text, level in pairs)
    return Coding(texts, name, " × ".join(labels), frozenset(parts))


def _title(text: str) -> str:
    found = _WRAPPED.fullmatch(text)
    return found[1] or found[2] if found else text


def _label(part: Part, is_product: bool) -> str:
    if part.level is None:
        return part.title
    against = "" if part.reference is None else f" vs {part.reference}"
    label = f"{part.title}: {part.level}{against}"
    return f"({label})" if is_product else label
