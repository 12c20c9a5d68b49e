"""What is drawn stands where independent numbers say it should."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from matplotlib.path import Path
from scipy import stats
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score
from statsmodels.stats.outliers_influence import variance_inflation_factor
from statsmodels.stats.proportion import proportion_confint
from support import dataset

import unknot as uk

CARS = dataset("datasets", "mtcars")
BIRTHS = dataset("MASS", "birthwt")
NAMES = ["wt", "disp", "hp", "qsec"]
FORMULA = "mpg ~ " + " + ".join(NAMES)
OLS = smf.ols(FORMULA, CARS).fit()
approx = pytest.approx
pytestmark = pytest.mark.filterwarnings("error:::unknot", "error:::matplotlib")


def drawn(result, name):
    return result.charts()[name].draw()


def line(axes, label):
    (found,) = (each for each in axes.lines if each.get_label() == label)
    return np.array(found.get_data(), float)


def ends(axes, label):
    (found,) = (each for each in axes.collections if each.get_label() == label)
    return np.array([segment[:, 0] for segment in found.get_segments() if len(segment)])


def texts(holder):
    return [each.get_text().replace("\n", " ") for each in holder.texts]


def band(axes, at, x):
    """The bottom and top of a filled band at an x that it has a corner at."""
    corners = axes.collections[at].get_paths()[0].vertices
    return np.sort(corners[corners[:, 0] == x, 1])[[0, -1]]


def test_heat_map_cells_match_their_labels_and_groups_are_unbroken():
    rng = np.random.default_rng(1)
    shared = rng.normal(size=(3, 200))
    data = {f"{'abc'[at % 3]}{at}": shared[at % 3] + rng.normal(0, 0.4, 200) for at in range(9)}
    axes = drawn(uk.correlations(data), "heatmap").axes[0]
    names = texts(axes)[:18:2]
    assert np.asarray(axes.images[0].get_array()) == approx(np.corrcoef([data[n] for n in names]))
    assert all(len({name[0] for name in names[at : at + 3]}) == 1 for at in (0, 3, 6))


def test_scatter_matrix_has_the_complete_rows_and_the_levels():
    data = CARS.assign(wt=CARS.wt.where(CARS.hp < 240), gears=CARS.gear.map("g{}".format))
    axes = drawn(uk.correlations(data, "mpg ~ wt + gears"), "scatter").axes[0]
    x, y = np.reshape(axes.lines[0].get_data(), (2, 3, -1))
    used = data.dropna()
    assert np.corrcoef([x[1], used.wt])[0, 1] == approx(1)
    assert np.corrcoef([y[1], used.mpg])[0, 1] == approx(-1)  # Rows count downwards.
    assert (np.floor((x[2] - 1.08) / 0.28) == used.gear - 3).all()
    assert {"g3", "g4", "g5"} <= set(texts(axes))


def test_vif_bars_end_at_the_vifs():
    figure = drawn(uk.vif(CARS, FORMULA), "vif")
    vifs = {n: variance_inflation_factor(OLS.model.exog, at) for at, n in enumerate(NAMES, 1)}
    names = [each for each in texts(figure) if each in NAMES]
    assert names == sorted(NAMES, key=vifs.get, reverse=True)
    tips = [bar.get_x() + bar.get_width() for bar in figure.axes[0].patches]
    assert tips == approx([vifs[name] for name in names])
    assert figure.axes[0].get_xscale() == "log"


def test_forest_of_crude_and_adjusted_in_the_units_that_it_names():
    figure = drawn(uk.check(CARS, FORMULA), "forest")
    assert {"wt", "disp (per 100)", "hp (per 100)", "qsec"} <= set(texts(figure))
    axes, units = figure.axes[0], np.array([1, 100, 100, 1])
    alone = [smf.ols(f"mpg ~ {name}", CARS).fit() for name in NAMES]
    assert line(axes, "adjusted")[0] == approx(OLS.params.values[1:] * units)
    assert ends(axes, "adjusted") == approx(OLS.conf_int().values[1:] * units[:, None])
    assert line(axes, "crude")[0] == approx([each.params.iloc[1] for each in alone] * units)
    assert ends(axes, "crude") == approx([e.conf_int().values[1] for e in alone] * units[:, None])


def test_forest_of_odds_ratios_follows_the_level_and_the_errors():
    formula = "low ~ smoke + ht"
    peer = smf.logit(formula, BIRTHS).fit(disp=0, cov_type="HC0")
    axes = drawn(uk.fit(BIRTHS, formula, level=0.9, errors="HC0"), "forest").axes[0]
    assert axes.get_xscale() == "log"
    assert ends(axes, "estimate") == approx(np.exp(peer.conf_int(0.1).values[1:]))


def test_forests_of_a_change_match_rows_by_name():
    axes = drawn(uk.compare(CARS, ["mpg ~ wt + qsec", "mpg ~ qsec"]), "forest").axes[0]
    slope = smf.ols("mpg ~ qsec", CARS).fit().params["qsec"]
    assert line(axes, "model 2")[0] == approx([np.nan, slope], nan_ok=True)
    axes = drawn(uk.center(CARS, "mpg ~ wt * qsec"), "forest").axes[0]
    centred = smf.ols("mpg ~ center(wt) * center(qsec)", CARS).fit()
    assert line(axes, "after")[0] == approx(centred.params.values[1:])


def test_every_point_of_the_ellipse_has_a_p_of_five_percent():
    axes = drawn(uk.check(CARS, "mpg ~ wt + disp + hp + cyl"), "ellipse").axes[0]
    pair = [label.split()[-1] for label in (axes.get_xlabel(), axes.get_ylabel())]
    peer = smf.ols("mpg ~ wt + disp + hp + cyl", CARS).fit()
    picks = np.array([peer.params.index == name for name in pair], float)
    for point in axes.patches[0].get_xy()[::20]:
        assert peer.f_test((picks, point)).pvalue == approx(0.05)


def test_tangles_join_only_terms_of_one_group():
    found = uk.check(uk.example(), "CAL_change ~ CAL + PPD + GMP + plaque + bleeding + age")
    figure = drawn(found, "tangles")
    names = [each for each in texts(figure) if each in uk.example().columns]
    arcs = figure.axes[0].collections[0].get_segments()
    joined = {frozenset(names[round(row)] for row in arc[[0, -1], 1]) for arc in arcs}
    assert joined == set(map(frozenset, [("CAL", "PPD"), ("PPD", "GMP"), ("plaque", "bleeding")]))
    assert "age" not in names


def test_belsley_cells():
    x = OLS.model.exog / np.linalg.norm(OLS.model.exog, axis=0)
    _, sizes, directions = np.linalg.svd(x)
    parts = (directions.T / sizes) ** 2
    cells = drawn(uk.belsley(CARS, FORMULA), "belsley").axes[0].images[0].get_array()
    assert np.asarray(cells) == approx(parts / parts.sum(axis=1, keepdims=True))


@pytest.mark.parametrize(
    ("terms", "whole"),
    [("wt hp", False), ("disp cyl", True), ("drat carb", False), ("wt am", False)],
)
def test_venn_areas_are_true(terms, whole):
    """wt and hp share more with mpg than with each other, which no shapes can show in full."""
    pair = terms.split()
    figure = drawn(uk.commonality(CARS, "mpg ~ " + " + ".join(pair)), "venn")
    spots = stats.qmc.Sobol(2, seed=0).random(2**16) * 6 - 3
    one, other, outcome = (
        Path(line(figure.axes[0], name).T).contains_points(spots) for name in (*pair, "mpg")
    )

    def area(inside):
        return inside.sum() / outcome.sum()

    def r2(formula):
        return approx(
            smf.ols(formula, CARS).fit().rsquared, abs=0.006
        )  # The error of counting spots.

    assert area(outcome & one) == r2(f"mpg ~ {pair[0]}")
    assert area(outcome & other) == r2(f"mpg ~ {pair[1]}")
    assert area(outcome & (one | other)) == r2("mpg ~ " + " + ".join(pair))
    assert texts(figure)[0].startswith("Every area") == whole
    if whole:
        assert area(one & other) == r2(" ~ ".join(pair))


def test_suppression_is_drawn_as_bars():
    both, one, other = (
        smf.ols(f"qsec ~ {terms}", CARS).fit().rsquared for terms in ("wt + hp", "wt", "hp")
    )
    bars = drawn(uk.commonality(CARS, "qsec ~ wt + hp"), "venn").axes[0].patches
    parts = sorted([one + other - both, both - one, both - other])
    assert parts[0] < 0
    assert sorted(bar.get_width() for bar in bars) == approx(parts)


@pytest.mark.parametrize("outcome", ["bwt", "low"])
def test_interaction_lines_and_bands(outcome):
    formula = f"{outcome} ~ age * smoke + lwt"
    peer = smf.ols(formula, BIRTHS).fit()
    if outcome == "low":
        peer = smf.glm(formula, BIRTHS, family=sm.families.Binomial()).fit(tol=1e-13)
    axes = drawn(uk.effects(BIRTHS, formula), "interaction").axes[0]
    for smoke in (0, 1):
        x, y = line(axes, f"smoke = {smoke}")
        new = pd.DataFrame({"age": x, "smoke": smoke, "lwt": BIRTHS.lwt.mean()})
        assert y == approx(peer.get_prediction(new).predicted_mean)
        assert band(axes, smoke, x[9]) == approx(peer.get_prediction(new).conf_int()[9])


def test_johnson_neyman_shading_ends_where_p_is_five_percent():
    formula = "mpg ~ hp * wt"
    peer = smf.ols(formula, CARS).fit()
    axes = drawn(uk.effects(CARS, formula, of="hp"), "johnson_neyman").axes[0]
    x, y = line(axes, "effect")
    assert y == approx(peer.params["hp"] + x * peer.params["hp:wt"])
    assert band(axes, 0, x[5]) == approx(peer.t_test([0, 1, 0, x[5]]).conf_int()[0])
    shade = axes.patches[0]
    assert shade.get_x() == approx(CARS.wt.min())
    assert peer.t_test([0, 1, 0, shade.get_x() + shade.get_width()]).pvalue == approx(0.05)


def test_residual_plots():
    found, peer = uk.residuals(CARS, FORMULA), OLS.get_influence()

    def cloud(axes):
        return np.array(axes.lines[0].get_data())

    assert cloud(drawn(found, "fitted").axes[0]) == approx(np.array([OLS.fittedvalues, OLS.resid]))
    for name, axes in zip(NAMES, drawn(found, "predictors").axes, strict=True):
        assert cloud(axes) == approx(np.array([CARS[name], OLS.resid]))
    left, right = drawn(found, "influence").axes
    assert cloud(left) == approx(np.array([peer.hat_matrix_diag, peer.resid_studentized_external]))
    assert cloud(right)[1] == approx(peer.cooks_distance[0])
    assert texts(right)[0] == str(peer.cooks_distance[0].argmax() + 1)
    left, right = drawn(found, "distribution").axes
    assert left.patches[0].get_data().values.sum() == 32
    normal = stats.norm.ppf((np.arange(32) + 0.5) / 32)
    assert cloud(right) == approx(np.array([normal, np.sort(peer.resid_studentized_internal)]))


def test_group_means_by_level():
    formula = "mpg ~ wt + C(cyl) - 1"
    axes = drawn(uk.residuals(CARS, "mpg ~ wt + factor(cyl) - 1"), "predictors").axes[1]
    errors = smf.ols(formula, CARS).fit().resid.groupby(CARS.cyl).sem()
    margins = [np.ptp(each[:, 1]) / 2 for each in axes.collections[0].get_segments()]
    assert margins == approx(2 * errors.values)
    assert [each.get_text() for each in axes.get_xticklabels()] == ["4", "6", "8"]


def test_weighted_added_variable_plots():
    panels = drawn(uk.residuals(CARS, FORMULA, weights="carb"), "added_variable").axes
    for name, axes in zip(NAMES, panels, strict=True):
        rest = " + ".join(each for each in NAMES if each != name)
        left = [
            smf.wls(f"{y} ~ {rest}", CARS, weights=CARS.carb).fit().wresid for y in (name, "mpg")
        ]
        assert np.array(axes.lines[0].get_data()) == approx(np.array(left))
        x, y = line(axes, "slope")
        assert y == approx(x * smf.wls(FORMULA, CARS, weights=CARS.carb).fit().params[name])


def test_calibration_and_roc():
    peer = smf.logit("low ~ age + lwt", BIRTHS).fit(disp=0)
    x, y = line(drawn(uk.residuals(BIRTHS, "low ~ age + lwt"), "roc").axes[0], "curve")
    assert np.trapezoid(y, x) == approx(roc_auc_score(BIRTHS.low, peer.predict()))
    axes = drawn(uk.residuals(BIRTHS, "low ~ smoke"), "calibration").axes[0]
    groups = BIRTHS.groupby("smoke").low
    assert line(axes, "groups") == approx(np.array([groups.mean()] * 2))
    wilson = proportion_confint(groups.sum(), groups.size(), method="wilson")
    assert np.array(axes.collections[0].get_segments())[..., 1] == approx(np.transpose(wilson))


def test_ridge_path():
    axes = drawn(uk.ridge(CARS, FORMULA), "path").axes[0]
    penalties, values = line(axes, "hp")
    x, y = stats.zscore(CARS[NAMES]), stats.zscore(CARS.mpg)
    assert values[::20] == approx([Ridge(each).fit(x, y).coef_[2] for each in penalties[::20]])


def test_scree():
    bars = drawn(uk.pcr(CARS, FORMULA), "scree").axes[0].patches
    sizes = np.linalg.eigvalsh(CARS[NAMES].corr())[::-1]
    assert [bar.get_height() for bar in bars] == approx(100 * sizes / 4)
