"""The body of a report: its figures against R's, and against each other in every format."""

import html
import re
import shutil
import subprocess
from functools import cache
from itertools import takewhile

import docx
import numpy as np
import openpyxl
import pandas as pd
import pytest
from support import dataset, needs_r, run_r

import unknot as uk
from unknot import limits
from unknot.output.blocks import Chart, Heading, flatten
from unknot.output.tables import Table, draw

pytestmark = pytest.mark.filterwarnings("error")
NHEFS = dataset("causaldata", "nhefs").eval("bmi = wt71 / (ht / 100) ** 2")
OUTCOMES = {
    "linear": ("amount", None),
    "logistic": ("ill", None),
    "counts": ("visits", "negative_binomial"),
    "cox": ("Surv(time, ill)", None),
    "ordinal": ("grade", "ordinal"),
    "multinomial": ("kind", None),
}
DESIGNS = {
    "plain": {},
    "clustered": {"cluster": "site"},
    "survey": {"weights": "w", "strata": "region", "cluster": "site"},
    "imputed": {"impute": 2},
}
FIGURE = re.compile(r"(-?[\d.,]+) \((?:95% CI )?(-?[\d.,]+) to (-?[\d.,]*\d)")


@cache
def simulated(n=240):
    random = np.random.default_rng(1)
    site, (x, z) = np.arange(n) % 40, random.normal(size=(2, n))
    treated = (x + random.logistic(size=n) > 0) * 1
    signal = 0.5 * treated + 0.4 * x + 0.2 * z
    grade = np.digitize(signal + random.logistic(size=n), [-0.5, 1])
    return pd.DataFrame(
        {
            "treated": treated,
            "x": 50 + 10 * x,
            "z": np.where(np.arange(n) % 25, z, np.nan),
            "amount": signal + random.normal(size=n),
            "ill": (signal + random.logistic(size=n) > 0) * 1,
            "visits": random.negative_binomial(2, 2 / (2 + np.exp(signal))),
            "time": random.exponential(np.exp(-signal)),
            "grade": grade,
            "kind": np.array(["a", "b", "c"])[grade],
            "site": site,
            "region": site % 4,
            "w": random.uniform(1, 3, n),
        }
    )


def numbered(found):
    tables = (each for each in flatten(found.blocks()) if isinstance(each, Table))
    return {each.number: each for each in tables if each.number}


def rows(table):
    return [list(row) for row in zip(*(each.cells for each in draw(table).columns), strict=True)]


def body(found):
    def is_body(block):
        return not (isinstance(block, Heading) and block.text.startswith("Appendix"))

    return list(takewhile(is_body, flatten(found.blocks())))


def assert_agrees(found):
    """The opening, the count of rows, both tables and the coefficients tell one story."""
    one, two = numbered(found)[1], numbered(found)[2]
    cells = {each for row in rows(two) for cell in row for each in FIGURE.findall(cell)}
    opening = body(found)[2].text
    assert FIGURE.findall(opening)
    assert {*FIGURE.findall(opening)} <= cells
    assert 2 <= len(re.findall(r"\.(?: |$)", opening)) <= 3
    n, flow = found.facts["n"], found.tables["flow"]
    assert f"in {n} observations" in opening
    assert flow.set_index("step")["n"]["Analysed"] == n
    assert draw(one).columns[1].heading.endswith(f"{n})")
    assert sum(isinstance(each, Chart) for each in body(found)) == 1
    assert not re.search(r"\bnan\b|Not included: (?!resid)", str(found))
    shown, fitted = found.tables["associations"], found.tables["coefficients"]
    slope = fitted[fitted["name"] == "z"]
    effect = slope.filter(regex="_ratio$").iloc[:, 0] if "ratio_low" in slope else slope["estimate"]
    own = shown[shown["predictor"] == "z"]
    assert own["effect"].to_numpy() == pytest.approx(effect.to_numpy())
    assert own["p_value"].to_numpy() == pytest.approx(slope["p_value"].to_numpy())


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("kind", OUTCOMES)
def test_no_two_places_disagree(kind, design):
    outcome, family = OUTCOMES[kind]
    turn = [*OUTCOMES].index(kind) + [*DESIGNS].index(design)
    terms = ["treated + ns(x, 2)", "treated * x"][turn % 2]
    exposure = ["treated", None, "x"][turn % 3]
    options = {"family": family, "exposure": exposure, **DESIGNS[design]}
    assert_agrees(uk.report(simulated(), f"{outcome} ~ {terms} + z", **options))


def test_crude_effects_keep_the_absorbed_effects():
    found = uk.report(simulated(), "amount ~ treated + x + z | site", exposure="treated")
    assert_agrees(found)
    data = simulated().dropna()
    within = data[["amount", "treated"]] - data.groupby("site")[["amount", "treated"]].transform(
        "mean"
    )
    slope = within.amount @ within.treated / (within.treated @ within.treated)
    assert found.tables["associations"]["crude_effect"][0] == pytest.approx(slope)


