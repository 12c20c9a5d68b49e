import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from support import column, dataset

import unknot as uk

BIRTHS = dataset("MASS", "birthwt").assign(w=np.arange(189) % 4, t=np.arange(189) % 5 / 4)
KEYS = ("estimate", "std_error", "p_value", "ci_low", "ci_high")


def assert_agree(ours, theirs, level=0.95):
    expected = [theirs.params, theirs.bse, theirs.pvalues, *theirs.conf_int(1 - level).T.values]
    assert_allclose([column(ours, key) for key in KEYS], expected, 1e-6, 1e-12)
    assert ours.facts["log_likelihood"] == pytest.approx(theirs.llf)


def test_rows_of_zero_weight_are_left_out_and_counted():
    ours, kept = uk.fit(BIRTHS, "bwt ~ age + lwt", weights="w", level=0.9), BIRTHS[BIRTHS.w > 0]
    theirs = smf.wls("bwt ~ age + lwt", kept, weights=kept.w).fit()
    assert_agree(ours, theirs, 0.9)
    assert ours.facts["adj_r2"] == pytest.approx(theirs.rsquared_adj)
    assert (ours.facts["n"], ours.facts["n_dropped"]) == (141, 48)
    assert "48 with a weight of zero" in str(ours)


@pytest.mark.parametrize(
    ("outcome", "family", "kind"),
    [("low", "logistic", sm.families.Binomial), ("ftv", "poisson", sm.families.Poisson)],
)
def test_whole_weights_repeat_rows_and_offsets_are_added(outcome, family, kind):
    repeated, formula = BIRTHS.loc[BIRTHS.index.repeat(BIRTHS.w)], f"{outcome} ~ age + lwt"
    theirs = smf.glm(formula, repeated, family=kind(), offset=repeated.t).fit(tol=1e-12)
    assert_agree(
        uk.fit(BIRTHS, formula, family=family, weights="w", weight_type="precision", offset="t"),
        theirs,
    )
    assert_agree(
        uk.fit(
            BIRTHS, f"{formula} + offset(t)", family=family, weights="w", weight_type="precision"
        ),
        theirs,
    )


def test_a_linear_offset_is_taken_from_the_outcome():
    theirs = smf.ols("I(bwt - lwt - t) ~ age", BIRTHS).fit()
    assert_agree(uk.fit(BIRTHS, "bwt ~ age + offset(lwt) + offset(t)"), theirs)


@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_the_unit_of_linear_weights_changes_nothing(unit):
    theirs = smf.wls("bwt ~ age + lwt", BIRTHS, weights=BIRTHS.w + 1).fit()
    assert_agree(uk.fit(BIRTHS.assign(w=(BIRTHS.w + 1) * unit), "bwt~age+lwt", weights="w"), theirs)


def test_proportions_with_trials_as_weights():
    data = {"share": [0.2, 0.4, 0.5, 0.9], "trials": [10, 5, 20, 10], "x": [0, 0, 1, 1]}
    found = uk.fit(data, "share ~ x", family="logistic", weights="trials")
    assert_allclose(column(found, "odds_ratio"), [4 / 11, (19 / 11) / (4 / 11)])


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"weights": BIRTHS.w}, "must be the name of a column"),
        ({"weights": "lwtt"}, "Did you mean 'lwt'"),
        ({"weights": "none"}, "weight of zero"),
        ({"offset": "lwtt"}, "Did you mean 'lwt'"),
        ({"level": 95}, "level"),
    ],
)
def test_wrong_keywords_are_explained(keywords, message):
    with pytest.raises(uk.InputError, match=message):
        uk.fit(BIRTHS.assign(none=0), "bwt ~ age", **keywords)
