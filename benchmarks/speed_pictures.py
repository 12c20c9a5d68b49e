"""A race for pictures, shaped like those of speed.py."""

import io

import statsmodels.api as sm
from matplotlib.figure import Figure
from simulated import frame

import unknot as uk


def added_variables():
    data = frame(20_000, 9)

    def peer():
        fitted = sm.OLS(data["y"], sm.add_constant(data.filter(like="x"))).fit()
        figure = sm.graphics.plot_partregress_grid(fitted, fig=Figure(dpi=150))
        figure.savefig(io.BytesIO(), format="png")

    def ours():
        figure = uk.residuals(data, "y ~ .").charts()["added_variable"].draw()
        figure.savefig(io.BytesIO(), format="png")

    return "statsmodels, plot_partregress_grid", None, peer, ours


RACES = [added_variables]
