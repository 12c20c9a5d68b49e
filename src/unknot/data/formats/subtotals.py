"""Totals and other summaries between the rows of a table, one after or before each group."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from unknot.data.formats.footer import WORDS
from unknot.data.formats.subtotal_groups import KEYS, GroupFigures, Request
from unknot.data.variables import Array
from unknot.errors import InputError

_WORDS = WORDS | {"mean": f"{WORDS['mean']}|means|averages", "sd": f"{WORDS['sd']}|se|sem"}
_MAJOR = {kind: _WORDS[kind] for kind in ("total", "all", "mean", "median")}
"""The others are so often names or codes that they are looked for only where `_SOUGHT` is found."""

_SOUGHT = rf"(?i)(?-u:\b)(?:{'|'.join(_MAJOR.values())}| (?:count|min|max)$)(?-u:\b)"
_STATISTICS = {
    "total": {"sum": 0.8, "mean": 0.2},
    "all": {"sum": 0.5, "mean": 0.5},
    "blank": {"sum": 1.0},
}
"""What a kind of label may stand for, and how often. Other kinds name their statistic."""

_MOST_WORDS = 6

_TOP = 20_000
"""Rows in which a label must first look like a summary, before all its rows are checked."""

_RATE = 0.7
"""The share of a true summary's numbers that can be worked out from its group's rows."""

_SURE, _LIKELY = np.log(100), np.log(10)
"""Log likelihood ratios, of summaries against ordinary rows."""

_Summarise = Callable[[Sequence[Request]], list[list[GroupFigures]]]


@dataclass(frozen=True, eq=False)
class _Label:
    """The rows that have one kind of word in one column."""

    column: int
    kind: str
    rows: Array


@dataclass(frozen=True, eq=False)
class _Runs:
    """A label's rows, with the summaries of other kinds that stand beside them."""

    label: _Label
    rows: Array
    starts: Array
    stops: Array

    @property
    def leaders(self) -> Array:
        """The label's first row in each run. Any after it are totals of totals."""
        return self.label.rows[np.searchsorted(self.label.rows, self.starts)]


@dataclass(frozen=True)
class _Evidence:
    """For each run."""

    score: Array
    agrees: Array
    looks_like: Array
    """Whether it is unlike a row of data, though its numbers may not add up."""

    @property
    def sound(self) -> Array:
        return self.agrees | self.looks_like


def labelled_rows(
    cells: pl.DataFrame, numeric: Sequence[int], start: int
) -> dict[tuple[int, str], Array]:
    """The rows that may be summaries, by column and kind of word, counted from `start`."""
    found = {}
    first = cells.to_series(0)
    blank = first.fill_null("") == "" if first.dtype == pl.String else first.is_null()
    if blank.any():
        found[0, "blank"] = blank.arg_true().to_numpy().astype(np.int64) + start
    measurements = {at for at in numeric if at >= KEYS}
    for at, column in enumerate(cells):
        if at in measurements or column.dtype != pl.String or not _has_label(column):
            continue
        distinct = column.unique().drop_nulls()
        distinct = distinct.filter(distinct.str.count_matches(r"\S+") <= _MOST_WORDS)
        for kind, words in _WORDS.items():
            matched = distinct.str.contains(rf"(?i)(?:^|[\s(])(?:{words})(?:$|[\s(:.)])")
            if matched.any():
                rows = column.is_in(distinct.filter(matched).implode()).arg_true().to_numpy()
                found[at, kind] = rows.astype(np.int64) + start
            distinct = distinct.filter(~matched)
    return found


def _has_label(column: pl.Series) -> bool:
    """Finding the different cells is quicker than searching them all, if they are few."""
    repeats = column.head(1_000).n_unique() < 500
    return (column.unique() if repeats else column).str.contains(_SOUGHT).any()


def find_subtotals(
    found: dict[tuple[int, str], Array],
    summarise: _Summarise,
    height: int,
    described: Callable[[int], str],
) -> Array:
    """The rows to set aside. `described` gives a row's place in the file, and its cells."""
    labels = [_Label(column, kind, rows) for (column, kind), rows in found.items()]
    every = [_runs(label, labels) for label in labels if _may_lead(label)]
    tops = _weigh([_top(runs) for runs in every], summarise, height)
    aside = [np.empty(0, np.int64)]
    doubtful = [np.empty(0, np.int64)]
    hopeful = [runs for runs, evidence in zip(every, tops, strict=True) if _mostly(evidence.sound)]
    for runs, evidence in zip(hopeful, _weigh(hopeful, summarise, height), strict=True):
        if _is_borne_out(evidence):
            aside.append(runs.rows[np.repeat(evidence.sound, runs.stops - runs.starts)])
            unsettled = runs.leaders[~evidence.sound]
        else:
            is_last = runs.stops[0] == height  # A footer has been judged already.
            unsettled = runs.leaders if _is_likely(evidence, is_last) else runs.leaders[:0]
        if runs.label.kind != "blank":
            doubtful.append(unsettled)
    rows = np.unique(np.concatenate(aside))
    if len(unsettled := np.setdiff1d(np.concatenate(doubtful), rows)):
        more = f", and so may {len(unsettled) - 1:,} more" if len(unsettled) > 1 else ""
        raise InputError(
            f"{described(unsettled[0])} may be a summary of the rows beside it{more}, but the "
            "numbers do not settle it. Delete such rows if they are summaries; if they are data, "
            "change the label to one without a word such as total or mean."
        )
    return rows


def _adds_up(evidence: _Evidence) -> bool:
    return _mostly(evidence.agrees) and bool(evidence.sound.mean() >= 0.75)


