"""What must hold of any Cox, ordinal or multinomial fit. The data are simulated, unless named."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import null_space
from scipy.optimize import linprog
from support import assert_same, by, column, dataset, rows

import unknot as uk
from unknot import limits

OUTCOMES = {"cox": "Surv(time, status)", "ordinal": "ordered(grade)", "multinomial": "kind"}
each_family = pytest.mark.parametrize("family", OUTCOMES)


def study(seed=0, n=300):
    random = np.random.default_rng(seed)
    x, z = random.normal(size=(2, n))
    z += 0.6 * x
    signal = 0.6 * x - 0.4 * z
    event, censoring = random.exponential(np.exp(-signal)), random.exponential(2, n)
    utilities = np.outer([0, 1, -0.5], signal) + random.gumbel(size=(3, n))
    return pl.DataFrame(
        {
            "x": x,
            "z": z,
            "site": random.choice(list("pqr"), n),
            "time": np.ceil(20 * np.minimum(event, censoring)),
            "status": (event <= censoring).astype(int),
            "grade": np.digitize(signal + random.logistic(size=n), [-1, 0, 1]),
            "kind": np.array(list("abc"))[utilities.argmax(axis=0)],
        }
    )


def fit(data, family, terms="x + z + site", **options):
    return uk.fit(data, f"{OUTCOMES[family]} ~ {terms}", **options)


def assert_alike(first, second, keys=("estimate", "std_error"), sign=1):
    for key in keys:
        expected = column(second, key) * (sign if key == "estimate" else 1)
        assert column(first, key) == pytest.approx(expected, rel=1e-6, abs=1e-9), key


@each_family
def test_the_outcome_decides_the_family(family):
    assert fit(study(), family).facts["family"] == family


@each_family
@given(seed=st.integers(0, 1000), unit=st.sampled_from([1e-6, 1, 1e8]))
def test_row_order_units_and_origin_change_no_test(family, seed, unit):
    data = study(seed, 150)
    other = data.sample(fraction=1, shuffle=True, seed=seed)
    other = other.with_columns((pl.col("x") + 1000) * unit)
    first, second = (fit(each, family, "x + I(x^2) + z") for each in (data, other))
    assert second.facts["log_likelihood"] == pytest.approx(first.facts["log_likelihood"], rel=1e-9)
    for name in ("z", "I(x^2)"):
        expected = by(first, "name")[name]["p_value"]
        assert by(second, "name")[name]["p_value"] == pytest.approx(expected, rel=1e-5)


@given(seed=st.integers(0, 1000))
def test_cox_depends_on_the_order_of_times_and_not_on_how_rows_are_cut(seed):
    data = study(seed, 150).with_row_index("id")
    plain = fit(data, "cox", errors="HC0")
    assert_alike(fit(data.with_columns(pl.col("time") ** 3), "cox", errors="HC0"), plain)
    half = pl.col("time") / 2
    early = data.with_columns(start=0.0, time=half, status=pl.col("status") * 0)
    cut = pl.concat([early, data.with_columns(start=half)])
    split = uk.fit(cut, "Surv(start, time, status) ~ x + z + site", cluster="id")
    assert_alike(split, plain, ["estimate"])
    expected = column(plain, "std_error") * (150 / 149) ** 0.5
    assert column(split, "std_error") == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("status", ["two", "done", "word == 'dead'", "two > 1"])
def test_every_coding_of_a_status_gives_one_fit(status):
    dead = pl.col("status") == 1
    word = pl.when(dead).then(pl.lit("dead")).otherwise(pl.lit("alive"))
    data = study().with_columns(two=pl.col("status") + 1, done=dead, word=word)
    assert_alike(uk.fit(data, f"Surv(time, {status}) ~ x + z + site"), fit(data, "cox"))


def test_strata_in_an_interaction_still_stratify():
    """R's coxph gives -641.7529."""
    found = uk.fit(dataset("survival", "cancer"), "Surv(time, status) ~ age:strata(sex)")
    assert found.facts["log_likelihood"] == pytest.approx(-641.7529, abs=1e-4)


def test_reversing_the_order_reverses_the_signs():
    reverse = uk.fit(study(), "ordered(grade, levels = c(3, 2, 1, 0)) ~ x + z + site")
    assert_alike(reverse, fit(study(), "ordinal"), sign=-1)
    assert reverse.facts["categories"] == ["3", "2", "1", "0"]


def test_numbered_text_is_in_the_order_of_its_numbers():
    names = np.array(["2 poor", "9 fair", "10 good", "11 best"])
    data = study().with_columns(text=names[study()["grade"]])
    assert_alike(uk.fit(data, "text ~ x + z + site", family="ordinal"), fit(data, "ordinal"))


