"""How often `check` names the one fault that was planted, and how often it blames something else.

    python benchmarks/causes.py [RUNS] [SEED] [--fault NAME ...] [--rows N ...] [--show]

All data are simulated. Each has sound predictors of one margin, one clear fault, and half the time
an exposure. A third of the files are sorted by a predictor. A finding of another kind than the
fault's is a wrong cause if it is above a note.
"""

import argparse
from collections import Counter
from dataclasses import dataclass, field
from itertools import product

import numpy as np
from alarms import TRUE_OF_THE_SAMPLE, heading, line, raised, sound_predictors
from scipy import stats
from scipy.signal import lfilter

import unknot as uk

SIZES = (60, 250, 1500)
_FURTHEST = 8
"""SDs of the error, by which a fault may move a row. A count would otherwise run to millions."""
CURVE = {"curvature", "calibration"}
SERIAL = {"autocorrelation", "common_trend", "spurious_regression"}
CLUSTERS = {"repeated_units", "serial_within_units"}


@dataclass
class Study:
    """A sound study, for a fault to change."""

    random: np.random.Generator
    family: str
    predictors: dict
    signal: np.ndarray
    noise: np.ndarray
    unused: dict = field(default_factory=dict)
    outcome: np.ndarray | None = None

    @property
    def rows(self):
        return len(self.signal)

    def z(self, name):
        return stats.zscore(self.predictors[name])

    def add(self, effect, size=(0.7, 1.3)):
        """In SDs of the error, which has less room on a log scale, and more on a logit scale."""
        unit = {"linear": 1, "logistic": 1.5, "poisson": 0.4, "cox": 0.8}[self.family]
        effect = stats.zscore(effect) * self.random.uniform(*size) * self.random.choice([-1, 1])
        self.signal = self.signal + unit * effect / max(1, abs(effect).max() / _FURTHEST)

    def drawn(self):
        if self.outcome is not None:
            return {"y": self.outcome}
        if self.family == "cox":
            times = self.random.exponential(size=self.rows) / np.exp(self.signal)
            ends = self.random.uniform(0, 5, self.rows)
            return {"y": np.ceil(365 * np.minimum(times, ends)), "status": (times <= ends) * 1}
        if self.family == "poisson":
            return {"y": self.random.poisson(np.exp(1.5 + self.signal))}
        if self.family == "logistic":
            return {"y": (self.signal + self.random.logistic(size=self.rows) > 0) * 1}
        return {"y": np.round(50 + 5 * (self.signal + self.noise), 2)}

    def dated(self):
        months = np.datetime64("1900-01") + np.arange(self.rows)
        self.unused["date"] = months.astype("datetime64[D]")


def either(study):
    return study.random.choice(["x0", "x1"])


def nothing(study):
    return set()


def square(study):
    study.add((study.z(either(study)) - study.random.uniform(-1, 1)) ** 2)
    return CURVE


def plateau(study):
    study.add(np.minimum(study.z(either(study)), 0), (1.5, 2.5))
    return CURVE


def step(study):
    study.add(study.z(either(study)) > study.random.uniform(-0.5, 0.5), (1.5, 2.5))
    return CURVE


def interaction(study):
    study.add(study.z("x0") * study.z("arm"))
    return {"interaction"}


def product_of_amounts(study):
    study.add(study.z("x0") * study.z("x1"))
    return {"interaction"}


def multiplicative(study):
    """Whichever pattern shows it, the advice must be the logarithm."""
    scale = study.random.uniform(0.5, 0.9)
    study.outcome = np.round(100 * np.exp(scale * (study.signal + study.noise)), 2)
    return {"log"}


def unequal_arms(study):
    study.predictors["x0"] = (study.random.random(study.rows) < 0.25) * 1.0
    study.noise *= np.where(study.predictors["x0"], 3, 1)
    return {"unequal_variance"}


def fanning(study):
    study.noise *= np.exp(0.6 * np.clip(study.z("x0"), -2.5, 2.5))
    return {"unequal_variance"}


def floor(study):
    latent = study.signal + study.noise
    study.outcome = np.round(np.maximum(latent - np.quantile(latent, 0.35), 0) * 10, 2)
    return {"floor_effect"}


def outlier(study):
    row = np.argsort(study.z("x0"))[-2]
    study.noise[row] = study.random.choice([-1, 1]) * 3 * study.rows**0.5
    return {"influential_rows", "suspect_values"}


