"""What the public functions accept, and that the rest is an InputError."""

import inspect
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import dataset

import unknot as uk
from unknot.models.options import ModelOptions
from unknot.output.files import FORMATS
from unknot.sklearn import VIFSelector

CARS = dataset("datasets", "mtcars")[["mpg", "wt", "hp", "disp"]]
GIVEN = CARS, "mpg ~ wt + hp + disp"
OPTIONS = [
    (name, option)
    for name in uk.__all__
    if name.islower()
    for option, each in inspect.signature(getattr(uk, name)).parameters.items()
    if each.kind is each.KEYWORD_ONLY and option != "new_data"
]
BROKEN = "a\udc80b"


@pytest.mark.parametrize(("name", "option"), OPTIONS)
def test_every_option_refuses_a_matrix_by_name(name, option):
    given = GIVEN[:1] if name == "matrix" else ["a.csv"] if name == "read" else GIVEN
    with pytest.raises(uk.InputError, match=f"^{option} must be"):
        getattr(uk, name)(*given, **{option: np.ones((2, 2))})


@pytest.mark.parametrize(
    ("name", "option", "value"),
    [
        ("check", "baseline", []),
        ("check", "baseline", ["wt", "hp"]),
        ("check", "goal", None),
        ("check", "thresholds", {"vif": True}),
        ("fit", "level", np.array([0.9, 0.95])),
        ("fit", "level", np.nan),
        ("fit", "firth", "no"),
        ("ridge", "penalty", True),
        ("ridge", "folds", 2.5),
        ("ridge", "seed", None),
        ("stability", "resamples", "100"),
    ],
)
def test_a_wrong_type_is_named(name, option, value):
    with pytest.raises(uk.InputError, match=f"^{option} must be"):
        getattr(uk, name)(*GIVEN, **{option: value})


def test_an_unknown_keyword_is_answered_with_the_nearest():
    with pytest.raises(TypeError, match=r"no option 'clusters'\. Did you mean 'cluster'"):
        uk.vif(*GIVEN, clusters="hp")


def test_a_choice_is_read_in_any_case_and_judged_before_the_data_are_read():
    assert uk.check(*GIVEN, goal="Predict").facts["goal"] == "predict"
    with pytest.raises(uk.InputError, match=r"no goal 'predikt'\. Did you mean 'predict'"):
        uk.report("absent.csv", goal="predikt")


def test_the_help_of_every_analysis_describes_the_model_options():
    for name in {name for name, option in OPTIONS} - {"matrix", "read"}:
        text = inspect.getdoc(getattr(uk, name))
        assert [key for key in ModelOptions.__annotations__ if f"\n    {key}: " not in text] == []


def test_methods_are_checked_too():
    model, wrong = uk.fit(*GIVEN), np.array([0.9, 0.95])
    for call in (model.save, model.render, model.plot):
        with pytest.raises(uk.InputError, match="must be"):
            call(wrong)
    with pytest.raises(uk.InputError, match="level must be"):
        model.predict(CARS, level=wrong)
    with pytest.raises(uk.InputError, match="max_vif must be"):
        VIFSelector(max_vif=True).fit(CARS)


@pytest.mark.parametrize("kind", [tuple, set, iter, np.array, pd.Index, pd.Series, pl.Series])
def test_any_collection_serves_as_a_list(kind):
    kept = uk.prune(*GIVEN, max_vif=1, keep=kind(["wt", "disp"])).facts["kept"]
    assert kept == ["wt", "disp"]


def test_what_can_mean_only_one_thing_is_accepted():
    facts = uk.stability(*GIVEN, resamples=20.0, noise=np.float32(0.5), seed=np.int64(3)).facts
    assert (facts["resamples"], facts["noise"], facts["seed"]) == (20, 0.5, 3)
    assert "auxiliary" in uk.vif(*GIVEN, auxiliary=["wt"]).tables
    assert uk.prune(pd.DataFrame(CARS.to_numpy()), max_vif=1, keep=2).facts["kept"] == ["`2`"]


def test_a_public_function_can_be_sent_to_another_process():
    assert pickle.loads(pickle.dumps(uk.fit)) is uk.fit


@pytest.mark.parametrize("frame", [dict, pd.DataFrame])
def test_a_surrogate_in_a_name_is_spelt_out_everywhere(frame, tmp_path):
    data = {BROKEN: CARS.wt.to_numpy(), "hp": CARS.hp.to_numpy()}
    found = uk.correlations(frame(data))
    assert list(found.tables["matrix"].columns)[1] == found.table["first"][0] == r"a\udc80b"
    assert found.to_dict()["tables"]["pairs"][0]["first"] == r"a\udc80b"
    for ending in FORMATS:
        found.save(tmp_path / f"a{ending}")


def test_a_surrogate_elsewhere_is_refused_in_words_that_can_be_printed():
    for call in (
        lambda: uk.fit({"y": [1, 2, 3, 5], "g": ["a", BROKEN] * 2}, "y ~ g"),
        lambda: uk.fit(CARS, f"mpg ~ {BROKEN}"),
        lambda: uk.read(BROKEN),
    ):
        with pytest.raises(uk.InputError) as caught:
            call()
        assert rb"a\udc80b" in str(caught.value).encode()


@pytest.mark.parametrize(
    "path", ["a\0.csv", "a\ud800.csv", "~no such user/a.csv", "a" * 5000 + ".csv"]
)
def test_an_impossible_path(path):
    with pytest.raises(uk.InputError):
        uk.vif(CARS).save(path)
    with pytest.raises(uk.InputError):
        uk.read(path)
