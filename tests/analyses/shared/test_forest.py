"""What a forest plot says of its intervals. Its positions are tested with the charts."""

import pytest
from support import dataset

import unknot as uk

QUINE = dataset("MASS", "quine")


def note(found):
    figure = found.plot("forest")
    return " ".join(" ".join(map(str, figure.findobj(lambda a: hasattr(a, "get_text")))).split())


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"level": 0.8}, "80% confidence intervals."),
        ({"errors": "HC3"}, "95% confidence intervals (robust, HC3)"),
        ({"cluster": "Age"}, "(clustered, HC1)"),
        ({"family": "quasipoisson", "profile": True}, "(profile likelihood)"),
    ],
)
def test_it_names_the_model_s_own_intervals(options, words):
    assert words in note(uk.check(QUINE, "Days ~ Eth + Sex", **options))


def test_it_draws_no_conclusion_from_errors_that_are_too_small():
    def description(family):
        return uk.fit(QUINE, "Days ~ Eth + Sex", family=family).charts()["forest"].description

    assert "leaves out" not in description("poisson")
    assert "leaves out 1 for 1 of them" in description("quasipoisson")
