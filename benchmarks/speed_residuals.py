"""Races for influence measures and robust errors, shaped like those of speed.py."""

import numpy as np
import statsmodels.api as sm
from simulated import frame

import unknot as uk


def _ols(data):
    return sm.OLS(data["y"], sm.add_constant(data.filter(like="x")))


def influence():
    data = frame(100_000, 50)

    def peer():
        return _ols(data).fit().get_influence().cooks_distance

    def ours():
        return uk.residuals(data, "y ~ .").table

    return "statsmodels, fit and Cook's distances", 2, peer, ours


def hc3():
    data = frame(100_000, 50)

    def ours():
        return uk.fit(data, "y ~ .", errors="HC3").table

    return "statsmodels", None, lambda: _ols(data).fit(cov_type="HC3").bse, ours


def clusters():
    data = frame(100_000, 50).assign(id=np.random.default_rng(0).integers(5_000, size=100_000))

    def peer():
        return _ols(data).fit(cov_type="cluster", cov_kwds={"groups": data["id"]}).bse

    return "statsmodels", None, peer, lambda: uk.fit(data, "y ~ .", cluster="id").table


RACES = [influence, hc3, clusters]
