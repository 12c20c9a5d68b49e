"""Each row is held to a fit of its own formula: by statsmodels, or by `fit` from the start."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from click.testing import CliRunner
from statsmodels.stats.outliers_influence import variance_inflation_factor
from support import dataset

import unknot as uk
from unknot.analyses.sensitivity import function
from unknot.cli.main import main
from unknot.selection import neighbours

TERMS = ["x", "twin", "patchy"]
CANDIDATES = ["z", "arm", "gappy"]


@pytest.fixture(scope="module")
def study():
    random, n = np.random.default_rng(4), 240
    x, z = random.normal(size=(2, n))
    signal = 0.5 * x + 0.4 * z
    latent = signal + random.logistic(size=n)
    row = np.arange(n)
    return pd.DataFrame(
        {
            "y": signal + random.normal(size=n),
            "event": (latent > 0).astype(int),
            "count": random.poisson(np.exp(signal) * random.gamma(2, 1, n)),
            "time": random.exponential(np.exp(-signal)),
            "grade": np.digitize(latent, [-0.7, 0.7]),
            "x": x,
            "twin": x + 0.4 * random.normal(size=n),
            "patchy": np.where(row % 11, random.normal(size=n), np.nan),
            "z": z + 0.5 * x,
            "arm": random.choice(["a", "b", "c"], n),
            "gappy": np.where(row % 60 > 7, z + random.normal(size=n), np.nan),
            "site": row % 60,
            "w": random.integers(1, 4, n),
        }
    )


def changed(row, terms=TERMS):
    kept = [each for each in terms if each != row.term]
    return " + ".join([*kept, row.term] if row.change == "add" else kept)


@pytest.mark.parametrize(
    ("outcome", "family"), [("y", sm.families.Gaussian()), ("event", sm.families.Binomial())]
)
def test_against_statsmodels(study, outcome, family):
    found = uk.sensitivity(
        study, f"{outcome} ~ x + twin + patchy", exposure="x", candidates=CANDIDATES
    )
    assert list(found.table.term[1:]) == ["twin", "patchy", *CANDIDATES]
    fits = [
        smf.glm(f"{outcome} ~ {changed(row)}", study, family=family).fit(
            tol=1e-12, use_t=outcome == "y"
        )
        for row in found.table.itertuples()
    ]
    reported = np.exp if outcome == "event" else np.asarray
    for row, fit in zip(found.table.itertuples(), fits, strict=True):
        figures = [fit.params["x"], *fit.conf_int().loc["x"]]
        assert [row.effect, row.effect_low, row.effect_high] == pytest.approx(reported(figures))
        assert row.p_value == pytest.approx(fit.pvalues["x"], rel=1e-5)
        assert row.shift == pytest.approx(fit.params["x"] / fits[0].params["x"] - 1, abs=1e-7)
        widths = [np.ptp(each.conf_int().loc["x"]) for each in (fit, fits[0])]
        assert row.width_ratio == pytest.approx(widths[0] / widths[1])
        assert (row.n, row.rows_lost) == (fit.nobs, fits[0].nobs - fit.nobs)
        if outcome == "y":
            columns = fit.model.exog
            at = fit.model.exog_names.index(row.max_vif_term)
            assert row.max_vif == pytest.approx(variance_inflation_factor(columns, at))


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ {}", {"errors": "HC3", "level": 0.9}),
        ("y ~ {}", {"cluster": "site"}),
        ("y ~ {}", {"cluster": "site", "errors": "HC2"}),
        ("y ~ {}", {"weights": "w", "weight_type": "frequency"}),
        ("y ~ {}", {"weights": "w", "weight_type": "sampling", "cluster": "site"}),
        ("y ~ {}", {"subset": "w > 1", "offset": "time"}),
        ("y ~ {}", {"impute": 2}),
        ("y ~ {} | site", {}),
        ("y ~ 0 + {}", {}),
        ("event ~ {}", {"firth": True}),
        ("count ~ {}", {"family": "negative_binomial"}),
        ("count ~ {}", {"family": "quasipoisson"}),
        ("time ~ {}", {"family": "gamma"}),
        ("grade ~ {}", {"family": "ordinal"}),
        ("grade ~ {}", {"family": "multinomial"}),
        ("Surv(time, event) ~ {} + strata(w)", {}),
    ],
)
def test_each_row_is_the_fit_of_its_own_formula(study, formula, options):
    whole = formula.format(" + ".join(TERMS))
    found = uk.sensitivity(study, whole, exposure="x", candidates=CANDIDATES, **options)
    assert found.facts["caution"] in " ".join(str(found).split())
    models = found.table.groupby("term_label")
    assert len(models) == 6
    for _, rows in models:
        own = uk.fit(study, formula.format(changed(rows.iloc[0])), **options)
        expected = own.tables["coefficients"].query("name == 'x'")
        keys = ["estimate", "std_error", "ci_low", "ci_high", "p_value"]
        np.testing.assert_allclose(rows[keys], expected[keys], rtol=1e-6)
        assert rows.n.iloc[0] == own.facts["n"]
        assert rows.max_vif.iloc[0] == pytest.approx(uk.vif(own).facts["max_vif"], rel=1e-5)


def test_more_candidates_than_rows_in_several_summaries(monkeypatch, random):
    monkeypatch.setattr(neighbours, "_COLUMNS_AT_ONCE", 15)
    data = pd.DataFrame(random.normal(size=(12, 40))).add_prefix("v")
    table = uk.sensitivity(data, "v0 ~ v1", exposure="v1").table
    expected = [smf.ols(f"v0 ~ v1 + v{at}", data).fit().params["v1"] for at in range(2, 40)]
    np.testing.assert_allclose(table.estimate[1:], expected)


def test_a_term_takes_its_interactions_and_the_exposure_stays():
    cars = dataset("datasets", "mtcars")
    formula = "mpg ~ wt * am + hp + I(hp^2)"
    table = uk.sensitivity(cars, formula, exposure="wt", candidates=[]).table.set_index("term")
    remaining = {"am": "hp + I(hp**2)", "hp": "wt * am", "I(hp^2)": "wt * am + hp"}
    assert set(table.index[1:]) == {*remaining, "wt:am"}
    for term, rest in remaining.items():
        expected = smf.ols(f"mpg ~ wt + {rest}", cars).fit().params["wt"]
        assert table.estimate[term] == pytest.approx(expected)
    assert set(table.index[table["shift"].isna()]) == {"am", "wt:am"}


def test_a_variable_that_cannot_be_used_gets_its_reason_and_spoils_no_other(study):
    data = study[["y", "x", "z"]].assign(
        id=range(len(study)),
        name=[f"p{at}" for at in range(len(study))],
        empty=np.nan,
        copy=2 * study.x,
        endless=np.where(study.index == 5, np.inf, study.z),
        huge=study.z * 1e200,
        text=[f"{value:.4f}" for value in study.twin],
    )
    table = uk.sensitivity(data, "y ~ x", exposure="x").table.set_index("term")[1:]
    assert list(table.index) == ["z", "copy", "endless", "huge", "text"]
    assert list(table.note.isna()) == list(table.estimate.notna()) == [True] + 4 * [False]
    assert table.max_vif["copy"] == np.inf


def test_an_effect_whose_reference_level_is_lost_is_not_compared(study):
    data = study.assign(z=study.z.where(study.arm != "a"))
    table = uk.sensitivity(data, "y ~ arm", exposure="arm", candidates="z").table
    assert list(table.estimate.isna()) == [False, False, True, True]


def test_the_command_tries_every_other_variable():
    said = CliRunner().invoke(main, ["sensitivity", "example", "CAL ~ age", "--format", "csv"])
    assert said.stdout.count("\nadd,") == len(set(uk.example().columns) - {"CAL", "age", "patient"})


def test_the_work_is_bounded(study, monkeypatch):
    given = {"exposure": "x", "candidates": CANDIDATES}
    found = uk.sensitivity(study, "event ~ x + twin + patchy", refits=2, **given)
    assert list(found.table.estimate.notna()) == [True, True, False, True, False, False]
    monkeypatch.setattr(function, "_WORK", 0)
    assert uk.sensitivity(study, "event ~ x + twin", **given).facts["not_tried"] == 4


def test_streamed_data_give_the_same(study, streaming, tmp_path):
    study.to_parquet(path := tmp_path / "study.parquet")
    expected = uk.sensitivity(study, "y ~ x + patchy", exposure="x").table.estimate
    streaming()
    found = uk.sensitivity(path, "y ~ x + patchy", exposure="x").table["estimate"]
    np.testing.assert_allclose(found, expected)


@pytest.mark.parametrize(
    ("formula", "given"),
    [
        ("y ~ x", {"candidates": "x"}),
        ("y ~ x", {"candidates": "absent"}),
        ("y ~ x", {"exposure": "z"}),
        ("y ~ x", {"refits": -1}),
        ("x + z", {"exposure": "x"}),
    ],
)
def test_bad_input(study, formula, given):
    with pytest.raises(uk.InputError):
        uk.sensitivity(study, formula, **given)