def slipped_decimal(study):
    study.add(study.z("x0"), (0.4, 0.6))
    study.predictors["x0"] = np.round(70 + 10 * study.z("x0"), 1)
    study.predictors["x0"][study.random.integers(study.rows)] *= 10
    return {"influential_rows", "suspect_values"}


def clusters(study):
    """Patients with five visits each, who share the exposure."""
    patient = np.arange(study.rows) // 5
    exposure, effect = study.random.normal(size=(2, study.rows))[:, patient]
    study.predictors["x0"] = np.round(50 + 10 * exposure, 1)
    study.add(effect, (1, 1.5))
    study.unused |= {"patient_id": patient + 1, "visit": np.arange(study.rows) % 5 + 1}
    return CLUSTERS


def slow(study, r):
    return stats.zscore(lfilter([1], [1, -r], study.random.normal(size=study.rows)))


def autocorrelation(study):
    study.dated()
    study.predictors["x0"] = np.round(50 + 10 * slow(study, 0.8), 1)
    study.add(slow(study, 0.85), (1.5, 2.5))
    return SERIAL


def random_walks(study):
    study.dated()
    study.predictors["x0"] = np.round(50 + 10 * slow(study, 1), 1)
    study.add(slow(study, 1), (3, 5))
    return SERIAL


def change_of_level(study):
    """It comes at one time, and the exposure drifts."""
    study.dated()
    study.predictors["x0"] = np.round(50 + 10 * slow(study, 0.95), 1)
    study.add(np.arange(study.rows) > study.rows * study.random.uniform(0.3, 0.7), (1.5, 2.5))
    return SERIAL


def curve_in_time(study):
    """The time is a predictor, and its effect levels off."""
    study.predictors["year"] = 500 + np.arange(study.rows)
    study.add(np.log(np.linspace(0.02, 1, study.rows)), (3, 5))
    return CURVE


def few_sites(study):
    """The exposure is a feature of each of 20 sites, which also differ by chance."""
    site = study.random.integers(20, size=study.rows)
    exposure, effect = study.random.normal(size=(2, 20))[:, site]
    study.predictors["x0"] = np.round(50 + 10 * exposure, 1)
    study.add(effect, (1, 1.5))
    study.unused["site"] = site + 1
    return CLUSTERS


def growth(study):
    """Subjects are measured on a curve in time, and each has a level of its own."""
    subject, day = np.divmod(np.arange(study.rows), 6)
    study.predictors["day"], study.unused["subject"] = day, subject + 1
    study.add(np.minimum(day, 2), (2, 3))
    study.add(study.random.normal(size=study.rows)[subject], (1, 1.5))
    return CURVE | CLUSTERS


def seasons(study):
    """The exposure has seasons too, and no effect."""
    study.dated()
    angle = 2 * np.pi * np.arange(study.rows) / 12
    shifted = np.sin(angle + study.random.uniform(0, 1)) + study.random.normal(0, 0.7, study.rows)
    study.predictors["x0"] = np.round(50 + 10 * shifted, 1)
    study.add(np.sin(angle), (1.5, 2.5))
    return {"seasonality"}


def trend(study):
    study.dated()
    time = stats.zscore(np.arange(study.rows))
    study.predictors["x0"] = np.round(50 + 10 * time + study.random.normal(0, 7, study.rows), 1)
    study.add(time, (1.5, 2.5))
    return SERIAL


def overdispersion(study):
    study.signal += np.log(study.random.gamma(2, 0.5, study.rows))
    return {"overdispersion"}


def excess_zeros(study):
    study.outcome = study.drawn()["y"] * (study.random.random(study.rows) > 0.3)
    return {"excess_zeros", "overdispersion"}


def time_at_risk(study):
    study.unused["person_years"] = np.round(study.random.lognormal(1, 0.8, study.rows), 2) + 0.01
    study.signal += np.log(study.unused["person_years"]) - 1
    return {"missing_offset"}


