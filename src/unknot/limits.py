"""The largest inputs accepted. Each is checked before the memory for it is taken."""

import os
from contextlib import suppress
from functools import cache
from math import inf
from pathlib import Path

from unknot.errors import InputError

COLUMNS = 12_000
"""Columns of a design, and so also terms of a formula and levels of a factor."""

FORMULA_LENGTH = 1_000_000
"""Characters in a formula."""

NESTING = 40
"""Depth of brackets, powers and signs in a formula."""

DEGREE = 30
"""Degree of a polynomial, and columns of a spline."""

CELLS_IN_MEMORY = 56_000_000
"""Values in a file or a lazy frame that is read into memory. A larger one is streamed."""

SPARE_DISK = 2_000_000_000
"""Bytes that are left free for others, when a streamed text file's parsed columns are kept."""

REPEATED_ROWS = 200_000
"""Cases for which rows are repeated by their frequency weights. A long table may be doubled."""

CELLS_HELD = 12_000_000
"""Values that are kept from streamed data, as for ranks, quartiles and pictures."""

CELLS_FOR_ROWS = 100_000_000
"""Values that are kept from streamed data, where the answer needs some for every row."""

GROUP_CELLS = 16_000_000
"""Clusters times columns that one pass sums. More clusters take more passes."""

ABSORBED_EFFECTS = 100_000_000
"""Absorbed levels times the columns that they are absorbed from."""

ABSORBED_DIRECTLY = 1_500
"""Absorbed levels, beside those of the largest factor, that are solved for without iterating."""

ABSORBED_CELLS = 20_000_000
"""Those levels times the largest factor's, up to which each row's leverage is found."""

ABSORBING_STEPS = 20_000
"""Steps of conjugate gradients for one column, where they are needed."""

IMPUTATIONS = 1_000
"""Completed copies of the data."""

IMPUTED_COLUMNS = 200
"""Columns of a design whose variables are imputed."""

IMPUTED_CELLS = 400_000_000
"""Its rows, times its columns, times the imputations."""

IMPUTED_LEVELS = 50
"""Levels of a factor that is imputed."""

IMPUTED_COEFFICIENTS = 1_000
"""Coefficients of the multinomial model that imputes one factor."""

SURVIVAL_ROWS = 20_000_000
"""Rows of a Cox model, whose times are sorted in memory."""

RISK_SET_CELLS = 100_000_000
"""Its distinct event times, over all strata, times its columns."""

ORDERED_CATEGORIES = 500
"""Categories of an ordinal outcome."""

UNORDERED_CATEGORIES = 50
"""Categories of a multinomial outcome."""

JOINT_PARAMETERS = 3_000
"""Coefficients and thresholds of a Cox, ordinal or multinomial model."""

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def require_memory(numbers: float, purpose: str, way_out: str) -> None:
    """For work that must hold at least so many numbers at once.

    Linux and macOS grant memory that they lack, and then kill the process that uses it.
    """
    if (needed := 8 * numbers) > (present := machine_memory()):
        raise InputError(
            f"{purpose} needs at least {needed / 1e9:,.1f} GB of memory, and this computer has "
            f"{present / 1e9:,.1f} GB. {way_out}"
        )


@cache
def machine_memory() -> float:
    """In bytes. It is infinite on Windows, which refuses memory in time for a clean error."""
    sizes = [inf]
    with suppress(AttributeError, OSError, ValueError):
        sizes.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            sizes.append(int(Path(path).read_bytes()))
    return min(size for size in sizes if size > 0)
