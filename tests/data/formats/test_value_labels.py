import numpy as np
import pandas as pd
import pyreadstat
import pytest
from data.typed_values import notes, values

import unknot as uk

ITEM = {1: "Never", 2: "Sometimes", 3: "Often"}
SEX = {1: "Male", 2: "Female"}


@pytest.fixture
def spss(tmp_path):
    def spss(**columns):
        """Each column is its values, its labels and its measure."""
        pyreadstat.write_sav(
            pd.DataFrame({name: each[0] for name, each in columns.items()}),
            path := tmp_path / "data.sav",
            variable_value_labels={name: each[1] for name, each in columns.items() if each[1]},
            variable_measure={name: each[2] for name, each in columns.items()},
        )
        return uk.read(path)

    return spss


@pytest.mark.parametrize(
    ("cells", "labels", "measure", "expected"),
    [
        ([1, 3, 2], ITEM, "scale", [1, 3, 2]),
        ([1, 3, 2], ITEM, "ordinal", ["Never", "Often", "Sometimes"]),
        ([1, 3, 2], ITEM, "nominal", ["Never", "Often", "Sometimes"]),
        ([1, 3, 2], ITEM, "unknown", ["Never", "Often", "Sometimes"]),
        ([1, 3, 2], {1: "Never"}, "ordinal", [1, 3, 2]),
        ([1, 3, 2], {1: "None"}, "nominal", [1, 3, 2]),
        ([1, 3, 2], {}, "nominal", [1, 3, 2]),
        ([1, 3, 2], {}, "ordinal", [1, 3, 2]),
        ([0, 1, 1], {}, "nominal", [0, 1, 1]),
        ([1.5, 3, 2], {}, "nominal", [1.5, 3, 2]),
        (list(range(30)), {}, "nominal", list(range(30))),
    ],
)
def test_the_level_of_measurement(spss, cells, labels, measure, expected):
    assert values(spss(x=(cells, labels, measure)), "x") == expected


def test_a_count_that_is_marked_nominal_keeps_one_slope(spss):
    children, y = [0, 1, 2, 3, 1, 2], [1.0, 2.5, 2.0, 5.0, 3.0, 4.5]
    source = spss(children=(children, {}, "nominal"), y=(y, {}, "scale"))
    estimates = uk.fit(source, "y ~ children").table["estimate"]
    assert list(estimates) == pytest.approx(np.polyfit(children, y, 1)[::-1])
    assert "factor(children)" in notes(source, "children")


def test_scale_counts_unless_it_was_left_on_every_variable(spss):
    chosen = spss(item=([1, 3, 2], ITEM, "scale"), sex=([1, 2, 1], SEX, "nominal"))
    assert values(chosen, "item") == [1, 3, 2]
    assert "factor(item)" in notes(chosen, "item")
    left = spss(item=([1, 3, 2], ITEM, "scale"), sex=([1, 2, 1], SEX, "scale"))
    assert values(left, "item") == ["Never", "Often", "Sometimes"]
    assert values(left, "sex") == ["Male", "Female", "Male"]
