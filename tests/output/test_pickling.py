"""A result can be pickled and copied, and still be used in every way."""

import copy
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.formula.api as smf

import unknot as uk

DATA = uk.example().with_columns(healed=pl.col("CAL_change") < -0.8)
FRAME = pd.DataFrame(DATA.to_dict(as_series=False))
TERMS = "poly(PPD, 2) + scale(plaque) + bleeding * smoker + ns(age, 2)"
NAMES = "belsley center check commonality correlations dependencies describe effects fit lasso pcr"
NAMES += " prune residuals ridge select vif"
pytestmark = pytest.mark.filterwarnings("error")


def restored(result):
    return pickle.loads(pickle.dumps(result))


@pytest.mark.parametrize("name", NAMES.split())
def test_a_restored_result_says_the_same(name):
    found = getattr(uk, name)(FRAME, f"CAL_change ~ {TERMS}")
    for twin in (restored(restored(found)), copy.copy(found), copy.deepcopy(found)):
        assert (str(twin), twin.to_dict()) == (str(found), found.to_dict())
        assert type(twin.table) is pd.DataFrame


@pytest.mark.parametrize("fit", [uk.fit, uk.ridge])
@pytest.mark.parametrize("outcome", ["CAL_change", "healed"])
def test_a_restored_model_predicts(fit, outcome):
    model = fit(DATA, f"{outcome} ~ {TERMS}")
    expected = model.predict(DATA).table["estimate"]
    np.testing.assert_allclose(restored(model).predict(DATA).table["estimate"], expected)


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_a_pickle_outlives_its_file(tmp_path, ending):
    path = tmp_path / f"study.{ending}"
    getattr(DATA, f"write_{ending}")(path)
    pickled = pickle.dumps(uk.fit(path, "CAL_change ~ CAL + age"))
    path.unlink()
    expected = smf.ols("CAL_change ~ CAL + age", FRAME).fit().get_influence().hat_matrix_diag
    np.testing.assert_allclose(uk.residuals(pickle.loads(pickled)).table["hat"], expected)


def test_pruned_data_and_other_libraries_models_are_kept():
    pruned = uk.prune(DATA, "CAL_change ~ plaque + bleeding + age")
    assert restored(pruned).data.equals(pruned.data)
    checked = uk.check(smf.ols("CAL_change ~ plaque + bleeding", FRAME).fit())
    assert restored(checked).to_dict() == checked.to_dict()


def test_a_deep_copy_shares_no_facts():
    model = uk.fit(DATA, "CAL_change ~ age")
    copy.deepcopy(model).facts["n"] = 0
    assert model.facts["n"] == len(DATA)


@pytest.mark.parametrize("analysis", [uk.fit, uk.check, uk.ridge, uk.select])
def test_a_pickle_holds_no_column_that_the_model_does_not_use(analysis):
    assert b"P017" not in pickle.dumps(analysis(uk.example(), "CAL_change ~ CAL + age"))