def test_it_opens_with_the_move_from_crude_to_adjusted():
    labels = {"qsmk": "quitting", "age": "age, years"}
    found = uk.report(NHEFS, "death ~ qsmk + age + sex", exposure="qsmk", labels=labels)
    counts = pd.crosstab(NHEFS.qsmk, NHEFS.death).to_numpy()
    assert counts.tolist() == [[985, 216], [326, 102]]  # An odds ratio of 1.43.
    assert found.facts["answer"][1] == (
        "The crude odds ratio for quitting (1 vs 0) was 1.43 (95% CI 1.09 to 1.86)."
    )
    assert found.facts["answer"][2].startswith("After adjustment for age and sex, it was 0.9")
    assert [row[:2] for row in rows(numbered(found)[2])[:4]] == [
        ["Quitting", ""],
        ["0", "216 / 1,201"],
        ["1", "102 / 428"],
        ["Age, years", "318 / 1,629"],
    ]


@needs_r
def test_effects_under_an_interaction_and_along_a_spline_are_those_of_r(tmp_path):
    NHEFS[["death", "qsmk", "bmi", "age"]].to_csv(tmp_path / "d.csv", index=False)
    formula = "death ~ qsmk * bmi + ns(age, 3)"
    expected = run_r(
        f"""library(splines); d <- read.csv("d.csv")
        between <- function(formula, from, to) {{
          fit <- glm(formula, binomial, d, epsilon = 1e-14)
          row <- function(at) model.matrix(delete.response(terms(fit)), as.data.frame(at))
          l <- row(to) - row(from)
          margin <- qnorm(.975) * sqrt(drop(l %*% vcov(fit) %*% t(l)))
          exp(drop(l %*% coef(fit)) + c(0, -1, 1) * margin)
        }}
        at <- function(qsmk = 0, bmi = 21, age = 44) list(qsmk = qsmk, bmi = bmi, age = age)
        fit <- glm({formula}, binomial, d, epsilon = 1e-14)
        risk <- function(value) mean(predict(fit, transform(d, qsmk = value), type = "response"))
        say(c(between({formula}, at(), at(1)), between(death ~ qsmk * bmi, at(), at(1)),
              between({formula}, at(1), at(1, 26)), between(death ~ qsmk * bmi, at(1), at(1, 26)),
              between({formula}, at(), at(age = 54)),
              between(death ~ ns(age, 3), at(), at(age = 54)),
              risk(0), risk(1)))""",
        tmp_path,
    )
    found = uk.report(NHEFS, formula, exposure="qsmk", per={"bmi": 5, "age": 10})
    table = found.tables["associations"].set_index(["predictor", "level", "reference", "at"])
    keys = [
        ("qsmk", "1", "0", "bmi = 21"),
        ("bmi, per 5", "", "", "qsmk = 1"),
        ("age", "54", "44", ""),
    ]
    ends = ["effect", "ci_low", "ci_high"]
    figures = table.loc[keys, ends + [f"crude_{each}" for each in ends]].to_numpy().ravel()
    assert [*figures, *found.tables["means"]["estimate"]] == pytest.approx(expected, rel=1e-6)
    assert "bmi = 0" not in str(found)


@pytest.mark.parametrize("goal", ["explain", "predict"])
def test_a_spline_is_a_curve_and_never_its_coefficients(goal):
    found = uk.report(simulated(), "amount ~ ns(x, 3) + z", exposure="x", goal=goal)
    basis = found.tables["coefficients"].iloc[1:4]
    tables = [each for each in flatten(found.blocks()) if isinstance(each, Table)]
    assert not {*basis["label"]} & {row[0] for table in tables for row in rows(table)}
    assert found.charts()["curve"].title in str(found)


def test_a_prediction_model_leads_with_its_validation():
    given = simulated(), "ill ~ treated + x + z"
    found, expected = uk.report(*given, goal="predict"), uk.validate(*given).table
    pd.testing.assert_frame_equal(found.tables["validation"], expected)
    apparent, corrected = expected.loc[0, ["apparent", "corrected"]]
    assert f"AUC was {corrected:.3f} ({apparent:.3f} before" in found.facts["answer"][1]
    assert [each.title for each in body(found) if isinstance(each, Chart)] == ["Calibration"]
    imputed = uk.report(*given, goal="predict", impute=2)
    assert "could not be validated" in imputed.facts["answer"][1]


def test_validation_repeats_a_selection():
    found = uk.report(uk.select(simulated(), "amount ~ x + z + w", resamples=0), goal="predict")
    assert "each repeating the stepwise selection" in found.facts["methods"]


def test_survival_is_described_in_the_rows_of_the_model():
    found = uk.report(simulated(), "Surv(time, ill) ~ treated + z", exposure="treated")
    expected = simulated().dropna().groupby("treated").ill.agg(["size", "sum"]).to_numpy()
    assert found.tables["survival"][["n", "events"]][1:].to_numpy().tolist() == expected.tolist()
    assert [row[1] for row in rows(numbered(found)[2])[1:3]] == [f"{e} / {n}" for n, e in expected]


