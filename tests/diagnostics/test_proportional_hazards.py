"""A Cox model's checks and curves, against R's survival package."""

from functools import cache

import numpy as np
import polars as pl
import pytest
from support import column, dataset, needs_r, rows, run_r

import unknot as uk
from unknot.diagnostics.concordance import concordance
from unknot.diagnostics.proportional_hazards import partial_likelihood, scaled_schoenfeld

CASES = {
    "lung": ("cancer", "Surv(time, status) ~ age + sex + wt.loss + ph.karno", {}),
    "veteran": ("veteran", "Surv(time, status) ~ trt + celltype + karno + age", {}),
    "strata": ("veteran", "Surv(time, status) ~ trt + prior + strata(celltype)", {}),
    "product": ("pbc", "Surv(time, status == 2) ~ age * log(bili) + sex + I(age^2)", {}),
    "offset": ("pbc", "Surv(time, status == 2) ~ age + offset(log(bili))", {}),
    "aliased": ("veteran", "Surv(time, status) ~ karno + I(2 * karno) + age", {}),
    "heart": ("heart", "Surv(start, stop, event) ~ age + year + transplant", {}),
    "weights": (
        "heart",
        "Surv(start, stop, event) ~ age + transplant + strata(surgery)",
        {"weights": "w", "weight_type": "precision"},
    ),
}
CURVES = {
    "lung": ("cancer", "Surv(time, status)", "sex"),
    "veteran": ("veteran", "Surv(time, status)", "celltype"),
    "heart": ("heart", "Surv(start, stop, event)", "surgery"),
}
SCRIPT = """
library(survival)
checks <- function(name, formula, weighted) {
  d <- read.csv(paste0(name, ".csv"))
  if (!weighted) d$w <- 1
  environment(formula) <- environment()
  fit <- coxph(formula, d, weights = w, robust = FALSE, eps = 1e-11)
  agree <- concordance(fit)
  list(zph = cox.zph(fit)$table, concordance = c(agree$concordance, sqrt(agree$var)),
       martingale = unname(resid(fit)), deviance = unname(resid(fit, "deviance")),
       dfbetas = if (!anyNA(coef(fit))) unname(as.matrix(resid(fit, "dfbetas"))),
       schoenfeld = unname(as.matrix(resid(fit, "scaledsch"))))
}
curves <- function(name, formula, reverse) {
  d <- read.csv(paste0(name, ".csv"))
  fit <- survfit(formula, d, conf.int = 0.9)
  list(steps = with(fit, cbind(time, n.risk, n.event, surv, lower, upper)),
       medians = unname(summary(fit)$table[, 7:9]),
       follow_up = unname(summary(survfit(reverse, d))$table[, 7]),
       at_risk = summary(fit, times = c(0, 200, 400), extend = TRUE)$n.risk)
}
heart <- read.csv("heart.csv")
clustered <- coxph(Surv(start, stop, event) ~ age + transplant, heart, cluster = id)

# Each column times g, as columns of rows that are split at every event, at the plain estimates.
km <- survfit(Surv(start, stop, event) ~ 1, heart)
split <- survSplit(Surv(start, stop, event) ~ ., heart, cut = km$time[km$n.event > 0])
split$g <- 1 - c(1, km$surv)[findInterval(split$stop, km$time, left.open = TRUE) + 1]
wide <- coxph(Surv(start, stop, event) ~ age + transplant + age:g + transplant:g, split,
              init = c(coef(clustered), 0, 0), iter.max = 0)
info <- solve(wide$var)
mixing <- rbind(-solve(info[1:2, 1:2], info[1:2, 3:4]), diag(2))
scores <- rowsum(resid(wide, "score"), split$id) %*% mixing
meat <- crossprod(scores) * nrow(scores) / (nrow(scores) - 1)
u <- colSums(scores)

periods <- survSplit(Surv(time, status) ~ ., read.csv("veteran.csv"), cut = 61, episode = "part")
by_period <- coxph(Surv(tstart, time, status) ~ (karno + age):strata(part), periods)
say(list(checks = list(CHECKS), curves = list(CURVES),
         robust = c(u^2 / diag(meat), u %*% solve(meat, u)),
         clustered_error = sqrt(concordance(clustered)$var),
         periods = unname(summary(by_period)$coefficients[, c(1, 3)])))
"""


@cache
def data(name):
    frame = dataset("survival", name)
    return frame.assign(w=np.random.default_rng(1).uniform(0.5, 3, len(frame)))


@pytest.fixture(scope="module")
def r(tmp_path_factory):
    folder = tmp_path_factory.mktemp("r")
    for name in {each[0] for each in CASES.values()}:
        data(name).to_csv(folder / f"{name}.csv", index=False)
    checks = (
        f'{key} = checks("{name}", {formula}, {str(bool(options)).upper()})'
        for key, (name, formula, options) in CASES.items()
    )
    reverse = {"lung": "time, status == 1", "veteran": "time, !status", "heart": "stop"}
    curves = (
        f'{key} = curves("{name}", {outcome} ~ {by}, Surv({reverse[key]}) ~ {by})'
        for key, (name, outcome, by) in CURVES.items()
    )
    script = SCRIPT.replace("CHECKS", ", ".join(checks)).replace("CURVES", ", ".join(curves))
    return run_r(script, folder)


