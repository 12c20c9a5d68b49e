"""What a report holds, and what it must not."""

import re
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from support import column, dataset, needs_r, run_r

import unknot as uk
from unknot import limits
from unknot.analyses.select.function import SELECTED
from unknot.output.blocks import Chart, Command, Heading, flatten
from unknot.output.words import p_is

CARS = dataset("datasets", "mtcars")
TANGLED = "mpg ~ wt + disp + cyl + hp * factor(am)"
BODY = ["Summary", "Findings", "The sample", "Results", "Methods"]
APPENDICES = [
    "Predictors in pairs",
    "The model",
    "Collinearity",
    "Interactions",
    "Residuals, influence and fit",
    "Remedies",
]
pytestmark = pytest.mark.filterwarnings("error")


def headings(found, level=2):
    """Less the letters of the appendices. That on the data is there only if it has notes."""
    blocks = (b for b in flatten(found.blocks()) if isinstance(b, Heading) and b.level == level)
    titles = (re.sub(r"^Appendix [A-Z]\. ", "", each.text) for each in blocks)
    return [each for each in titles if each != "The data"]


def said(found):
    return " ".join(str(found).split())


@pytest.fixture
def sound(random):
    data = pd.DataFrame(random.normal(size=(300, 3)), columns=["a", "b", "c"])
    data["y"] = data.a - data.b + random.normal(size=300)
    return data.assign(ill=(data.a + random.logistic(size=300) > 0) * 1)


def test_a_troubled_model_has_every_section_in_order():
    found = uk.report(CARS, TANGLED)
    assert headings(found) == BODY + APPENDICES
    assert [f.message for f in found.findings] == [
        f.message for f in uk.check(CARS, TANGLED).findings
    ]
    assert said(found).count(found.findings[0].headline) == 1
    assert said(found).count("Reference levels") == 1
    assert not [each for each in flatten(found.blocks()) if isinstance(each, Command)]
    assert not re.search(r"uk\.|--\w|facts|[tT]he (table|column) '|To make each", said(found))


def test_a_sound_model_gives_a_short_report(sound):
    found = uk.report(sound, "y ~ a + b + c")
    assert not found.findings
    assert headings(found) == BODY + APPENDICES[:3] + APPENDICES[4:5]
    assert headings(found, 3) == [
        "Variance inflation factors",
        "Tests of the model's assumptions",
        "The most influential rows",
    ]
    assert 3 <= sum(isinstance(each, Chart) for each in flatten(found.blocks())) <= 4
    assert not {"Predictors in pairs", "Collinearity"} & set(headings(uk.report(sound, "y ~ a")))


@pytest.mark.parametrize(
    ("formula", "named", "unnamed"),
    [
        ("y ~ a + b", "least squares|Shapiro|variance inflation", "ROC|Belsley|Interac|ridge|excl"),
        ("ill ~ a + b", "logistic|odds ratios|Hosmer|ROC", "Shapiro|Breusch|least squares"),
        ("y ~ a * b", "Type II F|Johnson-Neyman", "ridge|Belsley"),
        ("y ~ a", "t distribution", "inflation|Pearson"),
        ("a + b", "collinearity among a and b", "modelled|confidence|Cook"),
    ],
)
def test_the_methods_name_only_what_was_run(sound, formula, named, unnamed):
    methods = uk.report(sound, formula).facts["methods"]
    assert [each for each in named.split("|") if each not in methods] == []
    assert not re.search(unnamed, methods)


def test_a_fit_keeps_its_own_errors(sound):
    found = uk.report(uk.fit(sound, "y ~ a + b", errors="HC3", level=0.9))
    expected = smf.ols("y ~ a + b", sound).fit(cov_type="HC3").bse.to_numpy()
    assert column(found, "std_error") == pytest.approx(expected)
    assert re.search(r"90% confidence.*unequal variance \(HC3\)", found.facts["methods"])
    assert "90% CI" in said(found)
    assert not re.search("95%|ordinary", said(found))


@needs_r
def test_every_p_value_of_a_clustered_interaction_is_that_of_sandwich(tmp_path):
    data = dataset("geepack", "respiratory").eval("patient = 100 * center + id")
    data.to_csv(tmp_path / "d.csv", index=False)
    expected = run_r(
        """fit <- glm(outcome ~ treat * factor(center) + age, binomial, read.csv("d.csv"),
                      epsilon = 1e-14)
        say(unname(lmtest::coeftest(fit, sandwich::vcovCL(fit, ~patient))[, 4]))""",
        tmp_path,
    )
    found = uk.report(data, "outcome ~ treat * factor(center) + age", cluster="patient")
    assert column(found, "p_value") == pytest.approx(expected, rel=1e-5)
    assert f"treat × center, {p_is(expected[-1])}" in said(found)
    assert "111 clusters of patient" in found.facts["methods"]
    assert "Type II Wald tests" in found.facts["methods"]


