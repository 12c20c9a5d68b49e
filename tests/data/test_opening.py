import pandas as pd
import pytest
from data.typed_values import table

from unknot.data.opening import open_source, read


@pytest.mark.parametrize("name", ["new.csv", "new.parquet", "new.xlsx"])
def test_new_rows_are_read_as_the_old_were(write, tmp_path, name):
    old = read(write("Study\nx;z\n1;2\n"), sep=";", header_row=2, missing=-999)
    new, path = pd.DataFrame({"x": [-999, 4], "z": [5, 6]}), tmp_path / name
    match path.suffix:
        case ".csv":
            new.to_csv(path, sep=";", index=False)
        case ".parquet":
            new.to_parquet(path)
        case _:
            new.to_excel(path, index=False)
    assert old.options.missing == ("-999",)
    assert table(open_source(path, like=old)) == {"x": [None, 4], "z": [5, 6]}
    assert table(open_source(path, like=open_source(new)))["x"] == [-999, 4]
