"""What `fit` says beside its figures, which are tested with the models."""

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from support import codes, dataset, only

import unknot as uk
from unknot.engine.passes import Rows

pytestmark = pytest.mark.filterwarnings("error")
VISITS, FORMULA = dataset("AER", "NMES1988"), "visits ~ hospital + health + chronic + gender"


@pytest.mark.parametrize("copies", [1, 30])  # On many rows the fit starts from a sample.
def test_overdispersion_is_reported_with_the_way_out(copies):
    data = VISITS.assign(w=1 + VISITS.school % 3)
    peer = smf.glm(
        FORMULA, data, family=sm.families.Poisson(), var_weights=data.w, offset=np.log(data.age)
    ).fit(tol=1e-12)
    many = data.iloc[np.tile(np.arange(len(data)), copies)]
    found = uk.fit(
        many,
        f"{FORMULA} + offset(log(age))",
        family="poisson",
        weights="w",
        weight_type="precision",
    )
    expected = copies * peer.pearson_chi2 / (len(many) - len(peer.params))
    assert found.facts["dispersion"] == pytest.approx(expected, 1e-6)
    finding = only(found, "assumption")
    assert finding.severity == "serious"
    assert f"{expected**0.5:.1f}× wider" in " ".join(str(found).split())
    assert not eval(finding.command, {"uk": uk, "df": many}).findings


def test_overdispersion_is_judged_as_check_does_and_costs_no_pass(monkeypatch):
    model = uk.fit(VISITS, FORMULA, family="poisson")
    checked = [each.callout() for each in uk.check(model).findings]
    monkeypatch.delattr(Rows, "run")
    assert only(uk.fit(model), "assumption").callout() in checked


def test_neither_true_counts_nor_separation_alone_is_called_overdispersion(random):
    x = random.normal(size=500)
    data = {"x": x, "y": random.poisson(np.exp(x))}
    assert not uk.fit(data, "y ~ x", family="poisson").findings
    data = {"g": list("aaabbb"), "y": [0, 0, 0, 1, 4, 2]}
    assert codes(uk.fit(data, "y ~ g", family="poisson")) == ["separation"]
    data["y"][4] = 40
    assert codes(uk.fit(data, "y ~ g", family="poisson")) == ["separation", "assumption"]


def test_an_everyday_model_takes_one_line_a_coefficient():
    shown = str(uk.fit(uk.example(), "CAL_followup ~ group + CAL + smoker + plaque + bleeding"))
    _, table, summary = shown.split("\n\n")
    heading, _, body = table.partition("(Intercept)")
    assert "beta" in heading
    assert len(body.split("\n")) == 6
    assert max(map(len, shown.split("\n"))) <= 80
    assert "AIC\n" not in summary
