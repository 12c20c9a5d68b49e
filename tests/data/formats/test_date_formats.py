from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from data.typed_values import values

import unknot as uk

DAY = date(2021, 10, 1)
MOMENT = datetime(2021, 10, 1, 18)
DAYS = (DAY - date(1970, 1, 1)).days
SINCE_1960 = (DAY - date(1960, 1, 1)).days
SECONDS_SINCE_1960 = (MOMENT - datetime(1960, 1, 1)).total_seconds()
SECONDS_SINCE_1582 = (MOMENT - datetime(1582, 10, 14)).total_seconds()


@pytest.fixture
def stored(tmp_path):
    def stored(kind, display, numbers):
        frame = pd.DataFrame({"X": [*numbers, np.nan], "Y": 1.0})
        path = tmp_path / f"data.{kind}"
        getattr(pyreadstat, f"write_{kind}")(frame, path, variable_format={"X": display})
        return uk.read(path)

    return stored


def each(kind, displays, *rest):
    return [(kind, display, *rest) for display in displays.split()]


@pytest.mark.parametrize(
    ("kind", "display", "per_hour"),
    [
        *each("sav", "TIME8 TIME11.2 DTIME12 MTIME8", 3600),
        *each("por", "TIME8", 3600),
        *each("xport", "TIME8. HHMM5. HOUR4.1 MMSS8. E8601TM8. TOD8. NLTIME10.", 3600),
        *each("dta", "%tcHH:MM %tcHH:MM:SS %tCHH:MM:SS.sss %-tchh:mm_am", 3_600_000),
    ],
)
def test_durations_do_not_wrap(stored, kind, display, per_hour):
    source = stored(kind, display, [hours * per_hour for hours in (-6, 18, 24, 60)])
    assert values(source, "X") == [-0.25, 0.75, 1, 2.5, None]
    assert source.variable("X").temporal == "time"


@pytest.mark.parametrize(
    ("kind", "display", "number", "days"),
    [
        *each(
            "sav",
            "DATE11 ADATE10 EDATE10 JDATE7 SDATE10 MOYR8 QYR8 WKYR10 DATETIME20 YMDHMS19 TIME8",
            SECONDS_SINCE_1582,
            DAYS + 0.75,
        ),
        *each(
            "xport",
            "DATE9. MONYY7. WORDDATE18. YYQ6. YEAR4. JULIAN7. YYMMN6. E8601DA10. NLDATE20. "
            "EURDFDD10. DEUDFWDX18. date9.",
            SINCE_1960,
            DAYS,
        ),
        *each(
            "xport",
            "DATETIME20. DTDATE9. DTMONYY7. E8601DN10. E8601DZ25. NLDATM30. EURDFDT20. TOD8.",
            SECONDS_SINCE_1960,
            DAYS + 0.75,
        ),
        *each("dta", "%td %d %-td %tdnn/dd/CCYY %dD_m_Y %tdMonth_dd,_CCYY", SINCE_1960, DAYS),
        *each(
            "dta",
            "%tc %tcDDmonCCYY_HH:MM %tcCCYY-NN-DD %tcHH:MM",
            SECONDS_SINCE_1960 * 1000,
            DAYS + 0.75,
        ),
        ("dta", "%tC", (SECONDS_SINCE_1960 + 27) * 1000, DAYS + 0.75),  # 27 leap seconds
        ("dta", "%tw", 61 * 52 + 39, DAYS),
        ("dta", "%tmMon_CCYY", 61 * 12 + 9, DAYS),
        ("dta", "%tq", 61 * 4 + 3, DAYS),
        ("dta", "%th", 61 * 2 + 1, (date(2021, 7, 1) - date(1970, 1, 1)).days),
        ("dta", "%tm", -1, (date(1959, 12, 1) - date(1970, 1, 1)).days),
    ],
)
def test_dates_count_from_1970_however_they_are_shown(stored, kind, display, number, days):
    source = stored(kind, display, [number])
    assert values(source, "X") == [days, None]
    assert source.variable("X").temporal == "date"


@pytest.mark.parametrize(
    ("kind", "display"),
    [
        *each("sav", "WKDAY9 MONTH9 DOLLAR8"),
        *each("xport", "TIMEPT8. YEARGRP4. BEST12."),
        *each("dta", "%ty %tg %9.0g"),
    ],
)
def test_other_formats_leave_numbers_alone(stored, kind, display):
    assert values(stored(kind, display, [2, 7]), "X") == [2, 7, None]


def test_a_difference_of_dates_that_are_shown_differently(tmp_path):
    stay = np.array([3, 10, 4, 21, 8, 1])
    admit = SINCE_1960 + np.arange(6.0) * 40
    cost = np.array([900, 1800, 1000, 2500, 1500, 300])
    pyreadstat.write_dta(
        pd.DataFrame({"admit": admit, "discharge": admit + stay, "cost": cost}),
        path := tmp_path / "stay.dta",
        variable_format={"admit": "%td", "discharge": "%tdnn/dd/CCYY"},
    )
    fit = uk.fit(path, "cost ~ log(discharge - admit)")
    slope = fit.tables["coefficients"]["estimate"][1]
    assert slope == pytest.approx(np.polyfit(np.log(stay), cost, 1)[0])


def test_quarters_as_pandas_writes_them(tmp_path):
    frame = pd.DataFrame({"x": [pd.Timestamp(DAY), pd.Timestamp(DAY + timedelta(1))]})
    frame.to_stata(path := tmp_path / "data.dta", convert_dates={"x": "tq"}, write_index=False)
    assert values(uk.read(path), "x") == [DAYS, DAYS]
