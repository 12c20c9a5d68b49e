"""Whether a variable of SPSS, Stata or SAS is numbers or a factor, by its labels and measure."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from unknot.data.cells.declared import declared_typing
from unknot.data.cells.types import is_code
from unknot.data.options import Options
from unknot.data.questions import as_categories, way_out
from unknot.data.variables import Array, Labels, Variable
from unknot.notes import Note

ValueLabels = Mapping[Any, str]

_MOST_NOMINAL = 23
"""SPSS itself takes a variable with more values than this for Scale."""


def measures(marked: Mapping[str, str], labels: Mapping[str, ValueLabels]) -> Mapping[str, str]:
    """SPSS's levels of measurement, or none if they were left at their default.

    R's haven and older SPSS mark every number Scale. That shows where no labelled variable is
    marked otherwise, not even one such as sex, whose two labels are on neighbouring codes.
    """
    coded = {name: list(each) for name, each in labels.items() if str not in map(type, each)}
    all_scale = all(marked.get(name) == "scale" for name in coded)
    binary = any(len(codes) == 2 and np.ptp(codes) == 1 for codes in coded.values())
    return {} if all_scale and binary else marked


def labelled_variable(
    column: pl.Series, labels: ValueLabels, measure: str | None, options: Options
) -> Variable:
    name = column.name
    labels = {code: label.strip() for code, label in labels.items() if label.strip()}
    # A missing code may be given by its label.
    unwanted = {code.casefold() for code in options.missing}
    codes = [str(code) for code, label in labels.items() if label.casefold() in unwanted]
    options = replace(options, missing=(*options.missing, *codes))
    if labels and column.dtype == pl.String:
        absent = ((column == "") | is_code(column, options)).fill_null(True).to_numpy()
        return Variable(_factor(column.fill_null("").to_numpy(), absent, labels))
    variable = declared_typing({name: column.dtype}, options)(name, column)
    if not column.dtype.is_numeric() or not (labels or measure == "nominal"):
        return variable

    assert not isinstance(variable.values, Labels)
    absent = np.isnan(values := variable.values[:])
    found = np.unique(values[~absent]).tolist()
    named = {code: labels[code] for code in found if code in labels}
    # Labels on a few values, such as 999 or the ends of a scale, do not make a factor.
    mostly_named = bool(named) and 3 * len(named) >= 2 * len(found)
    if mostly_named and measure != "scale":
        factor = replace(_factor(values, absent, labels), ordered=measure == "ordinal")
        return Variable(factor, notes=variable.notes)
    notes = list(variable.notes)
    if named:
        notes.append(_numbers_note(name, named, mostly_named))
    # SPSS marks counts and scores Nominal by itself, so the mark alone makes no factor.
    if measure == "nominal" and _could_be_codes(found):
        wording = (
            "'{name}' is marked Nominal, but was read as numbers. "
            "If these are categories, {retype}."
        )
        notes.append(Note("nominal", wording, name=name, retype=as_categories(name)))
    return replace(variable, notes=tuple(notes))


def _could_be_codes(found: list[float]) -> bool:
    """Two values give the same fit either way."""
    return 2 < len(found) <= _MOST_NOMINAL and all(code % 1 == 0 for code in found)


def _numbers_note(name: str, named: ValueLabels, mostly_named: bool) -> Note:
    listed = ", ".join(f"{code:.15g} is '{label}'" for code, label in list(named.items())[:5])
    wording = "'{name}' was read as numbers, as only some values have labels: {labels}."
    if mostly_named:
        wording = (
            "'{name}' is marked Scale, so it was read as numbers: {labels}. If these are "
            "categories, {retype}."
        )
        if len(named) > 5:
            listed += f", and so on to {max(named):.15g}, '{named[max(named)]}'"
    wording += " If one means missing, {way_out}."
    hint = way_out("missing", f"{max(named):.15g}")
    return Note(
        "value_labels", wording, name=name, labels=listed, retype=as_categories(name), way_out=hint
    )


def _factor(values: Array, absent: Array, labels: ValueLabels) -> Labels:
    """Levels in coded order. Codes that share a label, or have none, stay apart."""
    is_text = values.dtype == object
    distinct, places = np.unique(values[~absent], return_inverse=True)
    found = distinct.tolist()
    spelt = [code if is_text else f"{code:.15g}" for code in found]
    levels = [labels.get(code, own) for code, own in zip(found, spelt, strict=True)]
    uses = Counter(levels)
    levels = [
        f"{level} ({own})" if uses[level] > 1 else level
        for level, own in zip(levels, spelt, strict=True)
    ]
    positions = np.full(len(values), -1, dtype=np.int32)
    positions[~absent] = places
    numbers = None if is_text else tuple(map(float, found))
    return Labels(positions, tuple(levels), numbers, declared=True)
