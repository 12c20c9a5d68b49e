"""SPSS, Stata and SAS files, whose variables and values carry labels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
import pyreadstat

from unknot.errors import InputError
from unknot.sources.cells import is_code, typed
from unknot.sources.files import Content, damage
from unknot.sources.numerals import Habits
from unknot.sources.options import Options, way_out
from unknot.sources.source import Source
from unknot.sources.variables import Labels, Variable

KINDS = {
    "sav": "an SPSS file",
    "por": "an SPSS file",
    "dta": "a Stata file",
    "sas7bdat": "a SAS file",
    "xport": "a SAS transport file",
}


def read_labelled(content: Content, options: Options) -> Source:
    kind = content.format
    reader = getattr(pyreadstat, f"read_{kind}")
    encoding = {"encoding": options.encoding} if options.encoding and kind != "por" else {}

    def columns(names: Sequence[str] | None) -> tuple[pl.DataFrame, Any]:
        with damage(content.name, KINDS[kind]):
            return reader(
                content.stream(),
                usecols=names and list(names),
                metadataonly=names is None,
                output_format="polars",
                **encoding,
            )

    about = columns(None)[1]
    # A transport file states no length, but is made of whole 80-byte records.
    if not about.column_names or (kind == "xport" and content.size % 80):
        raise InputError(f"Cannot read {content.name}: it is truncated. Save or copy it again.")
    height = about.number_rows or columns(about.column_names[:1])[0].height

    def load(names: Sequence[str]) -> list[Variable]:
        frame = columns(names)[0]
        if frame.height != height:
            raise InputError(
                f"{content.name} is truncated: it has {frame.height:,} of its {height:,} rows. "
                "Save or copy it again."
            )
        return [
            replace(
                _variable(name, frame[name], about.variable_value_labels.get(name, {}), options),
                label=(about.column_names_to_labels.get(name) or "").strip(),
            )
            for name in names
        ]

    return Source(tuple(about.column_names), height, load)


def _variable(name: str, column: pl.Series, labels: dict[Any, str], options: Options) -> Variable:
    is_text = column.dtype == pl.String
    if not labels or not (is_text or column.dtype.is_numeric()):
        return typed(name, column, options, Habits())
    # A missing code may be given by its label.
    unwanted = {code.casefold() for code in options.missing}
    codes = [str(code) for code, label in labels.items() if label.strip().casefold() in unwanted]
    options = replace(options, missing=(*options.missing, *codes))
    if is_text:
        absent = ((column == "") | is_code(column, options)).fill_null(True).to_numpy()
        variable, values = Variable(np.empty(0)), column.fill_null("").to_numpy()
    else:
        variable = typed(name, column, options, Habits())
        assert not isinstance(variable.values, Labels)
        absent = np.isnan(values := variable.values[:])
    distinct, places = np.unique(values[~absent], return_inverse=True)
    found = distinct.tolist()
    named = [code for code in found if labels.get(code, "").strip()]

    # Labels on a few values, such as 999 or the ends of a scale, do not make a factor.
    if not is_text and not (named and 3 * len(named) >= 2 * len(found)):
        if not named:
            return variable
        listed = ", ".join(f"{code:.15g} is '{labels[code]}'" for code in named[:5])
        note = (
            f"'{name}' was read as numbers, as only some values have labels: {listed}. If one "
            f"means missing, {way_out('missing', f'{named[-1]:.15g}')}."
        )
        return replace(variable, notes=(*variable.notes, note))

    spelt = [code if is_text else f"{code:.15g}" for code in found]
    levels = [labels.get(code, "").strip() or own for code, own in zip(found, spelt, strict=True)]
    uses = Counter(levels)
    levels = [
        f"{level} ({own})" if uses[level] > 1 else level
        for level, own in zip(levels, spelt, strict=True)
    ]
    positions = np.full(len(values), -1, dtype=np.int32)
    positions[~absent] = places
    numbers = None if is_text else tuple(map(float, found))
    return Variable(Labels(positions, tuple(levels), numbers, declared=True), notes=variable.notes)
