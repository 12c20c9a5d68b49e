import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from support import by, column, dataset

import unknot as uk
from unknot.engine import passes

BIRTHS = dataset("MASS", "birthwt").sort_values(["race", "age"]).astype({"lwt": float})
BIRTHS.iloc[:12, BIRTHS.columns.get_loc("lwt")] = np.nan
BIRTHS["w"] = np.arange(189) % 4
MODELS = st.sampled_from(
    [
        ("bwt ~ poly(age, 2) + scale(lwt) * factor(race)", None, None),
        ("bwt ~ ns(lwt, 3) + factor(age) + smoke", None, "w"),
        ("low ~ age + lwt + factor(race)", None, "w"),
        ("ftv ~ age + I(ptl > 0) + offset(log(lwt))", "poisson", None),
    ]
)


def figures(data, formula, family, weights):
    model = uk.fit(
        data, formula, family=family, weights=weights, weight_type=weights and "precision"
    )
    facts = [model.facts["n"], model.facts["aic"], *model.facts["missing"].values()]
    return np.concatenate(
        [facts, column(model, "estimate"), column(model, "std_error"), column(uk.vif(model), "vif")]
    )


@given(MODELS, st.sampled_from([5, 11, 64, 188]), st.sampled_from([1, 3]))
def test_batches_and_threads_change_nothing(model, size, threads):
    whole = figures(BIRTHS, *model)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(passes, "_BATCH_ROWS", (size, size))
        patch.setattr(passes, "thread_count", lambda: threads)
        assert_allclose(figures(BIRTHS, *model), whole, 1e-8)


@given(MODELS, st.integers(0, 1000))
def test_row_order_changes_nothing(model, seed):
    shuffled = BIRTHS.sample(frac=1, random_state=seed)
    assert_allclose(figures(shuffled, *model), figures(BIRTHS, *model), 1e-8)


@given(st.permutations(["age", "lwt", "smoke", "ht", "bwt"]))
def test_column_order_changes_nothing(names):
    found = by(uk.vif(BIRTHS[names]), "term")
    expected = np.linalg.inv(BIRTHS[names].dropna().corr()).diagonal()
    assert_allclose([found[name]["vif"] for name in names], expected, 1e-10)


@pytest.mark.parametrize(
    "form", ["C", "F", "strided", "float32", "int", "dict", "pandas", "polars", "csv", "parquet"]
)
def test_every_form_of_data_gives_the_same(form, random, tmp_path):
    matrix = (random.normal(size=(40_000, 4)) @ random.uniform(0, 99, (4, 4)) + 5000).round()
    frame = pl.DataFrame(matrix, ["x1", "x2", "x3", "x4"])
    path = tmp_path / f"data.{form}"
    data = {
        "C": lambda: matrix,
        "F": lambda: np.asfortranarray(matrix),
        "strided": lambda: matrix.repeat(2, axis=1)[::-1, ::2],
        "float32": lambda: matrix.astype(np.float32),
        "int": lambda: matrix.astype(np.int16),
        "dict": frame.to_dict,
        "pandas": lambda: pd.DataFrame(matrix, columns=frame.columns),
        "polars": lambda: frame,
        "csv": lambda: frame.write_csv(path) or path,
        "parquet": lambda: frame.write_parquet(path) or path,
    }[form]()
    expected = np.linalg.inv(np.corrcoef(matrix.T)).diagonal()
    assert_allclose(column(uk.vif(data), "vif"), expected, 1e-9)
    slopes = np.linalg.lstsq(np.column_stack([np.ones(40_000), matrix[:, [3, 0]]]), matrix[:, 1])
    assert_allclose(column(uk.fit(data, "x2 ~ x4 + x1"), "estimate"), slopes[0], 1e-9)
