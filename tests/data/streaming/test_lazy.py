"""A query is run once, so the values that are taken for one row do belong to one row."""

import gc
import tempfile

import numpy as np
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
