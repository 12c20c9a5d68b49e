"""Joining things that share a member."""

from collections.abc import Iterable


def connected(links: Iterable[Iterable[int]]) -> list[set[int]]:
    """The connected components of some sets, in the order in which they first appear."""
    homes: dict[int, set[int]] = {}
    for link in map(list, links):
        groups = [homes.setdefault(member, {member}) for member in link]
        largest = max(groups, key=len)
        for group in groups:
            if not group <= largest:
                largest |= group
                homes.update(dict.fromkeys(group, largest))
    return list({id(group): group for group in homes.values()}.values())
