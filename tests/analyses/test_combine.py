"""Scores, against ones made by hand and fitted by statsmodels."""

import numpy as np
import pytest
import statsmodels.formula.api as smf
from support import column, dataset, rows

import unknot as uk

CARS = dataset("datasets", "mtcars")
GROUP = ["wt", "drat", "disp"]
Z = (CARS[GROUP] - CARS[GROUP].mean()) / CARS[GROUP].std()
pytestmark = pytest.mark.filterwarnings("error")


def test_a_mean_of_z_scores_with_signs_aligned():
    formula, data = "mpg ~ wt + drat + disp + qsec", CARS.assign(s=(Z.wt - Z.drat + Z.disp) / 3)
    found, expected = (
        uk.combine(CARS, formula, variables=GROUP),
        smf.ols("mpg ~ s + qsec", data).fit(),
    )
    for fit in (uk.fit(found), uk.fit(CARS, found.formula)):
        assert column(fit, "estimate") == pytest.approx(expected.params.values, rel=1e-7)
    assert column(found, "correlation", "members") == pytest.approx(Z.corrwith(data.s).values)
    statistic, p_value, _ = smf.ols(formula, CARS).fit().compare_f_test(expected)
    assert (found.facts["test_statistic"], found.facts["test_p_value"]) == pytest.approx(
        (statistic, p_value)
    )


def test_the_first_component():
    found = uk.combine(CARS, "wt + drat + disp + qsec", variables=GROUP, method="component")
    _, sizes, axes = np.linalg.svd(Z)
    loadings = (axes[0] * np.sign(axes[0, 0])).round(4)
    assert column(found, "weight", "members") == pytest.approx(loadings)
    assert found.facts["variance_share"] == pytest.approx(sizes[0] ** 2 / (sizes**2).sum())
    vif = 1 / (1 - (Z @ loadings).corr(CARS.qsec) ** 2)
    assert column(uk.vif(CARS, found.formula), "vif") == pytest.approx([vif, vif])


def test_an_expression_in_a_logistic_model():
    found = uk.combine(CARS, "vs ~ hp + wt + drat", expression="hp / wt^2")
    expected = smf.logit("vs ~ s + drat", CARS.assign(s=CARS.hp / CARS.wt**2)).fit(disp=0)
    assert found.formula == "vs ~ I(hp/wt^2) + drat"
    assert column(found, "estimate", "coefficients") == pytest.approx(expected.params.values, 1e-6)


def test_a_new_variable_with_gaps_takes_its_rows_from_both_sides():
    data = CARS.assign(qsec=CARS.qsec.where(CARS.carb != 3))
    found = uk.combine(data, "mpg ~ hp + wt", expression="hp / qsec")
    assert found.facts["missing"] == {"qsec": 3}
    expected = smf.ols("mpg ~ hp + wt", data.dropna()).fit().rsquared
    assert found.facts["r2_before"] == pytest.approx(expected)


def test_the_score_enters_the_interactions_of_its_members():
    found = uk.combine(CARS, "mpg ~ (wt + disp) * am", variables="wt,disp")
    assert [row["label"] for row in rows(found)] == ["score", "am", "score × am"]
    expected = smf.ols("mpg ~ s * am", CARS.assign(s=Z.wt + Z.disp)).fit().rsquared
    assert uk.fit(CARS, found.formula).facts["r2"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "two or more"),
        ({"variables": "wt,cyl"}, "no z-score"),
        ({"variables": "wt,k"}, "never varies"),
        ({"variables": "wt,hp"}, r"in I\(hp\^2\)"),
        ({"variables": "wt,disp", "method": "componnet"}, "Did you mean 'component'"),
        ({"expression": "wt / mpg"}, "as the outcome does"),
        ({"expression": "wt / dsp"}, "Did you mean 'disp'"),
        ({"expression": "qsec"}, "names no predictor"),
        ({"expression": "2"}, "names no variable"),
        ({"expression": "a ~ wt"}, "no ~"),
        ({"expression": "wt", "method": "component"}, "not both"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(uk.InputError, match=message):
        uk.combine(CARS.assign(k=2), "mpg ~ wt + disp + hp + I(hp^2) + factor(cyl) + k", **options)
