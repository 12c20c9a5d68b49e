"""What a flag or a form is told of a function's keywords."""

from collections.abc import Iterable
from typing import Literal, Unpack

import pytest

import unknot as uk
from unknot.arguments import checked
from unknot.keywords import keywords, summary
from unknot.models.options import ModelOptions


@checked
def analysis(
    data,
    *,
    direction: Literal["up", "Down"] | None = None,
    keep: str | Iterable[str] = "a",
    **options: Unpack[ModelOptions],
):
    """A question?

    Args:
        direction: Which way
            to go.
    """
    return direction


def test_types_choices_defaults_and_help_are_those_declared():
    found = {each.name: each for each in keywords(analysis)}
    assert list(found) == ["direction", "keep", *ModelOptions.__annotations__]
    assert found["direction"].choices == ("up", "Down")
    assert found["direction"].help == "Which way to go."
    assert (set(found["keep"].kinds), found["keep"].default) == ({str, Iterable}, "a")
    assert found["errors"].choices == ("ordinary", "HC0", "HC1", "HC2", "HC3", "HAC")
    assert summary(analysis) == "A question?"


def test_a_declared_choice_is_enforced():
    assert [analysis(0, direction=each) for each in ("UP", "down", None)] == ["up", "Down", None]
    with pytest.raises(uk.InputError, match="The choices are: up, Down"):
        analysis(0, direction="left")
