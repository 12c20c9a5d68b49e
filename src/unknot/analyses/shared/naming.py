"""Options that name terms, such as `exposure` and `keep`."""

from collections.abc import Iterable
from typing import Any

from unknot.errors import InputError, nearest
from unknot.models.model import Model
from unknot.output.action import for_shell

Names = str | Iterable[str] | None


def terms_named(model: Model, names: Names, option: str, exactly: bool = False) -> list[int]:
    """The terms that some names mean. A variable means every term that holds it.

    With `exactly`, a variable that is a term itself means that term alone.
    """
    design = model.design
    found: list[int] = []
    for name in several(names):
        name = str(name).strip()
        variable = model.source.match(name.strip("`"))
        own = [
            at
            for at, term in enumerate(design.formula.terms)
            if name == term.name
            or design.labels[at] in (name, variable)
            or ("'" in name and name == for_shell(term.name))
        ]
        holding = [] if variable is None else design.terms_with([variable])
        if terms := (own or holding) if exactly else (holding or own):
            found += terms
        elif "," in name:
            found += terms_named(model, name.split(","), option, exactly)
        else:
            hint = "Add it to the formula." if variable else nearest(name, design.labels)
            raise InputError(
                f"'{name}', given as {option}, is not a predictor in the model. {hint}"
            )
    return list(dict.fromkeys(found))


def several(given: Any) -> list[Any]:
    """An option that takes one value or many, as a list."""
    if isinstance(given, str) or not isinstance(given, Iterable):
        return [] if given is None else [given]
    return list(given)
