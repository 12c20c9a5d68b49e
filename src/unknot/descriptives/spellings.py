"""Levels that are probably another level, mistyped."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations

from unknot.data.variables import Array

_MOST_LEVELS = 30
"""Among more, such as towns or drugs, names that are nearly the same are often both right."""
_STRAY_MARKS = re.compile(r"""[\s_'"`´‘’“”]+|(?<=[^\W\d])[.,;:]+$""")
_GENOTYPE = re.compile(r"(?:(.)/?\1)+")
_SHORTEST = 3
_SHORTEST_FOR_SLIP = 6
_DESIGNED = 5
"""So many levels of one size are a design, in which a capital inside a word is meant."""
_RARER = 5
"""How many times rarer than a level its mistyping is, where a letter differs."""


def misspellings(levels: Sequence[str], counts: Array) -> dict[str, str]:
    """Each such level, with the commoner one that it resembles."""
    is_odd = (each[1:] not in (each[1:].lower(), each[1:].upper()) for each in levels)
    if len(levels) >= _DESIGNED and min(counts) == max(counts) > 1 and any(is_odd):
        return {}
    order = sorted(range(len(levels)), key=lambda at: (-counts[at], levels[at]))
    count = dict(zip(levels, counts, strict=True))
    found: dict[str, str] = {}
    for common, rare, in_letters in _alike([levels[at] for at in order]):
        if common not in found and (not in_letters or count[rare] * _RARER <= count[common]):
            found.setdefault(rare, common)
    return found


def has_alike(levels: Sequence[str]) -> bool:
    return any(_alike(levels))


def _alike(levels: Sequence[str]) -> Iterator[tuple[str, str, bool]]:
    """Pairs that are nearly the same, and whether they differ in their letters."""
    if len(levels) > _MOST_LEVELS:
        return
    keys = {level: _STRAY_MARKS.sub("", level).casefold() for level in levels}
    # Case is meant in genotypes and in short codes, as a prime is after a letter or a digit.
    words = [
        level
        for level, key in keys.items()
        if len(set(re.findall(r"[^\W\d]", key))) >= _SHORTEST and not _GENOTYPE.fullmatch(key)
    ]
    for one, other in combinations(words, 2):
        if keys[one] == keys[other] or _is_slip(keys[one], keys[other]):
            yield one, other, keys[one] != keys[other]


def _is_slip(right: str, typed: str) -> bool:
    """Whether two letters inside a word changed places, or one was dropped or added.

    A changed letter, or any change at an end, too often makes another word or another grade.
    """
    if max(len(right), len(typed)) < _SHORTEST_FOR_SLIP or not (right + typed).isalpha():
        return False
    if (right[:1], right[-1:]) != (typed[:1], typed[-1:]):
        return False
    short, long = sorted((right, typed), key=len)
    at = next((at for at, each in enumerate(short) if each != long[at]), None)
    if at is None:
        return False
    swapped = long[:at] + long[at : at + 2][::-1] + long[at + 2 :]
    return short in (swapped, long[:at] + long[at + 1 :])