def _is_borne_out(evidence: _Evidence) -> bool:
    needed = _LIKELY if evidence.looks_like.all() else _SURE
    return _adds_up(evidence) and bool(evidence.score.sum() > needed)


def _is_likely(evidence: _Evidence, is_last: bool) -> bool:
    needed = _LIKELY if _adds_up(evidence) else 3 * _SURE
    return _mostly(evidence.looks_like) or (not is_last and bool(evidence.score.sum() > needed))


def _mostly(flags: Array) -> bool:
    return bool(2 * flags.sum() >= max(len(flags), 1))


def _may_lead(label: _Label) -> bool:
    if label.kind == "blank":
        return bool(np.count_nonzero(label.rows < _TOP) > 1)
    if label.kind in ("total", "mean"):
        return True
    return label.kind != "sd" and len(label.rows) > 1


def _runs(label: _Label, labels: Iterable[_Label]) -> _Runs:
    """With each other label that is hardly ever found but beside this one, or beside those."""
    rows = label.rows
    others = [each for each in labels if each is not label and each.kind != "blank"]
    others = [each for each in others if len(each.rows) < 4 * len(rows)]
    while beside := [each for each in others if _accompanies(each, rows)]:
        rows = np.unique(np.concatenate([rows, *(each.rows for each in beside)]))
        others = [each for each in others if each not in beside]
    breaks = np.diff(rows) > 1
    starts, stops = rows[np.append(True, breaks)], rows[np.append(breaks, True)] + 1
    own = np.searchsorted(label.rows, stops) > np.searchsorted(label.rows, starts)
    return _Runs(label, rows[np.repeat(own, stops - starts)], starts[own], stops[own])


def _accompanies(label: _Label, rows: Array) -> bool:
    """One patient named Max may come next to a total by chance."""
    follows = np.isin(label.rows - 1, rows)
    if len(label.rows) == 1:
        return label.kind in _MAJOR and bool(follows[0])
    return bool((follows | np.isin(label.rows + 1, rows) | np.isin(label.rows, rows)).mean() > 0.8)


def _top(runs: _Runs) -> _Runs:
    count = int(np.clip(np.count_nonzero(runs.starts < _TOP), 2, 100))
    starts, stops = runs.starts[:count], runs.stops[:count]
    return _Runs(runs.label, runs.rows[runs.rows < stops[-1]], starts, stops)


def _weigh(every: Sequence[_Runs], summarise: _Summarise, height: int) -> list[_Evidence]:
    """Each label's runs against the groups above them or, if those fit better, below."""
    asked = [Request(runs.starts, runs.stops, runs.leaders, _end(runs, height)) for runs in every]
    return [
        max(
            (_compared(runs.label, groups) for groups in sides),
            key=lambda evidence: max(evidence.score.sum(), 0),
        )
        for runs, sides in zip(every, summarise(asked), strict=True)
    ]


def _end(runs: _Runs, height: int) -> int:
    """The last group is read only where summaries come first, as in a pivot table."""
    later = runs.label.rows[runs.label.rows >= runs.stops[-1]]
    if runs.starts[0] > 0:
        return int(runs.stops[-1])
    return int(later[0]) if len(later) else height


def _compared(label: _Label, groups: GroupFigures) -> _Evidence:
    """A number counts for more the less often an ordinary row would have come as near."""
    stated = groups.stated
    count, least, greatest = (groups.figures[name] for name in ("count", "min", "max"))
    given = groups.given
    matches = np.zeros(stated.shape, bool)
    chance = np.ones(stated.shape)
    rounding = groups.rounding
    for statistic, weight in _STATISTICS.get(label.kind, {label.kind: 1}).items():
        low, high = groups.bounds(statistic)
        # It may have been worked out before the rows above it were rounded.
        room = 2 * rounding * (np.sqrt(count) if statistic == "sum" else 1)
        room = np.maximum(np.where(rounding < 0.5, room, 0.5), 0.002 * abs(stated))
        near = (stated >= low - room) & (stated <= high + room) & ~matches
        share = groups.share_between(low - room, high + room) / weight
        chance = np.where(near, share, np.where(matches, chance, np.minimum(chance, share)))
        matches |= near
    # What is the same in every row of a group, such as its code, would agree in any row.
    is_key = (least == greatest) & (stated == least)
    telling = given & (count > 1) & ~is_key & (chance < _RATE)
    with np.errstate(all="ignore"):
        ratios = np.where(matches, _RATE / chance, (1 - _RATE) / (1 - chance))
        score = np.where(telling, np.log(ratios), 0).sum(axis=1)
    agrees = _rows_mostly(matches, np.where(telling.any(axis=1)[:, None], telling, given))
    return _Evidence(score, agrees, _looks_like(label, groups))


def _looks_like(label: _Label, groups: GroupFigures) -> Array:
    """A total far above its group's values, or a summary without the keys that other rows have."""
    stated = groups.stated
    count, total, least, greatest = (groups.figures[key] for key in ("count", "sum", "min", "max"))
    found = np.zeros(len(stated), bool)
    if label.kind == "total":
        ceiling = greatest if len(stated) > 2 else np.fmax(greatest, groups.sample_max)
        outsize = (count > 2) & (least >= 0) & (stated > 1.5 * ceiling) & (stated > total / 2)
        found = _rows_mostly(outsize, groups.given & (least < greatest))
    are_spaced = (count.max(axis=1) > 1).mean() >= 0.9
    if label.kind in ("total", "mean", "median") and are_spaced:
        # A label among the numbers stands where a key would.
        found |= (groups.lacks_key | (label.column in groups.numeric)) & groups.given.any(axis=1)
    return found


def _rows_mostly(flags: Array, among: Array) -> Array:
    return 2 * (flags & among).sum(axis=1) >= np.maximum(among.sum(axis=1), 1)
