"""LaTeX is compiled, and the PDF is read back."""

import random
import re
import shutil
import subprocess

import pytest

import unknot as uk
from unknot.output.blocks import Bullets, Command, Heading, Text
from unknot.output.cells import Figures
from unknot.output.latex import to_latex
from unknot.output.latex_text import escaped
from unknot.output.tables import Column, Spanner, Table

needs_tex = pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")),
    reason="pdflatex and pdftotext are not both installed",
)
LITERAL = [
    r"\input{x}",
    r"\end{document}",
    r"\fi\\",
    "5% & $x$ #1",
    "a_b^c~d",
    "^^5c }{",
    "[2cm] lead",
    "*star",
    "(lr) open",
    "a--b,,c",
    "<<a|b>>",
    "\"q\" `r` 's'",
    "Größe é ñ Łódź",
]
PAPER = r"""\documentclass{article}\usepackage[T1]{fontenc}
\usepackage{lmodern,array,booktabs,longtable}
\begin{document}Before.\input{result}After.\end{document}"""


def compiled(folder, name="result"):
    """The text of the PDF, on which nothing may be too wide, too tall or missing."""
    run = ["pdflatex", "-no-shell-escape", "-interaction=nonstopmode", "-halt-on-error", name]
    done = subprocess.run(run, cwd=folder, capture_output=True, timeout=120, check=False)
    log = (folder / f"{name}.log").read_text(errors="replace")
    assert done.returncode == 0, log[-1500:]
    assert re.findall("(?:Overfull|Float too large|Missing character).*", log) == []
    read = ["pdftotext", "-layout", f"{name}.pdf", "-"]
    return subprocess.run(read, cwd=folder, capture_output=True, check=True).stdout.decode()


def printed(folder, *blocks):
    text = to_latex([Heading("Title", 1), *blocks])
    (folder / "result.tex").write_text(text, encoding="utf-8")
    return compiled(folder)


@needs_tex
def test_text_stays_text_wherever_it_stands(tmp_path):
    blocks = []
    for number, text in enumerate(LITERAL, 1):
        columns = [Column("a", text), Spanner(text, [Column("b", "b")])]
        table = Table(
            {"a": [text] * 2, "b": [1, 2]}, columns, caption=text, notes=[text], number=number
        )
        blocks += [Heading(text), Text(text), Bullets([text]), Command(text), table]
    page = printed(tmp_path, *blocks).replace(" ", "")
    assert {text: page.count(text.replace(" ", "")) for text in LITERAL} == dict.fromkeys(
        LITERAL, 10
    )


@needs_tex
def test_every_kind_of_letter_compiles(tmp_path):
    draws = random.Random(0)
    codes = [*range(0x500), *range(0x1E00, 0x2300), *(draws.randrange(0x20000) for _ in range(500))]
    letters = [chr(code) for code in codes]
    lines = [Text(" ".join(letters[at : at + 50])) for at in range(0, len(letters), 50)]
    page = printed(tmp_path, Text("χ² β ≥ 2 × 年\x1b\n"), *lines)
    assert r"χ2β≥2×[U+5E74]\x1b\n" in page.replace(" ", "")
    assert "printed as their Unicode numbers" in page


@needs_tex
def test_long_and_wide_tables_keep_every_cell_on_the_page(tmp_path):
    data = {"label": [f"row{at} " + "W" * (at % 9 * 9) + "年" * (at % 5) for at in range(90)]}
    for column in range(9):
        data[f"Column {column}"] = [Figures(f"{column}.{at:02} (0.12 to 9.83)") for at in range(90)]
    page = printed(tmp_path, Table(data, caption="Long", notes=["Note"], number=3))
    assert page.count("Table 3. Long") == 1
    assert len({*re.findall(r"(\d\.\d\d) \(0.12 to 9.83\)", page)}) == 9 * 90


@needs_tex
def test_a_paper_gets_only_the_journal_tables_under_its_own_numbers(tmp_path):
    table = Table({"label": ["age"], "n": [12]}, caption="People", number=2)
    assert "Table 2. People" in printed(tmp_path, Text("Aside"), table)
    (tmp_path / "paper.tex").write_text(PAPER)
    words = compiled(tmp_path, "paper").split()
    assert {"Before.", "After.", "1:", "People", "12"} <= {*words}
    assert not {"Aside", "Title"} & {*words}


@needs_tex
def test_a_result_is_one_file_that_holds_its_picture(tmp_path):
    uk.check(uk.example(), "CAL_change ~ CAL + PPD + GMP + group").save(tmp_path / "result.tex")
    assert [each.name for each in tmp_path.iterdir()] == ["result.tex"]
    assert "CAL = PPD + GMP" in compiled(tmp_path)
    assert b"/Subtype/Image" in (tmp_path / "result.pdf").read_bytes()


def test_a_minus_is_not_a_hyphen():
    assert escaped("-1 (-2 to 3), 1-year") == r"$-$1 ($-$2 to 3), 1-year"