def close(expected):
    return pytest.approx(np.array(expected, float), rel=1e-5, abs=1e-7, nan_ok=True)


def table(result, name, *keys):
    return np.column_stack([column(result, key, name) for key in keys])


@needs_r
@pytest.mark.parametrize("case", CASES)
def test_the_checks_equal_r(r, case):
    (name, formula, options), expected = CASES[case], r["checks"][case]
    found = uk.residuals(data(name), formula, dfbetas=True, **options)
    tests = np.vstack(
        [table(found, each, "statistic", "df", "p_value") for each in ("proportionality", "tests")]
    )
    assert tests[tests[:, 1] > 0] == close(expected["zph"])
    agreement = [found.facts["concordance"], found.facts["concordance_se"]]
    assert np.array(agreement) == close(expected["concordance"])
    assert concordance(found.model) == pytest.approx(agreement[0], rel=1e-12)
    for key in ("martingale", "deviance"):
        assert column(found, key) == close(expected[key])
    if expected["dfbetas"]:
        assert found.tables["dfbetas"].to_numpy()[:, 1:] == close(expected["dfbetas"])


@needs_r
@pytest.mark.parametrize("case", ["lung", "heart", "product"])
def test_scaled_schoenfeld_residuals_equal_r(r, case):
    name, formula, _ = CASES[case]
    model = uk.fit(data(name), formula).model
    _, found = scaled_schoenfeld(model, model.design.reported)
    assert np.sort(found) == close(np.sort(np.transpose(r["checks"][case]["schoenfeld"])))


@needs_r
def test_clusters_enter_the_test_and_the_error_of_concordance(r):
    found = uk.residuals(data("heart"), "Surv(start, stop, event) ~ age + transplant", cluster="id")
    statistics = [column(found, "statistic", each) for each in ("proportionality", "tests")]
    assert np.concatenate(statistics) == close(r["robust"])
    few = np.sqrt(103 / 102)  # R's concordance has no factor for the number of clusters.
    assert found.facts["concordance_se"] == pytest.approx(r["clustered_error"] * few, rel=1e-5)


@needs_r
def test_each_period_has_the_estimates_of_split_rows(r):
    found = uk.residuals(data("veteran"), "Surv(time, status) ~ karno + age")
    assert [row["period"] for row in rows(found, "periods")][::2] == ["up to 61", "after 61"]
    assert table(found, "periods", "estimate", "std_error")[[0, 2, 1, 3]] == close(r["periods"])


@needs_r
@pytest.mark.parametrize("case", CURVES)
def test_kaplan_meier_curves_equal_r(r, case):
    (name, outcome, by), expected = CURVES[case], r["curves"][case]
    found = uk.describe(data(name), f"{outcome} ~ age + {by}", level=0.9)
    keys = "time", "at_risk", "events", "survival", "ci_low", "ci_high"
    assert table(found, "kaplan_meier", *keys) == close(expected["steps"])
    medians = table(found, "survival", "median", "ci_low", "ci_high", "follow_up")[1:]
    assert medians[:, :3] == close(expected["medians"])
    if case == "heart":
        assert np.isnan(medians[:, 3]).all()
    else:
        assert medians[:, 3] == close(expected["follow_up"])
        (figure,) = (chart.draw() for chart in found.charts().values())
        written = [text.get_text() for text in figure.texts if text.get_text().isdecimal()]
        shown = np.reshape(written, (len(medians), -1))[:, :3]
        assert shown.ravel().tolist() == list(map(str, expected["at_risk"]))


def simulated(seed, count=90):
    random = np.random.default_rng(seed)
    start = random.integers(0, 6, count) * (random.random(count) < 0.5)
    columns = {"start": start, "stop": start + random.integers(1, 9, count)}
    columns |= {"event": random.integers(0, 2, count), "site": random.integers(0, 3, count)}
    columns |= {"x": random.integers(0, 4, count), "z": random.integers(0, 2, count)}
    return pl.DataFrame(columns | {"w": random.uniform(0.2, 2, count)})


@pytest.mark.parametrize("seed", range(4))
def test_concordance_counts_every_pair(seed):
    frame = simulated(seed)
    model = uk.fit(frame, "Surv(start, stop, event) ~ x + z + strata(site)", weights="w").model
    start, stop, event, site, x, z, w = frame.to_numpy().T
    risk = np.column_stack([x, z]) @ partial_likelihood(model).estimates[1:]
    time = stop[:, None]
    at_risk = (start < time) & ((stop > time) | ((stop == time) & (event == 0)))
    pairs = np.outer(w * event, w) * at_risk * (site == site[:, None])
    agreeing = (1 + np.sign(np.round(risk[:, None] - risk, 12))) / 2
    assert concordance(model) == pytest.approx((pairs * agreeing).sum() / pairs.sum(), rel=1e-12)


def test_the_test_is_the_same_in_any_order_and_any_unit_of_time():
    frame, formula = simulated(7, 200), "Surv(start, stop, event) ~ x + z + strata(site)"
    other = frame.reverse().with_columns(pl.col("start", "stop") / 365.25, pl.col("x") * 1e6)
    first, second = (
        column(uk.residuals(each, formula), "statistic", "proportionality")
        for each in (frame, other)
    )
    assert second == pytest.approx(first, rel=1e-6)
