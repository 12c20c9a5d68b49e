"""Pictures stay whole and quiet on awkward data, and cost nothing until they are drawn."""

import io
import re
import subprocess
import sys
from itertools import combinations

import matplotlib as mpl
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text
from support import dataset

import unknot as uk
from unknot.output.charts.lettering import width, wrapped

CARS = dataset("datasets", "mtcars")
ODD = "$x_$ 血\x1b A very long name for something that was measured at the first visit"
pytestmark = pytest.mark.filterwarnings("error")


def boxes(figure):
    """The text that a real drawing writes, each with its place."""
    written, draw = [], Text.draw

    def noting(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text():
            written.append((text.get_text(), Text.get_window_extent(text, renderer)))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Text, "draw", noting)
        FigureCanvasAgg(figure).draw()
    return written


def assert_legible(result):
    assert result.charts()
    for name, chart in result.charts().items():
        figure = chart.draw()
        written = boxes(figure)
        assert figure.get_figwidth() == 6.5
        assert figure.get_figheight() < 9.5
        for text, box in written:
            assert "\x1b" not in text
            assert all(figure.bbox.contains(*corner) for corner in box.corners()), (name, text)
        for (one, box), (other, near) in combinations(written, 2):
            assert not box.padded(-1.5).overlaps(near), (name, one, other)


@pytest.mark.parametrize(
    ("analysis", "formula", "names"),
    [
        (uk.correlations, "y ~ a + b + g", "heatmap scatter"),
        (uk.check, "y ~ a + b", "vif tangles forest ellipse venn"),
        (uk.belsley, "y ~ a + b", "belsley"),
        (uk.effects, "y ~ a * g", "interaction johnson_neyman"),
        (uk.residuals, "y ~ a + g", "fitted predictors distribution influence added_variable"),
        (uk.residuals, "vs ~ a", "fitted predictors influence added_variable calibration roc"),
        (uk.residuals, "Surv( y , vs ) ~ a + g", "proportionality fitted predictors influence"),
        (uk.residuals, "ordered( b ) ~ y", "proportionality fitted predictors influence"),
        (uk.residuals, "factor( b ) ~ g", "influence calibration"),
        (uk.describe, "Surv( y , vs ) ~ a + g", "survival"),
        (uk.prune, "y ~ a + b", "forest"),
        (uk.select, "y ~ a + b", "forest"),
        (uk.lasso, "y ~ a + b", "path"),
        (uk.pls, "y ~ a + b", "scree"),
    ],
)
def test_long_and_odd_names(analysis, formula, names):
    columns = {
        "y": CARS.mpg * 1e4,
        "a": CARS.disp,
        "b": CARS.cyl,
        "g": CARS.am.map(f"{ODD} {{}}".format),
    }
    data = CARS[["vs"]].assign(**{f"{ODD} {key}": values for key, values in columns.items()})
    words = (f"`{ODD} {word}`" if word in columns else word for word in formula.split())
    found = analysis(data, " ".join(words))
    assert list(found.charts()) == names.split()
    assert_legible(found)


@pytest.mark.parametrize("analysis", [uk.correlations, uk.check, uk.belsley, uk.ridge])
def test_many_predictors(analysis):
    rng = np.random.default_rng(0)
    x = np.tile(rng.normal(size=(20, 400)), (5, 1)) + rng.normal(0, 0.3, (100, 400))
    data = {f"x{at}": each for at, each in enumerate(x)} | {"y": x[0] + rng.normal(size=400)}
    assert_legible(analysis(data, "y ~ ."))


def test_many_rows_are_counted_or_sampled_and_the_picture_says_so():
    x, noise = np.random.default_rng(0).normal(size=(2, 30_000))
    noise[12_345] = 40
    data = {"x": x, "y": x + noise}
    figure = uk.residuals(data, "y ~ x").charts()["fitted"].draw()
    image = figure.axes[0].images[0]
    assert np.ma.exp(image.get_array()).sum() == pytest.approx(30_000)
    assert image.get_extent()[3] == pytest.approx(40, abs=0.1)
    assert "All 30,000 rows" in figure.texts[0].get_text().replace("\n", " ")
    figure.savefig(svg := io.BytesIO(), format="svg")
    assert svg.tell() < 150_000
    figure = uk.correlations(data).charts()["scatter"].draw()
    assert re.search(r"1,(49|50)\d of 30,000 rows", figure.texts[0].get_text().replace("\n", " "))


def test_what_does_not_apply_is_absent():
    assert list(uk.check(CARS, "wt + qsec").charts()) == ["vif"]
    assert list(uk.check(CARS, "mpg ~ wt + qsec + am").charts()) == ["vif", "forest"]
    assert list(uk.effects(CARS, "mpg ~ vs * am").charts()) == ["interaction"]
    assert not uk.effects(CARS, "mpg ~ wt + hp").charts()
    assert not uk.fit(CARS, "mpg ~ 1").charts()
    assert not uk.prune(CARS, "wt + disp + cyl").charts()
    assert not uk.residuals(CARS.assign(y=2 * CARS.wt), "y ~ wt").charts()


@pytest.mark.parametrize("formula", ["mpg ~ wt + k + twice + hp", "split ~ wt + hp"])
@pytest.mark.parametrize("analysis", [uk.check, uk.correlations, uk.belsley, uk.commonality])
def test_constants_dependencies_and_separation(analysis, formula):
    found = analysis(CARS.assign(k=1, twice=2 * CARS.wt, split=CARS.wt > 3), formula)
    assert_legible(found)
    assert not any("nan" in chart.description.split() for chart in found.charts().values())


def test_drawing_leaves_the_settings_of_matplotlib_alone():
    before = dict(dict.items(mpl.rcParams))
    assert uk.vif(CARS, "wt + hp").charts()["vif"].draw()._repr_png_().startswith(b"\x89PNG")
    assert dict(dict.items(mpl.rcParams)) == before


def test_matplotlib_is_loaded_only_to_draw_and_pyplot_never():
    script = """
import sys, unknot as uk
kinds = uk.check, uk.correlations, uk.effects, uk.residuals, uk.ridge, uk.commonality
charts = [kind(uk.example(), "CAL_change ~ PPD * group").charts() for kind in kinds]
assert "matplotlib" not in sys.modules
charts[0]["vif"].draw()
assert "matplotlib" in sys.modules and "matplotlib.pyplot" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.text(max_size=120), st.floats(0.5, 3), st.integers(1, 3))
def test_wrapped_text_fits(name, room, lines):
    text = wrapped(name, room, lines)
    assert width(text) <= room + 1e-6
    assert text.count("\n") < lines
