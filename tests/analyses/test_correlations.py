"""Correlations and descriptions under a model's options."""

import pytest
from support import assert_same, dataset, only, rows

import unknot as uk
from unknot.output.blocks import sections

QUINE = dataset("MASS", "quine")
FORMULA = "Days ~ Eth + Age + Lrn"
pytestmark = pytest.mark.parametrize("analysis", [uk.correlations, uk.describe])


def test_an_overdispersed_model_gets_its_finding(analysis):
    model = uk.fit(QUINE, FORMULA, family="poisson")
    for found in (analysis(model), analysis(QUINE, FORMULA, family="poisson")):
        assert only(found, "assumption").evidence["kind"] == "overdispersion"
    assert not analysis(model, errors="HC3").findings
    assert not analysis(QUINE, FORMULA, family="quasipoisson").findings


@pytest.mark.parametrize("options", [{"firth": True}, {"profile": True}, {"level": 0.9}])
def test_options_for_coefficients_change_no_pair(analysis, options):
    found, plain = (analysis(QUINE, "Sex ~ Eth + Days", **each) for each in (options, {}))
    assert_same(rows(found, "outcome"), rows(plain, "outcome"))
    assert bool(found.facts["notes"]) == ("level" not in options)


def test_the_sections_that_a_report_takes(analysis):
    names = ["variables", "notes", "suspects", "coding", "outcome", "capacity"]
    names = ["pairs", "outcome"] if analysis is uk.correlations else names
    assert [each.name for each in sections(analysis(QUINE, FORMULA).blocks(), *names)] == names
