"""An analysis that does not use a fit's method says so."""

import polars as pl
import pytest

import unknot as uk

DATA = uk.example().with_columns(healed=pl.col("CAL_change") < -0.8)


@pytest.mark.parametrize("analysis", [uk.effects, uk.check, uk.prune, uk.residuals, uk.select])
def test_robust_errors_are_not_dropped_in_silence(analysis):
    model = uk.fit(DATA, "CAL_change ~ PPD + age", errors="HC3")
    assert "robust errors are not used here" in str(analysis(model))


def test_firths_method_is_not_dropped_in_silence():
    model = uk.fit(DATA, "healed ~ PPD + age", firth=True)
    assert "which is not used here" in str(uk.check(model))
    for uses_it in (model, uk.effects(model), uk.fit(model, firth=True)):
        assert uses_it.facts["notes"] == []
