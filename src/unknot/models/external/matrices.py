"""Reading a correlation or covariance matrix, as a paper prints it."""

import re
from typing import Any

import numpy as np

from unknot.data.opening import open_source
from unknot.data.source import Source
from unknot.data.variables import Array, Labels
from unknot.errors import InputError
from unknot.models.external.rowless import Moments, load_absent

_MEAN = re.compile(r"m|means?", re.I)
_SD = re.compile(r"s\.?d\.?s?|std\.?( ?dev\.?)?", re.I)
_NOT_SQUARE = "A matrix is square, but this has {:,} rows for {:,} columns of figures."


def matrix(data: Any, *, n: int) -> Source:
    """Open a correlation or covariance matrix, to pass to an analysis in place of the data.

    It can be as a paper prints it: one triangle, stars after the figures, names in the first
    column, and columns headed Mean and SD. Models of it are linear, with plain variables as terms.

    Args:
        n: The data are a correlation or covariance matrix, computed from this many rows.

    Example:
        >>> import unknot as uk
        >>> paper = uk.matrix({"a": [1, 0.8], "b": [None, 1]}, n=50)
        >>> uk.vif(paper).table["vif"].round(3).to_list()
        [2.778, 2.778]
    """
    if not (isinstance(n, int | np.integer) and n > 2):
        raise InputError(f"n must be the number of rows behind the matrix, above 2; it is {n!r}.")
    table = open_source(data)
    if not 0 < table.height <= len(table.names) + 1:
        raise InputError(_NOT_SQUARE.format(table.height, len(table.names)))
    cells = {name: _cells(table, name) for name in table.names}
    titles = cells.pop(table.names[0]) if _is_text(cells[table.names[0]]) else None
    extras = {
        pattern: np.array(_figures(name, cells.pop(name)))
        for pattern in (_MEAN, _SD)
        for name in list(cells)
        if pattern.fullmatch(name) and len(cells) > table.height - bool(titles)
    }
    names = list(cells)
    if titles and not set(names) <= set(titles):  # Columns are numbered, and rows named.
        names = [re.sub(r"^\(?\d+[.)]\s*", "", str(title)) for title in titles]
    elif titles and names != titles[: len(names)]:
        raise InputError("The rows and the columns of the matrix must be in the same order.")
    if len(names) != table.height or len(cells) not in (len(names), len(names) - 1):
        raise InputError(_NOT_SQUARE.format(table.height, len(cells)))
    values = np.full((len(names), len(names)), np.nan)
    values[:, : len(cells)] = np.column_stack([_figures(*each) for each in cells.items()])
    values = _symmetric(values, names)

    notes = [f"The data are a matrix from {n:,} rows, so results are only as exact as its digits."]
    if correlations := (values.diagonal() == 1).all():
        if _SD in extras:
            values = values * np.outer(extras[_SD], extras[_SD])
        else:
            notes.append("With no standard deviations, coefficients are standardized ones.")
    if _MEAN not in extras:
        notes.append("With no means, every mean is taken as zero, and so is the intercept.")
    means = extras.get(_MEAN, np.zeros(len(names)))
    finite = np.isfinite(values).all() and np.isfinite(means).all()
    if not (finite and (values.diagonal() > 0).all()):
        kind = "standard deviation" if correlations else "variance"
        raise InputError(f"Each variable needs a {kind} above zero, and a mean if any has one.")
    return Moments(
        tuple(names),
        int(n),
        load_absent,
        path=table.path,
        files=table.files,
        notes=(*table.notes, *notes),
        pandas=table.pandas,
        flags=(*table.flags, "--n", str(n)),
        options=table.options,
        has_rows=False,
        covariance=values,
        means=means,
    )


def _cells(table: Source, name: str) -> list[Any]:
    values = table.sample(table.height)[name]
    if isinstance(values, Labels):
        return [values.levels[code] if code >= 0 else np.nan for code in values.codes]
    return values.tolist()


def _is_text(cells: list[Any]) -> bool:
    return all(isinstance(cell, str) and any(map(str.isalpha, cell)) for cell in cells)


def _figures(name: str, cells: list[Any]) -> list[float]:
    figures = []
    for row, cell in enumerate(cells, 1):
        text = str(cell).strip("*†‡ ").replace("−", "-").replace(",", ".")
        try:
            figures.append(float(text) if text.strip("-–—") else np.nan)
        except ValueError:
            raise InputError(
                f"In row {row} of the matrix, '{cell}' under '{name}' is not a number."
            ) from None
    return figures


def _symmetric(values: Array, names: list[str]) -> Array:
    """Either triangle fills the other, and a blank diagonal means correlations."""
    values = np.where(np.isnan(values), values.T, values)
    np.fill_diagonal(values, np.nan_to_num(values.diagonal(), nan=1))
    for wrong, problem in (
        (np.isnan(values), "gives no figure"),
        (~np.isclose(values, values.T, rtol=1e-6, atol=1e-12), "gives two different figures"),
    ):
        if wrong.any():
            one, other = np.argwhere(wrong)[0]
            raise InputError(f"The matrix {problem} for '{names[one]}' with '{names[other]}'.")
    np.fill_diagonal(values, np.where(np.abs(values.diagonal() - 1) < 1e-12, 1, values.diagonal()))
    return (values + values.T) / 2
