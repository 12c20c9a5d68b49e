"""A race for `report`, in the shape of those in speed.py."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from simulated import frame

SCRATCH = tempfile.TemporaryDirectory()


def report():
    """The whole process, on a table the size of HERS: 2,763 rows of 21 columns."""
    path, page = Path(SCRATCH.name, "study.csv"), Path(SCRATCH.name, "report.html")
    frame(2_763, 17, factors=(2, 3, 5)).round(3).to_csv(path, index=False)
    formula = "y ~ g2 * x1 + x2 + x3 + x4 + x5 + g3 + g5"
    run = partial(subprocess.run, check=True)
    peer = partial(run, [sys.executable, "-c", "import statsmodels.api"])
    ours = partial(run, [sys.executable, "-m", "unknot", "report", path, formula, "-o", page])
    return "importing statsmodels.api", 0.25, peer, ours


RACES = [report]
