"""Nothing that belongs to the whole process is changed, even for a moment, or from threads."""

import warnings
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import matplotlib as mpl
import numpy as np
import pytest
from support import dataset

import unknot as uk

CARS = dataset("datasets", "mtcars").rename(columns={"wt": "体重"})
CARS = CARS.assign(both=CARS.hp + CARS.disp)
pytestmark = pytest.mark.filterwarnings("error")


def work(path):
    uk.stability(CARS, "mpg ~ hp + disp + both", resamples=20)  # Three columns are all NaN.
    uk.vif(CARS, "体重 + hp").save(path)
    return path.read_bytes()


@pytest.mark.parametrize("ending", ["svg", "png"])
def test_no_setting_is_touched(ending, tmp_path, monkeypatch):
    first = work(tmp_path / f"a.{ending}")  # Libraries set some as they load.
    with monkeypatch.context() as patch:
        patch.delattr(warnings, "catch_warnings")
        patch.setattr(mpl.RcParams, "__setitem__", None)
        second = work(tmp_path / f"b.{ending}")
    assert first == second


def test_threads_leave_every_setting_as_it_was(tmp_path):
    alone = [work(tmp_path / f"a.{ending}") for ending in ("svg", "pdf")]
    before = list(warnings.filters), dict.copy(mpl.rcParams), np.geterr()
    paths = [tmp_path / f"{at}.{ending}" for at in range(6) for ending in ("svg", "pdf")]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, paths)) == alone * 6
    assert (list(warnings.filters), dict.copy(mpl.rcParams), np.geterr()) == before


def test_a_picture_keeps_its_size_and_its_references(tmp_path):
    with mpl.rc_context({"savefig.bbox": "tight"}):
        drawing = ElementTree.fromstring(work(tmp_path / "a.svg"))
    assert drawing.get("width") == f"{6.5 * 72:g}pt"
    values = [value for each in drawing.iter() for value in each.attrib.items()]
    used = {value.removeprefix("url(").strip("#)") for _, value in values if "#id" in value}
    assert used
    assert used <= {value for key, value in values if key == "id"}
