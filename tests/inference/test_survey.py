import re

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import assert_same, by, column, dataset, needs_r, run_r, survey

import unknot as uk
from unknot.inference.kinds import infer
from unknot.models.folds import split
from unknot.models.resampling import bootstrap

MODELS = {
    "linear": ("hlth ~ age + factor(famsize > 3) + factor(school)", "gaussian"),
    "logistic": ("hi ~ age + fml + factor(school)", "quasibinomial"),
    "poisson": ("famsize ~ age + empl + factor(school)", "quasipoisson"),
}
DESIGNS = [
    {},
    {"strata": "band"},
    {"cluster": "unit"},
    {"strata": "band", "cluster": "unit"},
    {"strata": "band", "cluster": "unit", "subset": "unit > 3 & age > 35"},
    {"strata": "band", "subset": "inc > 20000 & age < 50"},
    {"strata": "lonely", "cluster": "unit"},
]
R_DESIGNS = ", ".join(
    f"subset(svydesign(~{each.get('cluster', 1)}, weights = ~perweight, data = d, nest = TRUE,"
    f" strata = {'~' + each['strata'] if 'strata' in each else 'NULL'}),"
    f" {each.get('subset', 'TRUE')})"
    for each in DESIGNS
)


@pytest.fixture(scope="module")
def nhis():
    """The National Health Interview Survey's weights, under strata and units made from columns."""
    data = dataset("stevedata", "mm_nhis").iloc[::9].reset_index(drop=True)
    data["band"] = data["inc"].rank(method="dense") // 2
    data["unit"] = data["age"] % 11 + data.index % 3
    data["school"] = np.digitize(data["yedu"], [12, 14, 16])
    data["lonely"] = data["band"].where((data["band"] != 1) | (data["unit"] != 5), 99)
    data.loc[(data["band"] == 2) & (data["unit"] == 6), "age"] = np.nan
    return data


@needs_r
def test_against_svyglm(nhis, tmp_path):
    nhis.to_csv(tmp_path / "d.csv", index=False)
    fits = ", ".join(
        f"one(svyglm({formula}, s, family = {family}, deff = TRUE, epsilon = 1e-14))"
        for formula, family in MODELS.values()
    )
    script = f"""suppressMessages(library(survey)); options(survey.lonely.psu = "adjust")
    d <- read.csv("d.csv")
    one <- function(m) list(estimate = coef(m), std_error = SE(m), ci_low = confint(m)[, 1],
      p_value = coef(summary(m))[, 4], deff = diag(attr(m, "deff")),
      term = c(regTermTest(m, ~factor(school))$p))
    say(lapply(list({R_DESIGNS}), function(s) list({fits})))"""
    for design, answers in zip(DESIGNS, run_r(script, tmp_path), strict=True):
        for (family, (formula, _)), theirs in zip(MODELS.items(), answers, strict=True):
            options = {"weights": "perweight", "weight_type": "sampling", "family": family}
            found = uk.fit(nhis, formula, **options, **design)
            for key in ("estimate", "std_error", "ci_low", "p_value"):
                assert_allclose(column(found, key), theirs[key], 1e-6, 1e-12, err_msg=str(design))
            assert infer(found.model).test([2]).p_value == pytest.approx(theirs["term"], 1e-6)
            effects = column(uk.vif(found), "design_effect", "design_effects")
            assert_allclose(effects, theirs["deff"], 1e-6, err_msg=f"{family} {design}")
            assert len(found.facts["cautions"]) == (design.get("strata") == "lonely")


@needs_r
def test_descriptives_against_survey(nhis, tmp_path):
    nhis.to_csv(tmp_path / "d.csv", index=False)
    script = """suppressMessages(library(survey)); d <- read.csv("d.csv")
    s <- svydesign(~unit, strata = ~band, weights = ~perweight, data = d, nest = TRUE)
    s <- subset(s, fml == 1); v <- as.matrix(svyvar(~age + inc, s, na.rm = TRUE))
    say(list(mean = coef(svymean(~age, s, na.rm = TRUE)), sd = sqrt(v[1, 1]),
      quartiles = coef(svyquantile(~age, s, 1:3 / 4, na.rm = TRUE)), r = cov2cor(v)[1, 2],
      shares = coef(svymean(~factor(hi), s)), by = coef(svyby(~inc, ~hi, s, svymean)),
      p = coef(summary(svyglm(inc ~ hi, s)))[2, 4]))"""
    theirs = run_r(script, tmp_path)
    design = {"weights": "perweight", "strata": "band", "cluster": "unit", "subset": "fml == 1"}
    found = uk.describe(nhis, "hi ~ age + inc", **design)
    age = by(found, "variable")["age"]
    assert [age["mean"], age["sd"]] == pytest.approx([theirs["mean"], theirs["sd"]])
    assert [age[key] for key in ("q1", "median", "q3")] == theirs["quartiles"]
    assert_allclose(column(found, "share", "frequencies")[:2], theirs["shares"])
    assert_allclose(column(found, "mean", "groups")[2:], theirs["by"])
    assert by(found, "variable", "outcome")["inc"]["p_value"] == pytest.approx(theirs["p"])
    pairs = uk.correlations(nhis, "~ age + inc", **design)
    assert column(pairs, "value") == pytest.approx([theirs["r"]])


