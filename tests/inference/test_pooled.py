"""Pooling is held to mice on the very same completed data, and the whole to mice's own results."""

import numpy as np
import pandas as pd
import pytest
from support import by, column, dataset, needs_r, rows, run_r

import unknot as uk
from unknot.data.variables import Labels

COLUMNS = ["albumin", "age", "chol", "copper", "stage", "sex", "dead", "site"]
MODELS = {
    "linear": ("albumin ~ age + log(chol) * sex + copper + factor(stage)", "gaussian"),
    "logistic": ("dead ~ age + log(chol) + copper + factor(stage)", "binomial"),
}


@pytest.fixture(scope="module")
def pbc():
    data = dataset("survival", "pbc")
    return data.assign(dead=(data.status == 2) * 1, site=data.id % 40)[COLUMNS]


def completed(result):
    def values(source, name):
        found = source.whole[name]
        return np.array(found.levels)[found.codes] if isinstance(found, Labels) else found

    sources = result.model.source.imputations.completed
    return pd.concat(
        pd.DataFrame({name: values(each, name) for name in COLUMNS} | {"copy": at})
        for at, each in enumerate(sources)
    )


@needs_r
def test_pooling_equals_mice_on_the_same_completed_data(pbc, tmp_path):
    fits = {name: uk.fit(pbc, formula, impute=6) for name, (formula, _) in MODELS.items()}
    clustered = uk.fit(pbc, MODELS["linear"][0], impute=6, cluster="site")
    for name, fit in (fits | {"clustered": clustered}).items():
        completed(fit).to_csv(tmp_path / f"{name}.csv", index=False)
    calls = ", ".join(
        f'{name} = both("{name}", {f}, {family})' for name, (f, family) in MODELS.items()
    )
    expected = run_r(
        f"""suppressMessages(library(mice))
        each <- function(name, f, family) {{
          d <- read.csv(paste0(name, ".csv"))
          fit <- if (family()$family == "gaussian") lm else function(f, d)
            glm(f, family, d, control = list(epsilon = 1e-14))
          unname(lapply(split(d, d$copy), function(part) fit(f, part)))
        }}
        both <- function(name, f, family) {{
          full <- as.mira(each(name, f, family))
          less <- as.mira(each(name, update(f, . ~ . - factor(stage)), family))
          p <- pool(full)
          list(table = cbind(summary(p, conf.int = TRUE), fmi = p$pooled$fmi),
               test = as.vector(D1(full, less)$result))
        }}
        fits <- each("clustered", {MODELS["linear"][0]}, gaussian)
        site <- read.csv("clustered.csv")$site[1:418]
        one <- pool.scalar(sapply(fits, function(m) coef(m)["copper"]),
          sapply(fits, function(m) sandwich::vcovCL(m, site)["copper", "copper"]), n = 40, k = 1)
        say(list({calls}, clustered = one[c("qbar", "t", "df", "fmi")]))""",
        tmp_path,
    )
    keys = {"estimate": "estimate", "std_error": "std.error", "p_value": "p.value", "df": "df"}
    keys |= {"ci_low": "conf.low", "ci_high": "conf.high", "fmi": "fmi"}
    for name, fit in fits.items():
        for ours, theirs in zip(rows(fit), expected[name]["table"], strict=True):
            assert ours["name"] == theirs["term"]
            for key, their_key in keys.items():
                assert ours[key] == pytest.approx(theirs[their_key], rel=1e-6), (name, key)
        statistic, _, _, p_value, _ = expected[name]["test"]
        step = rows(uk.compare(fit, ". ~ . - factor(stage)"))[1]
        for test in (by(uk.effects(fit), "term", "terms")["factor(stage)"], step):
            assert [test["statistic"], test["p_value"]] == pytest.approx([statistic, p_value], 1e-6)
    ours = by(clustered, "name")["copper"]
    found = [ours["estimate"], ours["std_error"] ** 2, ours["df"], ours["fmi"]]
    assert found == pytest.approx(list(expected["clustered"].values()), rel=1e-6)


@needs_r
def test_the_whole_agrees_with_mice_within_monte_carlo_error(pbc, tmp_path):
    count = 25
    pbc.to_csv(tmp_path / "pbc.csv", index=False)
    expected = run_r(
        f"""suppressMessages(library(mice))
        d <- with(read.csv("pbc.csv"),
          data.frame(albumin, age, chol = log(chol), copper = log(copper), stage = factor(stage)))
        made <- mice(d, {count}, print = FALSE, seed = 1)
        say(pool(with(made, lm(albumin ~ age + chol + copper + stage)))$pooled)""",
        tmp_path,
    )
    theirs = pd.DataFrame(expected)
    ours = uk.fit(pbc, "albumin ~ age + log(chol) + log(copper) + factor(stage)", impute=count)
    gaps = (column(ours, "estimate") - theirs.estimate) / np.sqrt(2 * theirs.b / count)
    assert abs(gaps).max() < 3.5
    error_of_variance = theirs.b * np.sqrt(4 / (count - 1))
    assert (abs(column(ours, "std_error") ** 2 - theirs.t) < 3.5 * error_of_variance).all()


def test_a_sum_of_coefficients_is_pooled_as_a_coefficient_is(pbc):
    fit = uk.fit(pbc, "albumin ~ chol * sex", impute=5)
    flipped = uk.fit(pbc, 'albumin ~ chol * relevel(sex, "m")', impute=5)
    summed = rows(uk.effects(fit, combination="chol + chol:sexm"), "combinations")[0]
    copies = [each for _, each in completed(fit).groupby("copy")]
    each = [by(uk.fit(copy, flipped.facts["formula"]), "name")["chol"] for copy in copies]
    estimates = np.array([row["estimate"] for row in each])
    variance = np.mean([row["std_error"] ** 2 for row in each]) + 1.2 * estimates.var(ddof=1)
    assert [summed["estimate"], summed["std_error"]] == pytest.approx(
        [estimates.mean(), variance**0.5]
    )


def test_the_complete_cases_are_the_fit_without_imputation(pbc):
    formula = MODELS["logistic"][0]
    pooled, plain = uk.fit(pbc, formula, impute=3), uk.fit(pbc, formula)
    for key in ("estimate", "std_error", "odds_ratio"):
        assert column(pooled, key, "complete_cases") == pytest.approx(column(plain, key))
    assert pooled.facts["imputed"] == pbc[["chol", "copper", "stage"]].isna().sum().to_dict()
    assert (pooled.facts["n"], pooled.facts["aic"]) == (418, None)
    assert rows(uk.fit(pooled, impute=0)) == rows(plain)
    assert rows(uk.fit(plain, impute=3)) == rows(pooled)


def test_few_clusters_keep_their_own_correction(pbc):
    """Models that hold no imputed variable have no variance between the imputations."""
    data = pbc.assign(site=pbc.site % 9).dropna(subset="stage")
    formulas = ["albumin ~ age", "albumin ~ age + factor(stage)"]
    options = {"cluster": "site", "errors": "HC2", "folds": 0}
    pooled = rows(uk.compare(data, [*formulas, "albumin ~ chol"], impute=5, **options))[1]
    plain = rows(uk.compare(data, formulas, **options))[1]
    assert pooled["statistic"] == pytest.approx(plain["statistic"])
    assert pooled["p_value"] > plain["p_value"]
