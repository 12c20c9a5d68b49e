import pytest
from support import assert_same, dataset, rows

import unknot as uk

CARS = dataset("datasets", "mtcars")


@pytest.mark.parametrize(
    ("outcome", "options"),
    [("mpg", {"family": "gamma"}), ("vs", {"firth": True}), ("mpg", {"cluster": "gear"})],
)
def test_the_essential_indices_depend_on_the_predictors_only(outcome, options):
    found, plain = uk.belsley(CARS, f"{outcome} ~ wt * hp", **options), uk.belsley(CARS, "wt * hp")
    assert_same(rows(found, "condition_essential"), rows(plain, "condition_essential"))
