"""`importance`, against every order of entry tried in turn. Data that R lacks are simulated."""

from functools import cache
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy.linalg import sqrtm
from statsmodels.miscmodels.ordinal_model import OrderedModel
from support import by, column, dataset

import unknot as uk

CARS = dataset("datasets", "mtcars")
BIRTHS = dataset("MASS", "birthwt")
LUNG = dataset("survival", "cancer").rename(columns={"ph.ecog": "ecog"}).dropna(subset="ecog")


def by_enumeration(terms, worth, allowed=lambda order: True):
    worth = cache(worth)
    orders = [order for order in permutations(terms) if allowed(order)]
    values = dict.fromkeys(terms, 0.0)
    for order in orders:
        sums = [0, *(worth(" + ".join(sorted(order[: at + 1]))) for at in range(len(order)))]
        for term, added in zip(order, np.diff(sums), strict=True):
            values[term] += added / len(orders)
    return list(values.values())


def after_parts(order):
    return all(
        order.index(part) < at for at, term in enumerate(order) if ":" in term
        for part in term.split(":")
    )  # fmt: skip


def r2(right):
    return smf.ols(f"mpg ~ {right}".replace("factor(", "C("), CARS).fit().rsquared


def simulated(random, rows, count):
    values = random.normal(size=(rows, count)) + random.normal(size=(rows, 1))
    data = pd.DataFrame(values).add_prefix("x")
    return data.assign(y=values @ random.normal(size=count) + 3 * random.normal(size=rows))


@pytest.mark.filterwarnings("ignore:.*rank.deficient")
@pytest.mark.parametrize(
    "terms",
    [
        ["wt"],
        ["wt", "hp", "factor(cyl)", "disp", "factor(carb)"],
        ["wt", "hp", "qsec", "wt:hp", "wt:qsec"],
        ["wt", "drat", "I(wt + drat)", "cyl", "factor(cyl)"],
    ],
)
def test_linear_shares_are_those_of_enumeration(terms):
    right = " + ".join(terms)
    found = uk.importance(CARS, f"mpg ~ {right}")
    expected = by_enumeration(terms, r2, after_parts)
    assert found.table["term"].to_list() == terms
    assert column(found, "shapley") == pytest.approx(expected, abs=1e-10)
    assert column(found, "relative_weight").sum() == pytest.approx(r2(right))
    assert found.facts["exact"]


def test_a_factor_of_many_levels_and_weights(random):
    data = simulated(random, 200, 2).assign(w=random.uniform(1, 3, 200))
    data["g"], data["h"] = (pd.qcut(data[x], n, labels=False) for x, n in (("x0", 20), ("x1", 15)))
    data = data.astype({"g": str, "h": str})
    expected = by_enumeration(
        ["x0", "g", "h"], lambda right: smf.wls(f"y ~ {right}", data, weights=data.w).fit().rsquared
    )
    found = uk.importance(data, "y ~ x0 + g + h", weights="w", weight_type="precision")
    assert column(found, "shapley") == pytest.approx(expected, abs=1e-10)


def test_absorbed_effects_are_in_every_subset():
    def within(right):
        return 1 - (1 - r2(f"{right} + factor(cyl)")) / (1 - r2("factor(cyl)"))

    expected = by_enumeration(["wt", "hp", "qsec"], within)
    found = uk.importance(CARS, "mpg ~ wt + hp + qsec | cyl")
    assert column(found, "shapley") == pytest.approx(expected, abs=1e-10)


def test_a_group_takes_one_turn():
    found = uk.importance(CARS, "mpg ~ wt * am + hp + disp + qsec", groups={"body": "wt"})
    assert found.facts["groups"] == {"body": ["wt", "am", "wt:am"]}
    expected = by_enumeration(["wt*am", "hp", "disp", "qsec"], r2)
    assert column(found, "shapley") == pytest.approx(expected, abs=1e-10)


def test_logistic_shares_are_those_of_enumeration():
    def explained(right):
        return smf.logit(f"low ~ {right}", BIRTHS).fit(disp=0).prsquared

    expected = by_enumeration(["age", "smoke", "C(race)", "age:smoke"], explained, after_parts)
    found = uk.importance(BIRTHS, "low ~ age * smoke + factor(race)")
    assert column(found, "shapley") == pytest.approx(expected, abs=1e-8)


