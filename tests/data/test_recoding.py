"""Changes to single columns are held to the same changes made to the data by hand."""

import pickle
import shlex

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import statsmodels.formula.api as smf
from click.testing import CliRunner

import unknot as uk
from unknot.cli.main import main

CHANGES = {
    "types": {"site": "category", "crp": "number"},
    "references": {"arm": "placebo", "site": 3},
    "order": {"grade": ["low", "mid", "high"]},
    "variable_labels": {"age": "Age, years"},
    "missing_in": {"age": [99, 98], "dose": ["not asked"]},
}
FORMULA = "y ~ arm + site + grade + age + score + crp + dose"


@pytest.fixture
def frame(random):
    n = 300
    columns = {
        "y": random.normal(size=n).round(3),
        "arm": random.choice(["drug", "placebo", "usual"], n),
        "site": np.sort(random.choice([1, 3, 10], n)),
        "grade": random.choice(["low", "mid", "high"], n),
        "age": random.integers(80, 100, n),
        "score": random.integers(90, 100, n),
        "crp": random.integers(5, 200, n).astype(str).astype(object),
        "dose": random.integers(1, 60, n).astype(str).astype(object),
    }
    columns["crp"][[4, 250]] = "<5", "haemolysed"
    columns["dose"][[7, 280]] = "not asked"
    return pd.DataFrame(columns)


@pytest.fixture
def file(frame, tmp_path):
    frame.to_csv(tmp_path / "trial.csv", index=False)
    return tmp_path / "trial.csv"


@pytest.mark.parametrize("form", ["csv", "streamed", "xlsx", "parquet", "sav"])
def test_the_fit_is_that_of_the_data_changed_by_hand(frame, file, form, streaming):
    writers = {"xlsx": frame.to_excel, "parquet": frame.to_parquet}
    if form == "streamed":
        streaming(cells=400, chunk=2_000)
    elif form == "sav":
        pyreadstat.write_sav(frame, file := file.with_suffix(".sav"))
    elif form in writers:
        writers[form](file := file.with_suffix(f".{form}"), index=False)
    changes = CHANGES
    if form in ("parquet", "sav"):  # Whole numbers that repeat, stored as text, are codes.
        changes = CHANGES | {"types": CHANGES["types"] | {"dose": "number"}}
    by_hand = frame.assign(
        arm=pd.Categorical(frame.arm, ["placebo", "drug", "usual"]),
        site=pd.Categorical(frame.site, [3, 1, 10]),
        grade=pd.Categorical(frame.grade, ["low", "mid", "high"]),
        age=frame.age.where(frame.age < 98),
        crp=pd.to_numeric(frame.crp, errors="coerce"),
        dose=pd.to_numeric(frame.dose, errors="coerce"),
    )
    expected = smf.ols(FORMULA, by_hand).fit()
    data = uk.read(file, **changes)
    assert bool(data.stream) == (form == "streamed")
    table = uk.fit(data, FORMULA).tables["coefficients"]
    assert list(table["name"])[1:5] == ["armdrug", "armusual", "site1", "site10"]
    np.testing.assert_allclose(table["estimate"], expected.params, rtol=1e-8)
    np.testing.assert_allclose(table["std_error"], expected.bse, rtol=1e-8)
    assert data.variable("age").label == "Age, years"
    assert "read_as_numbers" in [note.code for note in data.variable("crp").notes]


def test_the_flags_read_the_file_in_the_same_way(file):
    data = uk.read(file, **CHANGES)
    said = CliRunner().invoke(main, ["fit", str(file), FORMULA, *data.flags, "--format", "csv"])
    assert said.stdout.strip() == uk.fit(data, FORMULA).render("csv").strip(), shlex.join(
        data.flags
    )


def test_a_pickled_model_keeps_the_changes_for_new_rows(file):
    model = uk.fit(uk.read(file, **CHANGES), "y ~ arm + site + age")
    new = pd.DataFrame({"arm": ["placebo"] * 2, "site": [3, 3], "age": [0, 99]})
    fitted = np.asarray(pickle.loads(pickle.dumps(model)).predict(new).table["estimate"], float)
    np.testing.assert_allclose(fitted, [model.tables["coefficients"]["estimate"][0], np.nan])


def test_a_level_may_be_given_as_a_float(file):
    data = uk.read(file, references={"site": 3.0}, order={"score": np.arange(99.0, 89, -1)})
    assert data.variable("site").values.levels == ("3", "1", "10")
    assert data.variable("score").values.levels[:2] == ("99", "98")


def test_an_order_makes_an_ordinal_outcome(file):
    chosen = uk.fit(uk.read(file, order=CHANGES["order"]), "grade ~ y", family="ordinal")
    written = uk.fit(file, 'ordered(grade, levels = c("low", "mid", "high")) ~ y', family="ordinal")
    assert chosen.tables["coefficients"].equals(written.tables["coefficients"])


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"types": {"sight": "category"}}, "site"),
        ({"types": {"site": "categorical"}}, "'category'"),
        ({"types": {"arm": "number"}}, "drug"),
        ({"types": {"site": "number"}, "references": {"site": 3}}, "site"),
        ({"references": {"arm": "plcebo"}}, "'placebo'"),
        ({"order": {"grade": ["low", "high"]}}, "'mid'"),
        ({"missing_in": [99]}, "dictionary"),
    ],
)
def test_a_change_that_cannot_be_made_is_refused(file, changes, named):
    with pytest.raises(uk.InputError, match=named):
        uk.fit(uk.read(file, **changes), "y ~ arm + site + grade")
