"""Text as the levels of a factor."""

import re
from dataclasses import replace
from itertools import compress

import numpy as np
import polars as pl

from unknot import limits
from unknot.data.variables import Array, Labels, Variable
from unknot.notes import Note

_UNSEEN = " \0\u200b\ufeff"
"""Padding that fixed-width exports and web pages leave."""


def is_varied(text: pl.Series) -> bool:
    """Whether there are plainly more distinct cells than a factor may have."""
    return len(text) > limits.COLUMNS and text.head(2 * limits.COLUMNS).n_unique() > limits.COLUMNS


def encode(text: pl.Series) -> Labels:
    """Levels in the order of their code points."""
    if is_varied(text):  # one sort costs less than hashing so many and then sorting them
        order = text.arg_sort(nulls_last=True).head(text.count())
        ordered = text.gather(order)
        starts = ordered.ne_missing(ordered.shift())
        codes = np.full(len(text), -1, dtype=np.int32)
        codes[order.to_numpy()] = starts.to_numpy().cumsum() - 1
        return Labels(codes, tuple(ordered.filter(starts).to_list()))
    distinct = text.drop_nulls().unique().sort()
    return Labels(positions(text.cast(pl.Enum(distinct))), tuple(distinct.to_list()))


def positions(enum: pl.Series) -> Array:
    return enum.to_physical().cast(pl.Int32).fill_null(-1).to_numpy()


def rename(labels: Labels, names: list[str | None]) -> Labels:
    """Give each level a new name. Levels that share one are merged, and None is missing."""
    renamed = encode(pl.Series(names, dtype=pl.String))
    return Labels(np.append(renamed.codes, np.int32(-1))[labels.codes], renamed.levels)


def without_blanks(labels: Labels) -> Labels:
    """Text that is empty or all spaces is missing, as it is in a file."""
    kept = np.fromiter(map(bool, map(str.strip, labels.levels)), bool, len(labels.levels))
    if kept.all():
        return labels
    places = np.append(np.where(kept, kept.cumsum() - 1, -1), -1).astype(np.int32)
    return replace(labels, codes=places[labels.codes], levels=tuple(compress(labels.levels, kept)))


def declared(codes: Array, levels: tuple[str, ...], ordered: bool) -> Labels:
    """A frame's own categories, in their order."""
    return without_blanks(Labels(codes, levels, declared=True, ordered=ordered))


def factor(name: str, text: pl.Series) -> Variable:
    """Text from a file, where one level may have been typed in several ways."""
    labels = encode(text)
    if len(labels.levels) > limits.COLUMNS:
        return Variable(labels)
    spelt = pl.Series(labels.levels, dtype=pl.String)
    tidy = spelt.str.normalize("NFC").str.replace_all(r"\s+", " ").str.strip_chars(_UNSEEN)
    if not tidy.equals(spelt):  # differences that nobody can see need no remark
        labels = rename(labels, tidy.to_list())
        spelt = pl.Series(labels.levels, dtype=pl.String)

    keys = spelt.str.normalize("NFKC").str.to_lowercase().str.replace(r"(\pL)\.$", "${1}")
    if keys.n_unique() == len(keys):
        return Variable(labels)
    counts = np.bincount(labels.codes + 1, minlength=len(keys) + 1)[1:]
    groups: dict[str, dict[str, int]] = {}
    for key, level, count in zip(keys, labels.levels, counts, strict=True):
        groups.setdefault(key, {})[level] = count
    clashes = {key: group for key, group in groups.items() if len(group) > 1}
    shown = [" and ".join(f"'{level}'" for level in group) for group in clashes.values()]
    examples = "; ".join(shown[:3]) + ("; and others" if len(shown) > 3 else "")
    if _case_is_meant(groups, clashes):
        wording = "In '{name}', letter case seems to be meant, so these stay apart: {examples}."
        return Variable(labels).noting(Note("case_kept", wording, name=name, examples=examples))
    commonest = {key: max(group, key=group.__getitem__) for key, group in groups.items()}
    merged = Variable(rename(labels, [commonest[key] for key in keys]))
    wording = "In '{name}', these spellings were treated as one level: {examples}."
    return merged.noting(Note("spellings_merged", wording, name=name, examples=examples))


def _case_is_meant(groups: dict[str, dict[str, int]], clashes: dict[str, dict[str, int]]) -> bool:
    """Genotypes (AA, Aa, aa), letters used as codes in both cases, and unique identifiers."""
    if all(re.fullmatch(r"(?:([a-z])/?\1)+", key) for key in groups):
        spellings = (level for each in clashes.values() for level in each)
        return len(groups) == 1 or any(not (each.isupper() or each.islower()) for each in spellings)
    if all(len(key) == 1 for key in clashes) and (len(groups) == 1 or len(clashes) > 2):
        return all(4 * min(each.values()) >= max(each.values()) for each in clashes.values())
    counts = (count for each in groups.values() for count in each.values())
    return len(groups) > 20 and all(count == 1 for count in counts)