@pytest.mark.parametrize(
    ("formula", "is_tested"), [("amount ~ kind * x", True), ("amount ~ kind + kind:x", False)]
)
def test_nested_slopes_are_not_called_an_interaction(formula, is_tested):
    found = uk.report(simulated(), formula, exposure="x")
    assert len(found.facts["answer"]) == 2
    assert ("for interaction" in found.facts["answer"][1]) == is_tested


def test_a_journal_s_p_value_has_an_extra_digit_only_beside_five_percent():
    table = Table({"p_value": [0.0104, 0.0096, 0.0496, 0.104]}, number=2)
    assert rows(table) == [["0.010"], ["0.010"], ["0.0496"], ["0.10"]]


def test_a_unit_in_a_label_joins_the_chosen_one():
    labels = {"x": "glucose (mg/dL)", "z": "cholesterol, HDL", "treated": "eGFR fell"}
    found = uk.report(simulated(), "amount ~ x + z + treated", labels=labels, per={"x": 10, "z": 2})
    names = ["Glucose, per 10 mg/dL", "Cholesterol, HDL, per 2", "eGFR fell"]
    assert found.tables["associations"]["predictor"].tolist() == names


@pytest.mark.parametrize(("unit", "one"), [("m/s", "m/s"), ("years", "year"), ("lbs", "lb")])
def test_a_slope_is_per_one_of_its_unit(unit, one):
    found = uk.report(simulated(), "amount ~ x", labels={"x": f"size, {unit}"})
    assert f"size (per {one})" in found.facts["answer"][1]


def test_a_moderator_s_label_may_hold_an_equals_sign():
    def sentences(label):
        labels = {"treated": label}
        found = uk.report(simulated(), "amount ~ x * treated", exposure="x", labels=labels)
        return " ".join(found.facts["answer"])

    label = "arm (1 = drug)"
    assert sentences(label) == sentences("arm of trial").replace("arm of trial", label)


HOSTILE = {"ill": r"\input{x} 5% & $y$", "treated": "<b>a_b</b> | *c*", "x": "=1+1 #{~^}"}


@cache
def labelled():
    formula = "ill ~ treated + x + factor(region)"
    return uk.report(simulated(), formula, exposure="treated", labels=HOSTILE)


def test_the_tables_are_the_same_in_every_format(tmp_path):
    found = labelled()
    expected = [row for table in numbered(found).values() for row in rows(table)]
    for ending in ("docx", "xlsx"):
        found.save(tmp_path / f"out.{ending}")
    word = docx.Document(tmp_path / "out.docx").tables
    book = openpyxl.load_workbook(tmp_path / "out.xlsx")
    sheets = [book[f"Table {number}"] for number in (1, 2, 3)]
    lines = re.findall(r"^\| (.*) \|$", found.render("markdown").replace("&emsp;", ""), re.M)
    formats = {
        "word": [[cell.text for cell in row.cells] for table in word for row in table.rows],
        "excel": [[cell or "" for cell in row] for sheet in sheets for row in sheet.values],
        "html": [
            list(map(html.unescape, re.findall("<td.*?>(.*?)</td>", row)))
            for row in found.render("html").split("<tr")
        ],
        "markdown": [
            [re.sub(r"\\(.)", r"\1", c.strip()) for c in row.split(" | ")] for row in lines
        ],
    }
    for name, held in formats.items():
        remaining = iter(held)
        assert all(row in remaining for row in expected), name


@pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")),
    reason="pdflatex and pdftotext are not both installed",
)
def test_a_whole_report_compiles_with_its_text_and_figures_intact(tmp_path):
    labelled().save(tmp_path / "out.tex")
    run = ["pdflatex", "-no-shell-escape", "-interaction=nonstopmode", "-halt-on-error", "out"]
    subprocess.run(run, cwd=tmp_path, capture_output=True, timeout=120, check=True)
    assert not re.search("Overfull|Float too large", (tmp_path / "out.log").read_text("latin-1"))
    text = subprocess.check_output(["pdftotext", "-layout", "out.pdf", "-"], cwd=tmp_path).decode()
    page = re.sub(r"\s", "", text).replace("\N{MINUS SIGN}", "-")
    assert [each for each in HOSTILE.values() if each.replace(" ", "") not in page] == []
    for table in numbered(labelled()).values():
        for _, *figures in rows(table):
            assert "".join(figures).replace(" ", "") in page


def test_streamed_rows_are_not_held(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "CELLS_IN_MEMORY", 1000)
    monkeypatch.setattr(limits, "CELLS_HELD", 9000)
    simulated(12_000).to_parquet(path := tmp_path / "d.parquet")
    found = uk.report(path, "amount ~ treated * x + z", exposure="treated", goal="predict")
    assert {"residuals", "validation"} <= {*re.findall(r"Not included: (\w+)", str(found))}
    values = [float(each.removeprefix("x = ")) for each in found.tables["associations"]["at"][:3]]
    assert values == pytest.approx([43.3, 50, 56.7], abs=1.5)  # The quartiles of its distribution.
