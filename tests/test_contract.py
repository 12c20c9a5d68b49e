"""Family × design × analysis: each cell shows the model's own errors, or is refused.

`fit` is held to R in tests/inference and tests/models/families. Here every other analysis is held
to `fit`, and no error, interval or p-value may be the one that ordinary errors would give.
The cells are thinned so that each pair of the three still meets. The data are simulated.
"""

import re
from dataclasses import replace
from functools import cache, partial
from itertools import combinations, product

import numpy as np
import polars as pl
import pytest
from support import by, rows

import unknot as uk
from unknot.cli.main import ANALYSES
from unknot.models.families import FAMILIES
from unknot.models.spec import Spec

FORMULA, SMALLER = "y ~ x + twin + z + arm + z:arm", "y ~ x + z + arm + z:arm"
DESIGNS = {
    "ordinary": {},
    "HC3": {"errors": "HC3"},
    "clustered": {"cluster": "patient"},
    "multiway": {"cluster": ["patient", "ward"]},
    "CR2": {"cluster": "ward", "errors": "HC2"},
    "HAC": {"errors": "HAC", "time": "day", "lags": 3},
    "firth": {"firth": True},
    "profile": {"profile": True},
    "subset": {"subset": "visit < 3"},
    "frequency": {"weights": "count", "weight_type": "frequency"},
    "survey": {"weights": "weight", "strata": "region", "cluster": "patient"},
    "stratified": {"weights": "weight", "strata": "region"},
}


def cases(data):
    """Each has a note of its own, so that it is not taken for a row entered twice.

    The patient goes, since dependent rows are not looked for under frequency weights.
    """
    repeated = data[np.repeat(np.arange(len(data)), data["count"])].drop("patient")
    return repeated.with_columns(note=np.random.default_rng(0).normal(size=len(repeated)))


SAME_AS = {
    "subset": lambda data: data.filter(pl.col("visit") < 3),
    "frequency": cases,
}
"""The data on which an ordinary model must give the same figures."""
TRIALS = 6
OUTCOMES = {"cox": "Surv(y, seen)", "quasibinomial": f"cbind(y, {TRIALS} - y)"}
JOINT = ("ordinal", "multinomial", "cox")
SHRINKAGE = ("ridge", "lasso", "pcr", "pls")
KEYWORDS = {
    "check": {"exposure": "x"},
    "report": {"exposure": "x"},
    "vif": {"auxiliary": "x"},
    "effects": {"of": "x", "combination": "x"},
    "residuals": {"without": [1]},
    "stability": {"resamples": 20},
    "validate": {"resamples": 20},
    "select": {"keep": ["x", "z:arm"]},
    "remedies": {"exposure": "x", "folds": 0},
    "prune": {"keep": "x"},
    "sensitivity": {"exposure": "x", "candidates": "extra"},
    "combine": {"variables": ["x", "twin"]},
    **dict.fromkeys(SHRINKAGE, {"folds": 3}),  # noqa: RUF024
}


def refusal(family, design, analysis):
    """Words of the refusal, for the cells that are refused by design."""
    if design in ("firth", "profile", "HC3", "CR2") and analysis == "correlations":
        return None  # Pairs have no family. A note says that the penalty is not theirs.
    if design == "firth" and family not in ("logistic", "poisson"):
        return "Firth's method is for"
    if design == "firth" and analysis in ("commonality", "importance"):
        return "each subset"
    if design == "firth" and analysis in SHRINKAGE:
        return "Firth|linear"
    if design == "profile" and family in JOINT:
        return "Profile intervals are not offered"
    if design in ("HC3", "CR2") and family in JOINT:
        return "no leverage|no shrinkage for|for linear models"
    if analysis in SHRINKAGE and family in ("ordinal", "multinomial"):
        return "no shrinkage for"
    if analysis == "pls" and family != "linear":
        return "linear"
    return None


def cells():
    """For each design and analysis one family in turn, and if that is refused, one that is not."""
    families = list(FAMILIES)
    for (row, design), (place, analysis) in product(enumerate(DESIGNS), enumerate(ANALYSES)):
        for step in range(len(families)):
            family = families[(row + place + step) % len(families)]
            allowed = not refusal(family, design, analysis)
            if allowed or not step:
                yield family, design, analysis
            if allowed:
                break


def options(design):
    return DESIGNS[design] | {"level": 0.9}


