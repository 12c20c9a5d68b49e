"""The examples in the docstrings, the README and the manual run."""

import doctest
import importlib
import pkgutil
import re
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

import unknot as uk
from unknot.cli.main import main
from unknot.examples.simulate import periodontal_study

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
ON_EXAMPLE = [
    line
    for page in PAGES
    for line in re.findall(r"unknot (\w+ example .*)", page.read_text(encoding="utf-8"))
]


def test_docstring_examples():
    names = [each.name for each in pkgutil.walk_packages(uk.__path__, "unknot.")]
    modules = [importlib.import_module(name) for name in names]
    results = [doctest.testmod(module) for module in (uk, *modules)]
    assert sum(each.failed for each in results) == 0
    assert sum(each.attempted for each in results) > 20


@pytest.mark.parametrize("line", ON_EXAMPLE)
def test_commands_on_the_example(line, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ran = CliRunner().invoke(main, shlex.split(line, comments=True))
    assert ran.exit_code == ("--fail-on" in line), ran.output


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_python_examples_and_links(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, scope = page.read_text(encoding="utf-8"), {}
    for code in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        if "uk.example()" in code or scope:
            exec(code, scope)
    for target in re.findall(r"\]\(([\w/.-]+\.md)", text):
        assert (page.parent / target).exists()


def test_the_readme_shows_real_output():
    text = (ROOT / "README.md").read_text(encoding="utf-8")
    shown = re.search(r"```text\n(.*?)```", text, re.DOTALL)[1]
    output = CliRunner().invoke(main, shlex.split(ON_EXAMPLE[0])).output
    for piece in shown.split("...\n"):
        assert piece.strip() in output


def test_the_example_is_what_its_generator_gives():
    assert uk.example().equals(periodontal_study())
