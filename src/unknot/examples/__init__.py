"""The example data that ship with Unknot."""

from pathlib import Path

import polars as pl

PERIODONTAL = Path(__file__).with_name("periodontal_simulated.csv")


def example() -> pl.DataFrame:
    """A simulated periodontal study of 120 patients. No real person is in it.

    At baseline, attachment level (`CAL`) is pocket depth (`PPD`) plus gingival margin (`GMP`), in
    millimetres. The outcome, `CAL_change`, is `CAL_followup` less `CAL`.

    >>> example().shape
    (120, 11)
    """
    return pl.read_csv(PERIODONTAL, glob=False)
