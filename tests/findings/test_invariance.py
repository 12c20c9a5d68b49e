"""Findings do not depend on how the data happen to be arranged, and their advice runs."""

import shlex

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import unknot as uk
from unknot.cli.main import main

TERMS = ["a", "b", "p", "q", "total", "before", "x", "z", "g", "x:g"]


def troubled(seed, n=150):
    """Simulated, with an overlap, a broken sum, a coupled outcome and a sign that turns."""
    random = np.random.default_rng(seed)
    data = pd.DataFrame(
        {name: random.normal(50, 10, n) for name in ("a", "p", "q", "before", "x", "z")}
    )
    data["b"] = data.a + random.normal(0, 2, n)
    data["z"] += data.before
    data["total"] = data.p + data.q
    data.loc[7, "total"] += 40
    data["g"] = random.choice(list("uvw"), n)
    data["y"] = 0.9 * data.z - 1.4 * data.before + 0.2 * data.a + random.normal(0, 3, n)
    return data.assign(after=data.y + data.before, event=data.a + random.logistic(0, 8, n) > 50)


def summary(result, numbers):
    return sorted(
        (each.code, each.severity, sorted(each.variables), [numbers[row - 1] for row in each.rows])
        for each in result.findings
        if each.code != "coding"
    )


@given(
    st.integers(0, 1000),
    st.permutations(TERMS),
    st.sampled_from([1e-9, 2.54, 1e9]),
    st.sampled_from([0, -50, 2000]),
    st.permutations("uvw"),
    st.sampled_from(["y", "event"]),
)
def test_order_units_origin_and_reference_change_nothing(seed, terms, unit, shift, levels, outcome):
    data = troubled(seed)
    expected = summary(uk.check(data, f"{outcome} ~ {' + '.join(TERMS)}"), data.index)
    assert {"overlap", "broken_identity"} <= {each[0] for each in expected}
    other = data.sample(frac=1, random_state=seed)[data.columns[::-1]]
    for name in ("a", "p", "before", "x"):
        other[name] = (other[name] + shift) * unit
    other["g"] = pd.Categorical(other.g, levels)
    assert summary(uk.check(other, f"{outcome} ~ {' + '.join(terms)}"), other.index) == expected


QUESTIONS = [
    (f"y ~ {' + '.join(TERMS)}", {}),
    ("y ~ a + b + x + I(x^2) + one + gaps", {"exposure": "a", "weights": "w"}),
    ("y ~ a + b", {"goal": "predict"}),
    ("I(after - before) ~ before + `a b` + a", {}),
    ("y ~ before + z", {"baseline": "before"}),
    ("event ~ a + g:h + rare", {}),
    ("count ~ a + square + x", {"family": "poisson"}),
    ("square ~ x + same + g", {}),
    ("~ a + b", {}),
]


@pytest.mark.parametrize(("formula", "options"), QUESTIONS)
def test_advice_ends_in_something_that_runs(formula, options, tmp_path):
    data = troubled(1)
    data = data.assign(
        one=1, gaps=data.p.mask(data.q > 55), w=1 + data.index % 2, same=data.g + "!"
    )
    data = data.assign(h=data.p > 50, rare=data.event & (data.q > 60), square=data.x**2)
    data = data.assign(count=data.index % 23, **{"a b": data.a * 2})
    data.to_csv(path := tmp_path / "it's $here.csv", index=False, sep=";")
    from_frame = uk.check(data, formula, **options).findings
    from_file = uk.check(uk.read(path, sep=";", missing=-99), formula, **options).findings
    assert from_frame
    for call, line in zip(from_frame, from_file, strict=True):
        assert bool(call.command) == bool(line.command)
        if not call.command:  # A note may leave nothing to do.
            assert call.severity == "note"
            continue
        assert call.advice.endswith(call.command)
        assert isinstance(eval(call.command, {"uk": uk, "df": data}), uk.Result)
        ran = CliRunner().invoke(main, shlex.split(line.command)[1:])
        assert (ran.exit_code, "--missing -99" in line.command) == (0, True), ran.output


@pytest.mark.parametrize("goal", ["explain", "predict"])
def test_following_the_advice_asks_the_same_question(goal):
    data, formula = uk.example(), "CAL_change ~ group + CAL + PPD + GMP + plaque + bleeding"
    asked = {"goal": goal, "exposure": "group", "keep": "plaque", "thresholds": {"vif": 4}}
    steps = [each.command for each in uk.check(data, formula, baseline="CAL", **asked).findings]
    steps = [each for each in steps if each.startswith("uk.check")]
    assert len(steps) == 2
    for step in steps:
        found = eval(step, {"uk": uk, "df": data})
        assert {each.severity for each in found.findings if each.code == "overlap"} == {"note"}
        assert all(f"{key}=" in step for key in ("exposure", "keep", "thresholds"))
        assert found.facts["goal"] == goal
        assert "baseline=" not in step or "CAL_change ~" in step


def test_advice_does_not_drop_even_a_constant_exposure():
    data = troubled(1).assign(one=1)
    (finding, *_) = uk.check(data, "y ~ a + p + one", exposure=["a", "one"]).findings
    assert (finding.code, finding.command) == ("constant", "")
