"""The values that are taken for one row do belong to one row."""

import gc
import tempfile

import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import column

import unknot as uk

X = np.random.default_rng(5).normal(size=2_000)
DATA = pl.DataFrame({"x": X, "y": 2 * X + 1, "k": np.arange(2_000) % 4})


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(
    "query",
    [
        DATA.lazy().filter(pl.col("k").rank("random") <= 700),
        DATA.lazy().with_columns(r=pl.col("k").rank("random")).filter(pl.col("r") % 2 == 0),
        DATA.lazy().filter(pl.int_range(pl.len()).shuffle() < 700),
    ],
)
def test_a_query_that_gives_other_rows_each_time(query, streamed, streaming):
    if streamed:
        streaming(cells=300)
    model = uk.fit(query, "y ~ x")
    assert column(model, "estimate") == pytest.approx([1, 2])
    first, second = (list(column(uk.residuals(model), "fitted", "rows")) for _ in range(2))
    assert first == second
    later = uk.compare(uk.fit(query, "y ~ k"), ". ~ . + x")
    assert column(later, "r2")[-1] == pytest.approx(1)


@pytest.mark.parametrize("streamed", [False, True])
def test_a_query_is_run_once(streamed, streaming, tmp_path, monkeypatch):
    seen = []

    def counted(cells):
        seen.append(len(cells))
        return cells

    if streamed:
        streaming()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    noted = pl.col("x").map_batches(counted, pl.Float64, is_elementwise=True)
    model = uk.fit(DATA.lazy().with_columns(noted), "k ~ x")
    uk.check(model)
    assert sum(seen) == DATA.height
    assert any(tmp_path.iterdir()) == streamed
    del model
    gc.collect()
    assert not any(tmp_path.iterdir())


def test_pruned_data_are_the_rows_that_were_drawn():
    pruned = uk.prune(
        DATA.lazy().filter(pl.col("k").rank("random") <= 700), "k ~ x", family="linear"
    )
    rows = pruned.data.collect()
    expected = np.polyfit(rows["x"], rows["k"], 1)[::-1]
    assert column(uk.fit(pruned), "estimate") == pytest.approx(expected)


def test_series_are_matched_by_their_labels():
    x = pd.Series(X, index=[f"p{at}" for at in range(len(X))])
    found = uk.fit({"y": (2 * x + 1).sort_values(), "x": x}, "y ~ x")
    assert column(found, "estimate") == pytest.approx([1, 2])


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ({"x": pd.Series([1, 2, 4]), "y": pd.Series([1, 2, 3], [1, 2, 3])}, "different indexes"),
        ({"x": pd.Series([1, 2, 4], [0, 0, 1]), "y": pd.Series([1, 2, 3], [0, 1, 0])}, "pair off"),
        ({"x": pd.Series([1, 2]), "y": pd.Series([1, 2], [1, 0]), "z": [3, 4]}, "'z' has no index"),
    ],
)
def test_series_that_cannot_be_matched(data, cause):
    with pytest.raises(uk.InputError, match=cause):
        uk.fit(data, "y ~ x")
