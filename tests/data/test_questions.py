"""Each answer to a question reads the file as its label says."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest

import unknot as uk
from unknot.audience import without_code
from unknot.data.opening import sheet_names
from unknot.data.variables import Labels

STRAYS = b"x,y\n" + b"".join(b"%d,1\n" % at for at in range(30)) + b"<5,1\n"
FILES = {
    "decimal": (b"x\ty\n1,234\t1\n2,500\t2\n", {"1.234": 1.234, "1234": 1234}),
    "dates": (
        b"x,y\n02/01/1970,1\n03/01/1970,2\n",
        {"2 January 1970 (day first)": 1, "1 February 1970 (month first)": 31},
    ),
    "header": (b"1.5,7.25\n2.5,3.5\n4.5,1.5\n", {"Column names": 2.5, "Data": 1.5}),
    "strays": (
        STRAYS,
        {
            "'<5' means missing": 0,
            "Keep only the numbers": 0,
            "These are categories": "0",
        },
    ),
}


def first_cell(path, **reading):
    data = uk.read(path, **reading)
    variable = data.variable(data.names[0])
    if variable.doubt:
        raise uk.InputError(variable.doubt)
    values = variable.values
    return values.levels[values.codes[0]] if isinstance(values, Labels) else values[:][0]


@pytest.mark.parametrize(("content", "expected"), FILES.values(), ids=FILES)
def test_every_answer_settles_it_and_no_code_is_named(tmp_path, content, expected):
    (path := tmp_path / "data.txt").write_bytes(content)
    with pytest.raises(uk.InputError, match="--"):
        first_cell(path)
    with without_code(), pytest.raises(uk.InputError) as raised:
        first_cell(path)
    assert str(tmp_path) not in str(raised.value)
    assert not re.search(r"--|Python|\w\(", str(raised.value))
    answers = pickle.loads(pickle.dumps(raised.value)).question.answers
    assert {each.label: first_cell(path, **each.applied({})) for each in answers} == expected


def test_the_likeliest_encoding_is_offered_first(tmp_path):
    text = "город,возраст\n" + "Москва,41\nНовосибирск,52\nЕкатеринбург,63\n" * 9
    (path := tmp_path / "data.csv").write_bytes(text.encode("cp1251"))
    with pytest.raises(uk.InputError) as raised:
        uk.read(path, encoding="utf-8")
    assert first_cell(path, **raised.value.question.answers[0].options) == "Москва"


def test_a_workbook_lists_its_sheets(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "data.xlsx") as book:
        for at, name in enumerate(["a", "b"]):
            pd.DataFrame({"x": np.arange(3) + at, "y": 1}).to_excel(
                book, sheet_name=name, index=False
            )
    answers = uk.read(path).notes[0].question.answers
    assert [first_cell(path, **each.options) for each in answers] == [0, 1]
    assert sheet_names(path) == ("a", "b")
    (text := tmp_path / "data.csv").write_bytes(STRAYS)
    assert sheet_names(text) == ()
