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
    folds = split(
        uk.fit(data, formula, weights="w", weight_type="precision", offset="o").model, 5, seed=3
    )
    assert sorted(np.bincount(folds.numbers)) == [37, 38, 38, 38, 38]
    train, test, kind = data[folds.numbers != 2], data[folds.numbers == 2], FAMILIES[family]()
    theirs = smf.glm(formula, train, family=kind, offset=train.o, var_weights=train.w).fit()
    expected = kind.deviance(test[outcome], theirs.predict(test, offset=test.o), test.w)
    estimates = folds.training(2).fit.working.estimates
    assert folds.deviances(2, estimates[:, None]) == pytest.approx([expected])


@pytest.mark.parametrize("count", [2, 7, 400])
def test_each_summary_is_that_of_its_rows(count, random):
    """With a factor that is kept as an index, a near dependency, and a missing value."""
    x, g = random.normal(size=400), np.arange(400) % 40
    z, y = x + 1e-5 * random.normal(size=400), np.append(np.nan, random.normal(size=399))
    folds = split(uk.fit({"x": x, "z": z, "g": g, "y": y}, "y ~ x + z + factor(g)").model, count, 0)
    design = np.column_stack([np.ones(400), x, z, g[:, None] == np.arange(1, 40)])
    others = list(folds.each_left_out(range(folds.count)))
    for fold in (0, folds.count - 1):
        train = (folds.numbers != fold) & (folds.numbers >= 0)
        _, (rss,), *_ = np.linalg.lstsq(design[train][:, :3], y[train])
        assert others[fold].root[3:, -1] @ others[fold].root[3:, -1] == pytest.approx(rss, 1e-9)
        expected = np.linalg.lstsq(design[train], y[train])[0][1:3]
        assert folds.training(fold).fit.estimates[1:3] == pytest.approx(expected, 1e-7)
