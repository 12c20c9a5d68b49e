"""On real models, the findings are an expert's, and each command does what its finding promises."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, permutations
from pathlib import Path

import numpy as np
import pytest
from findings.corpus.scoring import LabelledModel, load, variables_in
from findings.corpus.shortfalls import MISLABELLED, MISSED, NOISY

import unknot as uk
from unknot.findings.shifts import MOST_LEVELS
from unknot.inference.kinds import infer
from unknot.models.excerpts import MOST_ROWS
from unknot.output.finding import Finding
from unknot.output.result import Result
from unknot.output.words import number

QUESTION = ("goal", "exposure", "keep", "baseline", "thresholds")
ERRORS = ("errors", "cluster", "time", "lags", "firth", "profile")


@dataclass(frozen=True)
class Trial:
    """A finding of `before`, and the result of its command."""

    model: LabelledModel
    before: Result
    finding: Finding
    after: Result

    @property
    def evidence(self):
        return self.finding.evidence

    @property
    def options(self):
        return {key: value for key, value in self.finding.action.options.items() if value}

    @cached_property
    def judged(self):
        """The fit that the finding is about, with any error that an earlier one put right."""
        if "judged" not in self.evidence:
            return self.before
        options = {key: value for key, value in self.model.options.items() if key not in QUESTION}
        options["subset"] = self.options.get("subset")
        options["cluster"] = self.options.get("cluster")  # Rows with no id are left out.
        return uk.fit(self.model.frame(), self.evidence["judged_formula"], **options)

    def recurrences(self):
        """The command's findings of the same trouble in the same variables and rows."""
        own = self.finding
        return [
            each
            for each in self.after.findings
            if (each.code, each.evidence.get("kind")) == (own.code, own.evidence.get("kind"))
            and {*each.variables} <= {*own.variables}
            and bool(each.variables) == bool(own.variables)
            and (not own.rows or {*each.rows} & {*own.rows})
        ]


def close(value):
    return pytest.approx(value, rel=1e-4, abs=1e-9, nan_ok=True)


def column(result, name, table="coefficients"):
    return np.asarray(result.tables.columns[table][name])


def contrasts(result):
    """Weights by label: each coefficient, and each pair of a factor's other levels."""
    labels = [each.label for each in result.model.design.columns]
    own = dict(zip(labels, np.eye(len(labels)), strict=True))
    levels = [found for each in labels if (found := re.fullmatch("([^×]*): (.*) vs .*", each))]
    factors = (list(each) for _, each in groupby(levels, lambda found: found[1]))
    pairs = (pair for each in factors if len(each) <= MOST_LEVELS for pair in permutations(each, 2))
    return own | {f"{a[1]}: {a[2]} vs {b[2]}": own[a[0]] - own[b[0]] for a, b in pairs}


def coefficient(result, label, name="estimate"):
    """On the link scale: from the result's table, or else as a contrast in its model."""
    table = dict(zip(column(result, "label"), column(result, name), strict=True))
    if label in table:
        return table[label]
    weights = contrasts(result)[label]
    used = np.flatnonzero(weights)
    if name == "estimate_without":
        return column(result, name)[used] @ weights[used]
    return infer(result.model).combination(weights[None, used], used)[name][0]


def reported(result, value):
    return result.model.family.scale(value)


def asks_the_same_question(trial):
    if trial.finding.action.analysis not in ("check", "remedies"):
        return
    given, carried = trial.model.options, trial.options
    assert carried.get("goal", "explain") == given.get("goal", "explain")
    assert carried.get("thresholds") == given.get("thresholds")
    for key in ("exposure", "keep"):
        wanted, named = (variables_in(*np.ravel(each.get(key, []))) for each in (given, carried))
        assert wanted & {*trial.model.frame().columns} <= named


def drops_nothing_protected(trial):
    design, options = trial.before.model.design, trial.model.options
    protected = variables_in(
        *np.ravel(options.get("exposure", [])), *np.ravel(options.get("keep", []))
    )
    new = trial.after.model.design.formula
    rewritten = {*trial.evidence.get("products", ())}
    assert (protected & {*design.formula.variables}) - rewritten <= {*new.variables}
    assert bool(trial.after.model.design.absorbed) >= bool(design.absorbed)


