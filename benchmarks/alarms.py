"""How often `check` alarms on sound models, and how often it finds what was planted.

    python benchmarks/alarms.py [RUNS] [SEED] [--only PART] [--rows N ...] [--family NAME ...]
                                [--margin NAME ...] [--planted NAME ...] [--show]

All data are simulated. A cell has RUNS data sets, or a quarter as many from 10,000 rows. On a
sound model any finding above a note is a false alarm, except a true statement that rows or events
are too few, or that the outcome is separated, which is counted apart.
"""

import argparse
from collections import Counter, defaultdict
from itertools import product

import numpy as np
from scipy import stats
from scipy.signal import lfilter

import unknot as uk

SIZES = (50, 200, 1000, 10_000)
FAMILIES = (
    *("linear", "logistic", "poisson", "negative_binomial"),
    *("risk_ratio", "ordinal", "multinomial", "cox"),
)
"""`risk_ratio` is the Poisson family with an outcome of 0 and 1."""
TRUE_OF_THE_SAMPLE = {"too_few_rows", "separation"}
"""These count rows or solve a linear program, so they cannot be false."""

MARGINS = {
    "normal": lambda z: z,
    "skewed": lambda z: np.exp(0.7 * z),
    "heavy-tailed": lambda z: stats.t.ppf(stats.norm.cdf(z), 4),
    "zero-inflated": lambda z: np.where(z < 0, 0, np.expm1(0.7 * z)),
    "rare-binary": lambda z: (z > np.quantile(z, 0.9)) * 1.0,
    "likert": lambda z: np.digitize(z, [-1.3, -0.5, 0.3, 1.1]) + 1.0,
}


