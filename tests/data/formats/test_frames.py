import pickle
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from data.typed_values import doubted_cell, notes, table, values
from support import column

import unknot as uk
from unknot.data.opening import open_source
from unknot.errors import InputError

NUMBERS, TRUTHS, WORDS = [1, None, 3], ["TRUE", None, "FALSE"], ["b", None, "NA"]
MOMENTS = [datetime(1970, 1, 2), None, datetime(1970, 1, 4)]
ZONED = [each and each.replace(tzinfo=UTC) for each in MOMENTS]
SPANS = [timedelta(1), None, timedelta(3)]


@pytest.mark.parametrize(
    ("cells", "kind", "true"),
    [
        *((NUMBERS, kind, NUMBERS) for kind in ("float32", "Int64", "UInt8", "Float64", object)),
        *((NUMBERS, kind, NUMBERS) for kind in ("int64[pyarrow]", "Sparse[float]")),
        *(([True, None, False], kind, TRUTHS) for kind in ("boolean", "bool[pyarrow]", object)),
        *((WORDS, kind, WORDS) for kind in (object, "string", "string[pyarrow]", "category")),
        (WORDS, pd.ArrowDtype(pa.string()), WORDS),
        ([Decimal(1), Decimal("NaN"), 3.0], object, NUMBERS),
        ([Decimal(1), None, Decimal(3)], pd.ArrowDtype(pa.decimal128(5, 2)), NUMBERS),
        ([np.int8(1), pd.NA, 3], object, NUMBERS),
        ([None, np.nan, pd.NaT], object, [None] * 3),
        *((MOMENTS, kind, NUMBERS) for kind in ("M8[ns]", "M8[s]", "timestamp[us][pyarrow]")),
        *((MOMENTS, kind, NUMBERS) for kind in (object, "period[D]")),
        (ZONED, "datetime64[ns, Asia/Tokyo]", NUMBERS),
        ([date(1970, 1, 2), None, date(1970, 1, 4)], object, NUMBERS),
        *((SPANS, kind, NUMBERS) for kind in ("m8[ns]", object)),
    ],
)
def test_pandas_types(cells, kind, true):
    source = open_source(pd.DataFrame({"x": pd.Series(cells, dtype=kind)}))
    assert (values(source, "x"), source.variable("x").doubt) == (true, None)


@pytest.mark.parametrize(
    ("cells", "kind", "true"),
    [
        *((NUMBERS, kind, NUMBERS) for kind in (pl.Int8, pl.UInt64, pl.Int128, pl.Decimal(5, 2))),
        ([True, None, False], pl.Boolean, TRUTHS),
        *((WORDS, kind, WORDS) for kind in (pl.String, pl.Categorical, pl.Enum(["b", "NA"]))),
        ([None] * 3, pl.String, [None] * 3),
        *((MOMENTS, kind, NUMBERS) for kind in (pl.Date, pl.Datetime("ms"), pl.Datetime("ns"))),
        (ZONED, pl.Datetime("us", "Asia/Tokyo"), NUMBERS),
        (SPANS, pl.Duration, NUMBERS),
    ],
)
def test_polars_types(cells, kind, true):
    frame = pl.DataFrame({"x": pl.Series(cells).cast(kind)})
    for data in (frame, frame.lazy(), {"x": frame["x"]}):
        assert values(open_source(data), "x") == true


def test_dates_state_their_unit():
    source = open_source({"day": MOMENTS, "span": SPANS})
    assert source.variable("day").temporal == "date"
    assert notes(source, "day") == "'day' holds dates, counted in days since 1970-01-01."
    assert source.variable("span").temporal == "time"
    assert notes(source, "span") == "'span' holds times, counted in days (an hour is 1/24)."


def test_levels_sort_by_code_point_unless_declared():
    cells = ["b", "B", "a"]
    frame = pd.DataFrame({"text": cells, "declared": pd.Categorical(cells, cells)})
    text, declared = (each.values for each in open_source(frame).variables(list(frame)))
    assert (text.levels, text.declared) == (("B", "a", "b"), False)
    assert (declared.levels, declared.declared) == (("b", "B", "a"), True)


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, dict])
def test_text_is_doubted_only_when_plainly_numbers(make):
    many = [f"{at / 4}" for at in range(39)] + ["<5"]
    source = open_source(make({"many": many, "few": ["1", "2"] * 20}))
    assert doubted_cell(source, "many") == (40, "<5")
    assert (values(source, "few"), source.variable("few").doubt) == (["1", "2"] * 20, None)


