import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import dataset, rows

import unknot as uk

CARS = dataset("datasets", "mtcars")


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("", "ends too soon"),
        ("mpg ~", "ends too soon"),
        ("mpg ~ (wt + hp", "ends too soon"),
        ("mpg ~ `wt", "has a ` that is never closed"),
        ("mpg = wt", "Write '~' between outcome and predictors"),
        ("mpg ~ wt hp", "needs an operator such as '+' before 'hp'"),
        ("mpg ~ wt ~ hp", "unexpected '~'"),
        ("mpg ~ wt, hp", "unexpected ','"),
        ("mpg ~ I(wt * 1e999)", "1e999 in the formula is too large"),
        (["wt", "hp"], "must be text"),
        pytest.param("mpg ~ wt" + " " * 1_000_000, "longer than 1,000,000", id="long"),
    ],
)
def test_bad_syntax_is_explained(formula, message):
    with pytest.raises(uk.InputError, match=re.escape(message)):
        uk.fit(CARS, formula)


def test_a_caret_points_at_the_fault():
    with pytest.raises(uk.InputError) as caught:
        uk.fit(CARS, "mpg ~ " + "wt +\n" * 40 + "$ hp")
    *_, line, caret = str(caught.value).splitlines()
    assert line[caret.index("^")] == "$"


@pytest.mark.parametrize(("left", "right"), [("(", ")"), ("I(", ")"), ("-", ""), ("wt^", "")])
def test_deep_nesting_is_refused(left, right):
    with pytest.raises(uk.InputError, match="nested more than 40 deep"):
        uk.fit(CARS, f"mpg ~ {left * 5000}wt{right * 5000}")


def test_nesting_up_to_the_limit_works():
    nested = "I(" + "(0 + " * 39 + "wt" + ")" * 40
    assert rows(uk.fit(CARS, f"mpg ~ {nested}"))[1]["estimate"] == pytest.approx(-5.344472)


@pytest.mark.parametrize(
    "text",
    [
        "open('ran', 'w')",
        "I(open('ran', 'w'))",
        "I(__import__('os').mkdir('ran'))",
        "eval(\"open('ran', 'w')\")",
        "{open('ran', 'w')}",
        "log(wt, base = open('ran', 'w'))",
        "factor(cyl, levels = c(open('ran', 'w')))",
        "`open('ran', 'w')`",
        "wt; open('ran', 'w')",
    ],
)
def test_code_is_never_run(text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(uk.InputError):
        uk.fit(CARS, f"mpg ~ {text}")
    assert not list(tmp_path.iterdir())


ATOMS = ["wt", "cyl", "g", "i.cyl", "c.hp", "ib4.gear", "0", "1", "2", "1e300", '"a"', "TRUE"]
OPERATORS = ["+", "-", "*", "/", ":", "^", "#", "##", ">", "==", "&", "|", "%in%"]
SHAPES = [
    *("({})", "-{}", "!{}", "I({})", "log({})", "exp({})", "factor({})", "scale({})", "mean({})"),
    *("poly({}, 2)", "ns({}, 2)", "offset({})", "as.numeric({})", "poly({}, 2, raw = TRUE)"),
]
EXPRESSIONS = st.recursive(
    st.sampled_from(ATOMS),
    lambda inner: (
        st.builds("{} {} {}".format, inner, st.sampled_from(OPERATORS), inner)
        | st.builds(str.format, st.sampled_from(SHAPES), inner)
    ),
    max_leaves=4,
)
LETTERED = CARS.assign(g=list("ab") * 16)


@settings(max_examples=400)
@given(EXPRESSIONS, st.sampled_from(["mpg ~ {}", "mpg ~ qsec + I({})", "I({}) ~ qsec"]))
def test_any_formula_is_fitted_or_refused_as_input(expression, shape):
    try:
        said = str(uk.fit(LETTERED, shape.format(expression)))
    except uk.InputError:
        return
    assert "32 of 32 rows" in " ".join(said.split())
