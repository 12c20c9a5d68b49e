import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from support import column

import unknot as uk
from unknot.models import estimators, likelihood


@pytest.mark.parametrize("layout", ["shuffled", "sorted", "rare level", "periodic gaps"])
@pytest.mark.parametrize("family", ["logistic", "poisson"])
def test_starting_from_a_sample_reaches_the_same_peak(family, layout, random):
    x, g = random.normal(size=200_000), random.integers(0, 2, 200_000)
    if family == "logistic":
        y, kind = random.binomial(1, 1 / (1 + np.exp(2 - x - g))), sm.families.Binomial()
    else:
        y, kind = random.poisson(np.exp(x / 2 + g - 1)), sm.families.Poisson()
    if layout == "sorted":
        x, g, y = (each[np.lexsort([x, y])] for each in (x, g, y))
    if layout == "rare level":
        g[1:5], y[1:5] = 2, [0, 1, 1, 0]
    if layout == "periodic gaps":  # Exactly the rows that the sample takes.
        x[::7] = np.nan
    matrix = np.column_stack([np.ones(len(x)), x, np.eye(g.max() + 1)[g, 1:]])
    ours = uk.fit({"x": x, "g": g, "y": y}, "y ~ x + factor(g)", family=family)
    theirs = sm.GLM(y, matrix, kind, missing="drop").fit(method="newton", tol=1e-10)
    assert_allclose(column(ours, "estimate"), theirs.params, 1e-7)
    assert_allclose(column(ours, "std_error"), theirs.bse, 1e-6)
    assert ours.facts["deviance"] == pytest.approx(theirs.deviance, 1e-10)


@pytest.mark.parametrize("base", [0, -5])
def test_errors_do_not_show_which_rows_were_in_the_sample(base, random):
    x = np.exp(random.normal(size=(150_000, 4)))
    y = x @ [0.3, -0.2, 0.1, 0] + base + random.logistic(size=len(x)) > 0
    found = []
    for order in (np.arange(len(y)), random.permutation(len(y)), np.lexsort([x[:, 0], y])):
        ours = uk.fit(np.column_stack([x, y])[order], "x5 ~ .")
        found.append([*column(ours, "std_error"), *column(uk.vif(ours), "vif")])
    assert_allclose(found[1:], [found[0]] * 2, 1e-9)


@pytest.mark.parametrize("analysis", [uk.fit, uk.check])
def test_a_fit_that_has_not_converged_gives_no_estimates(analysis, monkeypatch):
    monkeypatch.setattr(
        estimators, "maximise", lambda of, start=None, *_, **__: likelihood.maximise(of, start, 0)
    )
    found = analysis({"x": range(8), "y": [0, 0, 1, 0, 1, 0, 1, 1]}, "y ~ x")
    assert found.facts["converged"] is False
    assert found.facts["aic"] is None
    assert np.isnan([column(found, key, "coefficients") for key in ("estimate", "p_value")]).all()
    assert "did not converge" in str(found)
    assert "no findings" not in str(found).lower()
