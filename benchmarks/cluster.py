"""Passes on two Spark executors, beside MLlib: `python benchmarks/cluster.py [costs]`.

It needs the spark extra and Java 17. The simulated rows are cached before anything is timed.
"""

import os
import sys

from pyspark.ml.feature import VectorAssembler
from pyspark.ml.stat import Correlation
from pyspark.sql import SparkSession, functions
from timing import best_time, best_times, compile_package, print_header, print_row

import unknot as uk
from unknot.data.streaming import spark as passes

SETTINGS = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.executor.memory": "2g",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
}


def simulated(session, rows):
    shared = 0.7 * functions.randn(0)
    columns = {f"x{at}": functions.randn(at) + shared + at for at in range(1, 51)}
    data = session.range(rows, numPartitions=2).withColumns(columns).drop("id")
    chance = 1 / (1 + functions.exp(3 - data["x1"] - data["x2"]))
    data = data.withColumn("y", (functions.rand(51) < chance).cast("double")).cache()
    data.count()
    return data


def mllib(data):
    vectors = VectorAssembler(inputCols=data.columns, outputCol="all").transform(data)
    return Correlation.corr(vectors, "all").head()[0]


def strides_of(job):
    """For each pass that a job makes, one in how many rows it takes."""
    strides, run = [], passes._Table.run
    passes._Table.run = lambda *given: strides.append(given[2]) or run(*given)
    try:
        job()
    finally:
        passes._Table.run = run
    return strides


def main():
    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    os.environ.setdefault("SPARK_HOME", sys.modules["pyspark"].__path__[0])
    builder = SparkSession.builder.master("local-cluster[2,1,2048]").config(map=SETTINGS)
    with builder.getOrCreate() as session:
        session.sparkContext.setLogLevel("ERROR")
        data = simulated(session, 1_000_000)
        theirs, ours = best_times(lambda: mllib(data), lambda: uk.vif(data).table, seconds=40)
        verdict = "2×" + ", missed" * (theirs < 2 * ours)
        print_header("Work", "Peer", "Peer, s", "Unknot, s", "Ratio", "Target")
        figures = f"{theirs:.3g}", f"{ours:.3g}", f"{theirs / ours:.1f}×"
        print_row("VIFs, 1,000,000 × 51", "MLlib's Correlation.corr", *figures, verdict)
        if "costs" not in sys.argv:
            return
        print()
        larger = simulated(session, 3_000_000)
        print_header("Work", "Passes", "On a sample", "1,000,000 rows, s", "3,000,000 rows, s")
        jobs = {
            "vif": uk.vif,
            "fit, logistic": lambda frame: uk.fit(frame, "y ~ ."),
            "check, linear": lambda frame: uk.check(frame, "x1 ~ ."),
            "check, logistic": lambda frame: uk.check(frame, "y ~ ."),
        }
        for name, job in jobs.items():
            strides = strides_of(lambda job=job: job(larger))
            seconds = (best_time(lambda f=each, job=job: job(f), 5) for each in (data, larger))
            whole = strides.count(1)
            print_row(name, str(whole), str(len(strides) - whole), *(f"{s:.1f}" for s in seconds))


if __name__ == "__main__":
    compile_package()
    main()
