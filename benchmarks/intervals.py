"""How often a 95% interval holds the true slope, under each study design.

    python benchmarks/intervals.py [RUNS] [SEED] [--only DESIGN ...] [--families FAMILY ...]

All data are simulated. The target is 93 to 97%, and with 1,000 runs chance alone moves a figure by
up to 1.4 points. A design is a function in DESIGNS, from a generator and a family to the data and
the model's options. The slope of x is SLOPE in the population.
"""

import argparse

import numpy as np
import pandas as pd
from scipy import stats
from scipy.signal import lfilter
from timing import print_header, print_row

import unknot as uk

SLOPE = 0.4
IMPUTATIONS = 5
FAMILIES = ("linear", "logistic", "poisson")
OTHER_FAMILIES = ("negative_binomial", "ordinal", "multinomial", "cox")
LAST_SEEN = -0.3
"""For a Cox model y is minus the log of a time, and follow-up ends here."""


def cases(random, family, groups):
    """Predictors and errors are correlated within groups. Each outcome's own law is the model's."""

    def normal(share):
        common = random.normal(size=groups.max() + 1)[groups]
        return share**0.5 * common + (1 - share) ** 0.5 * random.normal(size=len(groups))

    return with_outcome(family, normal(0.3), normal(0), normal(0.2)).assign(group=groups)


def with_outcome(family, x, z, error):
    """From three standard normal columns."""
    z = z + 0.5 * x
    y = quantile(family, SLOPE * x - 0.3 * z, stats.norm.cdf(error))
    return pd.DataFrame({"x": x, "z": z, "y": y})


def quantile(family, signal, rank):
    """Of the outcome. In a multinomial model the signal is that of the first equation."""
    signal = np.asarray(signal)
    match family:
        case "linear":
            return signal + stats.norm.ppf(rank)
        case "logistic":
            return (signal + stats.logistic.ppf(rank) > 0).astype(int)
        case "poisson":
            return stats.poisson.ppf(rank, np.exp(signal))
        case "negative_binomial":
            return stats.nbinom.ppf(rank, 2, 2 / (2 + np.exp(1 + signal)))
        case "ordinal":
            return np.digitize(signal + stats.logistic.ppf(rank), [-1, 0, 1])
        case "multinomial":
            odds = np.cumsum(np.exp(np.outer([0, 1, -0.5], signal)), axis=0)
            return (rank > odds / odds[-1]).sum(axis=0)
        case "cox":
            return np.maximum(signal - np.log(-np.log(rank)), LAST_SEEN)


def sampled(random, data):
    """Each row is kept with a chance that depends on its outcome, so that the weights matter."""
    chance = np.where((data.y > data.y.mean()) & (data.x > 0), 0.9, 0.3)
    chance = chance * random.uniform(0.6, 1, len(data))
    return data.assign(w=1 / chance)[random.random(len(data)) < chance]


def independent_rows(random, family):
    return cases(random, family, np.arange(300)), {}


