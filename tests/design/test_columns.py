"""Which columns of two designs are the same."""

import pytest
from support import dataset

import unknot as uk

CARS = dataset("datasets", "mtcars")
CARS = CARS.assign(g=CARS.gear.astype(str), **{"wt × hp": CARS.drat})


def last_key(right):
    return uk.fit(CARS, f"mpg ~ {right}").model.design.columns[-1].key


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("wt * g", "g * wt", True),
        ("g", "factor(g)", True),
        ("g", "g - 1", False),
        ("g", "relevel(g, ref = '4')", False),
        ("wt", "poly(wt, 1)", False),
        ("wt:hp", "`wt × hp`", False),
    ],
)
def test_keys(one, other, same):
    assert (last_key(one) == last_key(other)) == same