def keeps_the_rows(trial):
    """Or it says why not: a fault was set aside, or a variable with gaps came or went."""
    before, after = trial.before.facts, trial.after.facts
    if after["n"] < before["n"] and before["n"] - after["n"] != trial.evidence.get("rows_lost"):
        assert "judged" in trial.evidence
    if after["n"] > before["n"]:
        assert before["missing"].keys() - {*trial.after.model.design.formula.variables}


def ends_it(trial):
    assert not trial.recurrences()


def cures_it(trial):
    """Unless it says that some is left."""
    if not trial.evidence.get("remains"):
        assert all(each.severity == "note" for each in trial.recurrences())


def has_no_dominant_row(trial):
    assert column(uk.residuals(trial.after), "cooks_distance", "rows").max() < 1


def gives_the_exposure_refitted(trial):
    """In an interaction the exposure has no one coefficient."""
    design, label = trial.after.model.design, trial.evidence.get("exposure")
    terms = [each.term for each in design.columns if each.label == label]
    if "estimate_refit" in trial.evidence and terms and terms[0] not in design.hierarchy.related:
        refitted = reported(trial.after, coefficient(trial.after, label))
        assert trial.evidence["estimate_refit"] == close(refitted)


def gives_the_other_model_s_test(trial):
    model = trial.after.model
    assert model.family.name == trial.evidence["family"]
    if "term" in trial.evidence:
        p_value = infer(model).term_p_values()[model.design.names.index(trial.evidence["term"])]
        assert trial.evidence["p_value_refit"] == close(p_value)


def gives_the_deviance(trial):
    assert trial.evidence["deviance_logged"] == close(trial.after.model.deviance)


def counts_the_cases(trial):
    assert trial.after.facts["n"] == trial.evidence["cases"]


def lacks_the_copies(trial):
    assert trial.after.facts["n"] == trial.judged.facts["n"] - trial.evidence["copies"]


def has_the_same_fit(trial):
    """In the rows that the model had."""
    after, gaps = trial.after, list(trial.before.facts["missing"])
    if after.facts["n"] > trial.before.facts["n"]:
        options = {key: value for key, value in trial.options.items() if key not in QUESTION}
        after = uk.fit(trial.model.frame().dropna(subset=gaps), after.facts["formula"], **options)
    assert after.model.deviance == close(trial.judged.model.deviance)


def has_the_fit_it_claims(trial):
    if trial.evidence.get("same_fit"):
        has_the_same_fit(trial)


def is_the_same_model(trial):
    assert trial.after.model.design.names == trial.judged.model.design.names


def gives_the_vif_left(trial):
    if "vif_after" in trial.evidence:
        parts = np.isin(column(trial.after, "term", "vif"), trial.finding.variables)
        left = column(trial.after, "essential_vif", "vif")[parts]
        assert trial.evidence["vif_after"] == close(left.max())


def gives_the_essential_vifs(trial):
    """A stored power may have been rounded."""
    shown = column(trial.after, "essential_vif", "vif")
    for each in trial.evidence["essential_vif"]:
        assert np.isclose(shown, each, rtol=0.01).any()


def adds_one_term(trial):
    *kept, added = trial.after.model.design.names
    assert tuple(kept) == trial.judged.model.design.names
    assert added.replace(" ", "") in trial.finding.suggestion.replace(" ", "")


def gives_the_advised_interval(trial):
    same = trial.after.model.design.formula.text == trial.judged.model.design.formula.text
    other = "with_trend" if "with_trend" in trial.evidence else "with_fixed_effects"
    quoted = trial.evidence["advised" if same else other]
    label = trial.evidence["coefficient"]
    for name in ("estimate", "ci_low", "ci_high"):
        assert quoted[name] == close(reported(trial.after, coefficient(trial.after, label, name)))