@pytest.mark.parametrize("make", [pd.DataFrame, dict])
def test_a_mixed_column_loses_no_cell(make):
    source = open_source(make({"x": [1.5, None, "<5", 2]}))
    assert values(source, "x") == ["1.5", None, "<5", "2"]
    assert str(source.variable("x").doubt) == (
        "'x' mixes types: row 1 has 1.5 and row 3 has '<5'. Convert the column to one type or, "
        "if these are categories, write factor(x)."
    )


def test_many_numbers_are_not_copied():
    matrix = np.arange(120_000.0).reshape(-1, 3)
    for data in (matrix, pd.DataFrame(matrix, columns=["x1", "x2", "x3"], copy=False)):
        (panel,) = open_source(data).panels(("x1", "x2", "x3"))
        assert np.shares_memory(panel.values, matrix)


@pytest.mark.parametrize("rows", [slice(None), slice(2, 9), slice(1, 10, 4), slice(4, 4)])
def test_a_column_in_several_chunks(rows):
    whole = np.arange(10.0)
    frame = pl.concat([pl.DataFrame({"x": part}) for part in np.split(whole, [3, 4, 8])])
    assert open_source(frame).variable("x").values[rows].tolist() == whole[rows].tolist()


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_kinds_of_array():
    masked = np.ma.masked_equal([[1, 2], [9, 4]], 9)
    assert table(open_source(masked)) == {"x1": [1, None], "x2": [2, 4]}
    assert table(open_source(np.matrix([[1, 2], [3, 4]]))) == {"x1": [1, 3], "x2": [2, 4]}
    records = np.array([(1, "a", "1970-01-03")], dtype=[("n", int), ("s", "U1"), ("d", "M8[D]")])
    assert table(open_source(records)) == {"n": [1], "s": ["a"], "d": [2]}
    assert table(open_source(pa.table({"x": NUMBERS}))) == {"x": NUMBERS}


def test_pandas_names():
    columns = pd.MultiIndex.from_tuples([("id", ""), ("bp", "mean"), ("bp", "sd")])
    assert open_source(pd.DataFrame([[1, 2, 3]], columns=columns)).names == (
        "id",
        "bp_mean",
        "bp_sd",
    )
    assert values(open_source(pd.DataFrame([[1, 2, 3]], columns=["a", "a", 0])), "0") == [3]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ({"x": [1, 2], "y": [1]}, "'x' has 2 and 'y' has 1"),
        ({"x": 1}, "must be a list"),
        ({"x": [[1], [2]]}, "not numbers"),
        (pd.DataFrame({"x": [[1], [2]]}), "not numbers"),
        (np.ones((2, 2), complex), "complex"),
        (np.ones(3), "rows and columns"),
        (pl.LazyFrame({"x": [1]}).select("y"), "Cannot collect"),
        (42, "Cannot analyse"),
    ],
)
def test_unusable_data(data, cause):
    with pytest.raises(InputError, match=cause):
        table(open_source(data))


def _arrow_backed(columns):
    return pd.DataFrame(columns, dtype="int64[pyarrow]")


def _masked(columns):
    return {key: np.ma.masked_invalid(np.array(each, float)) for key, each in columns.items()}


def _in_chunks(columns):
    frame = pl.DataFrame(columns)
    return pl.concat([frame[:2], frame[2:]], rechunk=False)


@pytest.mark.parametrize(
    "make", [pl.DataFrame, _in_chunks, partial(pd.DataFrame, dtype="Int32"), _arrow_backed, _masked]
)
def test_a_model_of_numbers_with_nulls_can_be_pickled(make):
    columns = {"x": [1, None, 3, 4, 5, 7], "y": [2, 4, 5, 9, None, 8]}
    restored = pickle.loads(pickle.dumps(uk.fit(make(columns), "y ~ x")))
    left = uk.residuals(restored).to_dict()["tables"]["rows"]
    x, y = [1, 3, 4, 7], [2, 5, 9, 8]
    assert [row["row"] for row in left] == [1, 3, 4, 6]
    assert [row["fitted"] for row in left] == pytest.approx(np.polyval(np.polyfit(x, y, 1), x))


def test_series_are_matched_by_their_labels(random):
    x = pd.Series(random.normal(size=2_000), index=[f"p{at}" for at in range(2_000)])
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
