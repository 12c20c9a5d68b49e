"""Joining things that share a member."""

from collections.abc import Iterable


def connected(links: Iterable[Iterable[int]]) -> list[set[int]]:
    """The connected components of some sets, in the order in which they first appear."""
    groups: list[set[int]] = []
    for link in map(set, links):
        touching = [group for group in groups if not group.isdisjoint(link)]
        if not touching:
            groups.append(link)
            continue
        touching[0].update(link, *touching[1:])
        groups = [group for group in groups if all(group is not other for other in touching[1:])]
    return groups
