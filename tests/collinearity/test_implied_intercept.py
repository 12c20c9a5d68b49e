"""A model whose columns add up to a constant has an intercept. The data are simulated."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from support import by, codes, only

import unknot as uk

IMPLIED = {
    "g": "g",
    "north + south + west": "south + west",
    "five": "1",
    "s1 + s2 + s3": "s2 + s3",
    "g:h": "g * h",
}
"""Terms that imply an intercept, and those of the same model with one written."""


@pytest.fixture
def data(random):
    g = random.choice(["north", "south", "west"], 120, p=[0.1, 0.5, 0.4])
    frame = pd.get_dummies(g, dtype=int).assign(g=g, h=random.choice(["u", "v"], 120), five=5)
    frame[["s1", "s2", "s3"]] = random.dirichlet([2, 3, 4], 120)
    frame[["a", "b"]] = random.normal([50, 100], [7, 10], (120, 2))
    frame["y"] = 0.1 * frame.a + random.normal(size=120)
    return frame.assign(hit=(frame.y > 5) * 1)


def centred_vif(data, name, others):
    return 1 / (1 - smf.ols(f"{name} ~ {others}", data).fit().rsquared)


@pytest.mark.parametrize(("implied", "written"), IMPLIED.items())
def test_every_analysis_counts_the_intercept(data, implied, written):
    formula, expected = f"y ~ 0 + {implied} + a + b", centred_vif(data, "a", f"{written} + b")
    row = by(uk.vif(data, formula), "term")["a"]
    found = [row[key] for key in ("vif", "essential_vif", "worst_vif", "tolerance", "widening")]
    assert found == pytest.approx([expected] * 3 + [1 / expected, expected**0.5])
    checked = uk.check(data, formula)
    assert checked.findings == uk.correlations(data, formula).findings == []
    r2 = smf.ols(f"y ~ {written} + a + b", data).fit().rsquared
    assert f"R² about the mean {r2:.2f}" in str(checked)
    pruned = uk.prune(data, formula, max_correlation=0.9).facts
    assert (pruned["dropped"], pruned["met"]) == ([], True)


@pytest.mark.parametrize("implied", list(IMPLIED)[:4])
def test_the_centred_condition_number(data, implied):
    columns = smf.ols(f"y ~ {IMPLIED[implied]} + a + b", data).exog[:, 1:]
    expected = np.linalg.cond(np.corrcoef(columns.T)) ** 0.5
    found = uk.belsley(data, f"y ~ 0 + {implied} + a + b").facts["condition_number_centred"]
    assert found == pytest.approx(expected)


@pytest.mark.parametrize("formula", ["hit ~ g + a + b", "y ~ g * a + b"])
def test_a_factor_has_the_same_vifs_in_place_of_the_intercept(data, formula):
    written, implied = uk.vif(data, formula), uk.vif(data, f"{formula} - 1")
    for name, table in written.tables.items():
        for key in {"vif", "essential_vif", "worst_vif"}.intersection(table):
            assert implied.tables[name][key].to_list() == pytest.approx(table[key].to_list())


def test_a_dummy_has_the_vif_of_its_contrast_with_the_rest(data):
    names = ["north", "south", "west"]
    rest = data[names[1:]].mean()
    contrast = np.r_[1, -rest / rest.sum()]

    def variance(others):
        fit = smf.ols(f"y ~ 0 + {' + '.join(names + others)}", data).fit()
        return contrast @ fit.normalized_cov_params.loc[names, names] @ contrast

    found = by(uk.vif(data, "y ~ 0 + west + a + south + north + b"), "term")
    assert found["north"]["vif"] == pytest.approx(variance(["a", "b"]) / variance([]))


def test_rounded_percentages_imply_an_intercept_and_a_year_does_not(data, random):
    data[["s1", "s2", "s3"]] = (100 * data[["s1", "s2", "s3"]]).round()
    found = by(uk.vif(data, "y ~ 0 + s1 + s2 + s3 + a + b"), "term")
    assert found["a"]["vif"] == pytest.approx(centred_vif(data, "a", "s2 + s3 + b"), rel=0.02)
    data["year"] = random.integers(2010, 2020, len(data))
    assert not uk.vif(data, "y ~ 0 + year + a").facts["centred"]


@pytest.mark.parametrize("implied", ["g", "north + south + west"])
def test_real_collinearity_is_found_and_the_intercept_is_never_dropped(data, random, implied):
    data["z"] = data.south + random.normal(0, 0.1, len(data))
    formula = f"y ~ 0 + {implied} + z + a + b"
    assert {"z"} == {"a", "b", "z"}.intersection(only(uk.check(data, formula), "overlap").variables)
    assert uk.prune(data, formula).facts["dropped"] == ["z"]


def test_two_full_sets_of_dummies_lose_one_column(data):
    data = data.assign(u=(data.h == "u") * 1, v=(data.h == "v") * 1)
    pruned = uk.prune(data, "y ~ 0 + u + v + north + south + west + a + b", max_correlation=0.9)
    assert len(pruned.facts["dropped"]) == 1
    assert uk.fit(pruned).facts["deviance"] == pytest.approx(
        smf.ols("y ~ g + h + a + b", data).fit().ssr
    )


def test_another_librarys_model(data):
    probit = sm.families.Binomial(sm.families.links.Probit())
    fit = smf.glm("hit ~ 0 + g + a + b", data, family=probit).fit()
    written = smf.glm("hit ~ g + a + b", data, family=probit).fit().cov_params().iloc[1:, 1:]
    expected = written.loc["a", "a"] * np.linalg.inv(written)[2, 2]
    assert by(uk.vif(fit), "term")["a"]["vif"] == pytest.approx(expected, rel=1e-5)


def test_with_no_intercept_the_vif_is_said_to_be_uncentred(data):
    formula = "y ~ 0 + a + b"
    found, checked = uk.vif(data, formula), uk.check(data, formula)
    assert by(found, "term")["a"]["vif"] == pytest.approx(centred_vif(data, "a", "0 + b"))
    assert "uncentred" in str(found)
    assert "uncentred" in only(checked, "overlap").message
    assert "r = " not in only(checked, "overlap").message
    assert "R² about zero" in str(checked)
    assert uk.prune(data, formula, max_vif=1e3, max_correlation=0.5).facts["dropped"] == []


def test_leaving_out_the_intercept_is_no_sign_reversal(data):
    assert "sign_reversal" not in codes(uk.check(data, "I(20 - y) ~ 0 + a"))
