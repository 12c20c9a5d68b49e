"""The manual's examples run, its quoted output is real, its links lead somewhere, and its
reference is complete.

A page's blocks run in order, in one folder and one Python scope. A `text` block quotes the block
that ran before it, with `...` for what is left out. A command that ends in `# exits 1` must do so.
"""

import contextlib
import doctest
import importlib
import inspect
import io
import pkgutil
import re
import shlex
from dataclasses import fields
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from markdown_it import MarkdownIt

import unknot as uk
from unknot.cli.app import app
from unknot.cli.main import main
from unknot.examples.simulate import periodontal_study
from unknot.findings.thresholds import Thresholds
from unknot.sklearn import VIFSelector

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
PAGES = [README, *sorted(ROOT.glob("docs/*.md"))]
FUNCTIONS = [name for name in uk.__all__ if inspect.isfunction(getattr(uk, name))]
ANALYSES = sorted(set(FUNCTIONS) - {"example", "matrix", "read"})
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def read(page):
    return page.read_text(encoding="utf-8")


def tokens(page):
    return MarkdownIt().enable("table").parse(read(page))


def run_python(code, scope):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(code, scope)
    return printed.getvalue()


def run_command(command):
    match shlex.split(command, comments=True):
        case ["unknot", "app", *arguments]:
            app.make_context("app", arguments)  # It would serve for ever. tests/app runs it.
        case ["unknot", *arguments]:
            ran = CliRunner().invoke(main, arguments, catch_exceptions=False)
            assert ran.exit_code == command.endswith("# exits 1"), f"{command}\n{ran.output}"
            return ran.output
        case ["python", "-c", code]:
            return run_python(code, {})
        case ["python", script, *_] if script.startswith("benchmarks/"):
            assert (ROOT / script).is_file()  # These take minutes.
        case [] | ["pip", "install", *_] | ["python", "-m", "pytest", *_]:
            pass  # .ci/run does these.
        case _:
            pytest.fail(f"This test cannot run: {command}")
    return ""


def assert_quotes(shown, output):
    """The pieces are in the output in order, however its lines are wrapped."""
    rest = " ".join(output.split())
    for piece in re.split(r"^\.\.\.$", shown, flags=re.MULTILINE):
        piece = " ".join(piece.split())
        assert piece in rest, f"{piece}\nis not in\n{output}"
        rest = rest[rest.index(piece) + len(piece) :]


def write_the_readers_files():
    """Stand-ins for the files that pages speak of as the reader's own."""
    uk.example().write_excel("clinic.xlsx")
    uk.example().write_csv("clinic.csv", separator=";", decimal_comma=True)
    row = pl.int_range(pl.len())
    survey = uk.example().with_columns(weight=10.5 + row % 7, stratum=row % 5, psu=row % 4)
    survey.write_csv("survey.csv")
    Path("visits").mkdir()
    for year, rows in enumerate(uk.example().iter_slices(60), 2023):
        rows.write_parquet(f"visits/{year}.parquet")