def test_cox_shares_are_those_of_enumeration():
    def explained(right):
        model = smf.phreg(f"time ~ {right}", LUNG, status=LUNG.status.to_numpy() - 1, ties="efron")
        estimates = model.fit().params
        ratio = 2 * (model.loglike(estimates) - model.loglike(0 * estimates))
        return 1 - np.exp(-ratio / (LUNG.status == 2).sum())

    found = uk.importance(LUNG, "Surv(time, status) ~ age + sex + ecog")
    expected = by_enumeration(["age", "sex", "ecog"], explained)
    assert column(found, "shapley") == pytest.approx(expected, abs=1e-7)


def test_relative_weights_are_johnsons():
    names = ["wt", "hp", "disp", "qsec"]
    loadings = sqrtm(CARS[names].corr().to_numpy())
    slopes = np.linalg.solve(loadings, CARS[names].corrwith(CARS.mpg))
    found = uk.importance(CARS, "mpg ~ wt + hp + disp + qsec")
    assert column(found, "relative_weight") == pytest.approx(loadings**2 @ slopes**2)


@pytest.mark.parametrize("outcome", ["bwt", "low", "visits"])
def test_no_reference_level_origin_or_order_matters(outcome):
    def shares(levels, shift, formula):
        data = BIRTHS.assign(
            race=np.array(levels)[BIRTHS.race - 1],
            visits=np.array(levels)[BIRTHS.ftv.clip(0, 2)],
            age=BIRTHS.age * 3 + shift,
        )
        found = by(uk.importance(data, f"{outcome} ~ {formula}"), "term")
        return [
            found[term][key] for term in sorted(found) for key in ("shapley", "relative_weight")
        ]

    first = shares(["a", "b", "c"], 0, "race + age * lwt")
    assert first == pytest.approx(shares(["c", "a", "b"], 500, "age * lwt + race"), rel=1e-6)


@pytest.mark.parametrize("extra", ["", " + x0:x1 + x0:x2 + I(x0^2) + x0:x1:x2", " + I(x0 + x1)"])
def test_the_stated_error_of_sampled_orders_is_honest(random, extra):
    model = uk.fit(simulated(random, 100, 12), f"y ~ .{extra}")
    exact = column(uk.importance(model), "shapley")
    scores = []
    for seed in range(4):
        found = uk.importance(model, orders=200, seed=seed)
        assert (found.facts["exact"], found.facts["orders"]) == (False, 200)
        assert column(found, "shapley").sum() == pytest.approx(exact.sum())
        scores.append((column(found, "shapley") - exact) / column(found, "sampling_error"))
    assert 0.6 < np.sqrt(np.mean(np.square(scores))) < 1.4


def test_sampled_orders_of_a_logistic_model():
    model = uk.fit(BIRTHS, "low ~ age + lwt + factor(race) + smoke + ptl + ht + ui + ftv")
    exact, found = column(uk.importance(model), "shapley"), uk.importance(model, orders=20)
    assert not found.facts["exact"]
    assert (abs(column(found, "shapley") - exact) < 4 * column(found, "sampling_error")).all()


def test_twenty_predictors_are_exact(random):
    """Uncorrelated predictors have their own r² in every order."""
    data = simulated(random, 300, 20)
    data.iloc[:, :20] = np.linalg.qr(data.iloc[:, :20] - data.iloc[:, :20].mean()).Q
    found = uk.importance(data, "y ~ .")
    assert found.facts["exact"]
    assert column(found, "shapley") == pytest.approx(data.corr().y[:20].to_numpy() ** 2, abs=1e-12)


def test_resamples_keep_clusters_whole(random):
    """Copies of a row tell nothing more, if they are drawn together."""
    data = simulated(random, 80, 2).assign(unit=range(80))
    copies = data.loc[data.index.repeat(9)]

    def ends(data, **options):
        found = uk.importance(data, "y ~ x0 + x1", resamples=50, **options)
        return np.array([column(found, "ci_low"), column(found, "ci_high")])

    assert ends(copies, cluster="unit") == pytest.approx(ends(data, cluster="unit"))
    assert (np.ptp(ends(copies), axis=0) < 0.6 * np.ptp(ends(data), axis=0)).all()


def test_imputed_shares_are_the_mean_over_completed_data():
    data = CARS[["mpg", "wt", "hp", "qsec"]].assign(hp=CARS.hp.where(CARS.index % 5 > 0))
    found = uk.importance(data, "mpg ~ .", impute=3)
    copies = (data.assign(hp=each.whole["hp"]) for each in found.model.source.imputations.completed)
    apart = [uk.importance(each, "mpg ~ .") for each in copies]
    for key in ("shapley", "relative_weight"):
        assert column(found, key) == pytest.approx(np.mean([column(e, key) for e in apart], axis=0))