def clusters(random, family):
    return cases(random, family, np.arange(600) // 6), {"cluster": "group"}


def precision_weights(random, family):
    """Each row is the mean of some cases with the same predictors."""
    if family in OTHER_FAMILIES:
        return None
    data = cases(random, family, np.arange(200)).assign(w=random.integers(1, 30, 200))
    signal = SLOPE * data.x - 0.3 * data.z
    if family == "linear":
        totals = random.normal(signal * data.w, np.sqrt(data.w))
    elif family == "logistic":
        totals = random.binomial(data.w, stats.logistic.cdf(signal))
    else:
        totals = random.poisson(data.w * np.exp(signal))
    return data.assign(y=totals / data.w), {"weights": "w"}


def frequency_weights(random, family):
    """A table of counts. The outcome of a linear model is rounded, which does not bias it."""
    x, z = random.integers(3, size=(2, 600))
    signal = SLOPE * x - 0.3 * z
    if family in OTHER_FAMILIES:
        return None
    draws = {
        "linear": random.normal(signal).round(),
        "logistic": random.binomial(1, stats.logistic.cdf(signal)),
        "poisson": random.poisson(np.exp(signal)),
    }
    table = pd.DataFrame({"x": x, "z": z, "y": draws[family]}).value_counts().reset_index()
    return table, {"weights": "count", "weight_type": "frequency"}


def sampling_weights(random, family):
    data = sampled(random, cases(random, family, np.arange(2_000)))
    return data, {"weights": "w", "weight_type": "sampling"}


def survey(random, family):
    """Three units of about 15 rows in each of 20 strata."""
    data = sampled(random, cases(random, family, np.arange(2_400) // 40))
    data = data.assign(stratum=data.group // 3, unit=data.group % 3)
    return data, {"weights": "w", "strata": "stratum", "cluster": "unit"}


def survey_domain(random, family):
    """A part of that survey which some units have no row of."""
    data, options = survey(random, family)
    share = random.choice([0, 0.5, 0.9], 60, p=[0.15, 0.45, 0.4])[data.group]
    return data.assign(inside=random.random(len(data)) < share), options | {"subset": "inside"}


def with_gaps(random, data, *names):
    """About 30% of each is missing at random: more where the outcome is high."""
    chance = stats.logistic.cdf(0.8 * stats.zscore(data.y) - 1)
    gaps = {name: data[name].mask(random.random(len(data)) < chance) for name in names}
    return data.assign(**gaps)


def drawn(random, family, signal):
    if family == "linear":
        return random.normal(signal)
    if family == "logistic":
        return random.binomial(1, stats.logistic.cdf(signal))
    if family == "poisson":
        return random.poisson(np.exp(signal))
    return quantile(family, signal, random.random(len(signal)))


def imputed(random, family):
    return with_gaps(random, cases(random, family, np.arange(500)), "x", "z"), {
        "impute": IMPUTATIONS
    }


def imputed_interaction(random, family):
    data = cases(random, family, np.arange(500)).eval("z = z / 2")
    data["y"] = drawn(random, family, 0.3 * data.x - 0.3 * data.z + SLOPE * data.x * data.z)
    options = {"formula": "y ~ x * z", "impute": IMPUTATIONS, "coefficient": "x:z"}
    return with_gaps(random, data, "x", "z"), options


def imputed_factor(random, family):
    data = cases(random, family, np.arange(500))
    data["g"] = pd.cut(
        data.z + random.logistic(size=500), [-np.inf, -1, 1, np.inf], labels=[*"abc"]
    )
    data["y"] = drawn(
        random, family, 0.3 * data.x + SLOPE * (data.g == "b") - 0.3 * (data.g == "c")
    )
    options = {"formula": "y ~ x + z + g", "impute": IMPUTATIONS, "coefficient": "gb"}
    return with_gaps(random, data, "x", "g"), options


def imputed_clusters(random, family):
    data, options = clusters(random, family)
    return with_gaps(random, data, "x"), options | {"impute": IMPUTATIONS}


def imputed_survey(random, family):
    data, options = survey(random, family)
    return with_gaps(random, data, "x"), options | {"impute": IMPUTATIONS}


def absorbed_effects(random, family):
    """An unbalanced panel with singletons, whose effects confound x and whose errors persist."""
    if family != "linear":
        return None
    x, z, error = random.normal(size=(3, 80, 8))
    for year in range(1, 8):
        x[:, year] += 0.6 * x[:, year - 1]
        error[:, year] += 0.6 * error[:, year - 1]
    effects = random.normal(size=(80, 1)) + random.normal(size=8)
    x += effects
    firm, year = np.indices(x.shape)
    columns = {"x": x, "z": z, "y": SLOPE * x - 0.3 * z + effects + error}
    data = pd.DataFrame({k: v.ravel() for k, v in (columns | {"firm": firm, "year": year}).items()})
    seen = random.random(x.shape) < random.uniform(0.1, 1, (80, 1))
    return data[seen.ravel()], {"formula": "y ~ x + z | firm + year", "cluster": "firm"}


def imputed_panel(random, family):
    """Two waves, with effects that oppose the slope."""
    if family != "linear":
        return None
    data = cases(random, family, np.arange(600) // 2)
    effects = random.normal(size=300)[data.group]
    data = data.assign(x=data.x + 2 * effects, y=data.y - 2 * effects)
    options = {"formula": "y ~ x + z | group", "cluster": "group", "impute": IMPUTATIONS}
    return with_gaps(random, data, "x"), options


def two_way_clusters(random, family):
    """A panel of 50 units in 50 periods, each of which shares part of x and of the error."""
    unit, period = np.divmod(np.arange(2_500), 50)

    def normal():
        units, periods = random.normal(size=(2, 50))
        return 0.2**0.5 * (units[unit] + periods[period]) + random.normal(0, 0.6**0.5, 2_500)

    data = with_outcome(family, normal(), random.normal(size=2_500), normal())
    return data.assign(unit=unit, period=period), {"cluster": ["unit", "period"]}


def few_clusters(random, family):
    """Ten, of 5 to 50 rows, with no correction."""
    groups = np.repeat(np.arange(10), np.arange(5, 55, 5))
    return cases(random, family, groups), {"cluster": "group"}


def few_clusters_cr2(random, family):
    data, options = few_clusters(random, family)
    return None if family in OTHER_FAMILIES[1:] else (data, options | {"errors": "HC2"})


def few_clusters_cr3(random, family):
    data, options = few_clusters(random, family)
    return None if family in OTHER_FAMILIES[1:] else (data, options | {"errors": "HC3"})


def series(random, family, rows=500, persistence=0.5):
    """The predictors and the error are each autoregressive."""
    shocks = random.normal(0, (1 - persistence**2) ** 0.5, (3, rows + 50))
    x, z, error = lfilter([1], [1, -persistence], shocks)[:, 50:]
    return with_outcome(family, x, z, error), {"errors": "HAC"}


def short_persistent_series(random, family):
    return series(random, family, 100, 0.8)


DESIGNS = {
    each.__name__: each
    for each in (
        independent_rows,
        clusters,
        precision_weights,
        frequency_weights,
        sampling_weights,
        survey,
        survey_domain,
        imputed,
        imputed_interaction,
        imputed_factor,
        imputed_clusters,
        imputed_survey,
        imputed_panel,
        absorbed_effects,
        two_way_clusters,
        few_clusters,
        few_clusters_cr2,
        few_clusters_cr3,
        series,
        short_persistent_series,
    )
}


def covers(design, family, random):
    """A design may give a `formula`, and a `coefficient` other than x, among its options."""
    data, options = design(random, family)
    name = options.pop("coefficient", "x")
    formula = options.pop("formula", "y ~ x + z")
    if family == "cox":
        formula = formula.replace("y ~", f"Surv(exp(-y), y > {LAST_SEEN}) ~")
    table = uk.fit(data, formula, family=family, **options).table
    row = table[table["name"] == name].iloc[0]
    return row.ci_low <= SLOPE <= row.ci_high


def coverage(design, family, runs, seed):
    if design(np.random.default_rng(seed), family) is None:
        return "not offered"
    random = np.random.default_rng(seed)
    share = np.mean([covers(design, family, random) for _ in range(runs)])
    return f"{share:.1%}" if 0.93 <= share <= 0.97 else f"{share:.1%}, missed"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("runs", nargs="?", type=int, default=1_000)
    parser.add_argument("seed", nargs="?", type=int, default=1)
    parser.add_argument("--only", nargs="+", choices=DESIGNS, default=list(DESIGNS))
    parser.add_argument(
        "--families", nargs="+", choices=FAMILIES + OTHER_FAMILIES, default=FAMILIES
    )
    asked = parser.parse_args()
    print_header("Design", *asked.families)
    for name in asked.only:
        figures = (coverage(DESIGNS[name], each, asked.runs, asked.seed) for each in asked.families)
        print_row(name.replace("_", " "), *figures)
