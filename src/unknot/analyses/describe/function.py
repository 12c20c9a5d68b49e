"""`describe`: each variable by itself, or Table 1."""

from collections.abc import Mapping
from typing import Any, Unpack

from unknot.analyses.describe.by_group import Request, describe_groups
from unknot.analyses.describe.subject import subject_of
from unknot.analyses.describe.variables import describe_variables
from unknot.analyses.shared.results import Analysis
from unknot.descriptives.suspect_values import read_limits
from unknot.models.options import ModelOptions
from unknot.output.result import Result


def describe(
    data: Any,
    formula: str | None = None,
    *,
    by: str | None = None,
    summary: Mapping[str, str] | None = None,
    tests: bool = False,
    labels: Mapping[str, str] | None = None,
    valid: Mapping[str, Any] | None = None,
    **options: Unpack[ModelOptions],
) -> Result:
    """What does each variable hold, and does anything in it look wrong?

    Each variable is summarised on all the rows where it has a value, with suspected codes for
    missing, rare levels and the dummy coding. With an outcome, each predictor is set beside it on
    the rows that have both, and the rows or events for each coefficient are counted. A censored
    outcome gets its median survival, follow-up and Kaplan-Meier curves.

    With `by`, it gives a paper's Table 1 instead: a column for each group and one for all, with
    standardized differences. `summary` or `labels` alone gives that table with the one column.

    Args:
        by: The variable that makes the groups of Table 1, or a condition such as "age >= 65".
        summary: How Table 1 shows a variable, as in age=median: mean, median or counts.
        tests: Show p-values in Table 1.
        labels: What Table 1 calls a variable, as in age="Age, years".
        valid: The range that a variable must lie in, as in age=18:90.

    Example:
        >>> import unknot as uk
        >>> uk.describe(uk.example()).table["kind"].to_list()[:3]
        ['identifier', 'binary', 'continuous']
    """
    subject = subject_of(data, formula, options)
    find = subject.source.find
    limits = {find(name): read_limits(name, ends) for name, ends in (valid or {}).items()}
    if by is not None or summary or tests or labels:
        return describe_groups(subject, Request(by, summary, tests, labels), limits)
    return describe_variables(subject, limits, in_full=True)


def describe_model(model: Analysis) -> Result:
    """A model's variables alone: none is set beside the outcome, and there are no findings."""
    return describe_variables(subject_of(model, None, {}), {}, in_full=False)
