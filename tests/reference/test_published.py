"""The figures printed in the worked examples that the project builds on."""

import json

import pytest
from support import REFERENCE, by, needs_reference

import unknot as uk


def ours(claim):
    model = uk.fit(REFERENCE / claim["data"], claim["formula"])
    quantity, name = claim["quantity"], claim.get("name")
    if quantity in ("vif", "gvif", "gvif_df", "gvif_scaled"):
        key = {"gvif_df": "df", "gvif_scaled": "widening"}.get(quantity, quantity)
        return by(uk.vif(model), "term")[name][key]
    if quantity == "correlation":
        one, other = name.split(", ")
        return by(uk.correlations(model), "name", "matrix")[one][other]
    if quantity == "f":
        return model.facts[{"df1": "test_df", "df2": "df_residual"}.get(name, f"test_{name}")]
    return model.facts[quantity] if name is None else by(model, "name")[name][quantity]


@needs_reference
def test_published_figures():
    claims = json.loads((REFERENCE / "published.json").read_text())["reproduced"]
    tested_elsewhere = ("residual_quantile", "linear_combination")
    claims = [
        each for each in claims if "data" in each and each["quantity"] not in tested_elsewhere
    ]
    assert len(claims) > 60
    for claim in claims:
        loose = "p_value" in (claim["quantity"], claim.get("name"))
        expected = pytest.approx(claim["value"], rel=1e-5 if loose else 1e-7, abs=1e-12)
        assert ours(claim) == expected, claim
