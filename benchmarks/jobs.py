"""What the sweep varies: the function, the shape of the data, and the way the data come in."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import peers
import polars as pl
from simulated import frame
from timing import command, saved, scratch

import unknot as uk
from unknot.sklearn import VIFSelector


class Shape(NamedTuple):
    sizes: tuple[tuple[int, int], tuple[int, int]]
    """Rows and numeric columns, and the same for ten times as many cells."""
    factors: tuple[int, ...] = ()


SHAPES = {
    "small": Shape(((200, 8), (2_000, 8))),
    "tall": Shape(((30_000, 16), (300_000, 16))),
    "wide": Shape(((500, 40), (1_580, 126))),
    "factors": Shape(((5_000, 4), (50_000, 4)), (5, 20, 100)),
}
FAMILIES = ("linear", "logistic")


def _with_gaps(data):
    """About one row in seven lacks a value."""
    random, names = np.random.default_rng(0), data.filter(like="x").columns
    lost = {name: random.random(len(data)) < 0.15 / len(names) for name in names}
    return data.assign(**{name: data[name].mask(lost[name]) for name in names})


def _numbers_as(data, kind):
    return data.astype(dict.fromkeys(data.filter(like="x").columns, kind))


def _row_major(data):
    """The outcome is the last column, and a factor becomes its codes."""
    codes = {name: data[name].cat.codes for name in data.select_dtypes("category")}
    return np.ascontiguousarray(data.assign(**codes), dtype=float)


INPUTS = {
    "pandas": lambda data: data,
    "polars": pl.from_pandas,
    "array": _row_major,
    "float32": lambda data: _numbers_as(data, "float32"),
    "missing": _with_gaps,
    "nulls": lambda data: pl.from_pandas(_with_gaps(data)),
    "nullable": lambda data: _numbers_as(_with_gaps(data), "Float64"),
    "weights": lambda data: data.assign(w=1 + np.arange(len(data)) % 3),
    "command": lambda data: saved(data, 5),
}


class Peer(NamedTuple):
    name: str
    run: Callable[[pd.DataFrame, pd.Series, str], object]
    """It is given the predictors, the outcome and the family."""
    families: tuple[str, ...] = ("linear",)
    dummies: bool = True


class Job(NamedTuple):
    peer: Peer | None = None
    options: tuple[tuple[str, object], ...] = ()
    families: tuple[str, ...] = FAMILIES
    by_row: bool = False
    """Whether the answer needs memory for every row, as residuals, ranks and quantiles do."""


def _of_predictors(name, function, dummies=True):
    return Peer(name, lambda x, y, family: function(x), dummies=dummies)


def _of_pipeline(name, make):
    return Peer(name, lambda x, y, family: make().fit(x, y))


JOBS = {
    "fit": Job(Peer("glum", peers.glum, FAMILIES, dummies=False)),
    "predict": Job(by_row=True),
    "vif": Job(_of_predictors("NumPy one-liner", peers.one_liner)),
    "belsley": Job(_of_predictors("NumPy's SVD", peers.condition_indices)),
    "dependencies": Job(_of_predictors("NumPy's rank", np.linalg.matrix_rank)),
    "check": Job(),
    "describe": Job(_of_predictors("pandas", pd.DataFrame.describe, False), by_row=True),
    "correlations": Job(_of_predictors("NumPy, pandas", peers.both_correlations), by_row=True),
    "commonality": Job(),
    "residuals": Job(Peer("statsmodels", peers.cooks_distances, FAMILIES), by_row=True),
    "effects": Job(),
    "compare": Job(),
    "select": Job(),
    "stability": Job(options=(("resamples", 20),)),
    "prune": Job(_of_predictors("invert each time", peers.invert_each_time)),
    "center": Job(options=(("variables", ["x1"]),)),
    "combine": Job(options=(("variables", ["x1", "x2"]),)),
    "ridge": Job(_of_pipeline("RidgeCV", peers.ridge)),
    "lasso": Job(_of_pipeline("LassoCV", peers.lasso)),
    "pcr": Job(),
    "pls": Job(families=("linear",)),
    "remedies": Job(),
    "report": Job(by_row=True),
    "VIFSelector": Job(_of_predictors("invert each time", peers.invert_each_time), (), ("linear",)),
}


class Case(NamedTuple):
    shape: str
    family: str
    input: str
    function: str

    @property
    def possible(self):
        if self.function == "VIFSelector":  # It takes complete numbers, and only from Python.
            return self.input in ("pandas", "polars", "array", "float32") and not self.factors
        return self.family in JOBS[self.function].families

    @property
    def factors(self):
        return SHAPES[self.shape].factors


@lru_cache(2)
def _frame(size, family, factors):
    return frame(*size, family, factors)


@lru_cache(2)
def _given(size, family, factors, way):
    return INPUTS[way](_frame(size, family, factors))


def ours(case, size):
    """The work of a case, down to the text that a user would read."""
    given = _given(size, case.family, case.factors, case.input)
    if case.function == "VIFSelector":
        return partial(VIFSelector().fit, given)
    name, options = case.function, dict(JOBS[case.function].options)
    formulas = [f"x{given.shape[1]} ~ ." if case.input == "array" else "y ~ ."]
    if case.input == "weights":
        options |= {"weights": "w", "weight_type": "precision"}
    if name == "predict":
        name, options["new_data"] = "fit", given
    if name == "compare":
        formulas += [". ~ . - x1", ". ~ . - x2"]
    if case.input == "command":
        page = ["-o", scratch("report.html")] if name == "report" else []
        return command(name, given, *formulas, *_flags(options), *page)
    analyse = partial(getattr(uk, name), given, formulas if name == "compare" else formulas[0])
    if name == "report":
        return lambda: analyse(**options).save(scratch("report.html"))
    return lambda: str(analyse(**options))


def _flags(options):
    for key, value in options.items():
        for each in value if isinstance(value, list) else [value]:
            yield from (f"--{key.replace('_', '-')}", each)


def theirs(case, size):
    """The peer's work, or None. Dummies are made beforehand, which favours it."""
    peer = JOBS[case.function].peer
    if peer is None or case.input != "pandas" or case.family not in peer.families:
        return None
    data = _frame(size, case.family, case.factors)
    x = data.drop(columns="y")
    if peer.dummies:
        x = pd.get_dummies(x, drop_first=True, dtype=float)
    return partial(peer.run, x, data["y"], case.family)
