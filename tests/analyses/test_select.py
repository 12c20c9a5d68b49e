"""Stepwise selection, against MASS::stepAIC and against searches that refit every candidate."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chi2
from support import REFERENCE, by, cases, codes, column, dataset, needs_r, run_r

import unknot as uk
from unknot.engine.passes import Rows
from unknot.formula.update import with_terms
from unknot.models.subsets.scoring import scorer
from unknot.models.subsets.trials import toggled

CARS = dataset("datasets", "mtcars")
pytestmark = pytest.mark.filterwarnings("error")


def simulated(seed, n=150):
    random = np.random.default_rng(seed)
    a, b, c, d = random.normal(size=(4, n)) + random.normal(size=n)
    g, h = random.integers(3, size=n), random.integers(2, size=n)
    signal = 0.4 * a - 0.3 * b + 0.3 * (g == 1) * a + 0.4 * h
    exposure = random.uniform(0.5, 2, n)
    return pd.DataFrame(
        {
            "a": a,
            "b": b + 5,
            "c": c,
            "d": d,
            "ab": a + b,
            "t": exposure,
            "g": np.array(list("pqr"))[g],
            "h": np.array(list("uv"))[h],
            "w": random.integers(1, 4, n),
            "linear": signal + random.normal(size=n),
            "logistic": (signal + random.logistic(size=n) > 0).astype(int),
            "poisson": random.poisson(exposure * np.exp(signal / 2)),
        }
    )


@pytest.mark.parametrize("case", cases("stepwise"))
def test_the_moves_of_step_aic(case):
    tolerance = 1e-7 if case["family"] == "linear" else 1e-6
    for run in case["expected"]["runs"]:
        plan = {key: run[key] for key in ("direction", "start", "criterion")}
        found = uk.select(REFERENCE / case["data"], case["formula"], **plan)
        assert (found.facts["moves"], found.facts["kept"]) == (run["moves"], run["terms"])
        for key in ("aic", "bic"):
            assert found.facts[key] == pytest.approx(run[key], rel=tolerance)
        estimates = {
            name: row["estimate"] for name, row in by(found, "name", "coefficients").items()
        }
        expected = {row["name"]: row["estimate"] for row in run["coefficients"]}
        assert estimates == pytest.approx(expected, rel=tolerance)


@needs_r
def test_interactions_weights_offsets_and_dependencies_as_in_r(tmp_path):
    data = simulated(1)
    data["w"] /= 2  # Weights that average 1 leave the counts with a Poisson variance.
    data["n"] = 2 * data.w
    data.to_csv(tmp_path / "d.csv", index=False)
    rights = ["(a + b + g + h)^2", "a + b + c + ab + g + offset(log(t))"]
    runs = [
        (f"{family} ~ {right}", family, start)
        for family in ("linear", "logistic", "poisson")
        for right in rights
        for start in ("full", "null")
    ]
    calls = ", ".join(f'go({formula}, "{family}", "{start}")' for formula, family, start in runs)
    script = f"""d <- read.csv("d.csv")
    go <- function(upper, family, start) {{
      f <- upper
      if (start == "null") f <- update(f, if ("t" %in% all.vars(f)) ~ offset(log(t)) else ~ 1)
      m <- if (family == "linear") lm(f, d, weights = w) else
        if (family == "poisson") glm(f, poisson, d, w) else glm(f, binomial, d, n)
      first <- AIC(m)
      m <- MASS::stepAIC(m, list(lower = ~1, upper = upper[-2]), direction = "both", trace = 0)
      list(aic = I(m$anova$AIC - m$anova$AIC[1] + first), moves = I(m$anova$Step[-1]))
    }}
    say(list({calls}))"""
    for (formula, family, start), expected in zip(runs, run_r(script, tmp_path), strict=True):
        weights = "n" if family == "logistic" else "w"
        found = uk.select(
            data,
            formula,
            family=family,
            weights=weights,
            weight_type=weights and "precision",
            start=start,
        )
        assert column(found, "aic") == pytest.approx(expected["aic"], rel=1e-6)
        if "ab" not in formula:  # There, rounding breaks R's ties.
            moves = found.facts["moves"], expected["moves"]
            ours, theirs = ([(m[0], sorted(m[2:].split(":"))) for m in each] for each in moves)
            assert ours == theirs


@pytest.mark.parametrize("family", ["linear", "logistic", "poisson"])
@pytest.mark.parametrize(
    "right",
    [
        "a * g + b + I(b^2) + h + offset(log(t))",
        "a + b + ab + c",
        "b + g + h - 1",
        "g + h + a + b - 1",
        "a + b - 1",
        "b:g + b:h + c",
        "b:a + b:g",
        "g + g:b + poly(a, 2, raw = TRUE) + c + a:c",
    ],
)
def test_every_trial_is_the_fit_of_its_own_formula(family, right):
    data, options = simulated(2), {"family": family, "weights": "w", "weight_type": "precision"}
    model = uk.fit(data, f"{family} ~ {right}", **options).model
    score, higher = scorer(model), model.design.hierarchy.higher
    terms, gone = tuple(range(len(model.design.spans))), []
    while len(terms) > 1:
        leaving = [at for at in terms if not set(higher.get(at, ())) & set(terms)]
        moves = leaving + gone[-1:]
        for move, trial in zip(moves, score(terms, moves)[1], strict=True):
            subset = toggled(terms, move)
            fit = uk.fit(data, with_terms(model.design.formula, subset).text, **options).facts
            assert trial.rank == fit["n"] - fit["df_residual"]
            assert trial.deviance <= fit["deviance"] * (1 + 1e-9)
            exact = trial if trial.exact else score(subset, [])[0]
            assert exact.deviance == pytest.approx(fit["deviance"], rel=1e-7)
        terms, gone = toggled(terms, leaving[0]), [leaving[0]]


@settings(max_examples=6, derandomize=True, deadline=None)
@given(st.integers(0, 10_000), st.sampled_from(["linear", "logistic"]), st.booleans())
def test_p_values_against_refits_by_statsmodels(seed, family, forward):
    data, terms = simulated(seed), ["a", "b", "c", "g"]

    def p_value(others, term):
        formulas = (f"{family} ~ {' + '.join(['1', *each])}" for each in (others, [*others, term]))
        if family == "linear":
            small, large = (smf.ols(each, data).fit() for each in formulas)
            return large.compare_f_test(small)[1]
        small, large = (
            smf.glm(each, data, family=sm.families.Binomial()).fit() for each in formulas
        )
        return chi2.sf(small.deviance - large.deviance, small.df_resid - large.df_resid)

    inside, expected = [] if forward else terms, []
    while free := [term for term in terms if (term in inside) != forward]:
        tests = [(p_value([t for t in inside if t != term], term), term) for term in free]
        p, term = min(tests) if forward else max(tests)
        if (p >= 0.05) if forward else (p <= 0.1):
            break
        inside = [*inside, term] if forward else [t for t in inside if t != term]
        expected.append(p)
    direction = "forward" if forward else "backward"
    found = uk.select(data, f"{family} ~ a + b + c + g", direction=direction, criterion="p")
    assert found.facts["kept"] == inside
    assert column(found, "p_value")[1:] == pytest.approx(expected, rel=1e-5)


def test_a_term_that_entered_can_leave(random):
    a, b, noise, error = random.normal(size=(4, 200))
    data = {"y": a + b + 0.1 * error, "proxy": a + b + 0.5 * noise, "a": a, "b": b}
    for criterion in ("bic", "p"):
        moves = uk.select(data, "y ~ .", start="null", criterion=criterion).facts["moves"]
        assert (moves[0], moves[-1]) == ("+ proxy", "- proxy")


def test_a_linear_search_makes_no_pass_of_its_own(monkeypatch):
    model, passes, run = uk.fit(CARS, "mpg ~ ."), [], Rows.run
    monkeypatch.setattr(Rows, "run", lambda *given: passes.append(1) or run(*given))
    found = uk.select(model)
    during, passes[:] = len(passes), []
    uk.fit(CARS, found.facts["formula"])
    assert (len(found.facts["moves"]), during) == (7, len(passes))


def test_no_drift_among_nearly_equal_columns(random):
    x = random.normal(size=(300, 1)) + 1e-5 * random.normal(size=(300, 30))
    data = pd.DataFrame(x).add_prefix("x")
    data["y"] = x[:, 0] + 1e-5 * random.normal(size=300)
    found, inside = uk.select(data, "y ~ .", direction="backward"), list(data.columns[:-1])
    assert len(found.table) > 15
    for term, deviance in zip(found.table.term[1:], found.table.deviance[1:], strict=True):
        inside.remove(term)
        assert deviance == pytest.approx(
            sm.OLS(data.y, sm.add_constant(data[inside])).fit().ssr, 1e-7, 0
        )


def test_a_perfect_fit_keeps_only_what_it_needs():
    found = uk.select(CARS.assign(y=CARS.wt + 2 * CARS.hp), "y ~ wt + disp + hp + qsec + drat")
    assert found.facts["kept"] == ["wt", "hp"]


@pytest.mark.parametrize("direction", ["forward", "backward", "both"])
def test_keep_holds_a_term_and_its_lower_relatives(direction):
    found = uk.select(CARS, "mpg ~ wt + drat * gear + vs", keep="drat:gear", direction=direction)
    assert {"drat", "gear", "drat:gear"} <= set(found.facts["kept"])


def test_a_power_keeps_its_variable(random):
    x = random.normal(size=200)
    data = {"x": x, "y": x**2 + random.normal(size=200)}
    assert uk.select(data, "y ~ x + I(x^2)", criterion="bic").facts["kept"] == ["x", "I(x^2)"]


def test_the_selected_model_keeps_its_rows_and_its_label():
    data = CARS.assign(drat=CARS.drat.where(CARS.index > 3))
    found = uk.select(data, "mpg ~ wt + hp + drat", criterion="bic")
    assert (found.facts["kept"], found.facts["missing"]) == (["wt", "hp"], {"drat": 4})
    expected = smf.ols("mpg ~ wt + hp", data.dropna()).fit()
    assert column(uk.fit(found), "estimate") == pytest.approx(expected.params.to_numpy())
    new = CARS[["wt", "hp"]]
    assert column(found.predict(new), "estimate") == pytest.approx(expected.predict(new).to_numpy())
    for later in (uk.fit(found), uk.vif(found), uk.check(found), uk.compare(found, ". ~ . + am")):
        assert later.facts["n"] == 28
        assert "ignore the selection" in " ".join(str(later).split())


@pytest.mark.parametrize("family", ["linear", "logistic"])
def test_frequencies_are_those_of_searches_on_repeated_rows(family):
    data, formula, random = simulated(3), f"{family} ~ a + b + c + d + h", np.random.default_rng(5)
    found = uk.select(data, formula, criterion="bic", resamples=12, seed=5)
    samples = (data.iloc[random.integers(150, size=150)] for _ in range(12))
    chosen = [uk.select(sample, formula, criterion="bic").facts["kept"] for sample in samples]
    for term, row in by(found, "term", "frequencies").items():
        assert row["frequency"] == pytest.approx(np.mean([term in each for each in chosen]))


def test_a_matrix_selects_as_its_rows_do():
    found = uk.select(uk.matrix(CARS.corr(), n=32), "mpg ~ .", direction="backward")
    assert found.facts["kept"] == ["wt", "qsec", "am"]
    with pytest.raises(uk.InputError, match="does not keep its rows"):
        uk.select(uk.matrix(CARS.corr(), n=32), "mpg ~ .", resamples=5)


def test_forward_with_more_terms_than_rows(random):
    data = random.normal(size=(12, 30))
    data[:, 0] = 5 * data[:, 7] + 0.1 * data[:, 0]
    found = uk.select(data, "x1 ~ .", direction="forward")
    assert found.facts["kept"][0] == "x8"
    assert found.facts["df_residual"] > 0
    assert "too_few_rows" in codes(found)


def test_separation_is_reported_if_it_stays():
    found = uk.select(CARS.assign(k=CARS.vs * 2 + CARS.wt / 9), "vs ~ k + hp + drat")
    assert (found.facts["kept"], codes(found)) == (["k"], ["separation"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"direction": "forwards"}, "Did you mean 'forward'"),
        ({"criterion": "aicc"}, "Did you mean 'aic'"),
        ({"direction": "forward", "start": "full"}, "cannot start from full"),
        ({"criterion": "p", "enter": 0.2}, "Raise remove"),
        ({"criterion": "p", "remove": 5}, "between 0 and 1"),
        ({"enter": 0.01}, "Use criterion p"),
        ({"resamples": -1}, "whole number"),
        ({"keep": "wtt"}, "Did you mean 'wt'"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(uk.InputError, match=message):
        uk.select(CARS, "mpg ~ wt + hp", **options)


def test_a_model_of_another_library_is_refused():
    with pytest.raises(uk.InputError, match="Pass the data instead"):
        uk.select(smf.ols("mpg ~ wt + hp", CARS).fit())
