import numpy as np
import pandas as pd
import pytest

import unknot as uk
from unknot.diagnostics.specification import square_p_value


def test_a_square_is_tested_in_a_model_whose_formula_only_statsmodels_can_read():
    smf = pytest.importorskip("statsmodels.formula.api")
    x, z, noise = np.random.default_rng(0).standard_normal((3, 200))
    data = pd.DataFrame({"x": x, "z": z, "y": x + x**2 / 2 + z + noise})
    checked = uk.check(smf.ols("y ~ x + np.exp(z)", data).fit(cov_type="HC1"))
    curved = smf.ols("y ~ x + np.exp(z) + I(x**2)", data).fit(cov_type="HC1", use_t=True)
    assert square_p_value(checked.model, 0) == pytest.approx(
        curved.pvalues.iloc[-1], abs=0, rel=1e-6
    )
