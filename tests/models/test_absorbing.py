"""Absorbed fixed effects are held to fixest, and to the same model written with factor()."""

from functools import cache

import numpy as np
import polars as pl
import pytest
from support import assert_same, by, column, dataset, needs_r, rows, run_r

import unknot as uk
from unknot import limits
from unknot.diagnostics.deletion import extremes
from unknot.diagnostics.specification import specification_tests
from unknot.models.rows import leaving_out

KEYS = ("estimate", "std_error", "p_value")


@cache
def panel():
    """Simulated and unbalanced, with gaps, chains of singletons, and two unconnected halves."""
    random = np.random.default_rng(5)
    n = 400
    firm = (random.random(n) ** 3 * 110).astype(int)
    year = random.integers(6, size=n)
    firm[:3], year[:3] = [500, 501, 501], [6, 6, 7]
    x = random.normal(size=502)[firm] + 0.3 * year + random.normal(size=n)
    z = 0.6 * x + random.normal(size=n)
    noise = random.normal(size=n) * (1 + np.abs(z) / 2)
    return pl.DataFrame(
        {
            "firm": firm,
            "year": year,
            "region": [f"r{each % 9}" for each in firm],
            "market": year + 10 * (firm % 2),
            "team": random.integers(12, size=n),
            "x": x,
            "z": np.where(random.random(n) < 0.04, np.nan, z),
            "arm": random.choice(list("abc"), n),
            "size": 1e3 + firm / 7,
            "w": random.uniform(0.2, 3, n),
            "y": x - 0.5 * z + random.normal(size=502)[firm] + year + noise,
        },
        nan_to_null=True,
    )


def with_dummies(formula):
    terms, effects = formula.split(" | ")
    return " + ".join([terms, *(f"factor({each})" for each in effects.split(" + "))])


def assert_same_slopes(found, expected, keys=KEYS, table=None):
    theirs = by(expected, "name", table)
    for name, row in by(found, "name", table).items():
        for key in keys:
            own = theirs[name][key]
            assert row[key] == (own and pytest.approx(own, rel=1e-7)), (name, key)


FIXEST = [
    ("wagepan", "lwage ~ union * married + expersq | nr + year", None, ["nr", "year", "educ"]),
    ("Produc", "log(gsp) ~ log(pcap) + unemp | state + year", "emp", ["state", "region"]),
    ("Grunfeld", "inv ~ value + capital | firm", None, ["firm", "year"]),
    ("panel", "y ~ x + z + arm | firm", None, ["firm", "region", "team"]),
    ("panel", "y ~ x + z | firm + year", "w", ["firm", "region", "year"]),
    ("panel", "y ~ x + z | firm + year + team", None, ["firm", "region"]),
    ("panel", "y ~ x + z | team^year + arm", "w", ["team", "firm"]),
    ("panel", "y ~ x + z | firm + market", None, ["firm", "team"]),
    ("panel", "y ~ x + z | firm + region", None, ["region", "team"]),
    ("panel", "y ~ x + z | firm + region^year", None, ["firm", "region"]),
    ("panel", "y ~ x + z | region + region^year", None, ["region"]),
]


