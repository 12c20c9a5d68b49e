import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from support import column

import unknot as uk


@pytest.mark.parametrize("family", ["linear", "logistic", "poisson"])
@pytest.mark.parametrize("terms", ["g + h + x", "g * x + h * z", "k * h + x", "0 + g + g:x + z"])
def test_factors_of_many_levels_equal_dummies(terms, family, random):
    data = pd.DataFrame(random.normal(2, 1, (1500, 2)), columns=["x", "z"])
    for name, count in {"g": 20, "h": 6, "k": 5}.items():
        data[name] = [f"L{code:02}" for code in random.integers(0, count, 1500)]
    data["y"] = random.binomial(1 if family == "logistic" else 9, 0.3 + 0.2 * (data.x > 2))
    data["w"] = random.integers(1, 4, 1500)
    data.loc[::17, "x"] = data.loc[::19, "g"] = data.loc[::23, "h"] = np.nan
    kept = data.dropna(subset=re.findall(r"[a-z]", terms))
    kind = {"linear": "Gaussian", "logistic": "Binomial", "poisson": "Poisson"}[family]
    theirs = smf.glm(f"y ~ {terms}", kept, family=getattr(sm.families, kind)(), var_weights=kept.w)
    theirs = theirs.fit(tol=1e-12)
    ours = uk.fit(data, f"y ~ {terms}", family=family, weights="w", weight_type="precision")
    assert_allclose(np.sort(column(ours, "estimate")), np.sort(theirs.params), 1e-7, 1e-10)
    assert_allclose(np.sort(column(ours, "std_error")), np.sort(theirs.bse), 1e-6)
    assert_allclose(column(ours.predict(kept), "estimate"), theirs.fittedvalues, 1e-7)
