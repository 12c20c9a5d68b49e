"""A status or an order that a file or a frame stores as labels."""

import pandas as pd
import pyreadstat
import pytest
from support import column, dataset

import unknot as uk

VETERAN = dataset("survival", "veteran")[["time", "status", "karno", "celltype"]]
FORMULA = "Surv(time, status) ~ karno"
R_ESTIMATE = -0.03342
"""As coxph prints it."""


@pytest.mark.parametrize(("event", "other"), [("Dead", "Alive"), ("Yes", "No")])
def test_labels_that_belie_their_codes_are_refused(tmp_path, event, other):
    path, labels = tmp_path / "veteran.sav", {"status": {1: event, 2: other}}
    data = VETERAN.assign(status=2 - VETERAN.status)
    pyreadstat.write_sav(data, str(path), variable_value_labels=labels)
    with pytest.raises(uk.InputError, match=f'status == "{event}"'):
        uk.fit(path, FORMULA)
    named = uk.fit(path, f'Surv(time, status == "{event}") ~ karno')
    assert column(named, "estimate") == pytest.approx([R_ESTIMATE], abs=5e-6)


def test_categories_of_floats_are_codes():
    data = VETERAN.assign(status=pd.Categorical(VETERAN.status.astype(float)))
    assert column(uk.fit(data, FORMULA), "estimate") == pytest.approx([R_ESTIMATE], abs=5e-6)


def test_categories_that_pandas_sorted_have_no_order():
    with pytest.raises(uk.InputError, match="no stated order"):
        uk.fit(VETERAN.astype({"celltype": "category"}), "celltype ~ karno", family="ordinal")