@needs_r
def test_estimates_errors_and_df_equal_fixests(tmp_path):
    tables = {"panel": panel(), "wagepan": pl.from_pandas(dataset("wooldridge", "wagepan"))}
    tables |= {name: pl.from_pandas(dataset("plm", name)) for name in ("Produc", "Grunfeld")}
    for name, table in tables.items():
        table.write_csv(tmp_path / f"{name}.csv")
    calls, fits = [], []
    for name, formula, weights, clusters in FIXEST:
        kinds = {'"iid"': {}, '"hetero"': {"errors": "HC1"}}
        for vcov, options in (kinds | {f"~{each}": {"cluster": each} for each in clusters}).items():
            calls.append(
                f'figures(feols({formula}, read.csv("{name}.csv"), vcov = {vcov}, notes = FALSE,'
                f" weights = {f'~{weights}' if weights else 'NULL'}, fixef.tol = 1e-10))"
            )
            fits.append(uk.fit(tables[name], formula, weights=weights, **options))
    script = (
        "library(fixest)\nfigures <- function(m) list(table = unname(coeftable(m)[, -3]),"
        f' within = unname(r2(m, "wr2")))\nsay(list({", ".join(calls)}))'
    )
    for call, fit, theirs in zip(calls, fits, run_r(script, tmp_path), strict=True):
        ours = np.column_stack([column(fit, key) for key in KEYS])
        assert ours == pytest.approx(np.array(theirs["table"]), rel=1e-6, abs=0), call
        assert fit.facts["within_r2"] == pytest.approx(theirs["within"], rel=1e-6), call


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("effects", ["firm", "firm + year + team"])
def test_the_fit_and_each_rows_influence_equal_those_with_dummies(effects, weights):
    formula = f"y ~ x * arm + z + I(z^2) + offset(w) | {effects}"
    ours, theirs = (uk.fit(panel(), f, weights=weights) for f in (formula, with_dummies(formula)))
    assert "(Intercept)" not in by(ours, "name")
    assert_same_slopes(ours, theirs)
    for key in ("n", "df_residual", "r2", "adj_r2", "sigma", "aic", "bic"):
        assert ours.facts[key] == pytest.approx(theirs.facts[key])
    assert_same_slopes(uk.fit(ours, errors="HC3"), uk.fit(theirs, errors="HC3"))
    ours, theirs = (uk.residuals(each, dfbetas=True) for each in (ours, theirs))
    for table, keys in (("rows", ("hat", "fitted", "cooks_distance")), ("dfbetas", ("x", "z"))):
        for key in keys:
            expected = pytest.approx(column(theirs, key, table), abs=1e-7, nan_ok=True)
            assert column(ours, key, table) == expected


@pytest.mark.parametrize("effects", ["firm + year", "firm + market", "firm + year + team"])
def test_conjugate_gradients_give_the_direct_solution(effects, monkeypatch):
    formula = f"y ~ x + z + size | {effects}"
    direct = uk.fit(panel(), formula, weights="w")
    monkeypatch.setattr(limits, "ABSORBED_DIRECTLY", 0)
    iterated = uk.fit(panel(), formula, weights="w")
    assert_same_slopes(iterated, direct)
    assert by(iterated, "name")["size"]["estimate"] is None
    for leverage_user in (uk.residuals, lambda model: uk.fit(model, errors="HC3")):
        with pytest.raises(uk.InputError, match="leverages"):
            leverage_user(iterated)
    assert any("leverages" in each for each in uk.check(iterated).facts["not_checked"])


def test_a_dropped_term_is_tested_within_two_factors():
    formulas = ["y ~ x + w | firm + year", ". ~ . - w"]
    found = column(uk.compare(panel(), formulas, cluster="firm"), "p_value", "models")[1]
    own = by(uk.fit(panel(), formulas[0], cluster="firm"), "name")["w"]
    assert found == pytest.approx(own["p_value"])


def test_deleting_rows_by_formula_equals_a_refit():
    model = uk.fit(panel(), "y ~ x + z | firm + year", weights="w").model
    kept = extremes(model)
    chosen = np.argsort(-np.abs(kept.pearson))[:12]
    rest = leaving_out(model, kept.rows[chosen].tolist())
    missed = np.linalg.solve(np.eye(12) - kept.hat[np.ix_(chosen, chosen)], kept.pearson[chosen])
    assert kept.pearson[chosen] @ missed == pytest.approx(model.deviance - rest.deviance)


def test_curvature_is_tested_as_with_the_added_terms():
    """Powers are of the predictors as they are, and are then absorbed like any column."""
    formula = "y ~ x + z | firm + year"
    fit = uk.fit(panel(), formula, weights="w")
    squared = uk.fit(panel(), "y ~ x + z + I(x^2) | firm + year", weights="w")
    assert specification_tests(fit.model).p_values[0] == pytest.approx(rows(squared)[2]["p_value"])
    a, b = column(fit, "estimate")
    data = panel().with_columns(p=a * pl.col("x") + b * pl.col("z"))
    added = rows(uk.compare(data, [formula, ". ~ . + I(p^2) + I(p^3)"], weights="w"))[1]
    assert by(uk.residuals(fit), "test", "tests")["reset"]["p_value"] == pytest.approx(
        added["p_value"]
    )


