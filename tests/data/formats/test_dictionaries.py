"""Categories keep their stored order, and so their reference level and their event."""

import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import statsmodels.formula.api as smf
from data.typed_values import values
from support import column, rows

import unknot as uk
from unknot.data.opening import open_source

GRADES = ["low", "mid", "high"]


def simulated(ordered=True, count=300):
    random = np.random.default_rng(4)
    x = random.normal(size=count)
    grade = np.append(-1, random.integers(-1, 3, count - 1))
    worse = (x + grade + random.logistic(size=count) > 1).astype(int)
    return pd.DataFrame(
        {
            "state": pd.Categorical.from_codes(worse, ["well", "ill"], ordered),
            "grade": pd.Categorical.from_codes(grade, [*GRADES, "unused"], ordered),
            "x": x,
        }
    )


def saved(frame, form, folder):
    table, path = pa.Table.from_pandas(frame, preserve_index=False), folder / "data"
    match form:
        case "table":
            return table
        case "reader":
            return table.to_reader(70)
        case "arrow-backed":
            return table.to_pandas(types_mapper=pd.ArrowDtype)
        case "arrays":
            return dict(zip(table.column_names, table.columns, strict=True))
        case "parquet":
            frame.to_parquet(path, row_group_size=70)
        case "parquet without pandas":
            pq.write_table(table.replace_schema_metadata(), path)
        case "feather":
            frame.to_feather(path, chunksize=70)
        case "stream":
            with pa.ipc.new_stream(path, table.schema) as writer:
                writer.write_table(table, 70)
        case "parquet folder" | "feather folder":
            path.mkdir()
            ending = form.split()[0]
            for at, part in enumerate([frame[:1], frame[1:100], frame[100:]]):
                if at < 2:  # The first has no level at all.
                    part = part.assign(grade=part["grade"].cat.remove_unused_categories())
                getattr(part.reset_index(drop=True), f"to_{ending}")(path / f"{at}.{ending}")
    return path


IN_MEMORY = ["table", "reader", "arrow-backed", "arrays"]
FILES = [
    "parquet",
    "parquet without pandas",
    "feather",
    "stream",
    "parquet folder",
    "feather folder",
]


@pytest.mark.parametrize("ordered", [True, False])
@pytest.mark.parametrize(
    ("form", "streamed"),
    [*((each, False) for each in IN_MEMORY + FILES), *((each, True) for each in FILES)],
)
def test_event_and_reference_follow_the_stored_order(form, streamed, ordered, tmp_path, streaming):
    frame = simulated(ordered)
    if streamed:
        streaming(cells=150)
    found = uk.fit(saved(frame, form, tmp_path), "state ~ .")
    coded = frame.assign(ill=frame["state"].cat.codes, code=frame["grade"].cat.codes)
    expected = smf.logit("ill ~ C(code) + x", coded[coded["code"] >= 0]).fit(disp=0, tol=1e-12)
    assert found.facts["event"] == "ill"
    assert [row["name"] for row in rows(found)] == ["(Intercept)", "grademid", "gradehigh", "x"]
    assert column(found, "estimate") == pytest.approx(expected.params.to_numpy(), rel=1e-7)


@pytest.mark.parametrize("form", ["table", "arrow-backed", "feather", "stream"])
@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (pd.Categorical([1, 3, None], [3, 2, 1]), ("3", "2", "1")),
        (pd.Categorical(["10", "2", None], ["2", "10"]), ("2", "10")),
    ],
)
def test_categories_that_are_not_words(cells, levels, form, tmp_path):
    source = open_source(saved(pd.DataFrame({"g": cells}), form, tmp_path))
    assert source.variable("g").values.levels == levels
    assert values(source, "g") == [levels[cells.codes[0]], levels[cells.codes[1]], None]


def test_intervals(tmp_path):
    frame = pd.DataFrame({"g": pd.cut([1, 12], [0, 2, 10, 20]), "x": [3, 4]})
    source = open_source(saved(frame, "table", tmp_path))
    assert source.variable("g").values.levels == ("(0, 2]", "(2, 10]", "(10, 20]")
    frame["h"] = pd.Categorical(["low", "high"], GRADES)
    assert values(open_source(saved(frame, "feather", tmp_path)), "x") == [3, 4]


def test_intervals_in_a_process_without_pandas(tmp_path):
    cells = pd.cut([1, 12], [0, 2, 20], right=False)
    path = saved(pd.DataFrame({"g": cells}), "feather", tmp_path)
    code = "import sys, unknot; print(unknot.read(sys.argv[1]).variable('g').values.levels)"
    done = subprocess.run([sys.executable, "-c", code, path], capture_output=True, text=True)
    assert done.stdout.strip() == "('[0, 2)', '[2, 20)')"


@pytest.mark.parametrize("form", ["parquet", "ipc", "ipc_stream", "table"])
def test_polars_own_types_are_as_in_memory(form, tmp_path):
    frame = pl.DataFrame(
        {"c": GRADES, "e": GRADES[::-1]}, {"c": pl.Categorical, "e": pl.Enum(GRADES)}
    )
    if form != "table":
        getattr(frame, f"write_{form}")(tmp_path / "data")
    source = open_source(frame.to_arrow() if form == "table" else tmp_path / "data")
    assert source.variable("c").values.levels == ("high", "low", "mid")
    assert source.variable("e").values.levels == tuple(GRADES)


def test_enums_of_several_files_are_merged(tmp_path):
    for at, levels in enumerate([["low", "mid"], ["mid", "high"]]):
        pl.DataFrame({"g": levels}, {"g": pl.Enum(levels)}).write_parquet(
            tmp_path / f"{at}.parquet"
        )
    source = open_source(tmp_path)
    assert source.variable("g").values.levels == tuple(GRADES)
    assert values(source, "g") == ["low", "mid", "mid", "high"]


def _in_conflict(frame, path):
    path.mkdir()
    frame[:100].to_parquet(path / "1.parquet")
    turned = frame["state"].cat.reorder_categories(["ill", "well"])
    frame.assign(state=turned)[100:].to_parquet(path / "2.parquet")


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(
    "save",
    [
        _in_conflict,
        lambda frame, path: frame.to_parquet(path, partition_cols=["state"]),
        lambda frame, path: frame.to_parquet(path, use_dictionary=False),
    ],
)
def test_an_order_that_was_lost_is_asked_for(save, streamed, tmp_path, streaming):
    if streamed:
        streaming()
    save(simulated(), path := tmp_path / "ordered")
    with pytest.raises(uk.InputError, match="'state' has ordered levels"):
        uk.fit(path, "state ~ x")
    given = uk.fit(path, 'factor(state, levels = c("well", "ill")) ~ x')
    assert given.facts["event"] == "ill"
    save(simulated(ordered=False), path := tmp_path / "unordered")
    assert uk.fit(path, "state ~ x").facts["event"] == "well"
