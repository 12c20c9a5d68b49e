"""Other libraries' fits that are not the ordinary fit of their design. The data are simulated."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from lifelines import CoxPHFitter
from matplotlib.text import Text
from statsmodels.miscmodels.ordinal_model import OrderedModel
from support import by, codes, column, only

import unknot as uk

pytestmark = pytest.mark.filterwarnings("ignore")

BINOMIAL, POISSON = sm.families.Binomial(), sm.families.Poisson()
GAMMA = sm.families.Gamma(sm.families.links.Log())


@pytest.fixture
def data(random):
    frame = pd.DataFrame(random.normal(size=(250, 3)), columns=list("abc"))
    signal = 0.5 * frame.a - 0.4 * frame.b
    return frame.assign(
        y=signal + 2 * random.normal(size=250),
        hit=1 * (signal + random.logistic(size=250) > 0),
        visits=random.poisson(np.exp(signal + random.normal(size=250) / 2)),
        time=random.exponential(np.exp(signal)),
        share=random.binomial(8, 1 / (1 + np.exp(-signal))) / 8,
        grade=np.digitize(signal + random.logistic(size=250), [-1, 1]),
        w=random.integers(1, 5, 250),
        ward=np.arange(250) // 10,
        sex=1 * (random.random(250) < 0.4),
    )


def moved(result):
    result.params.iloc[1] += 3 * result.bse.iloc[1]
    return result


def edited_arrays(d):
    design, outcome = sm.add_constant(d[["a", "b"]].to_numpy().copy()), d.y.to_numpy().copy()
    result = sm.OLS(outcome, design).fit()
    design[:, 1] *= 10
    return result


REFUSED = {
    "constraints": [
        lambda d: smf.glm("hit ~ a + b", d, family=BINOMIAL).fit_constrained("a = b"),
        lambda d: smf.poisson("visits ~ a + b", d).fit_constrained("a = 0.13"),
        lambda d: smf.glm("time ~ a + b", d, family=GAMMA).fit_constrained("a = 0"),
    ],
    "penalized": [
        lambda d: smf.ols("y ~ a + b + c", d).fit_regularized(alpha=0.3, refit=True),
        lambda d: smf.glm("hit ~ a + c", d, family=BINOMIAL).fit_regularized(alpha=0.1, refit=True),
        lambda d: smf.phreg("time ~ a + b + c", d).fit_regularized(alpha=0.1, refit=True),
        lambda d: smf.mixedlm("y ~ a + b + c", d, groups=d.ward).fit_regularized(alpha=20),
    ],
    "fixed scale": [
        lambda d: smf.glm("y ~ a + b", d).fit(scale=1.0),
        lambda d: smf.glm("y ~ a + b", d).fit(scale=1),
        lambda d: smf.wls("y ~ a + b", d, weights=d.w).fit(cov_type="fixed scale"),
    ],
    "did not converge": [
        lambda d: smf.logit("hit ~ a + b", d).fit(method="nm", maxiter=5, disp=0),
        lambda d: smf.probit("hit ~ a + b", d).fit(method="bfgs", maxiter=1, disp=0),
        lambda d: smf.negativebinomial("visits ~ a + b", d).fit(
            np.ones(4), method="nm", maxiter=3, disp=0
        ),
        lambda d: OrderedModel.from_formula("grade ~ a + b", d).fit(maxiter=3, disp=0),
    ],
    "may have changed": [
        edited_arrays,
        lambda d: moved(smf.ols("y ~ a + b", d).fit(cov_type="HC3")),
    ],
    "weight zero": [lambda d: smf.wls("y ~ a + b", d, weights=d.w - 1).fit()],
    "2 outcome columns": [
        lambda d: sm.OLS(d[["y", "time"]], sm.add_constant(d[["a", "b"]])).fit(),
        lambda d: sm.OLS(d[["y", "time"]].to_numpy(), d[["a", "b"]].to_numpy()).fit(),
    ],
    "GLS": [lambda d: smf.gls("y ~ a + b", d, sigma=d.w).fit()],
}


@pytest.mark.parametrize(
    ("cause", "make"), [(cause, make) for cause, makers in REFUSED.items() for make in makers]
)
def test_a_fit_that_is_not_the_ordinary_one_is_refused(data, cause, make):
    theirs = make(data)
    with pytest.raises(uk.InputError, match=cause):
        uk.check(theirs)


def with_gaps(d):
    return d.assign(a=d.a.mask(d.index % 17 == 0))


def counts(d):
    successes = (8 * d.share).to_numpy()
    outcome = np.column_stack([successes, d.w + 8 - successes])
    return sm.GLM(outcome, sm.add_constant(d[["a", "b"]]), family=BINOMIAL)


CLOGLOG = sm.families.Binomial(sm.families.links.CLogLog())
ACCEPTED = [
    lambda d: smf.logit("share ~ a + b", d).fit(disp=0),
    lambda d: smf.glm("share ~ a + b", d, family=BINOMIAL).fit(),
    lambda d: smf.glm("share ~ a + b", d, family=BINOMIAL, var_weights=d.w).fit(),
    lambda d: smf.glm("hit ~ a + b", d, family=BINOMIAL, freq_weights=d.w).fit(),
    lambda d: smf.glm("hit ~ a + b", d, family=CLOGLOG, offset=d.c / 4).fit(),
    lambda d: counts(d).fit(),
    lambda d: counts(d).fit(scale="X2"),
    lambda d: smf.logit("hit ~ a + b", d, offset=d.c).fit(method="bfgs", disp=0),
    lambda d: smf.logit("hit ~ a + b", d).fit(method="lbfgs", disp=0),
    lambda d: smf.poisson("visits ~ a + b", with_gaps(d), offset=d.c, exposure=d.w).fit(disp=0),
    lambda d: smf.glm("visits ~ a + b", d, family=POISSON, exposure=d.w).fit(scale="X2"),
    lambda d: smf.glm("visits ~ a + b", d, family=POISSON, var_weights=d.w).fit(),
    lambda d: smf.glm("y ~ a + b", d, freq_weights=d.w).fit(),
    lambda d: smf.glm("y ~ a + b", with_gaps(d), var_weights=d.w, offset=d.c).fit(),
    lambda d: smf.glm("time ~ a + b", d, family=GAMMA, var_weights=d.w).fit(),
    lambda d: smf.wls("y ~ a + b", with_gaps(d), weights=d.w.mask(d.index == 3)).fit(),
    lambda d: smf.ols("y ~ 0 + C(sex) + a + b", d).fit(method="qr"),
    lambda d: smf.ols("y ~ a + b", with_gaps(d), subset=d.c > 0).fit(),
    lambda d: sm.OLS(d.y, with_gaps(d)[["a", "b"]].assign(one=1), missing="drop").fit(),
    lambda d: smf.phreg("time ~ a + b", d, strata=d.sex, offset=d.c, ties="efron").fit(),
]


@pytest.mark.parametrize("make", ACCEPTED)
def test_an_ordinary_fit_keeps_its_estimates_and_errors(data, make):
    theirs = make(data)
    at = theirs.model.exog_names.index("a")
    ours = by(uk.check(theirs), "name", "coefficients")["a"]
    assert ours["estimate"] == pytest.approx(np.asarray(theirs.params)[at], rel=1e-3)
    assert ours["std_error"] == pytest.approx(np.asarray(theirs.bse)[at], rel=1e-3)


def test_a_separated_fit_is_explained_and_not_refused(data):
    theirs = smf.logit("hit ~ a + b", data.assign(hit=1 * (data.a > 0))).fit(method="bfgs", disp=0)
    assert "separation" in codes(uk.check(theirs))


@pytest.fixture
def broken(data):
    """Row 201 breaks the rule that total is a + b."""
    return data.assign(total=data.a + data.b + 9 * (data.index == 200))


@pytest.mark.parametrize("fit", [smf.ols, smf.poisson])
@pytest.mark.parametrize("chosen", ["index % 4 != 1", "index >= 120"])
def test_rows_of_a_subset_keep_their_numbers(broken, fit, chosen):
    broken.loc[200, "visits"] = 2
    theirs = fit("visits ~ a + b + total", with_gaps(broken), subset=broken.eval(chosen)).fit()
    found = uk.check(theirs)
    assert only(found, "broken_identity").rows == [201]
    assert found.facts["n"] == theirs.nobs
    lost = with_gaps(broken).query(chosen).a.isna().sum()
    assert [f.evidence["lost"] for f in found.findings if f.code == "missing_rows"] in ([], [lost])


@pytest.mark.parametrize("index", [pd.RangeIndex(1, 251), pd.RangeIndex(500, 750, name="id")])
def test_an_index_of_ids_is_not_taken_for_a_subset(broken, index):
    found = uk.check(smf.ols("y ~ a + b + total", broken.set_axis(index)).fit())
    assert only(found, "broken_identity").rows == [201]


@pytest.mark.parametrize("ignore_index", [False, True])
def test_a_frame_sorted_after_the_fit_is_not_mixed_with_its_rows(broken, ignore_index):
    theirs = smf.ols("y ~ a + b + total", broken).fit()
    broken.sort_values("c", inplace=True, ignore_index=ignore_index)
    found = uk.check(theirs)
    assert only(found, "broken_identity").rows == [201]
    assert column(uk.fit(theirs), "estimate") == pytest.approx(theirs.params.to_numpy())
    assert any("changed since the fit" in note for note in found.facts["notes"])


def forest_labels(result):
    texts = {each.get_text() for each in result.plot("forest").findobj(Text)}
    return {text for text in texts if text.partition(" (per ")[0] in ("a", "sex", "rare")}


def test_a_cox_models_forest_plot_invents_no_units(data):
    theirs = CoxPHFitter().fit(data[["time", "sex", "a"]], "time")
    assert forest_labels(uk.check(theirs)) == {"sex", "a"}


@pytest.mark.parametrize("codes", [(0, 1), (1, 2), (-0.04, 0.96)])
def test_a_rare_indicator_is_plotted_whole(data, codes):
    data = data.assign(rare=np.where(data.index < 10, codes[1], codes[0]))
    assert forest_labels(uk.fit(data, "y ~ rare + a")) == {"rare", "a"}
    printed = uk.matrix(data[["y", "rare", "a"]].cov(), n=250)
    assert forest_labels(uk.fit(printed, "y ~ rare + a")) == {"rare", "a"}
