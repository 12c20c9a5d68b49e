import gzip
import os
from datetime import date

import pandas as pd
import pyreadstat
import pytest
from data.typed_values import notes, table, values

from unknot.data.formats import files
from unknot.data.opening import read
from unknot.errors import InputError

FRAME = pd.DataFrame(
    {"pain": [3, 1, 2, 1, 9], "age": [40.5, 999, 61, 35, 52], "town": ["b", "a", "", "a", "b"]}
)
LABELS = {"pain": {1: "None", 2: "Mild", 3: "Bad", 9: "Refused"}, "age": {999: "Unknown"}}


@pytest.fixture(params=["sav", "dta"])
def path(request, tmp_path):
    path = tmp_path / f"data.{request.param}"
    getattr(pyreadstat, f"write_{request.param}")(
        FRAME, path, column_labels={"age": "Age at entry"}, variable_value_labels=LABELS
    )
    return path


def test_value_labels_are_levels_in_coded_order(path):
    source = read(path)
    pain = source.variable("pain").values
    assert (pain.levels, pain.numbers) == (("None", "Mild", "Bad", "Refused"), (1, 2, 3, 9))
    assert pain.declared
    assert values(source, "pain") == ["Bad", "None", "Mild", "None", "Refused"]
    assert values(source, "town") == ["b", "a", None, "a", "b"]


def test_one_label_does_not_make_a_factor(path):
    source = read(path)
    assert values(source, "age") == [40.5, 999, 61, 35, 52]
    assert "--missing 999" in notes(source, "age")
    assert source.variable("age").label == "Age at entry"


def test_missing_codes_by_number_or_label(path):
    source = read(path, missing=["999", "refused"])
    assert values(source, "age") == [40.5, None, 61, 35, 52]
    assert source.variable("pain").values.levels == ("None", "Mild", "Bad")


def test_declared_missing_codes_and_labelled_text(tmp_path):
    pyreadstat.write_sav(
        FRAME.assign(seen=date(1970, 1, 11)),
        path := tmp_path / "data.sav",
        variable_value_labels=LABELS | {"town": {"a": "York", "b": "Bath"}},
        missing_ranges={"pain": [9], "age": [{"lo": 900, "hi": 999}]},
    )
    assert table(read(path)) == {
        "pain": ["Bad", "None", "Mild", "None", None],
        "age": [40.5, None, 61, 35, 52],
        "town": ["Bath", "York", None, "York", "Bath"],
        "seen": [10] * 5,
    }


def test_codes_that_share_a_label_or_lack_one_stay_apart(tmp_path):
    labels = {"pain": {1: "Low", 2: "Low", 3: "High"}}
    pyreadstat.write_sav(FRAME, path := tmp_path / "data.sav", variable_value_labels=labels)
    assert read(path).variable("pain").values.levels == ("Low (1)", "Low (2)", "High", "9")


@pytest.mark.parametrize(("kind", "ending"), [("xport", "xpt"), ("por", "por")])
def test_transport_files(tmp_path, kind, ending):
    getattr(pyreadstat, f"write_{kind}")(FRAME, path := tmp_path / f"data.{ending}")
    source = read(path)
    assert values(source, source.find("age")) == [40.5, 999, 61, 35, 52]


def test_gzipped(path, write):
    assert table(read(write(gzip.compress(path.read_bytes()), path.name + ".gz"))) == table(
        read(path)
    )


def test_truncated(path, write):
    data = path.read_bytes()
    for length in (20, len(data) // 2, len(data) - 30):
        with pytest.raises(InputError, match="truncated"):
            table(read(write(data[:length], f"cut{path.suffix}")))


def test_a_stata_float_keeps_its_precision(tmp_path):
    frame = pd.DataFrame({"x": [7.1, 99.9]}, dtype="float32")
    frame.to_stata(path := tmp_path / "data.dta", write_index=False)
    assert read(path).variable("x").values[:].dtype == "float32"
    assert values(read(path, missing=99.9), "x") == [pytest.approx(7.1), None]


def rewrite(path):
    """With the same size and time of modification."""
    before = path.stat()
    getattr(pyreadstat, f"write_{path.suffix[1:]}")(
        FRAME[::-1], path, column_labels={"age": "Age at entry"}, variable_value_labels=LABELS
    )
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size


def test_a_small_file_is_read_as_it_was_when_opened(path):
    source = read(path)
    rewrite(path)
    assert values(source, "age") == [40.5, 999, 61, 35, 52]


@pytest.mark.parametrize("change", [rewrite, os.remove, lambda path: path.write_text("x")])
def test_a_large_file_that_changes_is_refused(path, change, monkeypatch):
    monkeypatch.setattr(files, "HEAD", 100)
    monkeypatch.chdir(path.parent)
    source = read(path.name)
    monkeypatch.chdir("..")
    assert values(source, "town") == ["b", "a", None, "a", "b"]
    change(path)
    with pytest.raises(InputError, match="has changed"):
        source.variable("age")


def test_text_in_another_encoding(tmp_path):
    pyreadstat.write_xport(pd.DataFrame({"x": ["####"]}), path := tmp_path / "data.xpt")
    path.write_bytes(path.read_bytes().replace(b"####", "東京".encode("cp932")))
    with pytest.raises(InputError, match="--encoding"):
        table(read(path))
    assert table(read(path, encoding="cp932")) == {"x": ["東京"]}


def test_an_encrypted_spss_file(write):
    with pytest.raises(InputError, match="password"):
        read(write(b"\x1c" + bytes(7) + b"ENCRYPTEDSAV\x15" + bytes(200), "data.sav"))
