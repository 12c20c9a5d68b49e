import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest
from support import assert_same, codes, dataset, rows, survey

import unknot as uk
from unknot import limits

DATA = survey(300).to_pandas()
TITANIC = dataset("datasets", "Titanic")


def kind(data, formula, weights="w", **options):
    return uk.fit(data, formula, weights=weights, **options).facts["weight_type"]


def test_the_type_that_is_taken():
    assert kind(DATA, "y ~ a") == "precision"
    assert kind(DATA, "y ~ a", strata="site") == "sampling"
    assert kind(DATA.assign(w=DATA["w"] / 7), "event ~ a") == "sampling"
    rates = DATA.assign(share=DATA["event"] / DATA["w"])
    assert kind(rates, "share ~ a", family="logistic") == "precision"
    assert kind(rates, "share ~ a", family="poisson") == "precision"
    assert kind(TITANIC, "Survived ~ Sex", "Freq") == "frequency"


@pytest.mark.parametrize("formula", ["event ~ a", "event ~ site"])
def test_whole_weights_of_single_cases_need_a_type(formula):
    with pytest.raises(uk.InputError, match="weight_type"):
        kind(DATA, formula)


@pytest.mark.parametrize("weight", [0.5, -1, np.inf])
def test_frequencies_are_counts(weight):
    data = DATA.assign(w=DATA["w"].astype(float).mask(DATA.index == 4, weight))
    with pytest.raises(uk.InputError, match="row 5"):
        kind(data, "y ~ a", weight_type="frequency")


def test_a_table_of_counts_keeps_its_row_numbers():
    data = TITANIC.assign(Freq=TITANIC["Freq"].mask(TITANIC.index == 2))
    found = uk.residuals(data, "Survived ~ Sex + Class", weights="Freq", weight_type="frequency")
    assert (found.facts["n"], found.facts["missing"]) == (data["Freq"].sum(), {"Freq": 1})
    numbers = [row["row"] - 1 for row in rows(found, "rows")]
    assert np.bincount(numbers).tolist() == data["Freq"].fillna(0).tolist()


def test_large_weights_are_not_overdispersion(random):
    data = DATA.assign(count=random.poisson(3, 300), w=DATA["w"] * 20)
    for each in ("frequency", "sampling"):
        assert not codes(uk.fit(data, "count ~ a", family="poisson", weights="w", weight_type=each))


@pytest.mark.parametrize("errors", [{}, {"errors": "HC1"}, {"errors": "HC3"}, {"cluster": "site"}])
@pytest.mark.parametrize("formula", ["y ~ a + b", "event ~ a + b", "I(c > 0) ~ c"])
def test_counts_that_are_not_repeated_give_the_same_fit(formula, errors, tmp_path, streaming):
    expected = uk.fit(DATA.loc[DATA.index.repeat(DATA["w"])], formula, **errors)
    DATA.to_parquet(path := tmp_path / "d.parquet")
    streaming()
    found = uk.fit(path, formula, weights="w", weight_type="frequency", **errors)
    assert_same(found.to_dict()["tables"], expected.to_dict()["tables"])
    assert [each.headline for each in found.findings] == [e.headline for e in expected.findings]
    for key in ("n", "df_residual", "aic", "bic", "adj_r2", "test_statistic"):
        assert_same(found.to_dict()["facts"][key], expected.to_dict()["facts"][key])


def test_a_census_is_checked_without_being_repeated():
    found = uk.check(TITANIC.assign(Freq=TITANIC["Freq"] * 10**7), "Survived ~ .", weights="Freq")
    assert found.facts["n"] == 2_201 * 10**7
    assert found.facts["not_checked"]


@pytest.mark.parametrize("are_precisions", [True, False])
def test_residuals_that_contradict_precision_weights(are_precisions, random):
    weights, x = random.lognormal(size=400), random.normal(size=400)
    noise = random.normal(size=400) / np.sqrt(weights if are_precisions else 1)
    found = uk.check({"w": weights, "x": x, "y": x + noise}, "y ~ x", weights="w")
    assert any(each.evidence.get("kind") == "weights" for each in found.findings) != are_precisions


@pytest.mark.parametrize(("width", "cells"), [(3, 1), (20, 3), (300, 38)])
def test_an_spss_file_saved_with_a_weight_says_so(width, cells, tmp_path):
    data = pd.DataFrame(
        {"text": "t" * width, "x": [1.0, 2, 4], "wt": [2.0, 1, 3], "y": [1.0, 3, 2]}
    )
    pyreadstat.write_sav(data, path := tmp_path / "d.sav")
    assert not uk.fit(path, "y ~ x").facts["notes"]
    content = path.read_bytes()
    path.write_bytes(content[:76] + (cells + 2).to_bytes(4, "little") + content[80:])
    (note,) = uk.fit(path, "y ~ x").facts["notes"]
    assert "'wt'" in note
    assert not uk.fit(path, "y ~ x", weights="wt").facts["notes"]


@pytest.mark.parametrize("analysis", ["describe", "correlations", "fit"])
@pytest.mark.parametrize("subset", [None, "c > -1"])
def test_counts_past_the_limit_are_told_as_cases(analysis, subset, monkeypatch, streaming):
    data = DATA.assign(w=(DATA["w"] * 5 - 5).mask(DATA.index == 9))
    text = "event ~ a + b + site"
    options = {"weights": "w", "weight_type": "frequency", "subset": subset}
    expected = getattr(uk, analysis)(data, text, **options)
    monkeypatch.setattr(limits, "REPEATED_ROWS", 100)
    found = getattr(uk, analysis)(data, text, **options)
    assert found.model.source.height == len(data) < expected.model.source.height
    assert_same(found, expected)
    streaming()
    streamed = getattr(uk, analysis)(pl.DataFrame(data.to_dict("list")).lazy(), text, **options)
    assert streamed.model.source.stream
    assert_same(streamed, expected)


@pytest.mark.parametrize("weights", ["", "day", "huge"])
def test_what_cannot_be_weights(weights):
    data = DATA.assign(day=pd.Timestamp("2020-01-01"), huge=DATA["w"] * 10**17)
    with pytest.raises(uk.InputError, match=f"'{weights}'"):
        kind(data, "y ~ a", weights, weight_type="frequency")


def test_repeated_rows_are_not_imputed_again_as_a_survey():
    model = uk.fit(DATA, "y ~ a + b", weights="w", weight_type="frequency", impute=2)
    with pytest.raises(uk.InputError, match="repeated"):
        uk.fit(model, weight_type="sampling")


@pytest.mark.parametrize("options", [{}, {"weights": "Freq", "family": "linear"}])
@pytest.mark.parametrize("formula", ["Survived ~ Sex", "Survived ~ Sex + Age + Class"])
def test_a_table_of_counts_is_offered_its_counts(formula, options):
    (found,) = uk.check(TITANIC, formula, **options).findings
    assert found.evidence == {"kind": "counts", "weights": "Freq", "cases": 2_201}
    assert found.action.options["weight_type"] == "frequency"


def test_an_experiment_with_one_row_in_each_cell_is_no_table_of_counts(random):
    data = TITANIC[:16].assign(Survived=random.integers(0, 2, 16))
    findings = uk.check(data, "Survived ~ Sex + Age + Class").findings
    assert "counts" not in [each.evidence.get("kind") for each in findings]