FAULTS = {
    nothing: ("linear", "logistic", "poisson", "cox"),
    square: ("linear", "logistic", "poisson", "cox"),
    plateau: ("linear", "logistic", "poisson", "cox"),
    step: ("linear", "logistic", "poisson"),
    interaction: ("linear", "logistic", "poisson", "cox"),
    product_of_amounts: ("linear", "poisson"),
    multiplicative: ("linear",),
    unequal_arms: ("linear",),
    fanning: ("linear",),
    floor: ("linear",),
    outlier: ("linear",),
    slipped_decimal: ("linear", "logistic", "poisson", "cox"),
    clusters: ("linear", "logistic", "poisson", "cox"),
    autocorrelation: ("linear", "poisson"),
    few_sites: ("linear", "logistic", "poisson"),
    growth: ("linear",),
    random_walks: ("linear",),
    change_of_level: ("linear",),
    curve_in_time: ("linear", "poisson"),
    seasons: ("linear", "poisson"),
    trend: ("linear", "poisson"),
    overdispersion: ("poisson",),
    excess_zeros: ("poisson",),
    time_at_risk: ("poisson",),
}


def sound_study(random, rows, family):
    margin = random.choice(["normal", "skewed", "heavy-tailed"])
    terms = random.integers(2, 5)
    predictors = sound_predictors(random, rows, terms, False, margin, random.uniform(0, 0.4))
    predictors["arm"] = random.integers(2, size=rows)
    study = Study(random, family, predictors, np.zeros(rows), random.normal(size=rows))
    signal = sum(random.normal() * study.z(name) for name in predictors)
    unit = {"poisson": 0.25}.get(family, 0.7)
    study.signal = unit * random.uniform(0.5, 1.3) * stats.zscore(signal)
    return study


def trial(random, rows, fault, family):
    """The result, and the kinds of finding that name its fault."""
    study = sound_study(random, rows, family)
    right = fault(study)
    data = study.predictors | study.unused | study.drawn()
    if not (study.unused or "year" in data) and random.random() < 1 / 3:
        order = np.argsort(data[either(study)], kind="stable")
        data = {name: values[order] for name, values in data.items()}
    outcome = "Surv(y, status)" if family == "cox" else "y"
    formula = f"{outcome} ~ {' + '.join(study.predictors)}"
    exposure = "x0" if random.integers(2) else None
    return uk.check(data, formula, family=family, exposure=exposure), right


def kinds_of(finding):
    kinds = {finding.evidence.get("kind", finding.code), finding.code}
    return kinds | {"log"} if "log(y)" in str(finding.action) else kinds


def report(asked):
    heading("Fault", *(f"{rows:,} rows: named, wrong cause" for rows in asked.rows), "Blamed")
    total = Counter()
    for fault, families in FAULTS.items():
        for family in families if fault.__name__ in asked.fault else ():
            tallies, blamed = {rows: Counter() for rows in asked.rows}, Counter()
            for rows, run in product(asked.rows, range(asked.runs)):
                key = [asked.seed, rows, run, *f"{fault.__name__} {family}".encode()]
                result, right = trial(np.random.default_rng(key), rows, fault, family)
                right |= TRUE_OF_THE_SAMPLE
                wrong = [each for each in raised(result) if not kinds_of(each) & right]
                named = any(kinds_of(e) & right - TRUE_OF_THE_SAMPLE for e in result.findings)
                tallies[rows].update(named=named, wrong=bool(wrong), sets=1)
                blamed.update({each.evidence.get("kind", each.code) for each in wrong})
                for each in wrong if asked.show else ():
                    print(fault.__name__, family, rows, run, each.severity, each.headline)
            cells = (
                f"{each['named'] / asked.runs:.0%}, {each['wrong'] / asked.runs:.0%}"
                for each in tallies.values()
            )
            most = ", ".join(f"{kind} {count}" for kind, count in blamed.most_common(4))
            line(f"{fault.__name__}, {family}", *cells, most)
            if fault is not nothing:
                total += sum(tallies.values(), Counter())
    named, wrong, sets = total["named"], total["wrong"], total["sets"] or 1
    print(f"\nOf {sets:,}: named in {named / sets:.1%}, a wrong cause in {wrong / sets:.1%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("runs", nargs="?", type=int, default=30)
    parser.add_argument("seed", nargs="?", type=int, default=1)
    names = [each.__name__ for each in FAULTS]
    parser.add_argument("--fault", nargs="+", choices=names, default=names)
    parser.add_argument("--rows", nargs="+", type=int, default=SIZES)
    parser.add_argument("--show", action="store_true", help="print each wrong cause")
    report(parser.parse_args())
