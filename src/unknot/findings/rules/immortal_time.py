"""A predictor of survival that only comes about during follow-up, but is counted from its start."""

from dataclasses import dataclass

import numpy as np

from unknot.data.column_names import names_duration, names_wait
from unknot.data.variables import Array, Labels, gaps
from unknot.findings.case import Case
from unknot.findings.evidence import Earlier, Evidence
from unknot.formula.syntax import Name, bare, level_name
from unknot.models.excerpts import excerpt
from unknot.models.samples import MOST_VARIABLES, numeric_among

_NEARLY_ALL, _MOST = 0.95, 0.8
_FEWEST = 8
"""Distinct times of onset, and rows with none."""


@dataclass(frozen=True)
class ImmortalTime(Evidence):
    name: str
    level: str
    """The predictor, and the value that it takes on."""
    onset: str
    """The column that seems to say when."""
    time: str
    share: float
    """Of the follow-up of the rows with that value, what came before the onset."""


def find(case: Case, earlier: Earlier) -> list[ImmortalTime]:
    model, outcome = case.model, case.design.outcome
    if not (outcome and outcome.survival) or outcome.survival.parts.start:
        return []
    if not isinstance(stop := bare(outcome.survival.parts.stop), Name):
        return []
    single = np.flatnonzero(case.design.df == 1).tolist()
    names = case.design.variables_of(sorted(single, key=lambda at: at not in case.exposure))
    unused = [name for name in model.source.names if name not in case.design.formula.variables]
    others = [] if model.source.stream else numeric_among(model, unused[:MOST_VARIABLES])
    if not (names and others):
        return []
    rows = excerpt(model, [*dict.fromkeys([stop.name, *names, *others])]).whole
    times = rows[stop.name]
    if isinstance(times, Labels):
        return []
    for name in names:
        for level, has in _two_groups(rows[name]):
            for onset in others:
                began = rows[onset]
                if not isinstance(began, Labels) and _is_onset(onset, began, times, has):
                    share = float(np.nansum(began[has]) / times[has].sum())
                    is_asked = not case.exposure.isdisjoint(case.design.terms_with([name]))
                    severity = "serious" if is_asked or not case.exposure else "caution"
                    found = name, level, onset, stop.name, share
                    return [ImmortalTime(*found, severity=severity, variables=[name, onset])]
    return []


def _two_groups(values: Array | Labels) -> list[tuple[str, Array]]:
    codes = values.codes if isinstance(values, Labels) else values
    if len(distinct := np.unique(codes[~gaps(values)])) != 2:
        return []
    return [
        (values.levels[each] if isinstance(values, Labels) else level_name(each), codes == each)
        for each in distinct.tolist()
    ]


def _is_onset(name: str, began: Array, times: Array, has: Array) -> bool:
    """In the other rows it is the end of follow-up or, if its name is that of a time, missing."""
    during = (began > 0) & (began <= times)
    never = began == times
    if names_duration(name) or names_wait(name):
        never |= np.isnan(began)
    if during[has].mean() < _NEARLY_ALL or never[~has].mean() < _MOST:
        return False
    onsets = np.unique(began[has & during & ~never])
    return bool(min(len(onsets), int(np.sum(~has))) >= _FEWEST and never[has].mean() < 0.5)