@cache
def study(family):
    random = np.random.default_rng(13)
    patient = np.repeat(np.arange(50), 4)
    x = random.normal(size=50)[patient] + 0.5 * random.normal(size=200)
    z, arm = random.normal(size=200), random.permutation(50)[patient] % 2
    signal = 0.4 * x + 0.2 * z * arm + 0.2 * random.normal(size=50)[patient]
    outcomes = {
        "linear": signal + random.normal(size=200),
        "logistic": (signal + random.logistic(size=200) > 0).astype(int),
        "poisson": random.poisson(np.exp(signal)),
        "quasipoisson": random.negative_binomial(2, 2 / (2 + 5 * np.exp(signal))),
        "gamma": random.gamma(3, np.exp(signal)),
    }
    outcomes |= other_outcomes(signal)
    twin = x + 0.2 * random.normal(size=200)
    arms = np.array(["control", "treated"])[arm]
    columns = {"patient": patient, "x": x, "twin": twin, "z": z, "arm": arms}
    columns |= {"visit": np.arange(200) % 4, "region": patient % 5}
    columns |= {"weight": random.uniform(50, 300, 200), "count": 1 + (np.arange(200) % 7 == 3)}
    columns |= {"ward": np.arange(200) % 23, "day": np.arange(200)[::-1]}
    columns["extra"] = np.sin(np.arange(200))
    if family == "cox":
        columns["seen"] = np.arange(200) % 9 > 1
    return pl.DataFrame(columns | {"y": outcomes[family]})


def other_outcomes(signal):
    random = np.random.default_rng(16)
    utilities = np.outer([0, 1, -1], signal) + random.gumbel(size=(3, 200))
    return {
        "quasibinomial": random.binomial(TRIALS, 1 / (1 + np.exp(-signal))),
        "negative_binomial": random.negative_binomial(2, 2 / (2 + 5 * np.exp(signal))),
        "ordinal": np.digitize(signal + random.logistic(size=200), [-1, 0, 1]),
        "multinomial": np.array(["a", "b", "c"])[utilities.argmax(axis=0)],
        "cox": np.ceil(20 * random.exponential(np.exp(-signal))),
    }


def written(formula, family):
    """With the outcome as the family needs it."""
    if isinstance(formula, list):
        return [written(each, family) for each in formula]
    return re.sub("^y ~", f"{OUTCOMES.get(family, 'y')} ~", formula)


def run(analysis, family, design, data=None, change=lambda data: data, **more):
    keywords = KEYWORDS.get(analysis, {})
    if data is not None:
        return getattr(uk, analysis)(data, *[[SMALLER]] * (analysis == "compare"), **keywords)
    formula = [FORMULA, SMALLER] if analysis == "compare" else FORMULA
    return getattr(uk, analysis)(
        change(study(family)),
        written(formula, family),
        family=family,
        **options(design),
        **keywords,
        **more,
    )


cached_run = cache(run)


@cache
def fitted(family, design, formula=FORMULA):
    return uk.fit(study(family), written(formula, family), family=family, **options(design))


def key_of(row):
    return (row["outcome"], row["name"]) if row.get("outcome") else row["name"]


def coefficients(result):
    return {key_of(row): row for row in rows(result)}


def shown(analysis, result):
    """Each row that shows one coefficient: its model's formula, its name, and the row."""

    def named(formula, table="coefficients", keep=lambda row: True, ending=""):
        for row in filter(keep, rows(result, table)):
            figures = {k.removesuffix(ending): v for k, v in row.items() if k.endswith(ending)}
            yield formula, key_of(row), figures

    if analysis in ("fit", "effects", "check", "report", "stability", "residuals"):
        yield from named(FORMULA)
    if analysis in ("check", "report"):
        for row in rows(result, "crude"):
            yield f"y ~ {row['term']}", key_of(row), row
    if analysis == "effects":
        for row in (rows(result, table)[0] for table in ("effects", "combinations")):
            yield FORMULA, key_of(row | {"name": "x"}), row
    if analysis == "compare":
        yield from named(FORMULA, keep=lambda row: row["model"] == 1)
        yield from named(SMALLER, keep=lambda row: row["model"] == 2)
    if analysis in ("select", "prune", "center", "combine"):
        yield from named(result.facts["formula"])
    if analysis == "prune":
        yield from named(FORMULA, ending="_before")
    if analysis == "remedies":
        yield from named(FORMULA, "estimates", lambda row: row["remedy"] == "as it is")
        yield from named(SMALLER, "estimates", lambda row: row["remedy"] == "x alone")


def floats(value, path=""):
    """Every fractional figure in a result, under its path."""
    if isinstance(value, dict):
        for key, each in value.items():
            # Durbin-Watson tests the model's independence, so no kind of errors changes it.
            if value.get("valid") is not False and value.get("test") != "durbin_watson":
                yield from floats(each, f"{path}.{key}")
    elif isinstance(value, list):
        for at, each in enumerate(value):
            yield from floats(each, f"{path}[{at}]")
    elif isinstance(value, float):
        yield path, value


def figures(result):
    return dict(floats(result.to_dict()))


def inferential_figures(value):
    """Every standard error, interval end and p-value."""
    wanted = re.compile(r"(?<!cv_)(?<!mse_)std_error|p_value|ci_")
    return [(path, each) for path, each in floats(value) if wanted.search(path)]


