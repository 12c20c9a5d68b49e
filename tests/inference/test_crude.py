import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from support import by, dataset, rows

import unknot as uk
from unknot.engine.passes import Rows
from unknot.inference.crude import crude_effects

KINDS = {"logistic": sm.families.Binomial(), "poisson": sm.families.Poisson()}


def study(random, height, family="logistic"):
    data = pd.DataFrame({name: random.normal(size=height) for name in ("a", "b", "shift")})
    data = data.assign(a=data.a + 5, w=random.integers(0, 4, height))
    data["g"] = [f"g{at:02}" for at in random.integers(20, size=height)]
    data["h"] = random.choice(["no", "yes"], height)
    signal = (data.a - 5) / 2 + (data.h == "yes") - 1 + data["shift"]
    events = random.binomial(1, 1 / (1 + np.exp(-signal)))
    return data.assign(y=events if family == "logistic" else random.poisson(np.exp(signal / 2)))


def assert_crude(found, term, theirs):
    ours = [row for row in rows(found, "crude") if row["term"] == term]
    assert_allclose([row["estimate"] for row in ours], theirs.params[1:], 1e-7)
    assert_allclose([row["std_error"] for row in ours], theirs.bse[1:], 1e-6)


@pytest.mark.parametrize("height", [1_500, 130_000])
@pytest.mark.parametrize("family", KINDS)
def test_each_term_alone_with_weights_an_offset_and_gaps(family, height, random):
    data = study(random, height, family)
    data.loc[::9, "b"] = np.nan
    formula = "y ~ a + I(a^2) + g + h * b + offset(shift)"
    found = uk.check(data, formula, family=family, weights="w", weight_type="precision")
    used = data.dropna().query("w > 0")
    for term in ("a", "I(a^2)", "g", "h"):
        alone = f"y ~ {term.replace('^', '**')}"
        model = smf.glm(alone, used, family=KINDS[family], offset=used["shift"], var_weights=used.w)
        assert_crude(found, term, model.fit(tol=1e-12))


@pytest.mark.parametrize("others", ["h", "h - 1", "b - 1"])
def test_raw_powers_alone_however_the_model_holds_its_intercept(others, random):
    data = study(random, 600)
    found = uk.check(data, f"y ~ poly(a, 2, raw = TRUE) + {others}")
    theirs = smf.logit("y ~ a + I(a**2)", data).fit(disp=0)
    assert_crude(found, "poly(a, 2, raw = TRUE)", theirs)


@pytest.mark.parametrize("family", KINDS)
def test_only_what_is_separated_has_no_crude_effect(family, random):
    data = study(random, 1_500, family)
    data.loc[data.g == "g07", "y"] = 0
    data["rare"] = 1.0 * ((data.y == 0) & (data.b > 1))
    data["first"] = np.where(data.rare, "A", data.h)
    found = by(uk.check(data, "y ~ a + g + rare + first", family=family), "name", "crude")
    unknown = {name for name, row in found.items() if row["estimate"] is None}
    assert unknown == {"gg07", "rare", "firstno", "firstyes"}
    theirs = smf.glm("y ~ g", data[data.g != "g07"], family=KINDS[family]).fit(tol=1e-12)
    assert found["gg08"]["estimate"] == pytest.approx(theirs.params["g[T.g08]"])
    assert found["gg08"]["std_error"] == pytest.approx(theirs.bse["g[T.g08]"])


def test_a_term_that_separates_only_as_a_curve_has_no_crude_effect(random):
    data = study(random, 200).assign(y=lambda data: 1 * (data.b.abs() > 1))
    data.loc[::9, "a"] = np.nan
    found = uk.check(data, "y ~ poly(b, 2) + a")
    assert [row["estimate"] for row in rows(found, "crude")[:2]] == [None, None]
    assert_crude(found, "a", smf.logit("y ~ a", data).fit(disp=0))


def test_the_terms_share_their_passes(random, monkeypatch):
    data = pd.DataFrame(random.normal(size=(500, 30))).add_prefix("x")
    data["y"] = random.integers(0, 2, 500)
    data["rare"] = data.y * (data.x0 > 1)
    model, passes, run = uk.fit(data, "y ~ .").model, [], Rows.run
    monkeypatch.setattr(Rows, "run", lambda *given: passes.append(1) or run(*given))
    assert len(crude_effects(model)) == 31
    assert len(passes) < 10


@pytest.mark.parametrize("options", [{}, {"errors": "HC1"}])
def test_a_crude_effect_has_the_dispersion_of_its_own_fit(options):
    data = dataset("MASS", "quine").assign(order=range(146))
    found = uk.check(data, "Days ~ Age + order", family="quasipoisson", **options)
    for term in ("Age", "order"):
        theirs = smf.glm(f"Days ~ {term}", data, family=sm.families.Poisson())
        theirs = theirs.fit(tol=1e-12, **({"cov_type": "HC0"} if options else {"scale": "X2"}))
        correction = (146 / theirs.df_resid) ** 0.5 if options else 1
        ours = [row["std_error"] for row in rows(found, "crude") if row["term"] == term]
        assert ours == pytest.approx(list(theirs.bse[1:] * correction), rel=1e-6)
