"""Codes for missing that hold commas."""

import pytest

import unknot as uk
from unknot.data.options import Options


@pytest.mark.parametrize(
    ("given", "decimal", "codes"),
    [
        ("35,36,37", None, ["35", "36", "37"]),
        ("35, 36", None, ["35", "36"]),
        ("35,36", ".", ["35", "36"]),
        ("-9,-8", ",", ["-9", "-8"]),
        ("99.9,88.8", None, ["99.9", "88.8"]),
        ("unknown,999", None, ["unknown,999", "unknown", "999"]),
        ("35,36", ",", ["35,36"]),
        *((each, None, [each]) for each in ("99,9", "99,99", "<0,5", "No, never", ",")),
    ],
)
def test_commas_join_codes_unless_they_belong_to_one(given, decimal, codes):
    options = Options(decimal=decimal, missing=(given,))
    assert list(options.missing) == codes
    assert Options(decimal=decimal, missing=options.missing) == options


@pytest.mark.parametrize(
    ("given", "decimal"),
    [("35,36", None), ("8,9", None), ("99,999", None), ("9,999", "."), ("99,9,88,8", ",")],
)
def test_a_comma_that_reads_both_ways_is_refused(given, decimal):
    with pytest.raises(uk.InputError, match=rf"--missing {given.split(',')[0]} --missing"):
        Options(decimal=decimal, missing=(given,))


@pytest.mark.parametrize(
    ("missing", "lost"), [("99,9", [1, 0]), ("99.9", [1, 0]), ("9,99,999", [0, 2])]
)
def test_in_a_file_with_decimal_commas(missing, lost, tmp_path):
    (tmp_path / "d.csv").write_text("a;b\n1,5;99\n99,9;9\n2,25;4\n3,5;5\n")
    assert (
        uk.describe(uk.read(tmp_path / "d.csv", missing=missing)).table["missing"].to_list() == lost
    )