def sound_predictors(random, rows, terms, factors, margin="normal", r=0.0):
    """Columns from normals that all correlate at r. A fifth are factors, if there are any."""
    latent = np.sqrt(r) * random.normal(size=rows) + np.sqrt(1 - r) * random.normal(
        size=(terms, rows)
    )
    groups = max(1, terms // 5) if factors else 0
    data = {}
    for at, z in enumerate(latent[groups:]):
        values = MARGINS[margin](z)
        if margin == "rare-binary" and at % 2:  # Such a column is seldom the only kind.
            values = z
        if len(np.unique(values)) > 5:
            shift = random.uniform(5, 50) if values.min() < 0 else 0
            scale = 10 ** random.uniform(-1, 2)
            values = np.round(scale * (shift + values), 2 - int(np.log10(scale)))
        data[f"x{at}"] = values
    for at, z in enumerate(latent[:groups]):
        cuts = np.cumsum(random.dirichlet([20] * random.integers(2, 5)))[:-1]
        data[f"g{at}"] = np.array(list("abcd"))[np.digitize(z, np.quantile(z, cuts))]
    return data


def with_outcome(random, data, family):
    """An outcome of the model's own family, in which about half of the variables have an effect."""
    rows = len(next(iter(data.values())))
    signal = np.zeros(rows)
    for values in data.values():
        if random.random() < 0.5:
            column = values == "b" if values.dtype.kind == "U" else values
            signal += random.normal() * (column - column.mean()) / (column.std() or 1)
    signal *= random.uniform(0.3, 1.5) / (signal.std() or 1)
    if family == "cox":
        return data | censored_times(random, signal)
    log_mean = 1 + signal * min(0.5, 5 / (signal.max() or 1))
    outcome = {
        "linear": lambda: 100 + signal + random.normal(size=rows),
        "logistic": lambda: (signal + random.logistic(size=rows) > 0).astype(int),
        "poisson": lambda: random.poisson(np.exp(log_mean)),
        "negative_binomial": lambda: random.poisson(np.exp(log_mean) * random.gamma(2, 0.5, rows)),
        "risk_ratio": lambda: random.binomial(
            1, 0.4 * np.exp(0.8 * signal / abs(signal).max(initial=1))
        ),
        "ordinal": lambda: np.digitize(signal + random.logistic(size=rows), [-1.3, 0, 1.3]) + 1,
        "multinomial": lambda: best_of_three(random, signal),
    }[family]()
    return data | {"y": outcome}


def best_of_three(random, signal):
    """Of utilities with Gumbel errors, which is the multinomial logit."""
    utilities = np.outer(signal, [0, 1, -0.5]) + random.gumbel(size=(len(signal), 3))
    return np.array(list("pqr"))[utilities.argmax(axis=1)]


def censored_times(random, signal):
    """Weibull times with proportional hazards, of which about a third are censored at random."""
    times = (random.exponential(size=len(signal)) / np.exp(signal)) ** (1 / random.uniform(0.8, 2))
    ends = random.uniform(0, 3, len(signal))
    return {"y": np.ceil(365 * np.minimum(times, ends)), "status": (times <= ends) * 1}


def check(data, family, leave=(), **question):
    names = [name for name in data if name not in ("y", "status", *leave)]
    outcome = "Surv(y, status)" if family == "cox" else "y"
    family = "poisson" if family == "risk_ratio" else family
    return uk.check(data, f"{outcome} ~ {' + '.join(names)}", family=family, **question)


def raised(result, *codes):
    above = [each for each in result.findings if each.severity != "note"]
    return [each for each in above if each.code in codes or not codes]


def sound_model(random, rows, family, margin):
    """Ten terms. Half of the models have factors, and half an exposure."""
    factors, exposure = random.integers(2, size=2)
    data = sound_predictors(random, rows, 10, factors, margin, random.uniform(0.3, 0.6))
    data, unused = with_outcome(random, data, family), bystanders(random, rows)
    return check(data | unused, family, unused, exposure="x0" if exposure else None)


def bystanders(random, rows):
    """Ids, categories and dates that have nothing to do with the model."""
    return {
        "patient_id": np.arange(rows) // random.integers(2, 6),
        "site": random.integers(random.integers(5, 30), size=rows),
        "code": random.permutation(rows) // 3,
        "job": random.choice([f"job {at}" for at in range(25)], rows),
        "date": np.datetime64("2000-01-01") + random.permutation(rows),
    }


def background(random, rows):
    """Sound predictors to plant something among: up to 12 terms, with five rows or more each."""
    factors = random.integers(2)
    terms = random.integers(3 + factors, min(12, rows // 5) + 1)
    return sound_predictors(random, rows, terms, factors, r=random.uniform(0, 0.3))


def planted_group(random, rows, family):
    """Near copies, or modest correlations that add up. Where it costs nothing, it is a note."""
    size = random.integers(2, 6)
    noise = random.normal(size=(size, rows))
    if size > 2 and random.random() < 0.5:
        noise[-1] = noise[:-1].sum(axis=0) + 0.15 * noise[-1]
    else:
        noise = random.normal(size=rows) + 0.17 * noise
    members = {f"m{at}": 100 + 10 * values for at, values in enumerate(noise)}
    result = check(with_outcome(random, background(random, rows) | members, family), family)
    return any(f.code == "overlap" and set(f.variables) == set(members) for f in result.findings)


def planted_identity(random, rows, family):
    """A sum of whole numbers, a weighted sum, or a rounded ratio, with one to three typos."""
    a, b, c = (np.round(random.normal(mean, mean / 7, rows)) for mean in (75, 170, 40))
    members = [
        {"a": a, "b": b, "total": a + b},
        {"a": a, "b": b, "c": c, "total": a + b + 0.2 * c},
        {"a": a, "b": b, "ratio": np.round(a / (b / 100) ** 2, 1)},
    ][random.integers(3)]
    data = with_outcome(random, background(random, rows) | members, family)
    typos = np.sort(random.choice(rows, random.integers(1, 4), replace=False))
    for row in typos:
        values = data[random.choice(list(members))]
        values[row] = random.choice([values[row] * 10, values[row] + 10, values[row] / 10])
    found = raised(check(data, family), "broken_identity")
    return [(set(each.variables), each.rows) for each in found] == [(set(members), list(typos + 1))]


def planted_coupling(random, rows, family):
    """A change, a reduction, a ratio or a percentage change, in columns with neutral names."""
    truth = random.normal(100, 12, rows)
    u, v = (
        np.round(truth + random.normal(0, 7, rows) - fall, 1) for fall in (0, random.uniform(0, 10))
    )
    outcome = [v - u, u - v, v / u, np.round(100 * (v - u) / u, 1)][random.integers(4)]
    spare = {f"other{at}": random.normal(50, 5, rows) for at in range(3)} | {"v": v}
    result = check(background(random, rows) | spare | {"u": u, "y": outcome}, family, spare)
    return [each.variables for each in raised(result, "coupling")] == [["y", "u"]]


def planted_separation(random, rows, family):
    """A level with no events, or a measure that splits the outcome completely."""
    terms = 3 if rows < 100 else random.integers(3, 8)
    data = with_outcome(random, sound_predictors(random, rows, terms, False), family)
    if family == "poisson" or random.random() < 0.5:
        data["s"] = random.permutation(np.resize(list("abbbbcccc"), rows))
        data["y"][data["s"] == "a"] = 0
        expected = list(np.flatnonzero(data["s"] == "a")[:1000] + 1)
    else:
        data["s"], expected = random.normal(50, 10, rows), []
        data["y"] = (data["s"] > 52).astype(int)
    found = raised(check(data, family), "separation")
    return [(each.variables, each.rows) for each in found] == [(["s"], expected)]


def planted_outliers(random, rows, family):
    """Three to eight rows, far out together and off the line, that move a slope by 5 errors."""
    data = with_outcome(random, background(random, rows), family)
    count = random.integers(3, min(8, rows // 10) + 1)
    bad = random.choice(rows, count, replace=False)
    x = data["x0"]
    x[bad] = x.mean() + x.std() * random.normal(8, 0.2, count)
    offset = max(8, 5 * np.sqrt(rows) * (rows + 64 * count) / (8 * count * rows))
    data["y"][bad] = data["y"].mean() + data["y"].std() * random.normal(offset + 8, 0.2, count)
    found = raised(check(data, family), "influential_rows", "suspect_values")
    return any(set(bad + 1) <= set(each.rows) and len(each.rows) <= count + 2 for each in found)


def planted_code(random, rows, family):
    """A code for missing, in some rows of one to three columns."""
    data = with_outcome(random, background(random, rows), family)
    code = random.choice([-999, -99, -200, 9999])
    bad = random.choice(rows, max(3, int(rows * random.uniform(0.02, 0.1))), replace=False)
    names = [f"x{at}" for at in range(random.integers(1, 4))]
    for name in names:
        data[name] = np.round(50 + 10 * stats.zscore(data[name]), 1)
        data[name][bad] = code
    found = raised(check(data, family), "suspect_values")
    return set(names) <= {name for each in found for name in each.variables}


def planted_square(random, rows, family):
    """A stored square must be named as one, and not be taken for collinearity."""
    years = random.integers(1, 40, rows) + random.choice([0.0, 18.0])
    members = {"u": years, "v": years**2 / random.choice([1, 100])}
    result = check(with_outcome(random, background(random, rows) | members, family), family)
    about = [each for each in result.findings if set(each.variables) == set(members)]
    return [(each.code, each.severity) for each in about] == [("coding", "note")]


def planted_composition(random, rows, family):
    """Three to six rounded percentages, which may leave a trace unmeasured."""
    size = random.integers(3, 7)
    totals = 100 - random.integers(2) * random.gamma(4, 0.1, (rows, 1))
    shares = totals * random.dirichlet(random.uniform(3, 20, size), rows)
    members = {f"m{at}": np.round(values, 1) for at, values in enumerate(shares.T)}
    result = check(with_outcome(random, background(random, rows) | members, family), family)
    about = [each for each in result.findings if set(each.variables) == set(members)]
    return any("composition" in (each.message + each.advice).lower() for each in about)


def planted_id(random, rows, family):
    """Four rows a unit, shuffled, which share the exposure and half the variance of the error."""
    data, unit = background(random, rows), random.permutation(rows) // 4
    exposure, effect = random.normal(size=(2, rows))[:, unit]
    error = (effect + random.normal(size=rows)) / 2**0.5
    y = 0.3 * exposure + error
    data |= {"x0": exposure, "u": unit, "y": y if family == "linear" else (y > 0) * 1}
    found = raised(check(data, family, ["u"], exposure="x0"), "dependent_rows")
    return [each.variables[0] for each in found] == ["u"]


def planted_series(random, rows, family):
    """The exposure and the error each have an autocorrelation of 0.7."""
    exposure, error = lfilter([1], [1, -0.7], random.normal(size=(2, rows)))
    data = background(random, rows) | {"x0": exposure, "y": exposure + error}
    data["date"] = np.datetime64("2000-01-01") + np.arange(rows)
    return bool(raised(check(data, family, ["date"], exposure="x0"), "dependent_rows"))


def planted_censoring(random, rows, family):
    data = background(random, rows)
    followed = censored_times(random, 0.5 * stats.zscore(data["x0"]))
    formula = f"time ~ {' + '.join(data)}"
    result = uk.check(data | {"time": followed["y"], "status": followed["status"]}, formula)
    return [each.variables for each in raised(result, "outcome_type")] == [["time", "status"]]


def outcome_kinds(random, rows, family):
    """Of another family's outcome in a linear model. Where that costs nothing, it is a note."""
    result = check(with_outcome(random, background(random, rows), family), "linear")
    return [each.evidence["kind"] for each in result.findings if each.code == "outcome_type"]


def planted_counts(random, rows, family):
    return outcome_kinds(random, rows, "negative_binomial") == ["count_outcome"]


def planted_scale(random, rows, family):
    return outcome_kinds(random, rows, "ordinal") == ["ordered_codes"]


PLANTED = {
    "id": (planted_id, "linear", "logistic"),
    "series": (planted_series, "linear"),
    "group": (planted_group, "linear", "logistic"),
    "identity": (planted_identity, "linear", "logistic"),
    "coupling": (planted_coupling, "linear"),
    "separation": (planted_separation, "logistic", "poisson"),
    "outliers": (planted_outliers, "linear"),
    "code": (planted_code, "linear"),
    "square": (planted_square, "linear"),
    "composition": (planted_composition, "linear"),
    "censoring": (planted_censoring, "linear"),
    "counts": (planted_counts, "linear"),
    "scale": (planted_scale, "linear"),
}


def covered(random, rows, vif):
    """Whether the bootstrap's interval holds the true VIF of the first of five predictors."""
    values = random.normal(size=(rows, 5))
    values[:, 0] += np.sqrt((vif - 1) / 4) * values[:, 1:].sum(axis=1)
    table = uk.stability(values, resamples=200).table
    return table["ci_low"][0] <= vif <= table["ci_high"][0]


def repeat(trial, asked, rows, *settings):
    count = max(asked.runs // 4, 1) if rows >= 10_000 else asked.runs
    key = [asked.seed, rows, *repr((trial.__name__, settings)).encode()]
    return (trial(np.random.default_rng([*key, run]), rows, *settings) for run in range(count))


def line(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*cells):
    print()
    line(*cells)
    line(*["---"] * len(cells))


def report_false_alarms(asked):
    """By size and family, and then by margin, so that a printed cell pools several of RUNS."""
    tallies = defaultdict(Counter)
    for rows, family, margin in product(asked.rows, asked.family, asked.margin):
        for run, result in enumerate(repeat(sound_model, asked, rows, family, margin)):
            codes = {each.code for each in raised(result)}
            counts = Counter(codes, sets=1, false=bool(codes - TRUE_OF_THE_SAMPLE))
            counts["some VIF > 5"] = result.table["vif"].max() > 5
            for key in ("all", (rows, family), (rows, margin)):
                tallies[key] += counts
            for each in raised(result) if asked.show else ():
                if each.code not in TRUE_OF_THE_SAMPLE:
                    print(rows, family, margin, run, each.severity, each.code, each.headline)
    for kinds in (asked.family, asked.margin):
        heading("Rows", *kinds)
        for rows in asked.rows:
            cells = (tallies[rows, kind] for kind in kinds)
            line(f"{rows:,}", *(f"{each['false'] / each['sets']:.1%}" for each in cells))
    total = tallies["all"]
    sets, false = total.pop("sets"), total.pop("false", 0)
    shares = {key: f"{key} {count / sets:.2%}" for key, count in total.most_common()}
    apart = [shares.pop(key) for key in [*shares] if key in {*TRUE_OF_THE_SAMPLE, "some VIF > 5"}]
    print(f"\nFalse alarms in {false / sets:.2%} of {sets:,}: {', '.join(shares.values())}")
    print(f"Counted apart: {', '.join(apart)}")


def report_detection(asked):
    heading("Planted", *(f"{rows:,} rows" for rows in asked.rows))
    for name in asked.planted:
        trial, *families = PLANTED[name]
        for family in (each for each in families if each in asked.family):
            rates = (np.mean([*repeat(trial, asked, rows, family)]) for rows in asked.rows)
            line(f"{name}, {family}", *(f"{each:.1%}" for each in rates))


def report_coverage(asked):
    vifs = (1, 1.1, 2, 10, 100)
    heading("True VIF", *vifs)
    for rows in (30, 200):
        rates = (np.mean([*repeat(covered, asked, rows, vif)]) for vif in vifs)
        line(f"{rows} rows", *(f"{each:.0%}" for each in rates))


PARTS = {"sound": report_false_alarms, "planted": report_detection, "coverage": report_coverage}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("runs", nargs="?", type=int, default=40)
    parser.add_argument("seed", nargs="?", type=int, default=1)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=["sound", "planted"])
    parser.add_argument("--rows", nargs="+", type=int, default=SIZES)
    for flag, choices in (("--family", FAMILIES), ("--margin", MARGINS), ("--planted", PLANTED)):
        parser.add_argument(flag, nargs="+", choices=choices, default=list(choices))
    parser.add_argument("--show", action="store_true", help="print each false alarm")
    asked = parser.parse_args()
    for part in asked.only:
        PARTS[part](asked)
