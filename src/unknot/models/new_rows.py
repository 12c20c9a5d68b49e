"""New rows, read as a model's own were: the same names, missing codes, notation and levels."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any
from unicodedata import normalize

import numpy as np
import polars as pl

from unknot.data.opening import open_source
from unknot.data.options import Options
from unknot.data.source import Batch, Source
from unknot.data.streaming.streams import overlaid
from unknot.data.variables import Array, Labels, Ranges, Variable
from unknot.errors import InputError
from unknot.formula.syntax import number_text
from unknot.formula.terms import Formula
from unknot.models.model import Model, Need

_Reader = Callable[[Batch], Variable]
_Parse = Callable[[pl.Series], pl.Series]


def predictors_of(formula: Formula) -> Formula:
    """The part of a formula that a prediction needs. A stratum matters only within a term."""
    return replace(formula, outcome=None, weights=None, auxiliary=(), strata=())


def open_new_rows(model: Model, data: Any, also: Sequence[str] = ()) -> Source:
    """The variables that a prediction needs, and any named `also`, as the model knows them."""
    if not model.has(Need.FORMULA):
        raise InputError(f"Only {model.origin} knows how to code new rows. Use its predict.")
    model.require("Prediction", Need.PREDICTION)
    formula = model.design.formula
    fitted = model.source
    names = tuple(dict.fromkeys([*predictors_of(formula).variables, *also]))
    source = _opened(data, fitted, names)
    if not source.height:
        raise InputError("The new data have no rows.")
    if formula.weights and formula.weights not in names and source.match(formula.weights):
        names = (*names, formula.weights)
    spelt = {name: source.find(name) for name in names}
    source.variables(list(spelt.values()))
    readers = {
        name: reader
        for name, found in spelt.items()
        if (reader := _reader(name, fitted, found, source))
    }
    aligned = overlaid(source, [spelt[name] for name in readers], readers)
    notes = (note for each in aligned.variables(names) for note in each.notes)
    return replace(aligned, notes=(*source.notes, *notes))


def _opened(data: Any, fitted: Source, names: Sequence[str]) -> Source:
    """A few rows may not show their decimal mark or order of dates, so the model's are tried first.

    They are given up only where some cell cannot be read in that way.
    """
    if isinstance(data, str | os.PathLike) and data != "-":
        numeric = [name for name in names if not isinstance(fitted.variable(name).values, Labels)]
        shown = _notation(fitted, names)
        attempts = (
            replace(shown, sep=sep, decimal=decimal, dates=dates)
            for dates, decimal, sep in product(
                (shown.dates, None), (shown.decimal, None), (shown.sep, None)
            )
        )
        for options in dict.fromkeys(attempts):
            with suppress(InputError):
                source = open_source(data, replace(fitted, options=options))
                found = source.variables([source.find(name) for name in numeric])
                if all(source.match(n) for n in names) and not any(each.doubt for each in found):
                    return source
    return open_source(data, fitted)


def _notation(fitted: Source, names: Sequence[str]) -> Options:
    """The model's options, with the decimal mark and the order of dates that its file showed."""
    given = fitted.options or Options()
    sample = fitted.sample(1_000)
    decimal, dates = given.decimal, given.dates
    for name in names:
        if (parse := fitted.variable(name).parse) is None:
            continue
        if (days := _parsed(parse, ["02/01/1970"])[0]) is not None:
            dates = dates or ("dmy" if days == 1 else "mdy")
        elif _parsed(parse, ["0,5"]) == [0.5]:
            decimal = decimal or ","
        elif _parsed(parse, ["0.5"]) == [0.5] and (np.asarray(sample[name]) % 1 > 0).any():
            decimal = decimal or "."
    with suppress(InputError):  # A missing code such as 99,9 may not suit the mark.
        return replace(given, decimal=decimal, dates=dates)
    return replace(given, dates=dates)


def _parsed(parse: _Parse, cells: Sequence[str]) -> list[float | None]:
    with suppress(InputError):
        return parse(pl.Series(cells, dtype=pl.String)).to_list()
    return [None] * len(cells)


def _reader(name: str, fitted: Source, found: str, source: Source) -> _Reader | None:
    """None for a variable that is already as the model knows it."""
    known, new = fitted.variable(name), source.variable(found)
    options = (fitted.options or Options()).of(name)
    missing = _Missing(options, known.missing_ranges)
    if isinstance(known.values, Labels):
        levels = known.values
        differ_by_case = len(set(map(_spelling, levels.levels))) < len(levels.levels)
        if differ_by_case and any(note.code == "spellings_merged" for note in new.notes):
            raise InputError(
                f"In '{name}', letter case tells levels apart in the model, but the new file has "
                "too few rows to be read that way. Pass the new rows as a data frame."
            )
        return partial(_as_levels, name, found, levels, missing, fitted.options is not None)
    if isinstance(new.values, Labels):
        return partial(_from_labels, name, found, known.parse, missing)
    applied = (source.options or Options()).of(found).missing
    if found != name or missing.ranges or (options.missing and options.missing != applied):
        return partial(_without_codes, found, missing)
    return None


