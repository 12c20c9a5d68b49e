import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from support import dataset

import unknot as uk
from unknot.models.folds import split

FAMILIES = {"linear": sm.families.Gaussian, "logistic": sm.families.Binomial}


@pytest.mark.parametrize(("outcome", "family"), [("bwt", "linear"), ("low", "logistic")])
def test_held_out_deviance_equals_that_of_a_refit(outcome, family):
    data = dataset("MASS", "birthwt").assign(w=lambda d: 1 + d.ftv, o=lambda d: d.ui / 2)
    formula = f"{outcome} ~ age * smoke + C(race)"
    folds = split(uk.fit(data, formula, weights="w", offset="o").model, 5, seed=3)
    assert sorted(np.bincount(folds.numbers)) == [37, 38, 38, 38, 38]
    train, test, kind = data[folds.numbers != 2], data[folds.numbers == 2], FAMILIES[family]()
    theirs = smf.glm(formula, train, family=kind, offset=train.o, var_weights=train.w).fit()
    expected = kind.deviance(test[outcome], theirs.predict(test, offset=test.o), test.w)
    estimates = folds.training(2).fit.working.estimates
    assert folds.deviances(2, estimates[:, None]) == pytest.approx([expected])
