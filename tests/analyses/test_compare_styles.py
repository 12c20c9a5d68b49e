"""Journal tables of several models, against statsmodels' fits."""

import numpy as np
import openpyxl
import pyreadstat
import pytest
import statsmodels.formula.api as smf
from click.testing import CliRunner
from support import dataset

import unknot as uk
from unknot.cli.main import main
from unknot.output.blocks import flatten
from unknot.output.tables import Table, draw

BIRTHS = dataset("MASS", "birthwt")
STYLES = ["medical", "apa", "economics"]


def shown(result):
    """The cells of each row by its label, and the notes. A second line has "below" added."""
    (table,) = (
        each for each in flatten(result.blocks()) if isinstance(each, Table) and each.number
    )
    columns, notes, _ = draw(table)
    rows, group, above = {}, "", ""
    for role, (label, *cells) in zip(
        table.roles, zip(*(c.cells for c in columns), strict=True), strict=True
    ):
        group = f"{label}: " if role == "heading" else "" if role == "summary" else group
        rows[group + (label or f"{above} below")] = cells
        above = label
    return rows, " ".join(notes)


def test_medical_ratios_are_per_the_chosen_unit():
    formulas = ["low ~ smoke", ". ~ . + age + factor(race)"]
    result = uk.compare(BIRTHS, formulas, labels={"age": "Age"}, per={"age": 10}, folds=0)
    rows, _ = shown(result)
    fit = smf.logit("low ~ smoke + I(age / 10) + C(race)", BIRTHS).fit(disp=0)
    name = "I(age / 10)"
    ratio = "{:.2f} ({:.2f} to {:.2f})".format(
        *np.exp([fit.params[name], *fit.conf_int().loc[name]])
    )
    assert rows["Age, per 10"] == ["", "", ratio, f"{fit.pvalues[name]:.2f}"]
    assert rows["1"] == ["", "", "Reference", ""]
    assert rows["Events"][::2] == [str(BIRTHS.low.sum())] * 2
    assert rows["AIC"][2] == f"{fit.aic:.1f}"
    assert result.tables["coefficients"].estimate[4] == pytest.approx(fit.params[name] / 10)


def test_apa_gives_betas_and_the_change_in_r2():
    rows, _ = shown(uk.compare(BIRTHS, ["bwt ~ age", ". ~ . + lwt"], style="apa", folds=0))
    small, large = (smf.ols(each, BIRTHS).fit() for each in ("bwt ~ age", "bwt ~ age + lwt"))
    b, error = large.params["lwt"], large.bse["lwt"]
    beta = b * BIRTHS.lwt.std() / BIRTHS.bwt.std()
    assert 0.01 < large.pvalues["lwt"] < 0.05
    assert rows["lwt"][3:] == [f"{b:.2f}*", f"{error:.2f}", f"{beta:.2f}"[1:]]
    assert rows["ΔR²"][::3] == ["", f"{large.rsquared - small.rsquared:.3f}"[1:]]
    assert rows["F for the change"][3] == f"{large.compare_f_test(small)[0]:.2f}*"
    assert rows["df for the change"][3] == f"1, {large.df_resid:.0f}"


def test_economics_gives_errors_below_with_fixed_effects_and_clusters():
    firms = dataset("AER", "Grunfeld")
    formulas = ["invest ~ value", "invest ~ value | year"]
    rows, notes = shown(uk.compare(firms, formulas, style="economics", cluster="firm"))
    groups = {"groups": firms.firm.factorize()[0]}
    fit = smf.ols("invest ~ value", firms).fit(cov_type="cluster", cov_kwds=groups, use_t=True)
    assert rows["value"][0] == f"{fit.params['value']:.3f}***"
    assert rows["value below"][0] == f"({fit.bse['value']:.3f})"
    assert rows["year fixed effects"] == ["No", "Yes"]
    assert rows["Clusters"] == ["11", "11"]
    assert rows["Constant"][1] == ""
    assert "*** p < 0.01." in notes