@dataclass(frozen=True)
class _Missing:
    """What meant missing in one of the model's variables: given codes, and declared ones."""

    options: Options
    ranges: Ranges

    def among(self, values: Array) -> Array:
        kind = np.float32 if values.dtype == np.float32 else float
        coded = np.isin(values, np.array(self.options.missing_numbers, kind))
        for low, high in self.ranges:
            coded |= (low <= values) & (values <= high)
        return coded

    def holds(self, text: str, number: float | None) -> bool:
        coded = number is not None and bool(self.among(np.array(number, float)))
        return coded or text.lower() in map(str.lower, self.options.missing)


def _without_codes(name: str, missing: _Missing, batch: Batch) -> Variable:
    variable = batch.source.variable(name)
    values = np.asarray(batch[name])
    coded = missing.among(values)
    return replace(variable, values=np.where(coded, np.nan, values)) if coded.any() else variable


def _from_labels(
    name: str, found: str, parse: _Parse | None, missing: _Missing, batch: Batch
) -> Variable:
    """The numbers that labels stand for, or that they spell as the model's file did."""
    variable, labels = batch.source.variable(found), batch[found]
    assert isinstance(labels, Labels)
    values: Sequence[float | None] = labels.numbers or [None] * len(labels.levels)
    if labels.numbers is None and parse:
        values = _parsed(parse, labels.levels)
    numbers = []
    for level, value in zip(labels.levels, values, strict=True):
        if missing.holds(level, value):
            value = np.nan
        if value is None:
            raise InputError(
                variable.doubt
                or f"'{name}' holds numbers in the model, but has '{level[:60]}' in the new data."
            )
        numbers.append(value)
    return Variable(np.array([*numbers, np.nan], dtype=float)[labels.codes])


def _matcher(name: str, known: Labels, folded: bool) -> Callable[[str, float | None], str | None]:
    """For the level that a cell means, given as text and, if it is one, as a number."""
    exact = set(known.levels)
    by_code: dict[float | None, str] = dict(zip(known.numbers or (), known.levels, strict=False))
    by_numeral = _unambiguous(map(_number, known.levels), known.levels)
    by_spelling = _unambiguous(map(_spelling, known.levels), known.levels) if folded else {}

    def match(text: str, value: float | None) -> str | None:
        if value is None:  # A code may come as text too, among labels.
            spelt = text if text in exact else by_spelling.get(_spelling(text))
            return spelt or by_code.get(_number(text))
        coded = by_code.get(value)
        spelt = text if text in exact else by_numeral.get(value)
        if coded and spelt and coded != spelt:
            raise InputError(
                f"In the new data, {text} in '{name}' could be the label '{spelt}' or the code of "
                f"'{coded}'. Give the labels as text, in a data frame."
            )
        return coded or spelt

    return match


def _as_levels(
    name: str, found: str, known: Labels, missing: _Missing, folded: bool, batch: Batch
) -> Variable:
    """The model's levels, followed by any that it has not seen."""
    given = batch[found]
    values: Sequence[float | None]
    if isinstance(given, Labels):
        codes, texts, values = given.codes, given.levels, [None] * len(given.levels)
        own: Sequence[float | None] = given.numbers or list(map(_number, texts))
    else:
        distinct = np.unique(given[~np.isnan(given)])
        codes = np.where(np.isnan(given), -1, np.searchsorted(distinct, given))
        own = values = distinct.tolist()
        texts = tuple(str(n) if isinstance(n, int) else number_text(n) for n in distinct.tolist())
    places = {level: at for at, level in enumerate(known.levels)}
    numbers = list(known.numbers or ())
    recoded = []
    matches = map(_matcher(name, known, folded), texts, values)
    for text, number, level in zip(texts, own, matches, strict=True):
        if level is None and missing.holds(text, number):
            recoded.append(-1)
            continue
        if level is None and text not in places:
            numbers.append(np.nan if number is None else number)
        recoded.append(places.setdefault(text if level is None else level, len(places)))
    stood_for = tuple(numbers) if known.numbers else None
    labels = Labels(np.array([*recoded, -1])[codes], tuple(places), stood_for, known.declared)
    return Variable(labels)


def _unambiguous(keys: Iterable[Any], levels: Sequence[str]) -> dict[Any, str | None]:
    found: dict[Any, str | None] = {}
    for key, level in zip(keys, levels, strict=True):
        found[key] = None if key in found else level
    return found


def _spelling(level: str) -> str:
    """What is left of a level without the differences that a file's reader passes over."""
    text = " ".join(normalize("NFKC", level).lower().split())
    return text[:-1] if text.endswith(".") and text[-2:-1].isalpha() else text


def _number(text: str) -> float | None:
    with suppress(ValueError):
        return int(text) if text.isdecimal() else float(text)  # A long id keeps every digit.
    return None
