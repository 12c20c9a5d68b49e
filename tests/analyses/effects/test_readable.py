"""What average effects must not depend on, what they say, and where they are left out."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from click.testing import CliRunner
from support import assert_same, column, dataset, rows

import unknot as uk
from unknot.cli.main import main
from unknot.contrasts.predictors import ReferenceGrid
from unknot.engine import passes
from unknot.errors import InputError

pytestmark = pytest.mark.filterwarnings("error")
BIRTHS = dataset("MASS", "birthwt").assign(
    race=lambda each: each.race.map({1: "white", 2: "black", 3: "other"}),
    age=lambda each: each.age.mask(each.index % 9 == 4),
)
RISK = "low ~ smoke * race + ns(lwt, 2) + age"
ASKED = [{"of": "smoke", "by": "race"}, {"of": "race"}, {"of": "lwt", "errors": "HC1"}]


def averages(data, formula=RISK, **keywords):
    tables = uk.effects(data, formula, **keywords).to_dict()["tables"]
    return {k: t for k, t in tables.items() if k.startswith(("average", "means", "contrast"))}


@pytest.mark.parametrize("asked", ASKED)
def test_order_batches_and_streaming_change_nothing(asked, tmp_path, streaming, monkeypatch):
    expected = averages(BIRTHS, **asked)
    assert {"average", "means"} <= set(expected)
    assert_same(averages(BIRTHS.sample(frac=1, random_state=1), **asked), expected)
    monkeypatch.setattr(passes, "_BATCH_ROWS", (23, 23))
    assert_same(averages(BIRTHS, **asked), expected)
    BIRTHS.to_csv(tmp_path / "births.csv", index=False)
    streaming(cells=400)
    assert_same(averages(tmp_path / "births.csv", **asked), expected)


def test_with_no_other_predictor_it_is_the_two_by_two_table():
    """Of 74 smokers 30 had a light baby, and of 115 others 29. The ratio's error is Katz's."""
    found = uk.effects(BIRTHS, "low ~ smoke", of="smoke")
    one, other = 30 / 74, 29 / 115
    assert column(found, "estimate", "means") == pytest.approx([other, one])
    assert column(found, "estimate", "average") == pytest.approx([one - other, one / other])
    errors = [
        np.sqrt(one * (1 - one) / 74 + other * (1 - other) / 115),
        one / other * np.sqrt(1 / 30 - 1 / 74 + 1 / 29 - 1 / 115),
    ]
    assert column(found, "std_error", "average") == pytest.approx(errors)
    assert found.facts["sentence"] == (
        "Averaged over the rows, the probability of low = 1 is 40.5% with smoke = 1 and 25.2% with "
        "smoke = 0: a risk difference of 15.3 percentage points (95% CI 1.6 to 29.0) and a risk "
        "ratio of 1.61 (95% CI 1.06 to 2.44)."
    )
    assert "means" in found.charts()


def test_counts_of_events_give_what_their_rows_do():
    cells = BIRTHS.groupby(["smoke", "race"]).low.agg(events="sum", n="size").reset_index()
    found = uk.effects(cells, "cbind(events, n - events) ~ smoke + race", of="smoke")
    expected = uk.effects(BIRTHS, "low ~ smoke + race", of="smoke")
    for key in ("estimate", "std_error"):
        assert column(found, key, "average") == pytest.approx(column(expected, key, "average"))


def test_imputed_copies_are_pooled_by_rubins_rules():
    found = uk.effects(BIRTHS, "low ~ smoke + age", of="smoke", impute=4)
    estimates, variances = [], []
    for source in found.model.source.imputations.completed:
        copy = pd.DataFrame({name: source.whole[name] for name in ("low", "smoke", "age")})
        peer = smf.logit("low ~ smoke + age", copy.astype(float)).fit(disp=0)
        margins = peer.get_margeff(dummy=True)
        estimates.append(margins.margeff[0])
        variances.append(margins.margeff_se[0] ** 2)
    total = np.mean(variances) + (1 + 1 / 4) * np.var(estimates, ddof=1)
    difference = rows(found, "average")[0]
    assert difference["estimate"] == pytest.approx(np.mean(estimates))
    assert difference["std_error"] == pytest.approx(np.sqrt(total))


def test_per_is_a_change_of_units():
    found = uk.effects(BIRTHS, RISK, of="lwt", per={"lwt": 10})
    expected = uk.effects(BIRTHS.assign(lwt=BIRTHS.lwt / 10), RISK, of="lwt")
    for table in ("effects", "average", "means", "contrast"):
        for key in ("estimate", "std_error"):
            assert column(found, key, table) == pytest.approx(column(expected, key, table))


def test_the_command_takes_values_labels_and_units(tmp_path):
    BIRTHS.to_csv(path := tmp_path / "births.csv", index=False)
    flags = ["--of=lwt", "--between=100,150", "--per=lwt=10", "--labels=lwt=Weight"]
    done = CliRunner().invoke(main, ["effects", str(path), RISK, *flags, "--format=json"])
    assert done.exit_code == 0, done.output
    tables = json.loads(done.stdout)["tables"]
    assert tables["effects"][0]["effect"] == "Weight, per 10"
    assert tables["contrast"][0]["effect"] == "Weight: 150 vs 100"
    expected = averages(BIRTHS, of="lwt", between=[100, 150], labels={"lwt": "Weight"})
    assert_same(tables["average"], expected["average"])


@pytest.mark.parametrize("formula", ["Surv(bwt, low) ~ smoke + lwt", "bwt ~ smoke + lwt | race"])
def test_a_model_with_no_predictions_says_why_it_has_no_means(formula):
    found = uk.effects(BIRTHS, formula, of="lwt", between=[100, 110])
    assert not {"means", "average"} & set(found.tables)
    assert "There are no adjusted means or average effects, as" in str(found)
    slope = column(found, "estimate", "effects")
    assert column(found, "estimate", "contrast") == pytest.approx(10 * slope)


@pytest.mark.parametrize(
    "formula",
    ["low ~ log(251 - lwt)", "low ~ lwt + twice", "low ~ lwt:marked + marked"],
    ids=["undefined", "dependent", "separated"],
)
def test_an_average_that_some_rows_cannot_give_is_missing(formula):
    data = BIRTHS.assign(twice=2 * BIRTHS.lwt, marked=(BIRTHS.index < 3).astype(int))
    found = uk.effects(data, formula, of="lwt")
    assert np.isnan(column(found, "estimate", "average")).all()
    assert "sentence" not in found.facts
    assert "A dash: in some rows" in str(found)


@pytest.mark.parametrize(
    "keywords",
    [
        {"between": [1, 2]},
        {"per": {"lwt": 10}},
        {"of": "race", "between": [1, 2]},
        {"of": "lwt", "between": [100, 100]},
        {"of": "lwt", "between": "100,heavy"},
        {"of": "lwt", "per": {"lwt": 0}},
        {"of": "lwt", "per": {"bwt": 10}},
        {"of": "race", "per": {"race": 10}},
        {"of": "lwt", "labels": {"weight": "Weight"}},
    ],
)
def test_bad_input_is_refused(keywords):
    with pytest.raises(InputError):
        uk.effects(BIRTHS, RISK, **keywords)


def test_a_constant_has_no_average_effect():
    found = uk.effects(BIRTHS, "low ~ smoke + lwt", of="smoke", subset="smoke == 1")
    assert "average" not in found.tables
    assert "smoke has one value" in " ".join(str(found).split())


def test_a_share_of_the_rows_still_gives_the_range_and_every_level():
    grid = ReferenceGrid.of(uk.fit(BIRTHS, "low ~ lwt + factor(ftv)").model)
    weight, visits = (grid.predictor(name, share=0.05) for name in ("lwt", "ftv"))
    assert len(weight.observed) < 15
    assert weight.range == (BIRTHS.lwt.min(), BIRTHS.lwt.max())
    assert list(visits.levels) == sorted(set(BIRTHS.ftv))
