"""Streamed data give what the same data give in memory, which the other tests hold to R."""

import gc
import gzip
import pickle
import re
import tempfile

import numpy as np
import polars as pl
import pytest
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st
from support import assert_same, assert_same_streamed, by, column, only, survey

import unknot as uk
from unknot import limits
from unknot.data.formats import files
from unknot.data.streaming import pieces
from unknot.models import folds, resampling

DATA = survey()
LINEAR, LOGISTIC = "y ~ a + b + c * site", "event ~ a + b + c + site"
JOBS = {
    "belsley": {},
    "center": {},
    "check": {"weights": "w", "weight_type": "precision"},
    "commonality": {},
    "correlations": {},
    "dependencies": {},
    "describe": {},
    "effects": {"of": "c"},
    "fit": {"cluster": "site"},
    "pcr": {"folds": 2},
    "prune": {},
    "residuals": {},
    "ridge": {"folds": 2, "penalty": 0.1},
    "select": {},
    "stability": {"resamples": 20},
    "vif": {},
}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    DATA.write_parquet(folder / "survey.parquet", row_group_size=400)
    DATA.write_csv(folder / "survey.csv")
    return folder


@pytest.mark.parametrize("formula", [LINEAR, LOGISTIC])
@pytest.mark.parametrize("name", JOBS)
def test_every_analysis_is_that_of_the_frame(name, formula, saved, streaming):
    analysis = getattr(uk, name)
    expected = analysis(DATA, formula, **JOBS[name])
    streaming(cells=4_000)
    found = analysis(saved / "survey.parquet", formula, **JOBS[name])
    assert found.model.source.stream
    assert_same_streamed(found, expected)


@pytest.mark.parametrize("kind", ["parquet", "csv", "scan", "query"])
def test_each_kind_of_source_against_statsmodels(kind, saved, streaming):
    streaming(cells=2_000, chunk=30_000)
    scan = pl.scan_parquet(saved / "survey.parquet")
    data = {"scan": scan, "query": scan.filter(pl.col("w") > 0)}.get(kind, saved / f"survey.{kind}")
    found = uk.fit(data, "event ~ a + b + c")
    expected = smf.logit("event ~ a + b + c", DATA.to_pandas()).fit(disp=0, tol=1e-12)
    assert found.model.source.stream
    assert found.facts["n_dropped"] == DATA["b"].null_count()
    assert column(found, "estimate") == pytest.approx(expected.params.to_numpy(), rel=1e-9)
    assert column(found, "std_error") == pytest.approx(expected.bse.to_numpy(), rel=1e-7)


@given(size=st.integers(1, 150), seed=st.integers(0, 5))
def test_the_size_of_a_part_does_not_matter(size, seed):
    data, formula = survey(150, seed), "y ~ poly(a, 2) + ns(b, 2) + scale(c) + site"
    expected = uk.vif(data, formula)
    with pytest.MonkeyPatch.context() as patch:
        for module, name in ((limits, "CELLS_IN_MEMORY"), (pieces, "KEPT_CELLS")):
            patch.setattr(module, name, 0)
        patch.setattr(pieces, "PART_CELLS", 5 * size)
        assert_same(uk.vif(data.lazy(), formula), expected)


def test_a_logistic_fit_begun_on_a_sample(streaming, monkeypatch):
    data = survey(130_000)
    expected = uk.fit(data, LOGISTIC)
    streaming(cells=100_003)
    monkeypatch.setattr(pieces, "KEPT_CELLS", 200_000)
    assert_same(uk.fit(data.lazy(), LOGISTIC), expected)


def test_rows_keep_their_numbers(streaming):
    total = (pl.col("a") + pl.col("c") + 9 * (pl.int_range(pl.len()) == 1_233)).alias("total")
    data = DATA.with_columns(total)
    streaming()
    assert only(uk.check(data.lazy(), "y ~ a + c + total"), "broken_identity").rows == [1_234]
    with pytest.raises(uk.InputError, match="negative in row 1,500"):
        uk.vif(DATA.with_columns(w=1_498.5 - pl.int_range(pl.len())).lazy(), weights="w")


def test_a_dot_leaves_out_identifiers_and_empty_columns_only(streaming):
    place = pl.int_range(pl.len())
    data = DATA.select(
        "a",
        name="P" + place.cast(pl.String),
        visit="V" + (place % 30).cast(pl.String),
        empty=pl.lit(None, pl.Float64),
        late=pl.when(place > 1_100).then("c"),
    )
    expected = uk.vif(data)
    streaming()
    found = uk.vif(data.lazy())
    assert list(by(found, "term")) == ["a", "visit", "late"]
    assert_same(found, expected)


def test_more_clusters_than_a_factor_may_have_levels(streaming):
    data = survey(30_000).with_columns(person="P" + (pl.int_range(pl.len()) % 15_000).cast(str))
    expected = uk.fit(data, "y ~ a + c", cluster="person")
    streaming(cells=40_000)
    assert_same(uk.fit(data.lazy(), "y ~ a + c", cluster="person"), expected)
    assert uk.fit(data.lazy(), 'y ~ a + I(person == "P14999")').facts["n"] == 30_000
    with pytest.raises(uk.InputError, match="more than 12,000 levels"):
        uk.fit(data.lazy(), "y ~ person")


def test_a_query_that_fails(streaming):
    streaming()
    data = DATA.lazy().with_columns(spoilt=pl.col("site").cast(pl.Int64))
    with pytest.raises(uk.InputError, match="Cannot collect"):
        uk.vif(data, "a + spoilt")