def test_every_pair_meets_in_some_cell():
    for first, second in combinations(range(3), 2):
        sizes = len(FAMILIES), len(DESIGNS), len(ANALYSES)
        met = {(cell[first], cell[second]) for cell in cells()}
        assert len(met) == sizes[first] * sizes[second]


@pytest.mark.parametrize(("family", "design", "analysis"), list(cells()))
def test_a_cell(family, design, analysis):
    if words := refusal(family, design, analysis):
        with pytest.raises(uk.InputError, match=words):
            run(analysis, family, design)
        return
    result = cached_run(analysis, family, design)
    assert "95%" not in str(result)
    for formula, name, row in shown(analysis, result):
        own = coefficients(fitted(family, design, formula))[name]
        for key in row.keys() & {"estimate", "std_error", "p_value", "ci_low", "ci_high"}:
            assert row[key] == pytest.approx(own[key], rel=1e-5, abs=1e-9), (formula, name, key)
    spec = fitted(family, design).model.spec if not refusal(family, design, "fit") else Spec()
    if design in SAME_AS and (design, analysis) != ("subset", "stability"):  # Noise is by row.
        expected = run(analysis, family, "ordinary", change=SAME_AS[design])
        found, expected = figures(result), figures(expected)
        if design == "frequency":  # A row of a table is listed once, however many it counts.
            found, expected = (
                {path: value for path, value in each.items() if ".influential[" not in path}
                for each in (found, expected)
            )
        assert found == pytest.approx(expected, rel=1e-6, abs=1e-9)
    if spec.robust:
        weights = {"weights": spec.weights, "weight_type": "precision"} if spec.weights else {}
        plain = cached_run(analysis, family, "ordinary", **weights)
        ordinary = dict(inferential_figures(plain.to_dict()))
        same = [
            path
            for path, value in inferential_figures(result.to_dict())
            if value not in (0, 1)  # Bounds: a p-value that underflows, and the least VIF.
            and value == pytest.approx(ordinary.get(path, 0), rel=1e-9, abs=0)
        ]
        if (
            spec.independent_rows
        ):  # These hold whatever the variances are, or are about the variances.
            about_rows = {"stability": ".tables.vif", "residuals": ".tables.tests"}
            about_rows["report"] = about_rows["residuals"]
            same = [path for path in same if not path.startswith(about_rows.get(analysis, "?"))]
        assert not same
    if spec.is_survey:
        assert not [path for path in figures(result) if re.search(r"\b(aic|bic|lr_|log_lik)", path)]


def pooled_by_hand(result, family, formula, name, design):
    """Rubin's rules over plain fits to the result's own completed data."""
    copies = (
        study(family).with_columns(x=each.whole["x"], z=each.whole["z"])
        for each in result.model.source.imputations.completed
    )
    fits = [
        uk.fit(each, written(formula, family), family=family, **DESIGNS[design]) for each in copies
    ]
    estimates, errors = np.array(
        [(row["estimate"], row["std_error"]) for row in (coefficients(each)[name] for each in fits)]
    ).T
    total = np.mean(errors**2) + (1 + 1 / len(fits)) * estimates.var(ddof=1)
    return {"estimate": estimates.mean(), "std_error": total**0.5}


@pytest.mark.parametrize(("place", "analysis"), list(enumerate(ANALYSES)))
def test_imputed_values_are_pooled_or_not_used(place, analysis):
    family = "linear" if analysis in SHRINKAGE else list(FAMILIES)[place % len(FAMILIES)]
    design = ("ordinary", "clustered", "survey", "multiway" if family in JOINT else "HC3")[
        place % 4
    ]

    def with_gaps(data):
        row = pl.int_range(pl.len())
        return data.with_columns(pl.when(row % 7 > 0).then("x"), pl.when(row % 9 > 0).then("z"))

    # `vif` is among them for its auxiliary regression.
    if analysis in (*SHRINKAGE, "residuals", "stability", "validate", "vif"):
        with pytest.raises(uk.InputError, match="imputed values as observed"):
            run(analysis, family, design, change=with_gaps, impute=2)
        return
    result = run(analysis, family, design, change=with_gaps, impute=2)
    assert "95%" not in str(result)
    if analysis in ("describe", "correlations"):
        assert figures(result) == figures(run(analysis, family, design, change=with_gaps))
        return
    assert not [path for path in figures(result) if re.search(r"\b(aic|bic|lr_|log_lik|cv_)", path)]
    for formula, name, row in shown(analysis, result):
        plain = name[-1] if isinstance(name, tuple) else name
        if plain in ("x", "twin", "z:armtreated") and "scale(" not in formula:  # Learnt only once.
            expected = pooled_by_hand(result, family, formula, name, design)
            assert {key: row[key] for key in expected} == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("analysis", ANALYSES)
