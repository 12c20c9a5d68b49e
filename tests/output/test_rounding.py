"""Rounding never hides an effect. The data are simulated."""

import io
import re

import docx
import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st

import unknot as uk
from unknot.output import words
from unknot.output.tables import Table, draw


def cells(**row):
    table = Table({key: [value] for key, value in row.items()})
    return [each.cells[0] for each in draw(table).columns]


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ({"crude": 1.0000571, "adjusted": 0.9999006}, ["1.000057", "0.999901"]),
        ({"odds_ratio": 1.5, "ratio_low": 1.0004, "ratio_high": 2.25}, ["1.50", "1.0004", "2.25"]),
        ({"rate_ratio": 1.021, "ratio_low": 1.018}, ["1.021", "1.018"]),
        ({"ci_low": 1234.51, "ci_high": 1234.54}, ["1,234.51", "1,234.54"]),
        ({"odds_ratio": 1 + 2e-16, "ratio_low": 0.5, "ratio_high": 2}, ["1.00", "0.500", "2.00"]),
        ({"estimate": 2.0, "ci_low": 2 - 1e-15, "ci_high": np.nan}, ["2.000", "2.000", "–"]),
        ({"p_value": 0.04996, "partial_p_value": 0.0503}, ["0.04996", "0.0503"]),
        ({"p_value": 0.05, "partial_p_value": 0.031}, ["0.050", "0.031"]),
        ({"value": -0.9999999999, "r2": 1.0, "partial": 0.004}, ["-0.9999999999", "1.00", "0.004"]),
        ({"commonality": 0.9998, "share": 0.998}, ["0.9998", ">99%"]),
    ],
)
def test_cells(row, expected):
    assert cells(**row) == expected


@given(st.lists(st.integers(-999, 999), min_size=3, max_size=3), st.integers(2, 12))
def test_ratios_keep_their_order_and_their_side_of_one(steps, order):
    values = [*np.exp(np.array(steps) / 10.0**order), 1]
    shown = [*(float(each.replace(",", "")) for each in words.effects(values[:3])), 1]
    assert (
        np.sign(np.subtract.outer(shown, shown)) == np.sign(np.subtract.outer(values, values))
    ).all()


@given(st.floats(0.0499, 0.0501))
def test_a_p_value_keeps_its_side_of_five_percent(value):
    value = round(value, 9)
    assert np.sign(float(words.p_value(value)) - 0.05) == np.sign(value - 0.05)


@pytest.fixture
def incomes(random):
    years = random.normal(size=2000)
    income = 1e4 * (5 + years + 0.7 * random.normal(size=2000))
    y = 3 * years - 1e-4 * income + 5 + random.logistic(size=2000) > 0
    return {"income": income, "years": years, "y": y * 1}


@pytest.mark.parametrize("analysis", [uk.check, uk.fit, uk.effects, uk.report])
def test_an_odds_ratio_for_a_small_unit_shows_in_text_and_in_word(incomes, analysis, tmp_path):
    x = sm.add_constant(np.column_stack([incomes["income"], incomes["years"]]))
    ratio = np.exp(sm.Logit(incomes["y"], x).fit(disp=0).params[1])
    found = analysis(incomes, "y ~ income + years")
    found.save(tmp_path / "found.docx")
    tables = docx.Document(io.BytesIO((tmp_path / "found.docx").read_bytes())).tables
    in_word = " ".join(cell.text for table in tables for row in table.rows for cell in row.cells)
    for text in (str(found), in_word):
        assert any(abs(float(each) - ratio) < 6e-6 for each in re.findall(r"0\.99\d+", text))
        assert not re.search(r"1\.00 +(to +)?1\.00\b", text)


def test_an_estimate_of_exactly_zero_is_shown_as_zero():
    data = {"g": [*"aaabbbccc"], "y": [0.1, 0.7, 0.4, 0.3, 0.3, 0.6, 1.1, 1.3, 0.9]}
    assert "e-1" not in str(uk.fit(data, "y ~ g")) + str(uk.check(data, "y ~ g"))
