"""Tail areas and quantiles. Infinite degrees of freedom give the normal and chi-squared limits.

SciPy is imported on first use, since a command that prints no p-value starts faster without it.
"""

from typing import Any, NamedTuple

import numpy as np


class Test(NamedTuple):
    """F if `df_residual` is finite, and otherwise chi-squared."""

    statistic: float
    df: int
    df_residual: float
    p_value: float


def two_sided(statistic: Any, df: Any) -> Any:
    from scipy.special import ndtr, stdtr

    below = -np.abs(statistic)
    return 2 * (ndtr(below) if np.all(df == np.inf) else stdtr(df, below))


def critical(level: float, df: Any) -> Any:
    from scipy.special import ndtri, stdtrit

    return ndtri((1 + level) / 2) if np.all(df == np.inf) else stdtrit(df, (1 + level) / 2)


def f_tail(statistic: Any, df: Any, df_residual: Any) -> Any:
    from scipy.special import fdtrc

    return fdtrc(df, df_residual, np.maximum(statistic, 0))


def chi_squared_tail(statistic: Any, df: Any) -> Any:
    from scipy.special import chdtrc

    return chdtrc(df, np.maximum(statistic, 0))


def chi_squared_test(statistic: float, df: int, df_residual: float = np.inf) -> Test:
    """If the dispersion behind it was estimated on `df_residual`, it becomes an F test."""
    if df <= 0:
        return Test(np.nan, 0, df_residual, np.nan)
    if df_residual == np.inf:
        return Test(float(statistic), df, df_residual, float(chi_squared_tail(statistic, df)))
    ratio = float(statistic / df)
    return Test(ratio, df, df_residual, float(f_tail(ratio, df, df_residual)))


def wald_table(estimates: Any, errors: Any, df: Any, level: float) -> dict[str, Any]:
    """With 0 degrees of freedom there is no test and no interval."""
    with np.errstate(all="ignore"):
        statistics = estimates / errors * np.where(df, 1, np.nan)
    margin = critical(level, df) * errors
    return {
        "estimate": estimates,
        "std_error": errors,
        "statistic": statistics,
        "p_value": two_sided(statistics, df),
        "ci_low": estimates - margin,
        "ci_high": estimates + margin,
    }


def wilks_tail(vif: Any, df: Any, df_others: Any, df_residual: Any) -> Any:
    """The chance of so large a VIF for independent terms, by Rao's F for Wilks' lambda.

    For a term of one or two columns it is exact, and for one it is the auxiliary F test.
    """
    with np.errstate(all="ignore"):
        squared = df**2 + df_others**2 - 5
        root = np.sqrt(np.where(squared > 0, ((df * df_others) ** 2 - 4) / squared, 1))
        top = df * df_others
        bottom = root * (df_residual - (df - df_others + 1) / 2) - top / 2 + 1
        return f_tail((vif ** (df / root) - 1) * bottom / top, top, bottom)
