"""Auxiliary regressions under robust errors, against R's sandwich."""

import pytest
from support import column, dataset, needs_r, run_r

import unknot as uk

JOBS = dataset("carData", "Prestige").dropna()
JOBS = JOBS.assign(many=(JOBS.women > 20) * 1, block=JOBS.census // 500)


@needs_r
@pytest.mark.parametrize(
    ("outcome", "family", "options", "covariance"),
    [
        ("prestige", "gaussian", {"errors": "HC3"}, 'vcovHC(m, "HC3")'),
        ("", "gaussian", {"cluster": "block"}, "vcovCL(m, d$block)"),
        ("many", "binomial", {"errors": "HC2"}, 'vcovHC(m, "HC2")'),
        ("many", "binomial", {"cluster": "block"}, 'vcovCL(m, d$block, type = "HC0")'),
        ("prestige", 'Gamma("log")', {"errors": "HC1", "family": "gamma"}, 'vcovHC(m, "HC1")'),
    ],
)
def test_it_has_the_models_kind_of_errors(tmp_path, outcome, family, options, covariance):
    JOBS.to_csv(tmp_path / "d.csv")
    script = f"""
    d <- read.csv("d.csv")
    g <- glm({outcome or "women"} ~ income * education + type, {family}, d, epsilon = 1e-14)
    m <- lm(income ~ education + type + I(income * education), d, weights = g$weights)
    say(list(estimate = unname(coef(m)), std_error = unname(sqrt(diag(sandwich::{covariance})))))
    """
    formula = f"{outcome} ~ income * education + type"
    found = uk.vif(JOBS, formula, auxiliary="income", **options)
    for key, expected in run_r(script, tmp_path).items():
        assert column(found, key, "auxiliary") == pytest.approx(expected, rel=1e-6)


def test_robust_errors_leave_the_vifs_as_they_are():
    plain = uk.vif(JOBS, "many ~ income + education")
    robust = uk.vif(plain, cluster="block")
    assert column(robust, "vif") == pytest.approx(column(plain, "vif"))
    assert "robust interval" in " ".join(str(robust).split())
    assert "robust" not in str(plain)
