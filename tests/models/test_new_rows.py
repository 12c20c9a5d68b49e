"""New rows are read as the model's were, and a row that cannot be predicted stops no other."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose
from support import column, rows

import unknot as uk
from unknot.cli.main import main

X = np.arange(1, 25) * 1.25
GROUP = np.resize(["Female", "Male"], 24)
Y = 2 * X + 10 * (GROUP == "Male")  # Exact, so that any prediction is known.


@pytest.fixture
def save(tmp_path):
    def write(name, *lines):
        (tmp_path / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
        return tmp_path / name

    return write


@pytest.fixture
def plain(save):
    return save("old.csv", "y,x,g", *(f"{y},{x},{g}" for y, x, g in zip(Y, X, GROUP, strict=True)))


def estimates(result):
    return np.array(column(result, "estimate"), dtype=float)


@pytest.mark.parametrize("streamed", [False, True])
def test_missing_codes_carry_over(plain, save, streaming, streamed):
    new = save("new.csv", "x,g", "-999,Male", "3,unknown", "3,Male")
    if streamed:
        streaming()
    data = uk.read(plain, missing=[-999, "unknown"])
    frame = pd.read_csv(new)
    for given in (new, str(new), uk.read(new), frame, frame.astype({"x": "float32"})):
        for found in (
            uk.fit(data, "y ~ x + g").predict(given),
            uk.fit(data, "y ~ x + g", new_data=given),
            uk.ridge(data, "y ~ x + g", penalty=0, folds=0).predict(given),
            uk.pls(data, "y ~ x + g", components=2, folds=0, new_data=given),
        ):
            assert_allclose(estimates(found), [np.nan, np.nan, 16])
            assert list(found.tables["unknown"]["reason"]) == ["x is missing", "g is missing"]


@pytest.fixture
def german(save):
    lines = (f"{y};{x};{g}".replace(".", ",") for y, x, g in zip(Y, X, GROUP, strict=True))
    return save("old.csv", "y;x;g", *lines)


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["x", "1.250", "7"], [1250, 7]),
        (["x;id", "1,250;1", "7;2"], [1.25, 7]),
        (["x,id", "1.250,1", "7.5,2"], [1.25, 7.5]),  # This file shows a mark of its own.
    ],
)
def test_the_decimal_mark_carries_over(german, save, lines, expected):
    line = np.polyfit(X, Y, 1)
    found = uk.fit(german, "y ~ x").predict(save("new.csv", *lines))
    assert_allclose(estimates(found), np.polyval(line, expected))


@pytest.mark.parametrize(("pattern", "day"), [("%d/%m/%Y", 32), ("%m/%d/%Y", 2)])
def test_the_order_of_dates_carries_over(save, pattern, day):
    dates = pd.date_range("2024-01-01", periods=20)
    old = save("old.csv", "y,seen", *(f"{d.day},{d.strftime(pattern)}" for d in dates))
    model, new = uk.fit(old, "y ~ seen"), save("new.csv", "seen,id", "01/02/2024,1")
    assert_allclose(estimates(model.predict(new)), [day])
    assert_allclose(estimates(model.predict({"seen": ["01/02/2024"]})), [day])
    arguments = ["fit", str(old), "y ~ seen", "--new-data", str(new), "--format", "csv"]
    printed = CliRunner().invoke(main, arguments).stdout.splitlines()[1]
    assert float(printed.split(",")[1]) == pytest.approx(day)


def test_spellings_of_a_level_carry_over(plain, save):
    model = uk.fit(plain, "y ~ x + g")
    new = save("new.csv", "x,g", "1,male", "1,male", "1,Male", "1,FEMALE.")
    assert_allclose(estimates(model.predict(new)), [12, 12, 12, 2])
    assert_allclose(estimates(model.predict({"x": [1], "g": ["male "]})), [12])


def test_levels_that_differ_by_case_are_never_merged(save):
    letters = "aAbBcC" * 4
    old = save("old.csv", "y,g", *(f"{ord(each)},{each}" for each in letters))
    with pytest.raises(uk.InputError, match="letter case"):
        uk.fit(old, "y ~ g").predict(save("new.csv", "g,id", "a,1", "a,2", "A,3", "b,4"))


def test_labels_and_codes_stand_for_each_other(tmp_path, save):
    coded = pd.DataFrame({"y": Y, "x": X, "g": 1.0 + (GROUP == "Male")})
    path = tmp_path / "old.sav"
    labels = {"g": {1: "Female", 2: "Male"}}
    pyreadstat.write_sav(
        coded, path, variable_value_labels=labels, variable_measure={"g": "nominal"}
    )
    for formula in ("y ~ x + g", "y ~ x + as.numeric(g)", 'y ~ x + I(g == "Male")'):
        for cells in (["2", "1"], ["Male", "Female"], ["2", "female"]):
            new = save("new.csv", "x,g", *(f"1,{cell}" for cell in cells))
            assert_allclose(estimates(uk.fit(path, formula).predict(new)), [12, 2])
    for formula in ("y ~ x + g", "y ~ x + factor(g)"):
        assert_allclose(estimates(uk.fit(coded, formula).predict(path)), Y)


@pytest.mark.parametrize("formula", ["y ~ x + g", "y ~ x + as.numeric(g)"])
def test_missing_codes_that_an_spss_file_declares(tmp_path, save, formula):
    pyreadstat.write_sav(
        pd.DataFrame({"y": [*Y, 0], "x": [*X, 999], "g": [*(1.0 + (GROUP == "Male")), 1]}),
        path := tmp_path / "old.sav",
        variable_value_labels={"g": {1: "Female", 2: "Male", 9: "Refused"}},
        missing_ranges={"x": [999, {"lo": -9, "hi": -7}], "g": [9]},
    )
    new = save("new.csv", "x,g", "9,1", "999,1", "-8,1", "-7,1", "1,9", "-6,2")
    for given in (new, pd.read_csv(new)):
        found = uk.fit(path, formula).predict(given)
        assert_allclose(estimates(found), [18, np.nan, np.nan, np.nan, np.nan, -2])


def test_a_number_that_is_one_levels_code_and_anothers_label_is_refused(tmp_path):
    path = tmp_path / "old.sav"
    labels = {"g": {1: "0", 2: "1"}}
    coded = pd.DataFrame({"y": Y, "g": 1.0 + (GROUP == "Male")})
    pyreadstat.write_sav(
        coded, path, variable_value_labels=labels, variable_measure={"g": "nominal"}
    )
    with pytest.raises(uk.InputError, match="could be the label"):
        uk.fit(path, "y ~ g").predict({"g": [1]})


def test_text_levels_that_the_new_file_shows_as_numbers(save):
    old = save("old.csv", "y,g", *["1,1", "2,2", "7,3+", "9,many"] * 3)
    found = uk.fit(old, "y ~ g").predict(save("new.csv", "g,id", "2,1", "1,2"))
    assert_allclose(estimates(found), [2, 1])


@pytest.mark.parametrize("method", [uk.fit, lambda *given: uk.ridge(*given, penalty=0, folds=0)])
def test_only_the_rows_at_fault_have_no_prediction(method):
    data = {"y": 3 * np.log(X) + 10 * (GROUP == "Male"), "x": X, "g": GROUP}
    new = {"x": [1, 0, 1, np.inf, None, 1], "g": ["Male", "Male", "Mael", "Male", "Male", "Female"]}
    found = method(data, "y ~ log(x) + g").predict(new)
    assert_allclose(estimates(found), [10, *[np.nan] * 4, 0], atol=1e-9)
    assert {each["row"]: each["reason"] for each in rows(found, "unknown")} == {
        2: "log(x) is undefined",
        3: "g is 'Mael', a level that the model has not seen (did you mean 'Male'?)",
        4: "x is infinite",
        5: "x is missing",
    }
    assert found.facts["n_unknown"] == len(found.facts["notes"]) == 4
    assert "No prediction for row 2: log(x) is undefined." in str(found)


@pytest.mark.parametrize("term", ["poly(log(x), 2)", "ns(sqrt(x), 3)", "scale(log(x))"])
def test_an_undefined_value_inside_a_basis(term):
    found = uk.fit({"y": Y, "x": X}, f"y ~ {term}").predict({"x": [2, -1]})
    assert np.isnan(estimates(found)).tolist() == [False, True]