def test_absorbed_effects_are_in_every_refit(analysis):
    """None is nested in the clusters, so even clustered errors are those with dummies."""
    data, bar, dummies = study("linear"), " | ward + visit", " + factor(ward) + factor(visit)"
    formula = [FORMULA + bar, SMALLER + bar] if analysis == "compare" else FORMULA + bar
    analyse = partial(getattr(uk, analysis), data, formula, cluster="patient")
    if analysis in (*SHRINKAGE, "validate"):
        with pytest.raises(uk.InputError, match="absorbed"):
            analyse()
        return
    result = analyse(**KEYWORDS.get(analysis, {}))
    assert "(Intercept)" not in str(result)
    for formula, name, row in shown(analysis, result):
        own = by(fitted("linear", "clustered", formula.removesuffix(bar) + dummies), "name")[name]
        for key in row.keys() & {"estimate", "std_error", "p_value"}:
            assert row[key] == pytest.approx(own[key], rel=1e-7), (formula, name, key)


@pytest.mark.parametrize("analysis", ANALYSES)
def test_a_fitted_model_carries_its_options(analysis):
    passed = run(
        analysis, None, None, fitted("logistic" if analysis != "pls" else "linear", "clustered")
    )
    family = passed.facts["family"] if analysis == "pls" else "logistic"
    direct = cached_run(analysis, family, "clustered")
    expected = dict(inferential_figures(direct.to_dict()))
    assert dict(inferential_figures(passed.to_dict())) == pytest.approx(expected, rel=1e-9)
    assert passed.facts["cluster"] == "patient"


@pytest.mark.parametrize("analysis", sorted({*ANALYSES} - {"pls", "clusters"}))
def test_overdispersion_is_found_by_every_analysis(analysis):
    """`pls` is for linear models, and `clusters` does not look at the outcome."""
    formula = [FORMULA, SMALLER] if analysis == "compare" else FORMULA
    keywords = KEYWORDS.get(analysis, {})
    result = getattr(uk, analysis)(study("quasipoisson"), formula, family="poisson", **keywords)
    assert any(each.evidence.get("kind") == "overdispersion" for each in result.findings)


@pytest.mark.parametrize("analysis", ANALYSES)
def test_an_offset_is_an_option_of_every_analysis(analysis):
    data = study("linear").with_columns(known=pl.col("z") ** 2 / 10)
    keywords = KEYWORDS.get(analysis, {})
    as_option = getattr(uk, analysis)(data, FORMULA, offset="known", **keywords)
    as_term = getattr(uk, analysis)(data, f"{FORMULA} + offset(known)", **keywords)
    assert as_option.to_dict()["tables"] == as_term.to_dict()["tables"]


@pytest.mark.parametrize("analysis", sorted({*ANALYSES} - {"pls"}))
def test_no_analysis_depends_on_the_name_of_a_family(analysis, monkeypatch):
    monkeypatch.setitem(FAMILIES, "counts", replace(FAMILIES["poisson"], name="counts"))
    formula = [FORMULA, SMALLER] if analysis == "compare" else FORMULA
    keywords = KEYWORDS.get(analysis, {}) | options("ordinary")
    renamed = getattr(uk, analysis)(study("poisson"), formula, family="counts", **keywords)
    expected = cached_run(analysis, "poisson", "ordinary")
    assert str(renamed).replace('"counts"', '"poisson"') == str(expected)


@pytest.mark.parametrize("analysis", ANALYSES)
def test_every_analysis_warns_of_few_clusters(analysis):
    data = study("linear").with_columns(site=pl.col("patient") % 12)
    found = getattr(uk, analysis)(data, FORMULA, cluster="site", **KEYWORDS.get(analysis, {}))
    assert "only 12 clusters" in found.facts["cautions"][0]
    assert " ".join(str(found).split()).count("With only 12 clusters") == 1


@pytest.mark.parametrize("formula", [f"{FORMULA} + alone", "y ~ x + twin + factor(patient)"])
@pytest.mark.parametrize(
    "analysis",
    ["fit", "check", "compare", "stability", "remedies", "prune", "center", "combine", "report"],
)
def test_a_level_of_one_cluster_is_named_wherever_its_error_is_shown(analysis, formula):
    data = study("linear").with_columns(alone=pl.col("patient") == 7)
    keywords = (KEYWORDS | {"prune": {"max_vif": 1e6}}).get(analysis, {})
    found = getattr(uk, analysis)(data, formula, cluster="patient", **keywords)
    said = " ".join(str(found).split())
    (named, *_) = re.findall(r"Do not rely on the robust error for (.*?)\. It is", said)
    assert ("alone" if "alone" in formula else "patient") in named
    assert "twin" not in named