def gives_the_estimates_without(trial):
    name = "estimate_without" if trial.after.kind == "residuals" else "estimate"
    estimates = trial.evidence.get("estimate_without", ())
    labels = () if "vif_without" in trial.evidence else trial.evidence.get("terms", ())
    for label, estimate in zip(labels, estimates, strict=True):
        assert estimate == close(reported(trial.after, coefficient(trial.after, label, name)))


def gives_the_vifs_without(trial):
    if "vif_without" in trial.evidence:
        others = f"!(row_number() %in% c({', '.join(map(str, trial.finding.rows))}))"
        rest = uk.vif(trial.before, subset=others)
        vifs = dict(zip(rest.model.design.labels, column(rest, "worst_vif", "vif"), strict=True))
        assert trial.evidence["vif_without"] == close([vifs[e] for e in trial.evidence["terms"]])


def sets_those_rows_aside(trial):
    if trial.after.kind == "residuals":
        assert sorted(trial.after.facts["without"]) == sorted(trial.finding.rows)
    else:
        assert trial.after.facts["n"] <= trial.before.facts["n"] - trial.evidence["n_rows"]


def brings_rows_back(trial):
    gained = trial.after.facts["n"] - trial.judged.facts["n"]
    assert gained > 0
    if "impute" in trial.options:
        assert gained == trial.evidence["recoverable"]


def gives_the_effect_without(trial):
    first = trial.evidence["effects"][0]
    assert {*first["turned_by"]}.isdisjoint(trial.after.model.design.formula.variables)
    if first["without"] is not None:
        assert first["without"] == close(coefficient(trial.after, first["name"]))


def explains_the_share(trial):
    """Deviances of different outcomes cannot be compared. In a Cox model it is per event."""
    if np.isfinite(share := trial.evidence.get("remedy_share", np.nan)):
        model = trial.judged.model
        whole = model.events if model.censored else model.deviance
        if model.family.theta:  # The two deviances are not on one scale, so the AIC is quoted.
            fall = trial.before.facts["aic"] - trial.after.facts["aic"]
            assert "falls by" not in trial.finding.advice or number(fall, 2) in trial.finding.advice
            return
        assert share == close((model.deviance - trial.after.model.deviance) / whole)


def changes_the_errors_as_said(trial):
    quoted = trial.evidence.get("widening", trial.evidence.get("error_ratio", np.nan))
    ratios = (
        coefficient(trial.after, label, "std_error") / coefficient(trial.judged, label, "std_error")
        for label in contrasts(trial.after)
    )
    assert np.isnan(quoted) or any(each == close(quoted) for each in ratios)


def allows_for_overdispersion(trial):
    """By the quoted theta, or else by the quoted widening. Large data have no theta quoted."""
    if theta := trial.after.model.family.theta:
        is_quoted = f"theta {number(theta.estimate)}" in trial.finding.message
        assert is_quoted or (trial.before.model.n > MOST_ROWS and "theta" not in trial.evidence)
        assert not trial.recurrences()
    else:
        changes_the_errors_as_said(trial)


def has_finite_intervals(trial):
    assert np.isfinite([column(trial.after, name) for name in ("ci_low", "ci_high")]).all()


def compares_the_quoted_choices(trial):
    """Those that it offers, which are not all: none drops the only significant member."""
    evidence, alone = trial.evidence, trial.evidence.get("kept_alone", {})
    quoted = [(alone.keys() - {name}, estimate) for name, estimate in alone.items()]
    for name, each in evidence.get("exposure_without_each", {}).items():
        quoted.append(({name}, each["estimate"]))
    if "estimate" in (without := evidence.get("exposure_without", {})):
        quoted.append(({*without["dropped"]}, without["estimate"]))
    table = trial.after.tables.columns["remedies"]
    remedies = zip(table["kind"], table["dropped"], strict=True)
    offered = [{*dropped} for kind, dropped in remedies if kind != "combine"]
    shown = column(trial.after, "estimate", "estimates")
    for dropped, estimate in quoted:
        if dropped and dropped in offered:
            assert any(each == close(estimate) for each in shown)


