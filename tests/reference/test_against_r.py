"""Formulas and options beyond the stored cases, against a live R."""

import json

import numpy as np
import polars as pl
import pytest
from support import by, column, needs_r, rows, run_r

import unknot as uk

pytestmark = needs_r
PARTS = ["a", "b", "x", "z", "flag", "factor(k)", "log(w)", "poly(x, 2)", "I(z > 0)", "`my var`"]
WRITTEN = [
    "y ~ ns(x, 3) + z",
    "y ~ ns(x, df=4):b + ns(w, knots = c(1, 1.5))",
    "y ~ ns(x, 1) + ns(z, df = 2, Boundary.knots = c(-1, 1))",
    "y ~ ns(count, df = 5)",
    "y ~ poly(x,3,raw=TRUE)*b + poly(z, 1)",
    "y ~ poly(log(w), degree=2) + scale(x) + scale(z, scale=FALSE) + scale(k, FALSE)",
    "y ~ I((x-mean(x))/sd(x)) + I(z^2/2)+I(-z*1e5) + I(2^x) + I(w^-1) + I(.5*k)",
    "log10(w) ~ log2(k+1) + log1p(count) + sqrt(abs(x)) + exp(z) + log(k+2, base=3):x",
    'y ~ relevel(a, ref="r") * x + relevel(factor(k), "2")',
    'y ~ factor(k, levels=c(3,1,2), labels=c("hi","lo","mid")) + I(a=="q"|x>1) + I(!flag)',
    "y ~ I(k %in% c(1, 3)) + I(x * (b != 'u')) + größe + dotted.name",
    "y ~ x + offset(z) + a",
    "y ~ a + a %in% b + x",
    "y ~ 0 + a + x + I(x^2) + a:x",
    "y ~ x + z - 1",
    "y ~ 1",
    "I(y > 0) ~ a * x + poly(z, 2)",
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    random, n = np.random.default_rng(5), 400
    data = {
        name: random.normal(size=n) for name in ("y", "x", "z", "my var", "größe", "dotted.name")
    }
    data |= {
        "w": np.exp(random.normal(size=n) / 2),
        "a": random.choice(["p", "q", "r"], n),
        "b": random.choice(["u", "v"], n),
        "k": random.integers(1, 4, n),
        "flag": random.random(n) < 0.5,
        "count": random.poisson(0.8, n),
        "trials": random.integers(1, 6, n),
        "big": random.choice([f"g{at:02}" for at in range(20)], n),
    }
    data["share"] = random.binomial(data["trials"], 1 / (1 + np.exp(-data["x"]))) / data["trials"]
    path = tmp_path_factory.mktemp("r")
    pl.DataFrame(data).write_csv(path / "d.csv")
    return path


READ = """
invisible(Sys.setlocale("LC_CTYPE", "C.UTF-8"))
library(splines)
d <- read.csv("d.csv", check.names = FALSE, stringsAsFactors = TRUE)
d$flag <- d$flag == "true"
"""


def random_formula(random):
    def side(depth):
        if depth == 0 or random.random() < 0.25:
            return random.choice(PARTS)
        operator = random.choice(["+", "+", "+", ":", "*", "/", "-", "^"])
        if operator == "^":
            one, other = random.choice(PARTS, 2, replace=False)
            return f"({one} + {other})^2"
        if operator == "-":
            return f"({side(depth - 1)} + x - {random.choice(PARTS[:2])})"
        text = f"{side(depth - 1)} {operator} {side(depth - 1)}"
        return f"({text})" if random.random() < 0.6 else text

    return f"y ~ {side(2)} + {side(1)}{random.choice(['', '', '', ' - 1', ' + 0'])}"


def test_columns_and_estimates_equal_those_of_r(folder):
    random = np.random.default_rng(11)
    formulas = WRITTEN + [random_formula(random) for _ in range(300)]
    (folder / "f.json").write_text(json.dumps(formulas))
    script = """
    say(lapply(jsonlite::fromJSON("f.json"), function(f) {
      m <- if (startsWith(f, "I(")) glm(f, binomial, d, epsilon = 1e-14) else lm(f, d)
      list(names = I(names(coef(m))), estimates = I(unname(coef(m))), rank = m$rank, aic = AIC(m))
    }))"""
    for formula, theirs in zip(formulas, run_r(READ + script, folder), strict=True):
        model = uk.fit(folder / "d.csv", formula)
        assert model.table["name"].to_list() == theirs["names"], formula
        assert 400 - model.facts["df_residual"] == theirs["rank"], formula
        assert model.facts["aic"] == pytest.approx(theirs["aic"], rel=1e-9), formula
        ours, expected = column(model, "estimate"), np.array(theirs["estimates"], dtype=float)
        known = ~np.isnan(ours)
        assert known.all() == (theirs["rank"] == len(ours)), formula
        assert ours[known] == pytest.approx(expected[known], rel=1e-6, abs=1e-9), formula


@pytest.mark.parametrize(
    ("formula", "family", "weights"),
    [
        ("y ~ a * x + ns(z, 3) + big", "linear", None),
        ("y ~ big * x + poly(z, 2) + offset(w)", "linear", "w"),
        ("y ~ x + z + a - 1", "linear", "w"),
        ("y ~ x + z + w - 1", "linear", None),
        ("flag ~ x + big + offset(z)", "logistic", "trials"),
        ("share ~ x * b + z", "logistic", "trials"),
        ("count ~ x + a + offset(log(w))", "poisson", None),
        ("count ~ x + big - 1", "poisson", "trials"),
    ],
)
def test_weights_offsets_and_predictions(folder, formula, family, weights):
    given = f", weights = {weights}" if weights else ""
    kind = {"logistic": "binomial"}.get(family, family)
    call = f"({formula}, data = d{given}"
    script = f"""
    new <- transform(d[1:9, ], x = x * 4, z = z * 4)
    if ("{family}" == "linear") {{
      m <- lm{call})
      w <- {f"new${weights}" if weights else "1"}
      p <- cbind(predict(m, new, interval = "confidence"),
                 predict(m, new, interval = "prediction", weights = w)[, 2:3])
      more <- list(r2 = summary(m)$r.squared, adj_r2 = summary(m)$adj.r.squared,
                   test_statistic = summary(m)$fstatistic[[1]])
    }} else {{
      m <- glm{call}, family = {kind}, epsilon = 1e-15)
      m <- glm{call}, family = {kind}, start = coef(m))
      e <- predict(m, new, se.fit = TRUE)
      p <- family(m)$linkinv(e$fit + outer(e$se.fit, c(0, -1, 1) * qnorm(0.975)))
      more <- list(null_deviance = m$null.deviance)
    }}
    say(list(se = unname(sqrt(diag(vcov(m)))), p = unname(p),
             vif = unname(as.matrix(suppressMessages(car::vif(m)))[, 1]),
             facts = c(more, aic = AIC(m), bic = BIC(m), deviance = deviance(m))))"""
    theirs = run_r(READ + script, folder)
    data = pl.read_csv(folder / "d.csv")
    model = uk.fit(
        data, formula, family=family, weights=weights, weight_type=weights and "precision"
    )
    assert column(model, "std_error") == pytest.approx(theirs["se"], rel=1e-7)
    assert column(uk.vif(model), "gvif") == pytest.approx(theirs["vif"], rel=1e-7)
    assert {key: model.facts[key] for key in theirs["facts"]} == pytest.approx(
        theirs["facts"], rel=1e-7
    )
    new = data.head(9).with_columns(pl.col("x", "z") * 4)
    ours = model.predict(new).table.drop("row", "std_error", "unusual").to_numpy()
    assert ours == pytest.approx(np.array(theirs["p"]), rel=1e-7)


def test_spearman_correlation_ratio_and_auxiliary_regression(folder):
    script = """say(list(
      rho = cor(d$count, d$k, method = "spearman"),
      eta = sqrt(summary(lm(x ~ a, d))$r.squared), p = anova(lm(x ~ a, d))[1, 5],
      partial = cor(resid(lm(count ~ x + a, d)), resid(lm(k ~ x + a, d))),
      auxiliary = unname(coef(summary(lm(x ~ I(x^2) + a + w, d)))[, 1:2]),
      beta = unname(coef(lm(scale(y) ~ scale(x) + scale(w), d))[-1])))"""
    theirs, path = run_r(READ + script, folder), folder / "d.csv"
    pairs = {
        (row["first"], row["second"]): row
        for row in rows(uk.correlations(path, "count + k + x + a"))
    }
    assert pairs["count", "k"]["spearman"] == pytest.approx(theirs["rho"])
    assert pairs["count", "k"]["partial"] == pytest.approx(theirs["partial"])
    assert (pairs["x", "a"]["value"], pairs["x", "a"]["p_value"]) == pytest.approx(
        (theirs["eta"], theirs["p"])
    )
    auxiliary = uk.vif(path, "y ~ x + I(x^2) + a + w", auxiliary="x").tables["auxiliary"]
    assert auxiliary["estimate", "std_error"].to_numpy() == pytest.approx(
        np.array(theirs["auxiliary"])
    )
    table = by(uk.fit(path, "y ~ x + w"), "name")
    assert [table[name]["standardized"] for name in "xw"] == pytest.approx(theirs["beta"])