@pytest.mark.parametrize(
    ("outcome", "options", "named", "unnamed"),
    [
        ("Days", {"family": "poisson"}, "rate ratios|rest on quasi-Poisson|Wald's", "Pearson res"),
        ("Days", {"family": "poisson", "errors": "HC0"}, "(HC0)", "quasi"),
        ("Days", {"family": "quasipoisson"}, "(quasi-likelihood|t distrib|Pearson res", "overdis"),
        ("I(Days + 1)", {"family": "gamma"}, "gamma regression|log mean|mean ratios", "Shapiro"),
        ("Lrn", {"firth": True}, "(Firth's penalized|penalized profile", "Wald|no finite"),
        ("Lrn", {"profile": True}, "(maximum likelihood|the profile likelihood", "Wald"),
        ("Days", {"profile": True}, "t distribution", "profile"),
    ],
)
def test_the_methods_follow_the_options(outcome, options, named, unnamed):
    found = uk.report(dataset("MASS", "quine"), f"{outcome} ~ Eth + Sex", **options)
    methods = found.facts["methods"]
    assert [each for each in named.split("|") if each not in methods] == []
    assert not re.search(unnamed, methods)
    assert "Not included" not in said(found)


@pytest.mark.parametrize(
    ("given", "absent"),
    [
        (lambda: (CARS[["wt", "disp", "cyl"]],), {"Results", *APPENDICES[1:5:3]}),
        (lambda: (uk.matrix(CARS.corr(), n=32), "mpg ~ wt + disp + cyl"), {APPENDICES[4]}),
        (lambda: (smf.ols("mpg ~ wt + disp + cyl", CARS).fit(),), set()),
        (lambda: (smf.probit("am ~ wt + disp + cyl", CARS).fit(),), {*APPENDICES[4:]}),
    ],
    ids=["table", "matrix", "refitted", "borrowed"],
)
def test_other_inputs_get_the_sections_that_they_allow(given, absent, tmp_path):
    found = uk.report(*given())
    assert {*BODY, *APPENDICES} - {*headings(found)} == absent | {"Interactions"}
    assert "Not included" not in said(found)
    found.save(tmp_path / "out.html")


def test_no_path_unused_column_or_unflagged_row_gets_in(tmp_path):
    data = CARS.assign(surname=[f"Zyx{at}" for at in range(32)], wt=CARS.wt + 1.234567e-4)
    (folder := tmp_path / "private_folder").mkdir()
    (path := folder / "private_file.csv").write_text("Zyx family\n" + data.to_csv(index=False))
    found = uk.report(path, TANGLED)
    assert "was set aside" in said(found)
    for ending in ("html", "md", "txt", "json", "docx", "xlsx"):
        found.save(saved := tmp_path / f"out.{ending}")
        if ending in ("docx", "xlsx"):
            with ZipFile(saved) as parts:
                text = " ".join(parts.read(n).decode() for n in parts.namelist() if ".xml" in n)
        else:
            text = re.sub(r"base64,[\w+/=]+", "", saved.read_text("utf-8"))
        assert not re.search("private_|Zyx|surname|qsec|drat", text), ending
    assert all(len(table) <= 5 for table in found.tables.values() if "row" in table.columns)


def test_a_fit_s_predictions_stay_out(sound):
    found = uk.report(uk.fit(sound, "y ~ a + b", new_data=sound), goal="predict")
    assert str(found) == str(uk.report(sound, "y ~ a + b", goal="predict"))
    assert "predictions" not in found.tables


def test_a_selected_model_says_that_it_was_selected(sound):
    found = uk.report(uk.select(sound, "y ~ a + b + c", resamples=3))
    assert str(SELECTED) in found.facts["methods"]
    assert "The model" in headings(found)


def test_the_exposure_is_the_effect_shown_in_an_interaction(sound):
    found = uk.report(sound, "y ~ a * b", exposure="b")
    assert "Where in the range of a its sign is clear (Johnson-Neyman)" in headings(found, 3)
    assert found.tables["associations"]["predictor"].tolist() == [*"bbbaaa"]


def test_a_long_table_is_cut_in_the_open_and_kept_whole_in_the_tables(random):
    values = random.normal(size=(400, 43))
    found = uk.report(values, "x1 ~ .")
    assert "Of 42, the 30 with the largest VIF." in said(found)
    assert "Coefficients" in headings(found, 3)
    expected = np.diag(np.linalg.inv(np.corrcoef(values[:, 1:].T)))
    assert column(found, "vif", "vif") == pytest.approx(expected)


def test_what_only_the_analyst_can_do_stays_out(sound):
    data = sound.assign(g=[f"g{at % 30}" for at in range(300)], c=sound.c.mask(sound.c > 2, -999))
    formula = "y ~ a * b + c + g"
    assert "use fit" in said(uk.check(data, formula))
    assert "--missing" in said(uk.describe(data, formula))
    found = said(uk.report(data, formula, exposure="g"))
    assert "Nothing was changed" in found
    assert not re.search("use fit|--missing|Means by group|Each predictor alone", found)


@pytest.mark.parametrize("overlap", [0, 10])
def test_figures_from_a_sample_of_streamed_data_say_so(overlap, tmp_path, monkeypatch, random):
    monkeypatch.setattr(limits, "CELLS_IN_MEMORY", 1000)
    monkeypatch.setattr(limits, "CELLS_HELD", 9000)
    data = pd.DataFrame(random.normal(size=(12_000, 3)), columns=["y", "a", "b"])
    data.assign(b=data.b + overlap * data.a).to_parquet(tmp_path / "d.parquet")
    found = uk.report(tmp_path / "d.parquet", "y ~ a + b")
    notes, shown = " ".join(found.facts["notes"]), said(found)
    quartiles, ranks = "quartiles come from an even sample", "Spearman's correlations come from"
    assert (notes.count(quartiles), notes.count(ranks)) == (1, 1)
    assert shown.count("Quartiles and ranks come from an even sample") == 1
    assert (ranks in shown) == ("Spearman" in shown) == bool(overlap)
