import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from support import dataset

import unknot as uk
from unknot.diagnostics.specification import specification_tests, square_p_value


def test_a_square_is_tested_in_a_model_whose_formula_only_statsmodels_can_read():
    x, z, noise = np.random.default_rng(0).standard_normal((3, 200))
    data = pd.DataFrame({"x": x, "z": z, "y": x + x**2 / 2 + z + noise})
    checked = uk.check(smf.ols("y ~ x + np.exp(z)", data).fit(cov_type="HC1"))
    curved = smf.ols("y ~ x + np.exp(z) + I(x**2)", data).fit(cov_type="HC1", use_t=True)
    assert square_p_value(checked.model, 0) == pytest.approx(
        curved.pvalues.iloc[-1], abs=0, rel=1e-6
    )


def test_a_remote_row_does_not_hide_a_curve_in_a_gamma_model():
    formula = "bili ~ albumin + ast + chol + platelet + protime"
    data = dataset("survival", "pbcseq")[formula.replace("~", "+").split(" + ")].dropna()
    family = sm.families.Gamma(sm.families.links.Log())
    straight, curved = (
        smf.glm(formula + more, data, family=family).fit(maxiter=500)
        for more in ("", " + I(ast ** 2)")
    )
    model = uk.fit(data, formula, family="gamma").model
    share = specification_tests(model).curvature[1]
    assert share == pytest.approx(1 - curved.deviance / straight.deviance, rel=1e-5)
