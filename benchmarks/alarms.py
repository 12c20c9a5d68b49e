"""How often `check` alarms on sound models, and how often it finds what was planted.

    python benchmarks/alarms.py [RUNS] [SEED]

All data are simulated. Every cell has RUNS data sets (400 by default), or a quarter as many at
100,000 rows.
"""

import sys
from collections import Counter
from itertools import product

import numpy as np

import unknot as uk

ALARMS = (
    "overlap",
    "dependency",
    "broken_identity",
    "coupling",
    "sign_reversal",
    "influential_rows",
)


def sound_predictors(random, rows, terms, factors):
    """Independent columns with means far from zero, and the terms of a formula on them."""
    data, names = {}, []
    groups = max(1, terms // 5) if factors else 0
    for at in range(terms - groups - factors):
        scale = 10 ** random.uniform(-1, 2)
        draw = random.choice([random.standard_normal, random.random], p=[0.8, 0.2])
        values = scale * (random.uniform(5, 50) + draw(rows))
        data[f"x{at}"] = np.round(values, 2 - int(np.log10(scale)))
        names.append(f"x{at}")
    for at in range(groups):
        levels = random.integers(2, 3 if rows < 100 and terms > 10 else 5)
        shares = random.dirichlet([8] * levels)
        data[f"g{at}"] = random.choice(list("abcd")[:levels], rows, p=shares)
        names.append(f"g{at}")
    if factors:
        names.append(f"x0:{random.choice(['g0', 'x1' if 'x1' in data else 'g0'])}")
    return data, names


def with_outcome(random, data, family, leave=()):
    """An outcome in which about half of the variables have an effect."""
    rows = len(next(iter(data.values())))
    signal = np.zeros(rows)
    for name, values in data.items():
        if name not in leave and random.random() < 0.5:
            column = values == "b" if values.dtype.kind == "U" else values
            signal += random.normal() * (column - column.mean()) / (column.std() or 1)
    signal *= random.uniform(0.3, 1.5) / (signal.std() or 1)
    outcome = {
        "linear": lambda: 100 + signal + random.normal(size=rows),
        "logistic": lambda: (signal + random.logistic(size=rows) > 0).astype(int),
        "poisson": lambda: random.poisson(np.exp(1 + signal / 2)),
    }[family]()
    return data | {"y": outcome}


def check(data, names, family):
    return uk.check(data, f"y ~ {' + '.join(names)}", family=family)


def raised(result, codes):
    return [each for each in result.findings if each.code in codes and each.severity != "note"]


def false_alarms(random, rows, terms, factors, family):
    data, names = sound_predictors(random, rows, terms, factors)
    result = check(with_outcome(random, data, family), names, family)
    codes = {each.code for each in raised(result, ALARMS)}
    return Counter(
        {"ours": bool(codes), "rule": result.table["vif"].max() > 5, **dict.fromkeys(codes, 1)}
    )


def background(random, rows, least=3):
    """Sound predictors to plant something among: up to 12 terms, with four rows or more each."""
    factors = bool(random.integers(2))
    return sound_predictors(
        random, rows, random.integers(least + 2 * factors, min(12, rows // 5) + 1), factors
    )


def planted_group(random, rows, family):
    """Near copies of one measure, or modest correlations that add up to a near-dependency."""
    data, names = background(random, rows)
    size = random.integers(2, 6)
    noise = random.normal(size=(size, rows))
    if size > 2 and random.random() < 0.5:
        noise[-1] = noise[:-1].sum(axis=0) + 0.15 * noise[-1]
    else:
        noise = random.normal(size=rows) + 0.17 * noise
    members = {f"m{at}": 100 + 10 * values for at, values in enumerate(noise)}
    result = check(with_outcome(random, data | members, family), [*names, *members], family)
    return any(set(each.variables) == set(members) for each in raised(result, ["overlap"]))


def planted_identity(random, rows, family):
    """A sum of whole numbers, a weighted sum, or a rounded ratio, with one to three typos."""
    data, names = background(random, rows)
    a, b, c = (np.round(random.normal(mean, mean / 7, rows)) for mean in (75, 170, 40))
    members = [
        {"a": a, "b": b, "total": a + b},
        {"a": a, "b": b, "c": c, "total": a + b + 0.2 * c},
        {"a": a, "b": b, "ratio": np.round(a / (b / 100) ** 2, 1)},
    ][random.integers(3)]
    data = with_outcome(random, data | members, family)
    typos = np.sort(random.choice(rows, random.integers(1, 4), replace=False))
    for row in typos:
        values = data[random.choice(list(members))]
        values[row] = random.choice([values[row] * 10, values[row] + 10, values[row] / 10])
    found = raised(check(data, [*names, *members], family), ["broken_identity"])
    return [(set(each.variables), each.rows) for each in found] == [(set(members), list(typos + 1))]


def planted_coupling(random, rows, family):
    """A change, a reduction, a ratio or a percentage change, in columns with neutral names."""
    data, names = background(random, rows)
    truth = random.normal(100, 12, rows)
    u, v = (
        np.round(truth + random.normal(0, 7, rows) - fall, 1) for fall in (0, random.uniform(0, 10))
    )
    outcome = [v - u, u - v, v / u, np.round(100 * (v - u) / u, 1)][random.integers(4)]
    spare = {f"other{at}": random.normal(50, 5, rows) for at in range(3)}
    result = check(data | spare | {"u": u, "v": v, "y": outcome}, [*names, "u"], family)
    return [each.variables for each in raised(result, ["coupling"])] == [["y", "u"]]


def planted_separation(random, rows, family):
    """A level with no events, or a measure that splits the outcome completely."""
    data, names = sound_predictors(random, rows, 3 if rows < 100 else random.integers(3, 8), False)
    data = with_outcome(random, data, family)
    if family == "poisson" or random.random() < 0.5:
        data["s"] = random.permutation(np.resize(list("abbbbcccc"), rows))
        data["y"][data["s"] == "a"] = 0
        expected = list(np.flatnonzero(data["s"] == "a")[:1000] + 1)
    else:
        data["s"], expected = random.normal(50, 10, rows), []
        data["y"] = (data["s"] > 52).astype(int)
    found = raised(check(data, [*names, "s"], family), ["separation"])
    return [(each.variables, each.rows) for each in found] == [(["s"], expected)]


def covered(random, rows, vif):
    """Whether the bootstrap's interval holds the true VIF of the first of five predictors."""
    values = random.normal(size=(rows, 5))
    values[:, 0] += np.sqrt((vif - 1) / 4) * values[:, 1:].sum(axis=1)
    table = uk.stability(values, resamples=200).table
    return table["ci_low"][0] <= vif <= table["ci_high"][0]


PLANTED = [
    (planted_group, "linear"),
    (planted_group, "logistic"),
    (planted_identity, "linear"),
    (planted_identity, "logistic"),
    (planted_coupling, "linear"),
    (planted_separation, "logistic"),
    (planted_separation, "poisson"),
]


def repeat(trial, runs, seed, rows, *settings):
    count = runs // 4 if rows > 10_000 else runs
    key = [seed, rows, *repr((trial.__name__, settings)).encode()]
    return [trial(np.random.default_rng([*key, run]), rows, *settings) for run in range(count)]


def line(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def report_false_alarms(runs, seed):
    kinds = list(product(("linear", "logistic"), (False, True)))
    kinds.append(("poisson", True))
    line("Rows × terms", *(family + ", factors" * factors for family, factors in kinds))
    line(*["---"] * (len(kinds) + 1))
    overall = Counter()
    for rows, terms in [(30, 3), (30, 10), (30, 20), (100, 5), (100, 20), (1000, 10), (100_000, 8)]:
        cells = []
        for family, factors in kinds:
            results = repeat(false_alarms, runs, seed, rows, terms, factors, family)
            total = sum(results, Counter())
            overall += total + Counter(sets=len(results))
            cells.append(f"{total['ours'] / len(results):.1%} ({total['rule'] / len(results):.0%})")
        line(f"{rows:,} × {terms}", *cells)
    sets = overall.pop("sets")
    print(
        f"\nOf {sets:,}:",
        ", ".join(f"{key} {n / sets:.2%}" for key, n in overall.most_common()),
        "\n",
    )


def report_detection(runs, seed):
    sizes = (30, 60, 200, 2000, 20_000)
    line("Planted", *(f"{rows:,} rows" for rows in sizes))
    line(*["---"] * (len(sizes) + 1))
    for trial, family in PLANTED:
        rates = (np.mean(repeat(trial, runs, seed, rows, family)) for rows in sizes)
        line(
            f"{trial.__name__.removeprefix('planted_')}, {family}",
            *(f"{each:.1%}" for each in rates),
        )


def report_coverage(runs, seed):
    vifs = (1, 1.1, 2, 10, 100)
    line("True VIF", *vifs)
    line(*["---"] * (len(vifs) + 1))
    for rows in (30, 200):
        rates = (np.mean(repeat(covered, runs, seed, rows, vif)) for vif in vifs)
        line(f"{rows} rows", *(f"{each:.0%}" for each in rates))


if __name__ == "__main__":
    runs, seed = map(int, [*sys.argv[1:], *["400", "1"][len(sys.argv) - 1 :]])
    report_false_alarms(runs, seed)
    report_detection(runs, seed)
    print()
    report_coverage(runs, seed)