@needs_r
def test_cross_tables_against_svychisq(nhis, tmp_path):
    data = nhis[(nhis["school"] > 0) | (nhis["hlth"] < 5)]  # So that one cell is empty.
    data.to_csv(tmp_path / "d.csv", index=False)
    script = f"""suppressMessages(library(survey)); options(survey.lonely.psu = "adjust")
    d <- read.csv("d.csv")
    say(lapply(list({R_DESIGNS}), function(s) unname(c(
      svychisq(~hlth + school, s)$p.value, svychisq(~fml + empl, s)$p.value))))"""
    for design, theirs in zip(DESIGNS, run_r(script, tmp_path), strict=True):
        found = [
            uk.describe(data, formula, weights="perweight", weight_type="sampling", **design)
            for formula in ("factor(hlth) ~ factor(school)", "fml ~ empl")
        ]
        p_values = [column(each, "p_value", "outcome")[0] for each in found]
        assert_allclose(p_values, theirs, 1e-6, err_msg=str(design))


DATA = survey(600).to_pandas().assign(unit=np.arange(600) % 7)
DESIGN = {"weights": "w", "strata": "site", "cluster": "unit"}


@pytest.mark.parametrize("analysis", ["fit", "check", "describe", "select", "residuals"])
def test_the_scale_of_the_weights_changes_nothing(analysis):
    small, large = (
        getattr(uk, analysis)(DATA.assign(w=DATA["w"] * scale), "event ~ a + b + c", **DESIGN)
        for scale in (2.0**-20, 2.0**20)
    )
    assert_same(small, large)
    assert small.facts["n_events"] == DATA.dropna()["event"].sum()
    assert small.to_dict()["facts"].get("aic") is None


@pytest.mark.parametrize("analysis", ["fit", "describe"])
@pytest.mark.parametrize("cluster", ["unit", None])
def test_a_streamed_survey(analysis, cluster, tmp_path, streaming):
    DATA.to_parquet(tmp_path / "d.parquet")
    options = DESIGN | {"cluster": cluster, "subset": "c > -1"}
    expected = getattr(uk, analysis)(DATA, "event ~ a + b", **options)
    streaming()
    assert_same(getattr(uk, analysis)(tmp_path / "d.parquet", "event ~ a + b", **options), expected)


def test_folds_and_resamples_keep_units_whole_within_strata(random):
    data = DATA[:-12]
    model = uk.fit(data, "y ~ a", **DESIGN).model
    folds = split(model, 7, 0)
    held = data.assign(out=~folds.outside([0])(model.source.whole))
    assert (held.groupby(["site", "unit"])["out"].nunique() == 1).all()
    assert (held[held["out"]].groupby("site")["unit"].nunique() == [1] * 6).all()
    drawn = data.assign(times=bootstrap(model, random)().repeats(model.source.whole))
    by_unit = drawn.groupby(["site", "unit"])["times"]
    assert (by_unit.nunique() == 1).all()
    assert_allclose(by_unit.first().groupby("site").sum(), 7)


def test_sampling_weights_may_have_a_sandwichs_errors():
    data = DATA.assign(w=DATA["w"] * 10.5)
    found = uk.fit(uk.fit(data, "event ~ a", weights="w"), errors="HC0")
    expected = uk.fit(data, "event ~ a", weights="w", weight_type="precision", errors="HC0")
    assert_allclose(column(found, "std_error"), column(expected, "std_error"))
    assert found.facts["n_events"] == DATA["event"].sum()


def test_a_new_value_does_not_depend_on_its_sampling_weight():
    table = uk.fit(DATA, "y ~ a", **DESIGN).predict({"a": [100, 100], "w": [1, 900]}).table
    assert table["pi_low"][0] == table["pi_low"][1] < table["ci_low"][0]


def test_more_coefficients_than_the_design_has_df():
    found = uk.fit(
        DATA, "y ~ a + b + c + site", weights="w", weight_type="sampling", cluster="unit"
    )
    assert found.facts["test_df_residual"] == found.facts["design_df"] == 6
    assert len(found.facts["cautions"]) == 2


@pytest.mark.parametrize(
    "options",
    [{"errors": "HC3"}, {"firth": True}, {"weight_type": "frequency"}, {"cluster": "site"}],
)
def test_what_a_survey_refuses(options):
    with pytest.raises(uk.InputError, match="survey"):
        uk.fit(DATA, "event ~ a", **DESIGN | options)


def test_the_methods_tell_a_domain_from_the_rows_excluded():
    found = uk.report(DATA, "y ~ b", subset="c > 0", **DESIGN)
    inside = DATA[DATA["c"] > 0]
    counts = 600, len(inside), inside["b"].isna().sum(), inside["b"].count()
    told = re.findall(r"(?<![> ] )\b\d+\b", found.facts["methods"])
    assert told[:4] == list(map(str, counts))
    assert str(found.facts["design_df"]) in told
