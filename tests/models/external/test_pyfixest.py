"""A fit of pyfixest is analysed under its own formula, weights and errors."""

import numpy as np
import pytest
from support import column, dataset

import unknot as uk

pf = pytest.importorskip("pyfixest")
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
FORMULA = "lwage ~ union + np.log(hours) + C(married) | nr + year^south"


@pytest.fixture(scope="module")
def wages():
    data = dataset("wooldridge", "wagepan").iloc[7:800]
    return data.assign(hours=data["hours"].where(np.arange(len(data)) != 12))


@pytest.mark.parametrize("weights", [None, "educ"])
@pytest.mark.parametrize("vcov", ["iid", "hetero", {"CRV1": "nr"}])
def test_estimates_and_errors_are_the_fits_own(wages, vcov, weights):
    theirs = pf.feols(FORMULA, wages, vcov=vcov, weights=weights)
    ours = uk.fit(theirs)
    for key, values in (("estimate", theirs.coef()), ("std_error", theirs.se())):
        assert column(ours, key) == pytest.approx(values.to_numpy(), rel=1e-5)
    assert column(ours, "p_value") == pytest.approx(theirs.pvalue().to_numpy(), rel=1e-4)


def test_other_fits_and_errors_are_refused(wages):
    jackknife = pf.feols("lwage ~ union | nr", wages, vcov={"CRV3": "year"})
    instrumented = pf.feols("lwage ~ 1 | nr | union ~ married", wages)
    for fit in (jackknife, instrumented, pf.feols("lwage ~ union | nr", wages, lean=True)):
        with pytest.raises(uk.InputError, match="pyfixest"):
            uk.check(fit)
    assert uk.check(jackknife, cluster="nr").facts["cluster"] == "nr"
