"""Term tests, simple slopes, combinations and pooled VIFs, against R and published figures."""

import json

import numpy as np
import pandas as pd
import pytest
from support import REFERENCE, by, cases, needs_reference, rows

import unknot as uk
from unknot.models.rows import gather


def fitted(case):
    data = REFERENCE / case["data"]
    return uk.fit(data, case["formula"], family=case["family"], weights=case.get("weights"))


def agree(found, expected, rel=1e-7):
    for ours, theirs in zip(found, expected, strict=True):
        for key, value in theirs.items():
            tolerance = (1e-5, 1e-12) if key == "p_value" else (rel, 1e-10)
            wanted = value if isinstance(value, str) else pytest.approx(value, *tolerance)
            assert ours[key] == wanted, (key, theirs)


@pytest.mark.parametrize("case", cases(None))
def test_terms(case):
    rel = 1e-7 if case["family"] == "linear" else 1e-6
    agree(rows(uk.effects(fitted(case)), "terms"), case["expected"]["term_tests"], rel)


@pytest.mark.parametrize(
    "case",
    [e for e in cases(None) if not e.values[0] or "vif_predictor" in e.values[0]["expected"]],
)
def test_vif_by_predictor(case):
    found = by(uk.vif(fitted(case)), "predictor", "predictors")
    by_term = {row["term"]: row for row in case["expected"]["vif"]}
    assert list(found) == [row["term"] for row in case["expected"]["vif_predictor"]]
    for row in case["expected"]["vif_predictor"]:
        # car cannot match cyl to factor(cyl), and gives it no columns. It interacts with nothing,
        # so the right figure is car's own for the term.
        expected = row if row["df"] else by_term[f"factor({row['term']})"]
        agree([found[row["term"]]], [{"df": expected["df"], "gvif": expected["gvif"]}])


@pytest.mark.parametrize("case", cases("linear_combination"))
def test_combinations(case):
    texts = [
        " + ".join(f"{weight} * {name}" for name, weight in weights.items())
        for weights in case["settings"]["combinations"].values()
    ]
    pairs = zip(case["expected"]["combinations"], texts, strict=True)
    expected = [row | {"name": text} for row, text in pairs]
    agree(rows(uk.effects(fitted(case), combination=texts)), expected)


@pytest.mark.parametrize("case", cases("simple_slopes"))
def test_simple_slopes(case):
    settings, expected = case["settings"], case["expected"]
    found = uk.effects(fitted(case), of=settings["predictor"], by=settings["moderator"])
    assert (next(iter(found.tables)), found.facts["n"]) == ("effects", expected["n"])
    agree(rows(found), expected["slopes"])
    assert ("johnson_neyman" in found.tables) == ("johnson_neyman" in expected)
    if bounds := expected.get("johnson_neyman"):
        middle = rows(found, "johnson_neyman")[1]
        assert [middle["low"], middle["high"]] == pytest.approx(bounds["bounds"], rel=1e-7)
        assert (middle["direction"] == "uncertain") == (bounds["significant"] == "outside")
        assert found.facts["moderator_range"] == bounds["moderator_range"]


def published(quantity):
    claims = json.loads((REFERENCE / "published.json").read_text())["reproduced"]
    bare = quantity != "linear_combination"
    return [each for each in claims if each["quantity"] == quantity and bare != ("data" in each)]


@needs_reference
def test_the_published_combination():
    (claim,) = published("linear_combination")
    found = uk.effects(REFERENCE / claim["data"], claim["formula"], combination=claim["name"])
    assert found.table["estimate"][0] == pytest.approx(claim["value"], rel=1e-7)


@needs_reference
def test_the_published_mean_and_centred_values():
    (mean,), centred = published("mean"), published("centred")
    data = {"x": [float(each["name"]) for each in centred], "y": [1, 3, 2, 5, 4]}
    assert uk.describe(data).table["mean"][0] == mean["value"]
    model = uk.fit(data, "y ~ center(x)").model
    values = gather(model, model.design.formula.parts)[1][:, 0]
    assert values == pytest.approx([each["value"] for each in centred], abs=1e-10)


@needs_reference
def test_the_published_p_value():
    (claim,) = published("p_value")
    counts = [468, 312, 312, 468]  # Phi is 0.2, so chi-squared is 1,560 × 0.04 = 62.4.
    data = pd.DataFrame({"x": np.repeat([0, 0, 1, 1], counts), "y": np.repeat([0, 1] * 2, counts)})
    (found,) = rows(uk.describe(data, "y ~ x"), "outcome")
    assert found["chi_squared"] == pytest.approx(62.4)
    assert found["p_value"] == pytest.approx(claim["value"], rel=1e-5, abs=0)
