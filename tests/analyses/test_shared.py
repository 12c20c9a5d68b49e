"""Every analysis, on data at the edge of what can be analysed."""

import json
import re

import numpy as np
import pytest
from support import by, codes, column, dataset, only

import unknot as uk
from unknot.cli.main import ANALYSES

CARS = dataset("datasets", "mtcars")
# combine needs its group named, and pls refuses a binary outcome; both have tests of their own.
GENERAL = [getattr(uk, name) for name in ANALYSES if name not in ("combine", "pls")]
every = pytest.mark.parametrize("analysis", GENERAL)
either = pytest.mark.parametrize("outcome", ["mpg", "vs"])
pytestmark = pytest.mark.filterwarnings("error")


def run(analysis, *given, **keywords):
    """The result, drawn in every format."""
    found = analysis(*given, **keywords, **({"resamples": 30} if analysis is uk.stability else {}))
    assert "nan" not in found.render().lower().split()
    assert all(found.render(format) for format in ("json", "csv", "html"))
    return found


def said(analysis, *given):
    try:
        return " ".join(str(run(analysis, *given)).split())
    except uk.InputError as error:
        return str(error)


@every
@either
@pytest.mark.parametrize("term", ["wt", "factor(gear)"])
def test_one_predictor(analysis, outcome, term):
    found = run(analysis, CARS, f"{outcome} ~ {term}")
    assert found.facts["n"] == 32
    assert column(uk.vif(CARS, f"{outcome} ~ {term}"), "vif") == pytest.approx([1])
    assert not {"overlap", "dependency"} & set(codes(found))


@every
@either
@pytest.mark.parametrize("value", [0, 0.1, "only"])
def test_a_constant_is_named_as_one(analysis, outcome, value):
    found = run(analysis, CARS.assign(k=value), f"{outcome} ~ wt + k + drat")
    assert list(only(found, "constant").variables) == ["k"]
    assert "dependency" not in codes(found)


@every
@pytest.mark.parametrize("value", [0.1, "only"])
def test_nothing_but_a_constant(analysis, value):
    assert "constant" in codes(run(analysis, CARS.assign(k=value), "mpg ~ k"))


@pytest.mark.parametrize("value", [0, 0.1, 1e12, "only"])
def test_a_constant_leaves_other_vifs_right(value):
    found = by(uk.vif(CARS.assign(k=value), "wt + k + hp"), "term")
    assert found["wt"]["vif"] == pytest.approx(1 / (1 - CARS.wt.corr(CARS.hp) ** 2))


@every
@pytest.mark.parametrize("terms", ["wt + hp", "poly(wt, 2) + ns(hp, 2)", "wt + factor(hp)"])
def test_no_complete_rows(analysis, terms):
    data = CARS.assign(wt=CARS.wt.where(CARS.am == 1), hp=CARS.hp.where(CARS.am == 0))
    with pytest.raises(uk.InputError, match=r"None of the 32 rows .* wt in 19, hp in 13"):
        analysis(data, f"mpg ~ {terms}")


@every
def test_no_rows(analysis):
    with pytest.raises(uk.InputError, match="no rows"):
        analysis(CARS[:0], "mpg ~ .")


@every
@pytest.mark.parametrize("formula", ["mpg ~ wt + hp", "wt + hp"])
def test_one_row(analysis, formula):
    assert re.search(
        r"(1|one) (\w+ )?row|(with an|has no) outcome", said(analysis, CARS[:1], formula)
    )


@every
@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("height", [4, 7])
def test_more_columns_than_rows_is_not_blamed_on_correlation(analysis, binary, height, random):
    matrix = random.normal(size=(height, 8))
    matrix[:, 0] = np.arange(height) % 2 if binary else matrix[:, 0]
    try:
        found = codes(run(analysis, matrix, "x1 ~ ."))
    except uk.InputError as error:
        found = ["too_few_rows"] * ("rows" in str(error))
    assert "too_few_rows" in found
    assert not {"overlap", "dependency"} & set(found)


@every
def test_an_exact_dependency_stops_nothing(analysis):
    found = run(analysis, CARS.assign(both=CARS.wt + CARS.drat), "mpg ~ wt + drat + both + hp")
    assert set(only(found, "dependency").variables) == {"wt", "drat", "both"}


@every
def test_a_model_stands_for_its_data(analysis):
    model = uk.fit(CARS, "mpg ~ wt + hp", weights="carb")
    direct = run(analysis, CARS, "mpg ~ wt + hp", weights="carb")
    assert json.loads(run(analysis, model).render("json")) == direct.to_dict()
    with pytest.raises(uk.InputError, match="has its own formula"):
        analysis(model, "mpg ~ wt", **({"weights": "carb"} if analysis is uk.compare else {}))


def test_an_offset_is_never_ignored():
    with pytest.raises(uk.InputError, match="pass the data"):
        uk.fit(uk.fit(CARS, "mpg ~ wt"), offset="hp")


@every
def test_swapped_arguments_are_explained(analysis):
    with pytest.raises(uk.InputError, match="data come first"):
        analysis("mpg ~ wt", CARS)


@pytest.mark.parametrize(
    ("analysis", "option"),
    [(uk.center, "variables"), (uk.commonality, "groups"), (uk.check, "thresholds")],
)
def test_an_option_of_the_wrong_kind_is_named(analysis, option):
    with pytest.raises(uk.InputError, match=option):
        analysis(CARS, "mpg ~ wt * hp", **{option: 5})


def test_rows_that_lack_several_values_are_said_to_be_counted_twice():
    data = CARS.assign(wt=CARS.wt.mask(CARS.index < 3), hp=CARS.hp.mask(CARS.index < 2))
    both, one = (" ".join(str(uk.fit(data, f"mpg ~ {x}")).split()) for x in ("wt + hp", "wt"))
    assert "3 rows (3 without wt and 2 without hp; a row can lack several)" in both
    assert "3 rows (3 without wt)" in one
