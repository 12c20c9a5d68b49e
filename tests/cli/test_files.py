"""Files as people save them, from the command to the printed result."""

import gzip
import json

import pyreadstat
import pytest
import statsmodels.formula.api as smf
from click.testing import CliRunner
from support import dataset

from unknot.cli.main import main

DATA = dataset("carData", "Duncan")
FORMULA = "prestige ~ income + education + type"


def run(*words):
    ran = CliRunner().invoke(main, list(map(str, words)))
    assert ran.exit_code == 0, ran.output
    return ran.output


@pytest.mark.parametrize(
    ("ending", "write"),
    [
        ("csv", lambda d, path: d.to_csv(path, sep=";", decimal=",", encoding="utf-16")),
        ("gz", lambda d, path: path.write_bytes(gzip.compress(d.to_string(index=False).encode()))),
        ("xlsx", lambda d, path: d.to_excel(path, startrow=2, index=False)),
        ("dta", lambda d, path: d.astype({"type": "category"}).to_stata(path, write_index=False)),
        ("parquet", lambda d, path: d.to_parquet(path)),
    ],
)
def test_every_format_gives_the_same_fit(tmp_path, ending, write):
    data = DATA.assign(income=DATA.income / 8)
    write(data, path := tmp_path / f"duncan.{ending}")
    table = json.loads(run("fit", path, FORMULA, "--format", "json"))["tables"]["coefficients"]
    expected = smf.ols(FORMULA, data).fit().params.iloc[[0, 3, 4, 1, 2]]
    assert [row["estimate"] for row in table] == pytest.approx(expected.to_list())


def test_labels_of_values_and_variables_are_shown(tmp_path):
    coded = DATA.assign(type=DATA.type.map({"wc": 1, "prof": 2, "bc": 3}))
    pyreadstat.write_sav(
        coded,
        path := str(tmp_path / "duncan.sav"),
        column_labels={"income": "Percent earning $3,500"},
        variable_value_labels={"type": {1: "white collar", 2: "professional", 3: "blue collar"}},
    )
    shown = run("fit", path, FORMULA)
    assert "income (Percent earning $3,500)" in shown
    assert "Reference levels: type = white collar" in shown
    assert "Reference levels: type = blue collar" in run("fit", path, "prestige ~ ib3.type")


def test_a_correlation_matrix_needs_its_n(tmp_path):
    correlations = DATA[["income", "education"]].corr()
    correlations.to_csv(path := tmp_path / "r.csv")
    assert "give its --n" in run("vif", path)
    table = json.loads(run("vif", path, "--n", 45, "--format", "json"))["tables"]["vif"]
    assert table[0]["vif"] == pytest.approx(1 / (1 - correlations.iloc[0, 1] ** 2))


def test_a_missing_code_matches_labelled_text_in_any_letter_case(tmp_path):
    data = DATA.assign(type=DATA.type.mask(DATA.index < 3, "UNK"))
    labels = {"type": {"bc": "blue collar"}}
    pyreadstat.write_sav(data, path := str(tmp_path / "d.sav"), variable_value_labels=labels)
    facts = json.loads(run("fit", path, FORMULA, "--missing", "unk", "--format", "json"))["facts"]
    assert facts["missing"] == {"type": 3}
