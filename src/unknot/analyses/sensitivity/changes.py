"""Which changes to a model are tried, and in what order."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

import numpy as np

from unknot.analyses.shared.naming import Names, several
from unknot.collinearity.vif import inflation
from unknot.data.names import quoted
from unknot.errors import InputError
from unknot.formula.dot import is_identifier, unusable
from unknot.formula.syntax import Name
from unknot.models.model import Model, Need
from unknot.output.words import listed
from unknot.selection.neighbours import Neighbour, with_each, without

MOST_CANDIDATES = 1_000


class Change(NamedTuple):
    change: Literal["none", "drop", "add"]
    term: str | None
    label: str
    neighbour: Neighbour | None
    note: str = ""
    same_meaning: bool = True
    """Whether the exposure's coefficients are still the same contrasts."""


def drops(model: Model, exposure: Collection[int]) -> Iterator[Change]:
    """The most collinear first. A term takes its interactions and powers with it."""
    design = model.design
    about_exposure = set(design.hierarchy.with_higher(exposure))
    vifs = inflation(model.geometry).vif.round(9)
    for term in np.argsort(-vifs, kind="stable").tolist():
        gone = design.hierarchy.with_higher([term])
        if not set(gone).isdisjoint(exposure) or len(gone) == len(design.spans):
            continue
        others = [design.labels[at] for at in gone if at != term]
        notes = [f"With it goes {listed(others)}."] if others else []
        if not (same_meaning := about_exposure.isdisjoint(gone)):
            notes.append("The exposure's coefficient then has another meaning.")
        names = design.names[term], design.labels[term]
        yield Change("drop", *names, without(model, gone), " ".join(notes), same_meaning)


def additions(model: Model, candidates: Names) -> Iterator[Change]:
    if candidates is None and not model.has(Need.FORMULA, Need.VALUES):
        return
    names = _outside(model) if candidates is None else _named(model, candidates)
    if len(names) > MOST_CANDIDATES:
        raise InputError(
            f"There are {len(names):,} variables to try, and the limit is {MOST_CANDIDATES:,}. "
            "Name fewer as candidates."
        )
    faults = _faults(model, names)
    sound = [name for name in names if name not in faults]
    if candidates is None:
        skipped, _ = unusable(tuple(sound), model.source)
        sound = [n for n in sound if Name(n) not in skipped and not is_identifier(n, model.source)]
    neighbours = with_each(model, sound)
    for name in names:
        if name in neighbours or name in faults:
            yield Change("add", quoted(name), name, neighbours.get(name), faults.get(name, ""))


def _outside(model: Model) -> list[str]:
    """A subset's marker is a variable of the formula, so it is left out too."""
    used = set(model.design.formula.variables)
    return [name for name in dict.fromkeys(model.source.names) if name not in used]


def _named(model: Model, candidates: Names) -> list[str]:
    source, names = model.source, []
    for given in map(str, several(candidates)):
        parts = [given] if source.match(given.strip("`")) else given.split(",")
        names += [source.find(part.strip().strip("`")) for part in parts]
    if names:
        model.require("Adding a variable", Need.FORMULA, Need.VALUES)
    for name in (each for each in names if each in model.design.formula.variables):
        raise InputError(f"'{name}', given as a candidate, is already in the model.")
    return list(dict.fromkeys(names))


def _faults(model: Model, names: Sequence[str]) -> dict[str, str]:
    """Why each of the variables that cannot be read as it stands cannot."""
    with suppress(InputError):  # Together, which spares a file several readings.
        model.source.variables(names)
    found = {}
    for name in names:
        try:
            if doubt := model.source.variable(name).doubt:
                found[name] = str(doubt)
        except InputError as error:
            found[name] = str(error)
    return found
