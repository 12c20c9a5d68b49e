"""On real executors, results are those of the same rows in memory."""

import random
import re
import shutil
import sys
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path

import polars as pl
import pytest
import statsmodels.formula.api as smf
from support import assert_same, assert_same_streamed, column, only, survey

import unknot as uk

sql = pytest.importorskip("pyspark.sql", reason="the spark extra is not installed")
from unknot.data.streaming import spark as module  # noqa: E402

pytestmark = [
    pytest.mark.skipif(not shutil.which("java"), reason="Java is not installed"),
    pytest.mark.xdist_group("spark"),
]

DATA = survey(900).with_columns(pl.col("c").round(3))
DATA = DATA.with_columns(total=pl.col("a") + pl.col("c") + 9 * (pl.int_range(pl.len()) == 776))
LINEAR, LOGISTIC = "y ~ a + b + c * site", "event ~ a + b + c + site"


@pytest.fixture(scope="module")
def spark():
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "3",
        "spark.sql.execution.arrow.maxRecordsPerBatch": "200",
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.setenv("SPARK_HOME", str(Path(sql.__file__).parents[1]))
        builder = sql.SparkSession.builder.master("local-cluster[2,1,2048]")
        session = builder.config(map=settings).getOrCreate()
        yield session
        session.stop()


@pytest.fixture(scope="module")
def frame(spark):
    """In order, with an empty partition at the start and one within, and c as a decimal."""
    rows = [(*row[:2], Decimal(str(row[2])), *row[3:]) for row in DATA.rows()]
    parts = spark.sparkContext.parallelize([[], rows[:500], [], rows[500:]], 4)
    schema = (
        "a double, b double, c decimal(9, 3), site string, w int, y double, event int, total double"
    )
    return spark.createDataFrame(parts.flatMap(lambda part: part), schema).cache()


@pytest.mark.parametrize(
    ("name", "formula", "options"),
    [
        ("fit", LINEAR, {"weights": "w", "errors": "HC3"}),
        ("fit", "y ~ a + b | site + w", {"cluster": "site"}),
        ("vif", None, {}),
        ("belsley", LINEAR, {}),
        ("dependencies", "a + c + I(a - c)", {}),
        ("prune", LINEAR, {}),
        ("check", LINEAR, {}),
        ("check", LOGISTIC, {"exposure": "a"}),
    ],
)
def test_results_are_the_local_ones(frame, name, formula, options):
    analysis = getattr(uk, name)
    assert_same_streamed(analysis(frame, formula, **options), analysis(DATA, formula, **options))


def test_a_shuffled_frame_against_statsmodels(frame, monkeypatch):
    monkeypatch.setattr(module, "_MOST_RESULTS", 2)
    found = uk.fit(frame.repartition(3, "site"), "event ~ a + b + c")
    expected = smf.logit("event ~ a + b + c", DATA.to_pandas()).fit(disp=0, tol=1e-12)
    assert found.facts["missing"] == {"b": DATA["b"].null_count()}
    assert column(found, "estimate") == pytest.approx(expected.params.to_numpy(), rel=1e-9)


def test_a_query_that_gives_other_rows_each_time_is_run_once(spark):
    drawn = sql.functions.udf(lambda: random.random(), "double").asNondeterministic()
    data = spark.range(300, numPartitions=2).select(drawn().alias("x"))
    data = data.selectExpr("x", "x * x as y")
    model = uk.fit(data, "y ~ x")
    assert column(uk.residuals(model), "residual", "rows").sum() == pytest.approx(0, abs=1e-9)


def test_a_cache_that_was_dropped(spark):
    data = spark.range(50).selectExpr("rand() as x", "rand() as y").cache()
    model = uk.fit(data, "y ~ x")
    data.unpersist()
    with pytest.raises(uk.InputError, match="unpersisted"):
        uk.residuals(model)


def test_rows_keep_their_numbers(frame):
    assert only(uk.check(frame, "y ~ a + c + total"), "broken_identity").rows == [777]
    first = (DATA["c"] <= 0).arg_true()[0] + 1
    with pytest.raises(uk.InputError, match=rf"log\(c\) is undefined in row {first},"):
        uk.vif(frame, "a + log(c)")


def test_pruned_data_stay_on_the_cluster(frame):
    pruned = uk.prune(frame.select("a", "b", "c"), keep="a")
    assert pruned.data.columns == ["a", "c"]


def test_the_example_in_the_manual(spark, tmp_path):
    page = (Path(__file__).parents[3] / "docs" / "large-data.md").read_text(encoding="utf-8")
    (code,) = re.findall(r"```python\n(visits = spark.*?)```", page, re.DOTALL)
    uk.example().write_parquet(path := tmp_path / "visits.parquet")
    *setup, last = code.replace('"visits"', repr(str(path))).splitlines()
    exec("\n".join(setup), scope := {"spark": spark, "uk": uk})
    assert eval(last, scope).count() == uk.example().height


def test_other_types_and_awkward_names(spark):
    data = pl.DataFrame(
        {
            "mass.kg": [70.5, 81.0, 64.2, 90.1, 55.0, 77.7],
            "id": [True, False, None, True, False, False],
            "seen on": [date(2024, 1, 1) + timedelta(days) for days in (0, 9, 3, 40, 7, 21)],
        }
    )
    assert_same(uk.vif(spark.createDataFrame(data.to_arrow())), uk.vif(data))


def test_what_is_refused(spark, frame, tmp_path):
    DATA.write_parquet(path := tmp_path / "survey.parquet")
    lost = spark.read.parquet(str(path))
    path.unlink()
    with pytest.raises(uk.InputError, match=r"Spark could not run this DataFrame: .*(?i:exist)"):
        uk.vif(lost)
    with pytest.raises(uk.InputError, match="no rows"):
        uk.vif(frame.filter("a < 0"), "a + c")
    with pytest.raises(uk.InputError, match="'v' holds values of type"):
        uk.vif(frame.selectExpr("a", "array(a, c) as v"))
    with pytest.raises(uk.InputError, match="streaming"):
        uk.vif(spark.readStream.format("rate").load())


@pytest.mark.parametrize("kind", ["long", "decimal(20, 0)"])
def test_long_ids_and_single_precision(spark, kind):
    frame = spark.range(60).selectExpr(
        "double(id % 7) as y",
        f"cast(if(id = 0, null, {10**17}L + id % 3) as {kind}) as site",
        "float(if(id % 2 = 0, 7.1, 6.9)) as f",
    )
    names = list(uk.fit(frame, "y ~ factor(site) + factor(f)").table["name"])
    assert names[1:] == [f"factor(site){10**17 + 1}", f"factor(site){10**17 + 2}", "factor(f)7.1"]
    assert uk.fit(frame, "y ~ f", cluster="site").facts["n_clusters"] == 3
