"""Whatever is done to the data after a fit, its results are of the data as fitted, or refused."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import column

import unknot as uk

SMALL, LARGE = 60, 30_000
NAMES = ["x1", "x2", "x3", "x4", "x5"]


def simulated(rows):
    matrix = np.random.default_rng(3).normal(size=(rows, 5))
    matrix[:, 4] += matrix[:, 1:4] @ [1.0, 2.0, 3.0]
    return matrix


def columns(matrix):
    return dict(zip(NAMES, matrix.T.copy(), strict=True))


def frame(matrix, kind=None):
    return pd.DataFrame(columns(matrix), dtype=kind)


def rename(data):
    data.columns = NAMES[::-1]


def scale(data):
    data["x2"] *= 10


def set_cell(name):
    def change(data):
        data.loc[len(data) - 7, name] = 50.0

    return change


def set_item(data):
    data[7, "x2"] = 50.0


def set_element(data):
    data["x2"][7] = 50.0


def swap_rows(data):
    data[[-2, -1]] = data[[-1, -2]]


REARRANGED = {
    "pandas, deleted": (frame, lambda data: data.pop("x1")),
    "pandas, inserted": (frame, lambda data: data.insert(0, "new", 1.0)),
    "pandas, renamed": (frame, rename),
    "pandas, sorted": (frame, lambda data: data.sort_values("x5", inplace=True)),
    "pandas, rows dropped": (frame, lambda data: data.drop([1, 2], inplace=True)),
    "pandas, replaced": (frame, lambda data: data.__setitem__("x4", 0.0)),
    "Arrow-backed, cell": (lambda matrix: frame(matrix, "double[pyarrow]"), set_cell("x2")),
    "Polars, deleted": (lambda m: pl.DataFrame(columns(m)), lambda data: data.drop_in_place("x4")),
    "Polars, renamed": (lambda m: pl.DataFrame(columns(m)), rename),
    "Polars, cell": (lambda m: pl.DataFrame(columns(m)), set_item),
    "lists, cell": (lambda m: frame(m).to_dict("list"), lambda data: data["x4"].reverse()),
    "dictionary, deleted": (columns, lambda data: data.pop("x1")),
}
OVERWRITTEN = {
    "pandas, scaled": (frame, scale),
    "pandas, cell": (frame, set_cell("x2")),
    "nullable, cell": (lambda matrix: frame(matrix, "Float64"), set_cell("x2")),
    "array, rows swapped": (np.copy, swap_rows),
    "array, shuffled": (np.asfortranarray, np.random.default_rng(1).shuffle),
    "array, negated": (np.copy, lambda data: np.negative(data, out=data)),
    "records, cell": (lambda m: frame(m).to_records(index=False), set_element),
    "dictionary, cell": (columns, set_element),
    "Series, cell": (lambda m: {k: pd.Series(v) for k, v in columns(m).items()}, set_element),
}


def least_squares(matrix, places):
    design = np.column_stack([np.ones(len(matrix)), matrix[:, places]])
    estimates = np.linalg.lstsq(design, matrix[:, 4])[0]
    return estimates, design @ estimates


def assert_as_fitted(model, matrix):
    larger = uk.compare(model, ". ~ . + x4")
    fitted = least_squares(matrix, [1, 2, 3])[1]
    r2 = 1 - np.var(matrix[:, 4] - fitted) / np.var(matrix[:, 4])
    assert column(larger, "r2")[-1] == pytest.approx(r2, rel=1e-10)
    for each in (model, pickle.loads(pickle.dumps(model))):
        found = column(uk.residuals(each), "fitted", "rows")
        np.testing.assert_allclose(found, least_squares(matrix, [1, 2])[1], atol=1e-9)


@pytest.mark.parametrize(
    ("case", "rows"),
    [
        *((case, SMALL) for case in REARRANGED | OVERWRITTEN),
        *((case, LARGE) for case in REARRANGED),
    ],
)
def test_results_are_of_the_data_as_fitted(case, rows):
    make, change = (REARRANGED | OVERWRITTEN)[case]
    data = make(simulated(rows))
    model, pruned = uk.fit(data, "x5 ~ x2 + x3"), uk.prune(data, "x5 ~ x2 + x3")
    change(data)
    assert_as_fitted(model, simulated(rows))
    kept = pruned.data
    kept = (
        kept
        if getattr(kept, "ndim", 0) == 2 and type(kept) is np.ndarray
        else np.column_stack([kept[name] for name in NAMES])
    )
    np.testing.assert_array_equal(kept.astype(float), simulated(rows))


def copies_on_write(data):
    first = data["x2"] if isinstance(data, dict) else data
    return hasattr(first, "iloc") and int(pd.__version__.split(".")[0]) >= 3


@pytest.mark.parametrize("case", OVERWRITTEN)
def test_large_data_that_were_overwritten_are_refused(case, tmp_path):
    make, change = OVERWRITTEN[case]
    data = make(simulated(LARGE))
    model, pruned = uk.fit(data, "x5 ~ x2 + x3"), uk.prune(data, "x5 ~ x2 + x3")
    vifs = column(uk.vif(model), "vif")
    change(data)
    assert list(column(uk.vif(model), "vif")) == list(vifs)
    if copies_on_write(data):
        assert_as_fitted(model, simulated(LARGE))
        return
    for job in (
        lambda: uk.compare(model, ". ~ . + x4"),
        lambda: uk.check(model),
        lambda: uk.describe(model),
        lambda: uk.report(model).save(tmp_path / "report.html"),
        lambda: model.predict(make(simulated(9))),
        lambda: pickle.dumps(model),
        lambda: pruned.data,
    ):
        with pytest.raises(uk.InputError, match="changed in place"):
            job()


@pytest.mark.parametrize(
    ("width", "cells"), [(5, (777, 3)), (300, (slice(None), 3))], ids=["one cell", "wide"]
)
def test_a_column_that_the_model_did_not_use(width, cells):
    data = np.random.default_rng(2).normal(size=(LARGE if width == 5 else 1_000, width))
    model = uk.fit(data, "x5 ~ x2 + x3")
    data[cells] *= 10
    assert uk.compare(model, ". ~ . + x1").facts["n"] == len(data)
    with pytest.raises(uk.InputError, match="'x4' was changed in place"):
        uk.compare(model, ". ~ . + x4")


@pytest.mark.parametrize("kind", [np.float64, np.uint64, np.uint8])
def test_a_polars_frame_that_is_a_view_of_arrays(kind):
    arrays = columns(simulated(SMALL)) | {"x2": np.arange(SMALL, dtype=kind)}
    model = uk.fit(pl.DataFrame(arrays), "x5 ~ x2 + x3")
    arrays["x2"][3] = 50
    with pytest.raises(uk.InputError, match="'x2' was changed in place"):
        uk.residuals(model)


def test_changing_the_pruned_data_leaves_the_model_alone():
    for make in (frame, columns, np.copy):
        pruned = uk.prune(make(simulated(SMALL)), "x5 ~ x2 + x3")
        pruned.data[slice(None) if make is np.copy else "x2"] *= 10
        assert_as_fitted(pruned, simulated(SMALL))


def test_a_pickle_holds_no_other_column():
    data = frame(simulated(SMALL)).assign(name="Ada Lovelace")
    assert b"Lovelace" not in pickle.dumps(uk.fit(data, "x5 ~ x2"))


@given(
    kind=st.sampled_from(["f8", "f4", "i1", "?", "M8[s]", "U3", "O"]),
    order=st.sampled_from("CF"),
    rows=st.sampled_from([9, 2_036, 5_001]),
    place=st.floats(0, 0.999),
    threads=st.sampled_from([1, 3]),
)
def test_a_checksum_tells_which_column_changed(kind, order, rows, place, threads):
    from unknot.data import checksums as module

    matrix = np.zeros((rows, 3), int).astype(kind, order=order)
    before = module.checksums(list(matrix.T))
    matrix[int(place * rows), 1] = 1
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, "_THREADED_CELLS", 0)
        after = module.checksums(list(matrix.T), threads)
    assert [old == new for old, new in zip(before, after, strict=True)] == [True, False, True]