def test_what_came_from_a_sample_says_so(streaming, monkeypatch):
    data = survey(24_000).select("a", "c", "w")
    data[17_001, "a"] = 999
    whole = by(uk.describe(data), "variable")
    streaming(cells=20_000)
    monkeypatch.setattr(limits, "CELLS_HELD", 12_000)
    found = uk.describe(data.lazy(), valid={"c": (0, None)})
    assert re.search(
        "quartiles come from an even sample of [56],... of 24,000", found.facts["notes"][0]
    )
    described, suspects = by(found, "variable"), by(found, "variable", "suspects")
    assert_same(described["w"], whole["w"])
    for key in ("n", "mean", "sd", "min", "max"):
        assert_same(described["a"][key], whole["a"][key])
    sample = data.filter(np.arange(1, 24_001) * (5**0.5 - 1) / 2 % 1 < 0.25)
    assert described["a"]["median"] == pytest.approx(sample["a"].median())
    assert described["a"]["distinct"] is None
    assert (suspects["a"]["rows"], suspects["c"]["n"]) == ([17_002], (data["c"] < 0).sum())

    pairs = uk.correlations(data.lazy(), "a + c")
    assert f"an even sample of {len(sample):,} of 24,000 rows" in " ".join(str(pairs).split())
    expected = sample.select(pl.corr("a", "c", method="spearman")).item()
    assert column(pairs, "spearman") == pytest.approx([expected])


def test_a_sample_does_not_fall_into_step_with_paired_rows(streaming, monkeypatch):
    wave = 10 * (pl.int_range(pl.len()) % 2)
    data = survey(8_000).select(a=pl.col("a") + wave, c=pl.col("c") + wave)
    streaming(cells=8_000)
    monkeypatch.setattr(limits, "CELLS_HELD", 8_000)
    expected = data.select(pl.corr("a", "c", method="spearman")).item()
    assert column(uk.correlations(data.lazy()), "spearman") == pytest.approx([expected], abs=0.02)


@pytest.mark.parametrize("large", [False, True])
def test_a_query_whose_rows_have_no_fixed_order(large, streaming):
    query = DATA.lazy().group_by("a").agg(pl.col("b", "c", "y").mean())
    expected = smf.ols("y ~ a + c", DATA.to_pandas()).fit()
    if large:
        streaming()
    assert uk.fit(query, "y ~ . - b").facts["r2"] == pytest.approx(expected.rsquared)
    influence = expected.get_influence()
    pull = np.abs(influence.dfbetas[influence.cooks_distance[0].argmax(), 1:]).max()
    assert abs(
        column(uk.residuals(query, "y ~ a + c"), "dfbetas", "influential")[0]
    ) == pytest.approx(pull)


def test_a_large_compressed_file_leaves_no_copy_behind(saved, tmp_path, streaming, monkeypatch):
    (path := saved / "survey.csv.gz").write_bytes(
        gzip.compress((saved / "survey.csv").read_bytes())
    )
    streaming(chunk=30_000)
    monkeypatch.setattr(files, "UNPACKED_IN_MEMORY", 50_000)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    model = uk.fit(path, LINEAR)
    assert_same(uk.vif(model), uk.vif(DATA, LINEAR))
    assert list(tmp_path.iterdir())
    del model
    gc.collect()
    assert not list(tmp_path.iterdir())


def test_a_table_with_a_line_for_each_row_has_a_limit(streaming, monkeypatch):
    streaming()
    monkeypatch.setattr(limits, "CELLS_FOR_ROWS", 2_000)
    for job in (uk.residuals, uk.fit(DATA, "y ~ a").predict):
        with pytest.raises(uk.InputError, match="the limit is 200 rows"):
            job(DATA.lazy(), *["y ~ a"] * (job is uk.residuals))
    with pytest.raises(uk.InputError, match="knots="):
        uk.fit(DATA.lazy(), "y ~ ns(a, 3)")
    given_knots = "y ~ ns(a, knots = c(99, 101))"
    assert_same(uk.fit(DATA.lazy(), given_knots), uk.fit(DATA, given_knots))


def test_new_rows_are_streamed_too(streaming):
    model, new = uk.fit(DATA, LINEAR, weights="w"), DATA.rename({"a": "A"})
    expected = model.predict(new)
    streaming()
    assert_same(model.predict(new.lazy()), expected)


def test_folds_repeat_down_very_many_rows(monkeypatch):
    monkeypatch.setattr(resampling, "PERIOD", 101)
    model = uk.fit(DATA, "y ~ a + b").model
    split = folds.split(model, 3, 0)
    train = DATA.filter(split.numbers[np.arange(DATA.height) % 101] != 1).to_pandas()
    expected = smf.ols("y ~ a + b", train).fit()
    assert split.training(1).n == expected.nobs
    assert split.training(1).fit.estimates == pytest.approx(expected.params.to_numpy(), rel=1e-9)


def test_a_pickle_keeps_the_fit_and_not_the_rows(saved, streaming):
    streaming()
    model = uk.fit(saved / "survey.parquet", LINEAR)
    again = pickle.loads(pickle.dumps(model))
    assert_same(uk.vif(again), uk.vif(model))
    with pytest.raises(uk.InputError, match="rows"):
        uk.residuals(again)


@pytest.mark.parametrize("kind", ["parquet", "csv"])
def test_a_file_that_changes_is_refused(kind, tmp_path, streaming):
    streaming()
    getattr(DATA, f"write_{kind}")(path := tmp_path / f"survey.{kind}")
    model = uk.fit(path, LINEAR)
    getattr(DATA[:900], f"write_{kind}")(path)
    with pytest.raises(uk.InputError, match="has changed since it was opened"):
        uk.check(model)
