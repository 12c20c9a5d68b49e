from datetime import date

import pandas as pd
import polars as pl
import pytest
from data.typed_values import table, values

from unknot.data.opening import read
from unknot.errors import InputError

FRAME = pl.DataFrame(
    {
        " x ": [1.5, 999, None],
        "^text$": ["1,5", "NA", "3"],
        "grade": pl.Series(["low", "high", "unknown"], dtype=pl.Enum(["low", "high", "unknown"])),
        "day": [date(1970, 1, 2), None, date(1969, 12, 31)],
        "nested": [[1], [2], [3]],
    }
)


@pytest.fixture(params=["parquet", "ipc", "ipc_stream"])
def path(request, tmp_path):
    getattr(FRAME, f"write_{request.param}")(path := tmp_path / "data [1].bin")
    return path


def test_columns_are_typed_as_in_any_file(path):
    source = read(path, missing=[999, "unknown"])
    assert values(source, "x") == [1.5, None, None]
    assert values(source, "^text$") == [1.5, None, 3]
    assert values(source, "grade") == ["low", "high", None]
    assert values(source, "day") == [1, None, -1]
    with pytest.raises(InputError, match="'nested' holds values of type List"):
        source.variable("nested")


def test_truncated(path, write):
    data = path.read_bytes()
    with pytest.raises(InputError, match="truncated"):
        read(write(data[: len(data) // 2]))


@pytest.mark.parametrize("form", ["parquet", "ipc"])
def test_a_file_that_is_rewritten_leaves_what_was_read_alone(form, tmp_path):
    path, frame = tmp_path / "data", pl.DataFrame({"x": [1.0, 2.0], "z": [3.0, 4.0]})
    getattr(frame, f"write_{form}")(path)
    source = read(path)
    source.variable("x")
    getattr(frame * 10, f"write_{form}")(other := tmp_path / "other")
    path.write_bytes(other.read_bytes() + b" ")
    assert values(source, "x") == [1, 2]
    with pytest.raises(InputError, match="has changed"):
        source.variable("z")


def test_the_index_of_a_pandas_frame_is_no_variable(tmp_path):
    pd.DataFrame({"x": [1, 2, 3]}, index=[7, 3, 9]).to_parquet(path := tmp_path / "data.parquet")
    assert table(read(path)) == {"x": [1, 2, 3]}