@pytest.mark.parametrize(("ordered", "family"), [(True, "ordinal"), (False, "multinomial")])
def test_a_frames_categories_say_whether_they_are_ordered(ordered, family):
    data = study().to_pandas()
    data["y"] = pd.Categorical(data["grade"], [0, 1, 2, 3], ordered)
    assert uk.fit(data, "y ~ x").facts["family"] == family


def test_a_multinomial_vif_has_weights_that_no_reference_changes():
    import statsmodels.api as sm

    data = study()
    design = sm.add_constant(data.select("x", "z").to_numpy())
    chances = sm.MNLogit(data["kind"].to_numpy(), design).fit(disp=0).predict()
    covariance = np.cov(design[:, 1:].T, aweights=1 - (chances**2).sum(axis=1))
    expected = np.diag(np.linalg.inv(covariance)) * np.diag(covariance)
    for outcome in ("kind", "relevel(kind, 'c')"):
        assert column(uk.vif(data, f"{outcome} ~ x + z"), "vif") == pytest.approx(expected)


@pytest.mark.parametrize("family", ["ordinal", "multinomial"])
@pytest.mark.parametrize("options", [{}, {"cluster": "time"}])
def test_two_categories_give_the_logistic_fit(family, options):
    logistic = by(uk.fit(study(), "status ~ x + z", **options), "name")
    for row in rows(uk.fit(study(), "status ~ x + z", family=family, **options)):
        for key in ("estimate", "std_error", "odds_ratio"):
            assert row[key] == pytest.approx(logistic[row["name"]][key], rel=1e-6)


@each_family
def test_an_exact_dependency_leaves_the_other_estimates(family):
    result = fit(study().with_columns(twice=2 * pl.col("x")), family, "x + twice + z")
    found, plain = by(result, "name"), by(fit(study(), family, "x + z"), "name")
    assert found["x"]["estimate"] is found["twice"]["estimate"] is None
    assert found["z"]["std_error"] == pytest.approx(plain["z"]["std_error"], rel=1e-6)


@pytest.mark.parametrize(
    ("family", "extreme", "sign"),
    [("cox", pl.col("status") == 0, "-inf"), ("ordinal", pl.col("grade") == 3, "inf")],
)
def test_an_infinite_estimate_leaves_the_fit_to_the_other_rows(family, extreme, sign):
    data = study().with_columns(flag=extreme & (pl.col("site") == "p"))
    result = fit(data, family, "x + z + flag")
    assert by(result, "name")["flagTRUE"]["estimate"] == sign
    assert not result.facts["converged"]
    for name, row in by(fit(data.filter(~pl.col("flag")), family, "x + z"), "name").items():
        for key in ("estimate", "std_error"):
            assert by(result, "name")[name][key] == pytest.approx(row[key], rel=1e-6)


def comparisons(family, values, data):
    """The sums of parameters that rise as the likelihood does. The coefficients come first."""
    if family == "cox":
        time, pairs = data["time"].to_numpy(), np.indices((len(data),) * 2).reshape(2, -1)
        event, other = pairs[:, (data["status"].to_numpy()[pairs[0]] > 0)]
        return (values[event] - values[other])[time[other] >= time[event]]
    if family == "ordinal":
        grade = np.unique(data["grade"], return_inverse=True)[1]
        cuts = np.eye(grade.max() + 2)[:, 1:-1]
        below, above = np.hstack([values, -cuts[grade]]), np.hstack([-values, cuts[grade + 1]])
        return np.vstack([below[grade > 0], above[grade < grade.max()]])
    kind = np.unique(data["kind"], return_inverse=True)[1]
    marks, values = np.eye(kind.max() + 1)[:, 1:], np.insert(values, 0, 1, axis=1)
    own = zip(marks[kind], values, strict=True)
    return np.array([np.kron(mark - other, row) for mark, row in own for other in marks])


@each_family
@pytest.mark.parametrize("seed", range(8))
def test_the_estimates_without_errors_are_those_that_a_linear_programme_frees(family, seed):
    data = study(seed, 24).with_columns(rare=pl.int_range(pl.len()) < 1 + seed % 3)
    sums = comparisons(family, data.select("x", "z", "rare").to_numpy(), data)
    count, size = sums.shape
    margins = linprog(
        np.append(np.zeros(size), -np.ones(count)),
        A_ub=np.hstack([-sums, np.eye(count)]),
        b_ub=np.zeros(count),
        bounds=[(None, None)] * size + [(0, 1)] * count,
    ).x[size:]
    free = np.abs(null_space(sums[margins < 1e-6])).max(axis=1, initial=0) > 1e-7
    errors = column(fit(data, family, "x + z + rare"), "std_error")
    assert np.isnan(errors).tolist() == free[: len(errors)].tolist()


def test_a_separated_category_leaves_the_deviance_of_the_others():
    iris = dataset("datasets", "iris")
    formula = "Species ~ Sepal.Length + Sepal.Width"
    others = uk.fit(iris[iris["Species"] != "setosa"], formula)
    result = uk.fit(iris, formula)
    assert result.facts["deviance"] == pytest.approx(others.facts["deviance"], rel=1e-6)
    assert np.isnan(column(result, "std_error")).all()