@pytest.mark.parametrize(
    ("formula", "options", "words"),
    [
        ("~ wt + hp", {}, "no outcome"),
        ("mpg ~ wt + hp - 1", {}, "intercept"),
        ("am ~ wt + hp", {"firth": True}, "each subset"),
        ("mpg ~ wt + hp", {"resamples": 3}, "resamples"),
        ("mpg ~ wt + hp", {"orders": 1}, "orders"),
        ("mpg ~ wt * hp", {"groups": {"a": "wt", "b": "hp"}}, "share a term"),
    ],
)
def test_refusals(formula, options, words):
    with pytest.raises(uk.InputError, match=words):
        uk.importance(CARS, formula, **options)


@pytest.mark.parametrize("family", ["poisson", "gamma", "negative_binomial"])
def test_shares_of_deviance_with_an_offset(family):
    data = BIRTHS.assign(count=BIRTHS.ftv**2 + (family == "gamma"), known=np.log(BIRTHS.age))
    found = uk.importance(data, "count ~ lwt + smoke + ht", family=family, offset="known")
    theirs = sm.families.Gamma(sm.families.links.Log()) if family == "gamma" else None
    if theta := found.model.family.theta:
        theirs = sm.families.NegativeBinomial(alpha=1 / theta.estimate)

    def deviance(right):
        given = {"family": theirs or sm.families.Poisson(), "offset": data.known}
        return smf.glm(f"count ~ {right}", data, **given).fit(tol=1e-12).deviance

    expected = by_enumeration(["lwt", "smoke", "ht"], lambda x: 1 - deviance(x) / deviance("1"))
    assert column(found, "shapley") == pytest.approx(expected, abs=1e-10)


def test_steep_counts_and_separated_events_add_up(random):
    """Fits that plain Newton steps do not settle are made one by one."""
    data = simulated(random, 200, 3).assign(rare=np.arange(200) < 2)
    data["count"] = random.poisson(np.exp(0.3 * data.x0 + 9 * data.rare))
    data["event"] = data.x0 > 0
    for formula in ("count ~ x0 + x1 + rare", "event ~ x0 + x1"):
        found = uk.importance(data, formula, family="poisson" if "count" in formula else None)
        assert column(found, "shapley").sum() == pytest.approx(found.facts["r2"], abs=1e-9)


@pytest.mark.parametrize("family", ["ordinal", "multinomial"])
def test_shares_of_an_outcome_with_several_categories(family):
    data = BIRTHS.assign(grade=np.digitize(BIRTHS.bwt, [2500, 3200]), lwt=BIRTHS.lwt / 100)

    def mcfadden(right):
        if family == "multinomial":
            fitted = smf.mnlogit(f"grade ~ {right}", data)
        else:
            fitted = OrderedModel(data.grade, data[right.split(" + ")], distr="logit")
        counts = data.grade.value_counts()
        return 1 - fitted.fit(method="newton", disp=0).llf / (counts @ np.log(counts / len(data)))

    found = uk.importance(data, "grade ~ lwt + smoke + ui", family=family)
    expected = by_enumeration(["lwt", "smoke", "ui"], mcfadden)
    assert column(found, "shapley") == pytest.approx(expected, abs=1e-9)


def test_a_surveys_shares_are_those_of_weighted_fits():
    found = uk.importance(BIRTHS, "bwt ~ lwt + smoke + ui", weights="age", strata="race")

    def weighted(right):
        return smf.wls(f"bwt ~ {right}", BIRTHS, weights=BIRTHS.age).fit().rsquared

    expected = by_enumeration(["lwt", "smoke", "ui"], weighted)
    assert column(found, "shapley") == pytest.approx(expected, abs=1e-12)


def test_intervals_are_those_of_a_plain_bootstrap(random):
    """Each end must have about a tenth of another bootstrap's draws beyond it."""
    values = BIRTHS[["lwt", "ui", "bwt"]].to_numpy()

    def first_share(rows):
        r = np.corrcoef(values[rows].T)
        whole = r[2, :2] @ np.linalg.solve(r[:2, :2], r[2, :2])
        return (r[2, 0] ** 2 + whole - r[2, 1] ** 2) / 2

    draws = np.array(
        list(map(first_share, random.integers(len(values), size=(4_000, len(values)))))
    )
    found = uk.importance(BIRTHS, "bwt ~ lwt + ui", resamples=400, level=0.8)
    below = [(draws < column(found, end)[0]).mean() for end in ("ci_low", "ci_high")]
    assert below == pytest.approx([0.1, 0.9], abs=3 * np.sqrt(0.1 * 0.9 / 400))
