"""What the sweep varies: the function, the data's shape, the study, and the way data come in."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import peers
import polars as pl
from races import censored
from simulated import frame
from timing import command, saved, scratch

import unknot as uk
from unknot.sklearn import VIFSelector


class Size(NamedTuple):
    rows: int
    columns: int
    """Of numbers, in collinear groups."""
    levels: int = 3
    """Of a factor. There is also one of two levels, arm."""
    units: int = 100
    """The clusters, sampling units or absorbed levels of a design that has them."""


def _tenfold(size, field):
    return size, size._replace(**{field: 10 * getattr(size, field)})


SHAPES = {
    "small": _tenfold(Size(200, 8, units=20), "rows"),
    "tall": _tenfold(Size(8_000, 10), "rows"),
    "wide": _tenfold(Size(2_000, 10), "columns"),
    "short": _tenfold(Size(80, 100, units=20), "columns"),
    "levels": _tenfold(Size(6_000, 5, levels=15), "levels"),
    "units": _tenfold(Size(20_000, 5, units=500), "units"),
}


class Study(NamedTuple):
    """A family or a design."""

    made: Callable[[pd.DataFrame, Size, np.random.Generator], pd.DataFrame]
    """From the data of a linear model."""
    options: tuple[tuple[str, object], ...] = ()
    formula: str = "y ~ ."
    has_units: bool = False
    by_row: bool = False
    """Whether it holds something for every row, as an order of times or imputed values."""


def _family(name, draw):
    def made(data, size, random):
        return data.assign(y=draw(data["y"].to_numpy() / 2, random))

    return Study(made, (("family", name),))


def _counts(signal, random):
    return random.poisson(np.exp(signal / 2))


def _overdispersed(signal, random):
    return random.negative_binomial(2, 2 / (2 + np.exp(signal / 2)))


def _grades(signal, random):
    return np.digitize(2 * signal + random.logistic(size=len(signal)), [-1.5, 0, 1.5])


def _in_units(data, size, random):
    unit = np.arange(size.rows) % size.units
    return data.assign(y=data["y"] + random.normal(0, 0.5, size.units)[unit], unit=unit)


def _surveyed(data, size, random):
    data = _in_units(data, size, random)
    return data.assign(stratum=data["unit"] // 4, w=random.uniform(1, 5, size.rows))


def _weighted(data, size, random):
    return data.assign(w=random.integers(1, 4, size.rows))


def _as_it_is(data, size, random):
    return data


_SURVEY = (("weights", "w"), ("strata", "stratum"), ("cluster", "unit"))
STUDIES = {
    "linear": Study(_as_it_is),
    "logistic": _family("logistic", lambda signal, random: _grades(signal, random) // 2),
    "poisson": _family("poisson", _counts),
    "quasipoisson": _family("quasipoisson", _overdispersed),
    "negative_binomial": _family("negative_binomial", _overdispersed),
    "gamma": _family("gamma", lambda signal, random: random.gamma(3, np.exp(signal / 2))),
    "ordinal": _family("ordinal", _grades),
    "multinomial": _family("multinomial", _grades),
    "cox": Study(
        lambda data, size, random: censored(data), formula="Surv(time, status) ~ .", by_row=True
    ),
    "precision": Study(_weighted, (("weights", "w"), ("weight_type", "precision"))),
    "frequency": Study(_weighted, (("weights", "w"), ("weight_type", "frequency")), by_row=True),
    "HC3": Study(_as_it_is, (("errors", "HC3"),)),
    "HAC": Study(
        lambda data, size, random: data.assign(day=np.arange(size.rows)),
        (("errors", "HAC"), ("time", "day")),
        by_row=True,
    ),
    "clustered": Study(_in_units, (("cluster", "unit"),), has_units=True),
    "survey": Study(_surveyed, _SURVEY, has_units=True),
    "absorbed": Study(_in_units, (("cluster", "unit"),), "y ~ . | unit", has_units=True),
    "imputed": Study(lambda data, size, random: _with_gaps(data), (("impute", 3),), by_row=True),
}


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
    "command": lambda data: saved(data, 5),
}


class Peer(NamedTuple):
    name: str
    run: Callable[[pd.DataFrame, pd.Series, str], object]
    """It is given the predictors, the outcome and the family."""
    studies: tuple[str, ...] = ("linear",)
    dummies: bool = True


class Job(NamedTuple):
    peer: Peer | None = None
    options: tuple[tuple[str, object], ...] = ()
    function: str | None = None
    """If the job is not named for it."""
    by_row: bool = False
    """Whether the answer needs memory for every row, as residuals, ranks and quantiles do."""
    by_term: bool = False
    """Whether it needs a fit for every term."""


def _of_predictors(name, function, dummies=True):
    return Peer(name, lambda x, y, family: function(x), dummies=dummies)


def _of_pipeline(name, make):
    return Peer(name, lambda x, y, family: make().fit(x, y))


_PLAIN = ("linear", "logistic")
_EXPOSURE = (("exposure", "x1"),)
JOBS = {
    "fit": Job(Peer("glum", peers.glum, _PLAIN, dummies=False)),
    "predict": Job(function="fit", by_row=True),
    "vif": Job(_of_predictors("NumPy one-liner", peers.one_liner)),
    "belsley": Job(_of_predictors("NumPy's SVD", peers.condition_indices)),
    "dependencies": Job(_of_predictors("NumPy's rank", np.linalg.matrix_rank)),
    "check": Job(),
    "describe": Job(_of_predictors("pandas", pd.DataFrame.describe, False), by_row=True),
    "table_one": Job(options=(("by", "arm"), ("tests", True)), function="describe", by_row=True),
    "clusters": Job(),
    "importance": Job(by_term=True),
    "correlations": Job(_of_predictors("NumPy, pandas", peers.both_correlations), by_row=True),
    "commonality": Job(by_term=True),
    "residuals": Job(Peer("statsmodels", peers.cooks_distances, _PLAIN), by_row=True),
    "effects": Job(by_term=True),
    "averages": Job(options=(("of", "x1"),), function="effects"),
    "compare": Job(),
    "sensitivity": Job(options=_EXPOSURE, by_term=True),
    "validate": Job(options=(("resamples", 20),), by_row=True),
    "select": Job(by_term=True),
    "forward": Job(options=(("direction", "forward"),), function="select", by_term=True),
    "stability": Job(options=(("resamples", 20),)),
    "prune": Job(_of_predictors("invert each time", peers.invert_each_time)),
    "center": Job(options=(("variables", ["x1"]),)),
    "combine": Job(options=(("variables", ["x1", "x2"]),)),
    "ridge": Job(_of_pipeline("RidgeCV", peers.ridge)),
    "lasso": Job(_of_pipeline("LassoCV", peers.lasso)),
    "pcr": Job(),
    "pls": Job(),
    "remedies": Job(),
    "report": Job(options=_EXPOSURE, by_row=True),
    "VIFSelector": Job(_of_predictors("invert each time", peers.invert_each_time)),
}


class Case(NamedTuple):
    shape: str
    study: str
    input: str
    job: str

    @property
    def possible(self):
        """One that Unknot refuses is still run, since a refusal should be quick."""
        if self.job == "VIFSelector":  # It takes complete numbers, and only from Python.
            takes = self.input in ("pandas", "polars", "float32") and self.study == "linear"
            return takes and self.shape not in ("levels", "units")
        if self.input == "array":  # Its columns have no names of their own.
            return self.study == "linear"
        return self.shape != "units" or STUDIES[self.study].has_units


@lru_cache(4)
def _frame(size, study):
    data = frame(size.rows, size.columns, "linear", (size.levels, 2))
    data = data.rename(columns={f"g{size.levels}": "g", "g2": "arm"})
    return STUDIES[study].made(data, size, np.random.default_rng(3))


def ours(case, size):
    """The work of a case, down to the text that a user would read."""
    data, job, study = _frame(size, case.study), JOBS[case.job], STUDIES[case.study]
    if case.job == "VIFSelector":
        return partial(VIFSelector().fit, INPUTS[case.input](data.drop(columns=["g", "arm", "y"])))
    given, name = INPUTS[case.input](data), job.function or case.job
    formulas, options = [study.formula], dict(study.options + job.options)
    if case.input == "array":
        formulas = [f"x{given.shape[1]} ~ ."]
        options |= {"by": f"x{given.shape[1] - 1}"} if "by" in options else {}
    if case.job == "predict":
        options["new_data"] = given
    if name == "compare":
        formulas += [formulas[0].replace("~ .", f"~ . - {each}") for each in ("x1", "x2")]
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
            yield f"--{key.replace('_', '-')}"
            if each is not True:
                yield each


def theirs(case, size):
    """The peer's work, or None. Dummies are made beforehand, which favours it."""
    peer = JOBS[case.job].peer
    if peer is None or case.input != "pandas" or case.study not in peer.studies:
        return None
    if size.columns >= size.rows:  # Most peers then fail, or answer another question.
        return None
    data = _frame(size, case.study)
    x = data.drop(columns="y")
    if peer.dummies:
        x = pd.get_dummies(x, drop_first=True, dtype=float)
    return partial(peer.run, x, data["y"], case.study)