@each_family
@pytest.mark.parametrize("options", [{}, {"cluster": "time"}])
def test_streamed_rows_give_the_same_fit(family, options, streaming, tmp_path):
    terms = "x + z + strata(site)" if family == "cox" else "x + z + site"
    expected = fit(study(), family, terms, **options)
    study().write_parquet(tmp_path / "study.parquet")
    streaming(cells=500)
    assert_same(fit(tmp_path / "study.parquet", family, terms, **options), expected)


@each_family
def test_a_pickle_can_be_analysed_and_holds_no_other_column(family):
    data = study().with_columns(name=pl.lit("confidential"))
    saved = pickle.dumps(fit(data, family, cluster="time"))
    assert b"confidential" not in saved
    assert_alike(uk.fit(pickle.loads(saved), errors="HC0"), fit(data, family, cluster="time"))


@each_family
def test_imputation_mends_gaps_that_depend_on_the_outcome(family):
    data = study(n=3000)
    high = {
        "cox": pl.col("time") < 10,
        "ordinal": pl.col("grade") > 1,
        "multinomial": pl.col("kind") == "b",
    }[family]
    is_lost = (high == (pl.col("z") > 0)) & (pl.int_range(pl.len()) % 4 > 0)
    gappy = data.with_columns(pl.when(~is_lost).then("x"))
    whole, observed, pooled = (
        column(each, "estimate")
        for each in (
            fit(data, family, "x + z"),
            fit(gappy, family, "x + z"),
            fit(gappy, family, "x + z", impute=5),
        )
    )
    assert np.abs(observed - whole).max() > 0.2
    assert np.abs(pooled - whole).max() < 0.1


@pytest.mark.parametrize(
    ("formula", "options", "cause"),
    [
        ("Surv(time - 3, status) ~ x", {}, r"in row \d+, but a time to an event cannot be neg"),
        ("Surv(time, status == 2) ~ x", {}, "None of the 300 rows used has the event"),
        ("Surv(time, status + 1) ~ x", {"subset": "status == 0"}, "has the event"),
        ("Surv(time, grade) ~ x", {}, r"as in Surv\(time, grade == 3\)"),
        ("Surv(time, kind) ~ x", {}, 'kind == "c"'),
        ("Surv(status, time) ~ x", {}, "the status comes last"),
        ("Surv(grade, time, status) ~ x", {}, "never at risk"),
        ("Surv(time, status, type = 'left') ~ x", {}, "Only right censoring"),
        ("Surv(time, status) ~ x + time", {}, "both the outcome and a predictor"),
        ("Surv(time, status) ~ site + strata(site)", {}, "does not vary within any stratum"),
        ("Surv(time, status) ~ x + cluster(site)", {}, "name the ids in cluster"),
        ("Surv(time, status) ~ x", {"family": "linear"}, "need no family"),
        ("time ~ x", {"family": "cox"}, r"Surv\(time, status\)"),
        ("time ~ x + strata(site)", {}, "goes with an outcome such as Surv"),
        ("kind ~ x", {"family": "ordinal"}, "no stated order"),
        ("listed ~ x", {}, "No row that is used has listed = 'd'"),
        ("x ~ z", {"family": "multinomial"}, "the limit is 50 categories"),
        ("kind ~ x + offset(z)", {}, "cannot take an offset"),
    ],
)
def test_an_invalid_outcome_gets_its_cause(formula, options, cause):
    data = study().with_columns(listed=pl.col("kind").cast(pl.Enum(list("abcd"))))
    with pytest.raises(uk.InputError, match=cause):
        uk.fit(data, formula, **options)


@pytest.mark.parametrize("limit", ["SURVIVAL_ROWS", "RISK_SET_CELLS", "JOINT_PARAMETERS"])
def test_a_cox_model_past_a_limit_is_refused(limit, monkeypatch):
    monkeypatch.setattr(limits, limit, 4)
    with pytest.raises(uk.InputError, match="the limit is 4"):
        fit(study(), "cox")


def test_a_date_is_no_time_to_an_event_until_the_start_is_taken_from_it():
    data = dataset("survival", "veteran")
    data = data.assign(entry=pd.Timestamp("2020-01-01") + pd.to_timedelta(data.index * 5, "D"))
    data = data.assign(end=data.entry + pd.to_timedelta(data.time, "D"))
    with pytest.raises(uk.InputError, match="end holds dates"):
        uk.fit(data, "Surv(end, status) ~ karno")
    days, elapsed = (uk.fit(data, f"Surv({t}, status) ~ karno") for t in ("time", "end - entry"))
    assert column(elapsed, "estimate") == pytest.approx(column(days, "estimate"))