def models_leaving_the_bound(trial):
    """The share is from a sample of any large data."""
    model = trial.after.model
    assert 1 - model.events / model.n == pytest.approx(trial.evidence["share"], abs=0.01)


def gives_the_ratios_within_sets(trial):
    assert trial.after.model.design.formula.strata
    ratios = np.exp(column(trial.after, "estimate"))
    assert any(f"{number(each)} for " in trial.finding.message for each in ratios)


def gives_the_joint_test(trial):
    model = trial.after.model
    test = infer(model).test([model.design.names.index(trial.evidence["term"])])
    assert trial.evidence["p_value_refit"] == close(test.p_value)


def keeps_every_event(trial):
    assert trial.after.model.totals.outcome == close(trial.before.model.totals.outcome)


@dataclass(frozen=True)
class Promise:
    checks: tuple
    changes: tuple = ()
    """The model's options that the command may change."""
    rows: object = keeps_the_rows

    def verify(self, trial):
        if trial.after.kind == "describe":  # It fits no model.
            return
        spec, new = (each.model.spec.options for each in (trial.before, trial.after))
        free = {*self.changes, *_set_by_earlier_findings(trial)}
        changed = {key for key in {*spec, *new} if spec.get(key) != new.get(key)}
        assert changed <= free
        for check in (asks_the_same_question, drops_nothing_protected, self.rows, *self.checks):
            check(trial)


def _set_by_earlier_findings(trial):
    """Later findings are judged without a fault in the data, and with the advised errors."""
    if "judged" in trial.evidence:
        yield "subset"
    if any(each.code == "dependent_rows" for each in trial.before.findings):
        yield from ERRORS
    seen = [each.evidence for each in trial.before.findings]
    if any(e.get("kind") == "overdispersion" or "dispersion_allowed_for" in e for e in seen):
        yield "family"


