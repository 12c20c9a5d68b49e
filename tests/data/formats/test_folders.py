import gzip

import polars as pl
import pytest
from click.testing import CliRunner
from data.typed_values import notes, table

import unknot as uk
from unknot.cli.main import main


@pytest.fixture(params=["held", "streamed"], autouse=True)
def either_way(request, streaming):
    if request.param == "streamed":
        streaming()


def test_files_are_joined_by_name_in_their_natural_order(write, tmp_path):
    write("a,g\n5.5,z\n", "part-10.csv")
    write("g;a\nx;1\ny;2\n", "part-1.csv")
    write(gzip.compress(b"a,g\n3,x\n"), "part-2.csv")
    write("Visits\n\na,g\n4,y\n", "part-3.csv")
    for name, text in {
        "part-4.csv": "a,g\n",
        "part-5.csv": "",
        "_SUCCESS": "",
        "a.md": "x",
    }.items():
        write(text, name)
    source = uk.read(tmp_path)
    assert table(source) == {"a": [1, 2, 3, 4, 5.5], "g": ["x", "y", "x", "y", "z"]}
    assert "4 files" in notes(source)
    assert f"Not read: '{tmp_path / 'a.md'}'." in notes(source)
    assert "part-3.csv': The header is line 3" in notes(source)
    assert not any(str(tmp_path) in note.unquoted() for note in source.notes)
    assert table(uk.read(tmp_path / "part-1*.csv"))["a"] == [1, 2, 5.5]


def test_types_that_differ_between_files(tmp_path):
    first = {"n": [1], "flag": [None], "g": pl.Series(["a"], dtype=pl.Enum(["a"])), "late": [1]}
    first |= {"smokes": [True]}
    second = {"n": [2.5], "flag": [True], "g": ["b"], "late": ["2"], "smokes": [0]}
    for name, columns in (("1", first), ("2", second)):
        pl.DataFrame(columns).write_parquet(tmp_path / f"{name}.parquet")
    expected = {"n": [1, 2.5], "flag": [None, "TRUE"], "g": ["a", "b"], "late": [1, 2]}
    assert table(uk.read(tmp_path)) == expected | {"smokes": [1, 0]}


def test_folders_named_for_a_value_give_a_column(tmp_path):
    data = {"year": [2023, 2024, 2024], "town": ["St Ives/East", "Ely", None], "x": [1, 2, 3]}
    for at, (year, town) in enumerate(
        [(2023, "St%20Ives%2FEast"), (2024, "Ely"), (2024, "__HIVE_DEFAULT_PARTITION__")]
    ):
        (folder := tmp_path / f"year={year}" / f"town={town}").mkdir(parents=True)
        pl.DataFrame({"x": [at + 1]}).write_parquet(folder / "0.parquet")
    assert table(uk.read(tmp_path)) == data
    assert table(uk.read(tmp_path / "year=*"))["year"] == data["year"]


def test_what_cannot_be_joined(write, tmp_path):
    with pytest.raises(uk.InputError, match="no file of data"):
        uk.read(tmp_path)
    write("a,b\n", "0.csv")
    with pytest.raises(uk.InputError, match="no rows"):
        uk.read(tmp_path)
    write("a,b\n1,2\n", "1.csv")
    write("a,c\n1,2\n", "2.csv")
    with pytest.raises(uk.InputError, match=r"1\.csv' has 'b', and '.*2\.csv' does not"):
        uk.read(tmp_path)
    pl.DataFrame({"a": [1], "b": [2]}).write_parquet(tmp_path / "1.parquet")
    with pytest.raises(uk.InputError, match=r"end in '\.csv' and in '\.parquet'"):
        uk.read(tmp_path)
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(uk.InputError, match="deleted rows"):
        uk.read(tmp_path)


def test_unusual_names_and_the_same_remark_on_each(write, tmp_path):
    (tmp_path / "_temporary").mkdir()
    for name in ("_a.csv", "b.csv", "._b.csv", "_temporary/c.csv", "one.txt", "two.txt"):
        write(",x\n0,1\n1,2\n", name)
    for pattern in ("*.csv", "*.txt"):
        source = uk.read(tmp_path / pattern)
        assert table(source) == {"x": [1, 2, 1, 2]}
        assert notes(source).count("row names") == 1


def test_a_result_is_not_saved_over_one_of_the_files(write, tmp_path):
    text = "a,b\n1,2\n2,1\n3,5\n"
    paths = [write(text, name) for name in ("1.csv", "2.csv")]
    with pytest.raises(uk.InputError, match="is the data itself"):
        uk.vif(tmp_path).save(paths[1])
    assert paths[1].read_text() == text


def test_a_pattern_that_the_shell_expanded(write):
    paths = [str(write("a,b\n1,2\n", name)) for name in ("1.csv", "2.csv")]
    done = CliRunner().invoke(main, ["vif", *paths, "a + b"])
    assert done.exit_code == 2
    assert "quote a pattern" in done.stderr
