"""Pruning that spares the predictors most related to the outcome."""

import numpy as np
import pytest
import statsmodels.formula.api as smf
from support import column, dataset

import unknot as uk
from unknot.analyses.select.function import SELECTED
from unknot.sklearn import VIFSelector

CARS = dataset("datasets", "mtcars")
FEATURES = CARS.drop(columns="mpg")


def dropped_by_hand(related):
    left, dropped = FEATURES, []
    while len(over := left.columns[np.linalg.inv(left.corr()).diagonal() > 5]):
        dropped.append(related[over].idxmin())
        left = left.drop(columns=dropped[-1])
    return dropped


def test_of_those_over_the_limit_the_least_related_goes():
    related = FEATURES.corrwith(CARS.mpg) ** 2
    pruned = uk.prune(CARS, "mpg ~ .", by_outcome=True)
    assert (
        pruned.facts["dropped"] == dropped_by_hand(related) != uk.prune(FEATURES).facts["dropped"]
    )
    assert column(pruned, "alone") == pytest.approx(related[pruned.facts["dropped"]].to_numpy())
    assert VIFSelector(by_outcome=True).fit(FEATURES, CARS.mpg).dropped_ == dropped_by_hand(related)


def test_the_selector_takes_classes():
    classes = np.array(["b", "c", "a"])[np.digitize(CARS.mpg, [16, 22])]
    eta2 = FEATURES.groupby(classes).transform("mean").var() / FEATURES.var()
    selector = VIFSelector(by_outcome=True)
    assert selector.fit(FEATURES, classes).dropped_ == dropped_by_hand(eta2)
    with pytest.raises(ValueError, match="requires y"):
        selector.fit(FEATURES)


def test_a_logistic_model_ranks_by_deviance():
    pruned = uk.prune(CARS, "vs ~ wt + disp", max_vif=1.2, by_outcome=True)
    alone = {x: smf.logit(f"vs ~ {x}", CARS).fit(disp=0).prsquared for x in ("wt", "disp")}
    assert pruned.facts["dropped"] == [min(alone, key=alone.get)]
    assert column(pruned, "alone") == pytest.approx([min(alone.values())])


def test_keep_and_prefer_come_first():
    for option in ("keep", "prefer"):
        assert (
            "qsec" in uk.prune(CARS, "mpg ~ .", by_outcome=True, **{option: "qsec"}).facts["kept"]
        )


def test_the_caveat_travels_with_the_model():
    pruned = uk.prune(CARS, "mpg ~ .", by_outcome=True)
    for each in (
        pruned,
        uk.fit(pruned),
        uk.fit(pruned, errors="HC3"),
        uk.fit(pruned, cluster="carb"),
    ):
        assert str(SELECTED) in each.facts["notes"]
        assert " ".join(str(each).split()).count(str(SELECTED)) == 1
    assert not uk.prune(CARS, "mpg ~ .").facts["notes"]
    assert not uk.prune(CARS, "mpg ~ wt + qsec", by_outcome=True).facts["notes"]


def test_it_needs_an_outcome():
    with pytest.raises(uk.InputError, match="no outcome"):
        uk.prune(CARS, by_outcome=True)