LOOK = Promise((is_the_same_model,))
NEW_ERRORS = Promise((is_the_same_model, changes_the_errors_as_said), ("family", *ERRORS))
FIRTH = Promise((is_the_same_model, has_finite_intervals), ERRORS)
FIRST_PART = Promise((is_the_same_model, models_leaving_the_bound), ("family", *ERRORS))
PROMISES = {
    "assumption": {
        "check": Promise((cures_it, explains_the_share, gives_the_exposure_refitted)),
        "fit": NEW_ERRORS,
        "residuals": LOOK,
    },
    "broken_identity": {"check": Promise((ends_it,)), "vif": LOOK},
    "coding": {"vif": Promise((gives_the_essential_vifs,))},
    "constant": {"check": Promise((ends_it, has_the_same_fit))},
    "coupling": {"check": Promise((ends_it,)), "fit": LOOK, "describe": Promise(())},
    "dependency": {
        "check": Promise((ends_it, has_the_fit_it_claims, gives_the_vif_left)),
        "fit": LOOK,
        "vif": LOOK,
    },
    "dependent_rows": {
        "check": Promise((cures_it, gives_the_advised_interval), ERRORS),
        "residuals": Promise((is_the_same_model,), ("time",)),
    },
    "influential_rows": {
        "check": Promise((has_no_dominant_row,)),
        "residuals": Promise(
            (sets_those_rows_aside, gives_the_estimates_without, gives_the_vifs_without)
        ),
    },
    "missing_rows": {
        "check": Promise((), rows=brings_rows_back),
        "fit": Promise((is_the_same_model,), ("impute", "firth", "profile"), brings_rows_back),
    },
    "outcome_type": {"check": Promise((ends_it, gives_the_other_model_s_test), ("family",))},
    "overlap": {"remedies": Promise((is_the_same_model, compares_the_quoted_choices))},
    "separation": {"check": Promise((cures_it,)), "fit": FIRTH},
    "sign_reversal": {"fit": Promise((gives_the_effect_without,))},
    "suspect_values": {
        "check": Promise(
            (cures_it, gives_the_estimates_without), ("subset",), sets_those_rows_aside
        ),
        "residuals": Promise((is_the_same_model,)),
    },
    "too_few_rows": {
        "check": Promise((has_the_fit_it_claims,)),
        "fit": FIRTH,
        "remedies": LOOK,
        "ridge": LOOK,
    },
    "coded_predictor": {"check": Promise((ends_it, gives_the_exposure_refitted))},
    "counts": {"check": Promise((ends_it,), ("weights", "weight_type"), counts_the_cases)},
    "duplicates": {"fit": Promise((gives_the_advised_interval,), ("subset",), lacks_the_copies)},
    "excess_zeros": {"fit": Promise((is_the_same_model,), ("family", *ERRORS))},
    "overdispersion": {
        "fit": Promise((is_the_same_model, allows_for_overdispersion), ("family", *ERRORS))
    },
    "ceiling_effect": {"fit": FIRST_PART},
    "floor_effect": {"fit": FIRST_PART},
    "delayed_entry": {"check": Promise((ends_it, gives_the_exposure_refitted), ("subset",))},
    "reversed_status": {"check": Promise((ends_it, gives_the_exposure_refitted))},
    "matched_sets": {"check": Promise((ends_it, gives_the_ratios_within_sets), ("family",))},
    "spatial": {"check": Promise((gives_the_exposure_refitted,))},
    "underdispersion": {"fit": NEW_ERRORS},
    "unknown_level": {
        "check": Promise((ends_it, gives_the_joint_test), ("subset",), sets_those_rows_aside)
    },
    "cluster": {
        "check": Promise((gives_the_estimates_without,), ("subset",), sets_those_rows_aside)
    },
    "sampling_weights": {
        "check": Promise(
            (ends_it, gives_the_exposure_refitted), ("weights", "weight_type", *ERRORS)
        )
    },
    "later_covariate": {"check": Promise((ends_it,))},
    "missing_offset": {
        "check": Promise((ends_it, gives_the_exposure_refitted), ("subset",), keeps_every_event)
    },
    "seasonality": {"check": Promise((ends_it, gives_the_exposure_refitted))},
    "denominator": {"fit": Promise((adds_one_term,))},
    "non_convergence": {"describe": Promise(())},
    "unlogged_offset": {"check": Promise((ends_it, gives_the_deviance), ("offset",))},
    "weights": {"fit": Promise((is_the_same_model,), ("weight_type", *ERRORS))},
}
"""By a finding's kind, or else its code, and then by its command's analysis."""


def promise_of(finding):
    known = PROMISES.get(finding.evidence.get("kind")) or PROMISES.get(finding.code, {})
    return known.get(finding.action.analysis)


def run(action, frame):
    """Cross-validation is left out, since no finding quotes it."""
    if action.analysis == "remedies":
        action = replace(action, options={**action.options, "folds": 0})
    return eval(str(action), {"uk": uk, "df": frame})


MODELS = [
    pytest.param(model, id=f"{path.stem}-{model.name}")
    for path in sorted(Path(__file__).parent.glob("*.toml"))
    for model in load(path)
]


@pytest.mark.parametrize("model", MODELS)
def test_findings_and_their_commands(model):
    """One test, so that each model is checked only once."""
    result = model.check()
    verdicts = [model.verdict(each) for each in result.findings]
    assert ("harmful" in verdicts) == (model.name in MISLABELLED)
    assert ("noise" in verdicts) == (model.name in NOISY)
    assert bool(model.missed(result.findings)) == (model.name in MISSED)
    assert_commands_do_what_they_say(model, result)


def assert_commands_do_what_they_say(model, before):
    results = {}
    for finding in (each for each in before.findings if each.action):
        promise = promise_of(finding)
        assert promise, f"No promise is known for {finding.code}: {finding.command}"
        if finding.command not in results:
            results[finding.command] = run(finding.action, model.frame())
        try:
            promise.verify(Trial(model, before, finding, results[finding.command]))
        except AssertionError as error:
            error.add_note(f"{finding.message}\n{finding.advice}")
            raise
