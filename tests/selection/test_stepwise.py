"""Searches in which AIC and BIC need a substitute. All the clustered data are simulated."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from support import by, column, dataset, needs_r, rows, run_r

import unknot as uk

QUINE = dataset("MASS", "quine")
CARS = dataset("datasets", "mtcars")
pytestmark = pytest.mark.filterwarnings("error")


def clustered(seed, clusters=60, size=10):
    """Only x matters. The z's are noise that is constant within a cluster."""
    random = np.random.default_rng(seed)
    site = np.repeat(np.arange(clusters), size)
    data = pd.DataFrame(random.normal(size=(clusters, 4))[site]).add_prefix("z")
    x = random.normal(size=len(site))
    y = 0.5 * x + random.normal(size=clusters)[site] + random.normal(size=len(site))
    g, h = np.array(list("pqr"))[random.integers(3, size=(2, len(site)))]
    return data.assign(site=site, x=x, g=g, h=h, y=y, event=1 * (y > 0), amount=np.exp(y / 2))


def test_noise_at_the_level_of_clusters_is_kept_about_as_often_as_aic_keeps_any_noise():
    def share_kept(**options):
        runs = (
            uk.select(clustered(at), "y ~ x + z0 + z1 + z2 + z3", **options) for at in range(40)
        )
        return np.mean([len(set(each.facts["kept"]) - {"x"}) / 4 for each in runs])

    assert share_kept() > 0.45
    assert share_kept(cluster="site") == pytest.approx(0.157, abs=0.09)  # P(χ² > 2), within 3 SE.


@pytest.mark.parametrize("criterion", ["aic", "bic"])
@pytest.mark.parametrize("forward", [False, True])
def test_moves_by_clustered_wald_tests_as_statsmodels_gives_them(criterion, forward):
    data, terms = clustered(3), ["x", "z0", "z1", "z2", "z3", "g"]
    penalty = 2 if criterion == "aic" else np.log(60)

    def gain(inside, term):
        fit = smf.ols(f"y ~ {' + '.join({*inside, term})}", data).fit(
            cov_type="cluster", cov_kwds={"groups": data.site}
        )
        test = fit.wald_test_terms(scalar=True).table.loc[term]
        return test.statistic - penalty * test.df_constraint, term, test.statistic

    inside, expected = [] if forward else terms, []
    while free := [term for term in terms if (term in inside) != forward]:
        net, term, chi_squared = (max if forward else min)(gain(inside, each) for each in free)
        if (net > 0) != forward:
            break
        inside = [*inside, term] if forward else [each for each in inside if each != term]
        expected.append(chi_squared)
    plan = {"criterion": criterion, "direction": "forward" if forward else "backward"}
    found = uk.select(data, f"y ~ {' + '.join(terms)}", cluster="site", **plan)
    assert (found.facts["kept"], found.facts["judged_by"]) == (inside, "chi_squared")
    assert (column(found, "statistic") * column(found, "df"))[1:] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ x * g + z0 + z1", {}),
        ("y ~ x * g + z0 + z1", {"errors": "HC3"}),
        ("y ~ x + g + h + z0 - 1", {"cluster": "site"}),
        ("event ~ x * g + z0 + z1", {"cluster": "site", "criterion": "p"}),
        ("event ~ x + g + z0 + z1", {"firth": True}),
        ("amount ~ x + g + h + z0", {"family": "gamma"}),
        ("amount ~ x + g + h + z0", {"family": "gamma", "profile": True, "criterion": "p"}),
        ("amount ~ x + g + h + z0", {"family": "quasipoisson", "start": "null"}),
    ],
)
def test_each_step_is_the_comparison_of_its_two_models(formula, options):
    data = clustered(1, clusters=30)
    data.loc[3, "z0"] = np.nan
    found = uk.select(data, formula, **options)
    first = formula.split("~")[0] + "~ 1" if "start" in options else formula
    own = {key: each for key, each in options.items() if key not in ("criterion", "start")}
    moves = [f". ~ . {move}" for move in found.facts["moves"]]
    models = uk.compare(data.dropna(), [first, *moves], folds=0, **own)
    assert moves
    for key in ("deviance", "aic", "bic", "statistic", "p_value"):
        assert column(found, key) == pytest.approx(column(models, key), rel=1e-5, nan_ok=True)


@needs_r
def test_qaic_is_rs_scaled_deviance(tmp_path):
    formula = "Days ~ Eth * Sex + Age + Lrn"
    QUINE.to_csv(tmp_path / "d.csv", index=False)
    script = f"""m <- glm({formula}, quasipoisson, read.csv("d.csv"), epsilon = 1e-14)
    scale <- summary(m)$dispersion; values <- c()
    repeat {{
      tried <- drop1(m); value <- tried$Deviance / scale + 2 * (m$rank - c(0, tried$Df[-1]))
      values <- c(values, value[1])
      if (which.min(value) == 1) break
      m <- update(m, paste(". ~ . -", rownames(tried)[which.min(value)]))
    }}
    say(list(qaic = I(values), kept = I(labels(terms(m)))))"""
    expected = run_r(script, tmp_path)
    for family in ("quasipoisson", "poisson"):
        found = uk.select(QUINE, formula, family=family, direction="backward")
        assert (found.facts["judged_by"], found.facts["family"]) == ("qaic", family)
        assert found.facts["kept"] == expected["kept"]
        assert column(found, "qaic") == pytest.approx(expected["qaic"], rel=1e-6)


def test_resamples_are_of_whole_clusters():
    data, random = clustered(2), np.random.default_rng(5)
    plan = {"formula": "y ~ x + z0 + z1 + z2 + z3", "cluster": "site"}
    found = uk.select(data, resamples=10, seed=5, **plan)
    chosen = []
    for _ in range(10):
        drawn = enumerate(random.integers(60, size=60))
        sample = pd.concat(data[data.site == site].assign(site=at) for at, site in drawn)
        chosen.append(uk.select(sample, **plan).facts["kept"])
    for term, row in by(found, "term", "frequencies").items():
        assert row["frequency"] == pytest.approx(np.mean([term in each for each in chosen]))


def test_a_term_with_no_test_stays_and_is_named():
    found = uk.select(CARS, "mpg ~ hp + qsec + factor(carb)", errors="HC3")  # Levels of one row.
    assert found.facts["untested"] == ["factor(carb)"]
    assert "factor(carb)" in found.facts["kept"]


def test_under_robust_errors_the_last_repeat_leaves_first():
    data = CARS.assign(both=CARS.wt + CARS.hp)
    step = rows(uk.select(data, "mpg ~ wt + hp + both", errors="HC3"))[1]
    assert (step["action"], step["term"], step["df"]) == ("drop", "both", 0)


def test_qaic_needs_a_dispersion():
    with pytest.raises(uk.InputError, match="no dispersion"):
        uk.select(CARS[2:5], "hp ~ wt + drat", family="quasipoisson", direction="forward")