def test_vifs_are_within_and_the_absorbed_share_is_the_rest():
    data = panel().drop_nulls()
    ours = by(uk.vif(data, "y ~ x + z | firm + year"), "term")["x"]
    theirs = by(uk.vif(data, with_dummies("y ~ x + z | firm + year")), "term")["x"]
    on_effects = uk.fit(data, "x ~ factor(firm) + factor(year)").facts["r2"]
    assert ours["absorbed"] == pytest.approx(on_effects)
    assert ours["vif"] / (1 - on_effects) == pytest.approx(theirs["vif"])


def test_models_that_absorb_other_effects_are_compared_as_with_dummies():
    formulas = ["y ~ x + size", "y ~ x | firm", "y ~ x + z | firm + year", "y ~ x | region"]
    formulas.append("y ~ x | team")
    ours = uk.compare(panel(), formulas)
    written = [formulas[0], *map(with_dummies, formulas[1:])]
    for one, other in zip(rows(ours), rows(uk.compare(panel(), written, folds=0)), strict=True):
        for key in ("relation", "df", "df_change", "statistic", "aic"):
            assert one[key] == (other[key] and pytest.approx(other[key])), key
    assert ours.facts["folds"] == 0


def test_selection_takes_the_same_steps_as_with_dummies():
    formula = "y ~ x + z + arm + w | firm"
    ours, theirs = (
        uk.select(panel(), formula),
        uk.select(panel(), with_dummies(formula), keep="firm"),
    )
    assert column(ours, "aic") == pytest.approx(column(theirs, "aic"))
    assert column(ours, "p_value")[1:] == pytest.approx(column(theirs, "p_value")[1:])


def test_streamed_rows_give_the_same_result(tmp_path, streaming):
    panel().write_csv(path := tmp_path / "panel.csv")
    arguments = path, "y ~ x + z + arm | firm + region^year"
    in_memory = uk.check(*arguments, weights="w", cluster="region")
    streaming(cells=1_500)
    streamed = uk.check(*arguments, weights="w", cluster="region")
    assert_same(streamed.to_dict()["tables"], in_memory.to_dict()["tables"])


def test_singletons_are_counted_and_change_no_error():
    rest = panel().drop_nulls()
    ours = uk.fit(rest, "y ~ x + z | firm + year", cluster="firm")
    for _ in range(5):
        rest = rest.filter(pl.len().over("firm") > 1, pl.len().over("year") > 1)
    assert ours.facts["n_singletons"] == ours.facts["n"] - len(rest) > 3
    assert_same_slopes(ours, uk.fit(rest, "y ~ x + z | firm + year", cluster="firm"))


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("y ~ x + (1 | firm)", "cluster to firm"),
        ("I(y > 3) ~ x | firm", r"logistic.*factor\(firm\)"),
        ("y ~ x | firm | year", "one"),
        ("y ~ x | log(w)", "cannot be absorbed"),
        ("y ~ z | x", "every row"),
        ("size ~ x | firm", "once the fixed effects"),
        ("y ~ x | y", "both"),
    ],
)
def test_what_cannot_be_absorbed_is_refused(formula, words):
    with pytest.raises(uk.InputError, match=words):
        uk.fit(panel(), formula)


def test_an_absorbed_term_is_named_and_the_advice_keeps_the_effects():
    found = uk.dependencies(panel(), "y ~ x*size | firm")
    assert found.table["equation"].to_list() == ["size = fixed effects"]
    (finding,) = found.findings
    assert finding.evidence["situation"] == "absorbed"
    assert list(by(uk.fit(panel(), finding.action.formula), "name")) == ["x", "x:size"]


def test_a_matrix_has_no_levels_to_absorb():
    matrix = uk.matrix(panel().select("y", "x", "firm").to_pandas().corr(), n=400)
    with pytest.raises(uk.InputError, match="fixed effects"):
        uk.fit(matrix, "y ~ x | firm")


def test_a_bar_in_brackets_is_still_or():
    found = uk.fit(panel(), "y ~ I(x > 1 | z > 1) | firm", offset="w")
    assert found.facts["formula"] == "y ~ I(x > 1 | z > 1) + offset(w) | firm"
    assert len(found.table) == 1
