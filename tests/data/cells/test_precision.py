"""Long identifiers and single-precision numbers are told apart as they are stored."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st

import unknot as uk
from unknot.data.opening import open_source
from unknot.formula.evaluate import labels
from unknot.formula.syntax import Name

RNG = np.random.default_rng(10)
GROUP = np.tile(np.arange(30), 4)
X = RNG.normal(size=120).round(3)
Y = (X + RNG.normal(size=30)[GROUP] + RNG.normal(size=120)).round(3)
PLAIN = pd.DataFrame({"y": Y, "x": X, "g": GROUP})
FIRSTS = [10**15, 2**53 - 9, 123456789012345678, -(10**17) - 50, 2**63 - 9, 9 * 10**19]


def ids(first):
    return [first + int(each) for each in GROUP]


def check_ids(data, first, rows=slice(None)):
    plain = PLAIN[rows]
    fitted = smf.ols("y ~ x", plain).fit(cov_type="cluster", cov_kwds={"groups": plain["g"]})
    found = uk.fit(data, "y ~ x", cluster="id").table["std_error"]
    assert list(found) == pytest.approx(list(fitted.bse))

    table = uk.fit(data, "y ~ factor(id) + x").table
    assert list(table["name"])[1:-1] == [f"factor(id){first + at}" for at in range(1, 30)]
    assert list(table["estimate"]) == pytest.approx(
        list(smf.ols("y ~ C(g) + x", plain).fit().params)
    )

    for ours, theirs in [
        (f"id == {first + 3}", plain["g"] == 3),
        (f"{first + 3} < id", plain["g"] > 3),
        (f"id %in% c({first + 3}, {first + 4})", plain["g"].isin([3, 4])),
    ]:
        gap = plain["y"][theirs].mean() - plain["y"][~theirs].mean()
        assert list(uk.fit(data, f"y ~ I({ours})").table["estimate"])[1] == pytest.approx(gap)
    assert list(uk.describe(data).table["distinct"])[2] == 30


def csv(cells):
    return "y,x,id\n" + "".join(f"{y},{x},{cell}\n" for y, x, cell in zip(Y, X, cells, strict=True))


@pytest.mark.parametrize("first", FIRSTS)
def test_long_ids_in_text(read_text, first):
    check_ids(read_text(csv(["NA", *ids(first)[1:]])), first, slice(1, None))


def test_long_ids_that_come_after_many_short_ones(read_text):
    source = read_text("id,x\n" + "1,2\n" * 400 + f"{10**17 + 1},3\n{10**17 + 2},4\n")
    assert uk.describe(source).table["distinct"].to_list() == [3, 3]


def test_long_ids_in_a_folder(write, tmp_path):
    header, *lines = csv(ids(10**17)).splitlines(keepends=True)
    write(header + "".join(lines[:50]), "a.csv")
    write(header + "".join(lines[50:]), "b.csv")
    check_ids(tmp_path, 10**17)


@pytest.mark.parametrize("form", ["{}.0", '"{:,}"', " {} "])
def test_long_ids_with_marks(read_text, form):
    check_ids(read_text(csv(map(form.format, ids(10**17)))), 10**17)


COLUMNS = {
    "int64": (10**17, lambda cells: np.array(cells)),
    "uint64": (2**63 + 5, lambda cells: np.array(cells, np.uint64)),
    "double": (10**15, lambda cells: np.array(cells, float)),
    "list": (9 * 10**19, list),
    "decimals": (10**17, lambda cells: list(map(Decimal, cells))),
    "objects": (10**17, lambda cells: np.array(cells, object)),
}
NULLABLE = {
    "pandas": (10**17, lambda cells: pd.array(cells, dtype="Int64")),
    "pandas unsigned": (2**63 + 5, lambda cells: pd.array(cells, dtype="UInt64")),
    "pandas arrow": (10**17, lambda cells: pd.array(cells, dtype="int64[pyarrow]")),
    "polars": (10**17, pl.Series),
    "polars unsigned": (2**63 + 5, lambda cells: pl.Series(cells, dtype=pl.UInt64)),
    "polars decimal": (
        9 * 10**19,
        lambda cells: pl.Series(cells, dtype=pl.Int128).cast(pl.Decimal(38, 2)),
    ),
    "list": (10**17, list),
}


@pytest.mark.parametrize(("first", "column"), COLUMNS.values(), ids=COLUMNS)
def test_long_ids_in_memory(first, column):
    check_ids({"y": Y, "x": X, "id": column(ids(first))}, first)


@pytest.mark.parametrize(("first", "column"), NULLABLE.values(), ids=NULLABLE)
def test_long_ids_with_a_gap(first, column):
    check_ids({"y": Y, "x": X, "id": column([None, *ids(first)[1:]])}, first, slice(1, None))


@pytest.mark.parametrize("kind", [pl.Int64, pl.UInt64, pl.Decimal(20, 0)])
def test_long_ids_in_streamed_parquet(kind, tmp_path, streaming):
    column = pl.Series([None, *ids(10**17)[1:]]).cast(kind)
    pl.DataFrame({"y": Y, "x": X, "id": column}).write_parquet(tmp_path / "d.parquet")
    streaming(100)
    check_ids(tmp_path / "d.parquet", 10**17, slice(1, None))


def test_a_long_id_as_a_reference_a_moderator_and_a_missing_code(tmp_path):
    first, three = 10**17, PLAIN.assign(g=GROUP % 3)
    data = pl.DataFrame({"y": Y, "x": X, "id": first + GROUP % 3})
    terms = uk.fit(data, f"y ~ factor(id, ref = {first + 1})").table["name"]
    assert [term[-18:] for term in terms[1:]] == [str(first), str(first + 2)]

    slopes = [smf.ols("y ~ x", rows).fit().params["x"] for _, rows in three.groupby("g")]
    found = uk.effects(data, "y ~ x * factor(id)", of="x").table["estimate"]
    assert found.to_list() == pytest.approx(slopes)

    data.write_parquet(tmp_path / "d.parquet")
    described = uk.describe(uk.read(tmp_path / "d.parquet", missing=first + 1))
    assert described.table["missing"].to_list() == [0, 0, 40]
    assert described.tables["frequencies"]["level"].to_list() == [str(first), str(first + 2)]


def test_ids_that_were_rounded_before_they_came_are_refused():
    data = {"y": Y, "x": X, "id": np.array(ids(10**17), float)}
    with pytest.raises(uk.InputError, match="lost their last digits"):
        uk.fit(data, "y ~ x", cluster="id")
    with pytest.raises(uk.InputError, match="lost their last digits"):
        uk.fit(data, "y ~ factor(id)")


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.integers(10**15, 10**21), st.lists(st.integers(0, 9), min_size=1, max_size=9))
def test_every_long_integer_names_its_own_level(first, steps):
    cells = [first + step for step in steps]
    coded = labels(Name("id"), open_source({"id": cells}).whole, {})
    assert [coded.levels[code] for code in coded.codes] == list(map(str, cells))


F = np.array([6.9, 7.1, 7.3, 99.9])[GROUP % 4]
SINGLES = {
    "numpy": lambda: F.astype(np.float32),
    "scalars": lambda: list(F.astype(np.float32)),
    "pandas nullable": lambda: pd.array(F, dtype="Float32"),
    "polars with a gap": lambda: pl.Series([*F, None], dtype=pl.Float32)[:-1],
}


@pytest.mark.parametrize("column", SINGLES.values(), ids=SINGLES)
@pytest.mark.parametrize(
    ("test", "truth"),
    [
        ("f >= 7.1", F >= 7.1),
        ("7.3 < f", F > 7.3),
        ("f == 7.1", F == 7.1),
        ("f != 99.9", F != 99.9),
        ("f %in% c(7.1, 7.3)", np.isin(F, [7.1, 7.3])),
        ("abs(f) >= 7.1 & f <= 7.3", (F >= 7.1) & (F <= 7.3)),
        ("f - 7.1 >= 0", F >= 7.1),
        ("f >= cut", F >= 7.1),
    ],
)
def test_single_precision_is_compared_as_it_was_written(column, test, truth):
    data = {"y": Y, "f": column(), "cut": np.full(120, 7.1)}
    estimate = uk.fit(data, f"y ~ I({test})").table["estimate"][1]
    assert estimate == pytest.approx(Y[truth].mean() - Y[~truth].mean())


def test_single_precision_levels_limits_and_codes(tmp_path):
    data = pl.DataFrame({"y": Y, "f": pl.Series([None, *F[1:]], dtype=pl.Float32)})
    terms = uk.fit(data, "y ~ factor(f, ref = 7.1)").table["name"]
    assert [term.rpartition(")")[2] for term in terms[1:]] == ["6.9", "7.3", "99.9"]

    described = uk.describe(data, valid={"f": (7.1, 99.9)})
    assert described.table["max"][1] == 99.9
    assert described.tables["suspects"]["n"].to_list() == [(F[1:] == 6.9).sum()]
    assert "code for missing" in uk.describe(data).tables["suspects"]["reason"][0]

    data.write_parquet(tmp_path / "d.parquet")
    assert (
        uk.describe(uk.read(tmp_path / "d.parquet", missing=99.9)).table["missing"][1]
        == 1 + (F == 99.9).sum()
    )


def test_single_precision_values_on_a_boundary_knot_are_inside_it():
    f = np.clip(RNG.uniform(6, 9, 120).round(1), 7.1, 8.3)
    formula = "y ~ ns(f, df = 2, Boundary.knots = c(7.1, 8.3))"
    single = uk.fit({"y": Y, "f": f.astype(np.float32)}, formula).table["estimate"]
    by_hand = f"y ~ ns(f, knots = {np.median(f)}, Boundary.knots = c(7.1, 8.3))"
    expected = uk.fit({"y": Y, "f": f}, by_hand).table["estimate"]
    assert single.to_list() == pytest.approx(expected.to_list(), rel=1e-4)


def test_files_of_a_folder_may_differ_in_width_and_precision(tmp_path):
    first = {"id": pl.Series([5, 6], dtype=pl.Int32), "f": pl.Series([7.1, 6.9], dtype=pl.Float32)}
    pl.DataFrame(first).write_parquet(tmp_path / "a.parquet")
    pl.DataFrame({"id": [10**17, 10**17 + 1], "f": [7.1, 6.9]}).write_parquet(
        tmp_path / "b.parquet"
    )
    assert uk.describe(tmp_path).table["distinct"].to_list() == [4, 2]


def test_single_precision_categories_are_named_as_written():
    data = pd.DataFrame({"y": Y, "f": pd.Categorical(F.astype(np.float32))})
    assert list(uk.fit(data, "y ~ f").table["name"])[1:] == ["f7.1", "f7.3", "f99.9"]