@each_page
def test_examples_run_and_print_what_is_quoted(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    write_the_readers_files()
    scope, output = {}, ""
    for block in (each for each in tokens(page) if each.type == "fence"):
        match block.info:
            case "python" if "spark.read" in block.content:
                pass  # The tests of Spark run it.
            case "python":
                output = run_python(block.content, scope) or output
            case "sh":
                commands = re.split(r"\n| && ", block.content)
                output = "".join(map(run_command, commands)) or output
            case "text":
                assert_quotes(block.content, output)
            case _:
                pytest.fail(f"Mark this block as python, sh or text:\n{block.content}")


def links(page):
    inline = [child for each in tokens(page) for child in each.children or ()]
    targets = [each.attrs.get("href") or each.attrs.get("src") for each in inline]
    return [each for each in targets if each and "://" not in each]


def anchors(page):
    """As GitHub makes them from the headings."""
    found = tokens(page)
    titles = [found[at + 1].content for at, each in enumerate(found) if each.type == "heading_open"]
    return [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


@each_page
def test_links_and_anchors(page):
    for link in links(page):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.is_file(), link
        assert not anchor or anchors(target).count(anchor) == 1, link


def test_the_readme_lists_every_page():
    assert {ROOT / link for link in links(README)} >= set(PAGES[1:])


def names_in(text):
    """The names in backticks, and those of calls such as `save(path)`."""
    return set(re.findall(r"`([\w-]+)(?:\([^`]*\))?`", text))


def reference_for(name=None):
    """The names in a function's own section, and in the part that holds for every analysis."""
    text = read(ROOT / "docs" / "reference.md")
    shared = names_in(re.search(r"^## Every analysis\n.*?^## ", text, re.DOTALL | re.MULTILINE)[0])
    if name is None:
        return shared
    (own,) = (part for part in text.split("\n### ")[1:] if f"`{name}`" in part.splitlines()[0])
    return shared | names_in(own)


@pytest.mark.parametrize("function", [*(getattr(uk, name) for name in FUNCTIONS), VIFSelector])
def test_the_reference_names_every_keyword(function):
    assert set(inspect.signature(function).parameters) <= reference_for(function.__name__)


def test_the_reference_names_every_class_and_flag():
    assert set(uk.__all__) - set(FUNCTIONS) <= reference_for("fit")
    keywords = {
        key for name in FUNCTIONS for key in inspect.signature(getattr(uk, name)).parameters
    }
    flags = set(re.findall(r"--([a-z-]+)", run_command("unknot check --help"))) - {"help"}
    others = {f"--{flag}" for flag in flags if flag.replace("-", "_") not in keywords}
    assert "--format" in others
    assert others <= reference_for()


def test_the_findings_page_names_every_threshold():
    assert {each.name for each in fields(Thresholds)} <= names_in(read(ROOT / "docs/findings.md"))


def results_of(name):
    """An analysis in each family, with the options that add a table, a column or a fact."""
    random = np.random.default_rng(0)
    data = uk.example().with_columns(
        gained=pl.col("CAL_change") < -1,
        visits=random.poisson(3, 120),
        site=random.integers(0, 40, 120),
        overdispersed=random.negative_binomial(1, 0.1, 120),
        grade=random.integers(0, 3, 120),
    )
    new = data.head(3).with_columns(plaque=99)
    shrunk = [{"folds": 3, "nested": True, "new_data": new}]
    options = {
        "check": [{"exposure": "group"}],
        "combine": [{"variables": ["plaque", "bleeding"]}],
        "describe": [{"valid": {"age": (18, 70)}}, {"by": "smoker"}],
        "effects": [{"of": "group", "by": ["PPD", "smoker"], "combination": "PPD + plaque"}],
        "fit": [{"new_data": new}],
        "importance": [{"resamples": 20}],
        "prune": [{}, {"by_outcome": True, "max_correlation": 0.9}],
        "remedies": [{"folds": 3}],
        "residuals": [{"dfbetas": True}],
        "select": [{"resamples": 3}],
        "sensitivity": [{"exposure": "group"}],
        "stability": [{"resamples": 20}],
        "validate": [{"resamples": 20}, {"new_data": data}],
        "vif": [{"auxiliary": "plaque"}],
    } | dict.fromkeys(("lasso", "pcr", "pls", "ridge"), shrunk)
    models = [
        ("CAL_followup", {"family": "linear"}),
        ("CAL_followup", {"cluster": "site"}),
        ("gained", {"family": "logistic"}),
        ("visits", {"family": "poisson"}),
        ("overdispersed", {"family": "poisson"}),
        ("overdispersed", {"family": "quasipoisson"}),
        ("CAL_followup", {"family": "gamma"}),
        ("overdispersed", {"family": "negative_binomial"}),
        ("gained", {"family": "poisson"}),
        ("cbind(visits, overdispersed)", {}),
        ("Surv(overdispersed, gained)", {}),
    ]
    if name not in ("lasso", "pcr", "ridge"):
        models += [("grade", {"family": "ordinal"}), ("grade", {"family": "multinomial"})]
    if name in ("fit", "effects", "select"):
        models += [("gained", {"firth": True}), ("visits", {"family": "poisson", "profile": True})]
    for outcome, model in models[:2] if name == "pls" else models:
        formula = f"{outcome} ~ group * PPD + smoker + plaque + bleeding + age"
        asked = [formula, ". ~ . - age"] if name == "compare" else formula
        for keywords in options.get(name, [{}]):
            yield getattr(uk, name)(data, asked, **model, **keywords)
    if name in ("check", "fit", "residuals", "vif"):
        yield from results_under_designs(getattr(uk, name), data)


def results_under_designs(analysis, data):
    row = pl.int_range(pl.len())
    data = data.with_columns(day=row, patchy=pl.when(row % 9 > 0).then("age"))
    formula = "CAL_followup ~ group + PPD + patchy"
    yield analysis(data, formula, weights="plaque", strata="smoker", subset="CAL > 5")
    yield analysis(data, formula, errors="HAC", time="day")
    yield analysis(data, f"{formula} | site")
    if analysis is not uk.residuals:
        yield analysis(data, formula, impute=2)


@pytest.mark.parametrize("name", ANALYSES)
def test_the_reference_names_every_table_column_and_fact(name):
    found = set()
    for result in results_of(name):
        found |= {*result.facts, *result.tables}
        # The tables of `check` and `report` are described under the analyses that they come from.
        borrowed = set(result.tables) - {"crude"} if name in ("check", "report") else set()
        for table in set(result.tables) - borrowed - {"matrix", "dfbetas"}:  # Named by the data.
            columns = result.tables[table].columns
            found |= {re.sub(r"^(dimension|component)_\d+$", r"\1_1", each) for each in columns}
    assert found <= reference_for(name)


def test_docstring_examples():
    names = [each.name for each in pkgutil.walk_packages(uk.__path__, "unknot.")]
    names.remove("unknot.data.streaming.spark")  # It needs an extra, and has no examples.
    modules = [importlib.import_module(name) for name in names]
    results = [doctest.testmod(module) for module in (uk, *modules)]
    assert sum(each.failed for each in results) == 0
    assert sum(each.attempted for each in results) > 20


def test_the_example_is_what_its_generator_gives():
    assert uk.example().equals(periodontal_study())