def test_a_multinomial_model_is_shown_by_category():
    result = uk.compare(BIRTHS, "race ~ smoke", family="multinomial", style="economics", folds=0)
    rows, _ = shown(result)
    fit = smf.mnlogit("race ~ smoke", BIRTHS).fit(disp=0)
    for at, category in enumerate("23"):
        ratio, error = np.exp(fit.params[at]["smoke"]), fit.bse[at]["smoke"]
        assert rows[f"{category} vs 1: smoke"][0].rstrip("*") == f"{ratio:.3f}"
        assert rows[f"{category} vs 1: smoke below"] == [f"({ratio * error:.3f})"]


def test_a_unit_reaches_powers_and_products():
    formula = "bwt ~ age * smoke + I(age^2)"
    chosen, _ = shown(uk.compare(BIRTHS, formula, style="economics", per={"age": 10}, folds=0))
    tens = BIRTHS.assign(age=BIRTHS.age / 10)
    scaled, _ = shown(uk.compare(tens, formula, style="economics", folds=0))
    assert [*chosen.values()] == [*scaled.values()]
    assert {"age squared, per 10", "age × smoke, per 10"} <= {*chosen}


@pytest.mark.parametrize(
    ("outcome", "options"),
    [
        ("Surv(lwt, low)", {"cluster": "ftv"}),
        ("race", {"family": "ordinal"}),
        ("race", {"family": "multinomial", "errors": "HC0"}),
        ("ftv", {"family": "negative_binomial"}),
        ("ftv", {"family": "quasipoisson"}),
        ("bwt", {"family": "gamma", "subset": "age > 16"}),
        ("low", {"family": "poisson"}),
        ("low", {"firth": True}),
        ("low", {"weights": "lwt", "strata": "race"}),
        ("low", {"weights": "race", "weight_type": "frequency"}),
        ("cbind(ptl, race)", {}),
    ],
)
@pytest.mark.parametrize("style", STYLES)
def test_every_term_has_a_row_in_every_kind_of_model(outcome, options, style):
    formulas = [f"{outcome} ~ 1", ". ~ . + ns(age, 2) + smoke + ui + I(2 * ui)"]
    rows, notes = shown(uk.compare(BIRTHS, formulas, style=style, folds=0, **options))
    rows = {label.rpartition(": ")[2]: cells for label, cells in rows.items()}
    assert "Included" in rows["age (spline, 2 df)"]
    assert any(cell[:1].isdigit() or cell[:1] == "-" for cell in rows["smoke"])
    assert "–" in rows["ui"]
    assert "A dash" in notes


def test_the_command_takes_a_files_labels_unless_given_others(tmp_path):
    labels = {"age": "Age of mother", "lwt": "Weight"}
    pyreadstat.write_dta(BIRTHS, tmp_path / "births.dta", column_labels=labels)
    words = ["compare", str(tmp_path / "births.dta"), "low ~ age + log(lwt)", "--style", "apa"]
    words += ["--labels", "lwt==Pounds", "--per", "age=2.5", "-o", str(tmp_path / "out.xlsx")]
    assert CliRunner().invoke(main, words).exit_code == 0
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx")["Table 1"]
    assert {"Age of mother, per 2.5", "log(=Pounds)"} <= {cell.value for cell in sheet["A"]}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"style": "apa7"}, "no style 'apa7'"),
        ({"labels": {"aeg": "Age"}}, "'aeg', given in labels"),
        ({"labels": {"age": None}}, "labels must be"),
        ({"per": {"race": 2}}, "no slope of its own"),
        ({"per": {"lwt": 2}}, "no slope of its own"),
        ({"per": {"age": 0}}, "positive number"),
        ({"per": {"age": "ten"}}, "positive number"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(uk.InputError, match=message):
        uk.compare(BIRTHS, "bwt ~ age + factor(race) + ns(lwt, 2)", **options)
