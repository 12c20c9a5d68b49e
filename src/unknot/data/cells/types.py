"""The one step that decides what a column of a file holds, whatever the file's format."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from unknot.data.cells import dates, levels, numerals
from unknot.data.cells.columns import polars_variable
from unknot.data.cells.numerals import Notation
from unknot.data.cells.precision import LONGEST, integers
from unknot.data.options import Options
from unknot.data.questions import as_categories, on_detection_limit, way_out, what_stray_means
from unknot.data.variables import Labels, Numbers, Temporal, Variable, cell_note
from unknot.errors import InputError
from unknot.notes import Count, Note

MISSING = frozenset(
    {"", "NA", "N/A", "n/a", "NaN", "nan", ".", "?", "<NA>"}
    | {"#N/A", "#NULL!", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?"}
)
_MISSING = pl.Series(sorted(MISSING)).implode()


def typed(
    name: str, column: pl.Series, notation: Notation, stored: pl.Series | None = None
) -> Variable:
    """Type a column. `stored` has the values of those cells that a workbook holds as numbers."""
    notation = notation.of(name)
    options = notation.options
    if column.dtype in (pl.String, pl.Categorical):
        text = column.cast(pl.String).str.strip_chars()
        if not options.missing:
            return _from_text(name, text, notation, stored)
        coded = is_code(text, options)
        variable = _from_text(name, _without(text, coded), notation, stored)
        return _with_code_note(name, variable, coded)
    if column.dtype.is_numeric() and options.missing_numbers:
        coded = is_among(column, options.missing_numbers)
    elif isinstance(column.dtype, pl.Enum) and options.missing:
        coded = is_code(column.cast(pl.String), options)
    else:
        return polars_variable(column.alias(name))
    return _with_code_note(name, polars_variable(_without(column, coded)), coded)


def cleaned(column: pl.Series, options: Options) -> pl.Series:
    """Text without its padding, and null where it says that a value is missing."""
    text = column.str.strip_chars()
    text = _without(text, text.is_in(_MISSING))
    return _without(text, is_code(text, options)) if options.missing else text


def reread(
    name: str, column: pl.Series, places: range, like: Variable, options: Options
) -> Numbers:
    """More cells of a column that was found to hold numbers, dates or times."""
    text = cleaned(column, options)
    if like.parse is None:
        return np.full(len(text), np.nan)
    text = _among_numbers(text)
    numbers = like.parse(text)
    if (stray := text.is_not_null() & numbers.is_null()).any():
        at = stray.arg_true()[0]
        raise InputError(
            f"'{name}' has '{text[at][:60]}' in row {places[at] + 1:,}, unlike the rest. "
            f"Correct it in the file or, if it means missing, {way_out('missing', text[at][:60])}.",
            what_stray_means(name, text[at], among_numbers=False),
        )
    whole = numerals.with_all_digits(text, numbers.fill_nan(None))
    return integers(whole) if whole.dtype.is_integer() else numbers.to_numpy()


def _from_text(
    name: str, cells: pl.Series, notation: Notation, stored: pl.Series | None
) -> Variable:
    text = _without(cells, cells.is_in(_MISSING))
    if not text.count():
        return Variable(np.full(len(text), np.nan))
    decimal = notation.decimal
    plain = numerals.parse_plain(text, decimal) if decimal and stored is None else stored
    if plain is not None and (plain.is_null() == text.is_null()).all():
        return _written(name, text, plain, decimal or ".", notation)

    distinct = text if levels.is_varied(text) else text.unique()
    if distinct.str.contains(r"^(?i:true|false)$").all():
        return polars_variable(text.str.to_lowercase() == "true")
    has_numbers = distinct.str.contains(numerals.NUMERAL).any()
    variable = None
    if distinct.str.contains(f"{dates.DURATION}|{dates.DATE}").any():
        variable = _as_times(name, text, notation.options.dates)
    # Cells that all end in a dash are bands, such as 50- and 55-, and not debts.
    if variable is None and has_numbers and not distinct.str.ends_with("-").all():
        variable = _as_numbers(name, text, notation, stored)
    return variable or _categories(name, text, cells, mixed=has_numbers)


def _as_times(name: str, text: pl.Series, order: str | None) -> Variable | None:
    values = _among_numbers(text)
    filled = values.count()
    kind: Temporal = "date" if 2 * values.str.contains(dates.DATE).sum() > filled else "time"
    if kind == "date":
        days, order, notes = dates.parse_dates(name, order, values)
        parse = partial(dates.parse_days, name, order)
    else:
        parse = partial(dates.parse_durations)
        days, notes = parse(values), []
    if days.count() == filled:
        variable = dates.temporal_variable(name, kind, days.to_numpy())
        return replace(variable, parse=parse).noting(*notes)
    stray = values.is_not_null() & days.is_null()
    return _doubted(name, text, stray, kind) if 2 * days.count() > filled else None


def _as_numbers(
    name: str, text: pl.Series, notation: Notation, stored: pl.Series | None
) -> Variable | None:
    values = _among_numbers(text)
    written = values.str.contains(numerals.NUMERAL)
    if not written.all():
        return _doubted(name, text, ~written, "number") if _spoilt(values, written) else None
    typed_in = values if stored is None else _without(values, stored.is_not_null())
    decimal = numerals.decimal_mark(name, typed_in, notation)
    numbers = numerals.parse(numerals.bare(typed_in), decimal)
    if stored is not None:
        numbers = numbers.fill_null(_without(stored, values.is_null()))
    if numbers.count() == values.count():
        notes = numerals.remarks(name, typed_in, numbers, decimal)
        return _written(name, values, numbers, decimal, notation).noting(*notes)
    # Half with points and half with commas is still a column of numbers.
    readable = numbers.is_not_null() | numerals.parse_plain(values, ",").is_not_null()
    if notation.options.decimal or readable.sum() == values.count() or _spoilt(values, readable):
        return _doubted(name, text, values.is_not_null() & numbers.is_null(), "number")
    return None


def _spoilt(text: pl.Series, is_number: pl.Series) -> bool:
    """Whether this is a numeric column with strays, and not levels such as 0, 1, 2 and 3+."""
    numbers, strays = text.filter(is_number), text.filter(~is_number).drop_nulls()
    if len(numbers) > len(strays) and len(strays) <= max(1, len(numbers) // 20):
        return True
    distinct = numbers.n_unique()
    if distinct > (10 if len(numbers) > len(strays) else 20) and distinct >= 3 * strays.n_unique():
        return True
    return len(numbers) > 2 * len(strays) and 2 * distinct > len(numbers)


def _doubted(name: str, text: pl.Series, stray: pl.Series, kind: str) -> Variable:
    rows = stray.arg_true()
    cell = text[rows[0]][:60]
    others = [f"'{each[:30]}'" for each in text.gather(rows).unique(maintain_order=True)[1:4]]
    wording = (
        "'{name}' holds {kind}s, but row {row} has '{cell}', which is not a {kind} like the rest."
    )
    if others:
        wording += " {count} have such entries, {others} among them."
    elif len(rows) > 1:
        wording += " {count} have such entries."
    wording += on_detection_limit(cell) + (
        " Correct it in the file or, if it means missing, {way_out}. If these are categories, "
        "{retype}."
    )
    strays = {"kind": kind, "count": Count(len(rows), "row"), "others": ", ".join(others)}
    advice = {
        "way_out": way_out("missing", cell),
        "retype": as_categories(name),
        "question": what_stray_means(name, text[rows[0]], among_numbers=kind == "number"),
    }
    doubt = cell_note("stray_cells", wording, name, rows[0], cell, **strays, **advice)
    return Variable(levels.encode(text), doubt=doubt)


def _categories(name: str, text: pl.Series, cells: pl.Series, mixed: bool) -> Variable:
    variable = levels.factor(name, text)
    assert isinstance(variable.values, Labels)
    names = pl.Series(variable.values.levels, dtype=pl.String)
    units = names.str.extract(r"^[-+]?\d[\d.,]* ?([\pL°][\pL/²³]*)$").drop_nulls()
    if len(units) > max(20, 0.9 * len(names)) and units.n_unique() == 1:
        at = text.str.ends_with(units[0]).arg_true()[0]
        wording = (
            "'{name}' holds numbers with a unit, such as '{cell}' in row {row}. Remove '{unit}' "
            "from the cells or, for categories, {retype}."
        )
        retype = as_categories(name)
        doubt = cell_note(
            "unit_in_cells", wording, name, at, text[at], unit=units[0], retype=retype
        )
        return replace(variable, doubt=doubt)
    if mixed:
        wording = "'{name}' mixes numbers and text, and was read as categories."
        return variable.noting(Note("mixed_levels", wording, name=name))
    if names.str.contains("^[A-Z]{2}$").all() and (cells == "NA").any():
        wording = "In '{name}', NA was read as missing. If it is a code like the others, rename it."
        return variable.noting(Note("na_among_codes", wording, name=name))
    return variable


def _written(
    name: str, text: pl.Series, numbers: pl.Series, decimal: str, notation: Notation
) -> Variable:
    variable = typed(name, numerals.with_all_digits(text, numbers), notation)
    return replace(variable, parse=partial(_parsed, decimal, notation.options))


def _parsed(decimal: str, options: Options, text: pl.Series) -> pl.Series:
    """Null where a cell is no number, and NaN where it is a code for missing."""
    numbers = numerals.parse_plain(text, decimal)
    if numbers.count() < text.count():
        numbers = numerals.parse(numerals.bare(text), decimal)
    if not options.missing_numbers:
        return numbers
    coded = is_among(numerals.with_all_digits(text, numbers), options.missing_numbers)
    return numbers.set(coded.fill_null(False), np.nan)


def is_among(numbers: pl.Series, codes: Sequence[float]) -> pl.Series:
    """At the column's own precision: 99.9 in single precision is not 99.9 in double."""
    if numbers.dtype.is_integer():
        whole = [int(code) for code in codes if abs(code) < LONGEST and code % 1 == 0]
        wanted = pl.Series(whole, dtype=pl.Int128).cast(numbers.dtype, strict=False)
    elif numbers.dtype.is_decimal():
        spelt = pl.Series([str(code) for code in codes], dtype=pl.String)
        wanted = spelt.cast(numbers.dtype, strict=False)
        wanted = wanted.filter(wanted.cast(pl.Float64) == spelt.cast(pl.Float64))
    else:
        wanted = pl.Series([float(code) for code in codes], dtype=pl.Float64).cast(numbers.dtype)
    return numbers.is_in(wanted.drop_nulls().implode())


def is_filled(column: pl.Series) -> pl.Series:
    if column.dtype != pl.String:
        return column.is_not_null()
    return column.str.strip_chars().fill_null("") != ""


def is_code(text: pl.Series, options: Options) -> pl.Series:
    return text.str.to_lowercase().is_in([code.lower() for code in options.missing])


def _with_code_note(name: str, variable: Variable, coded: pl.Series) -> Variable:
    if not (count := int(coded.sum())):
        return variable
    wording = "'{name}' has a code given as missing in {count}."
    return variable.noting(Note("coded_missing", wording, name=name, count=Count(count, "cell")))


def _among_numbers(text: pl.Series) -> pl.Series:
    """Null for more spellings of missing, which could be levels in a column of text, as Na is."""
    return _without(text, text.str.contains(r"(?i)^(n/?a|n\.a\.?|-?nan|nat|null|\\N)$"))


def _without(column: pl.Series, unwanted: pl.Series) -> pl.Series:
    if not unwanted.any():
        return column
    return pl.select(pl.when(~unwanted.fill_null(False)).then(column)).to_series()
