"""On real models, every suggested command does what its kind of finding promises."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pytest
from findings.corpus.scoring import LabelledModel, load, variables_in

import unknot as uk
from unknot.output.finding import Finding
from unknot.output.result import Result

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
        """The fit that the finding is about, which lacks what an earlier one set aside."""
        if "judged_without" not in self.evidence:
            return self.before
        options = {key: value for key, value in self.model.options.items() if key not in QUESTION}
        options["subset"] = self.options.get("subset")
        return uk.fit(self.model.frame(), self.model.formula, **options)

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


def coefficient(result, label, name="estimate"):
    """On the link scale. An estimate may be of two levels of which neither is the reference."""
    values = dict(zip(column(result, "label"), column(result, name), strict=True))
    if label in values:
        return values[label]
    factor, *levels = re.fullmatch("(.*): (.*) vs (.*)", label).groups()
    of_level = {key.rpartition(" vs ")[0]: value for key, value in values.items()}
    first, second = (of_level.get(f"{factor}: {level}", 0) for level in levels)
    return first - second


def reported(result, value):
    return result.model.family.scale(value)


def among(value, values):
    return bool(np.isclose(np.asarray(values, float), value, rtol=1e-4).any())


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
    """Or it says why not: a fault was set aside, or a variable with gaps was left out."""
    before, after = trial.before.facts, trial.after.facts
    if after["n"] < before["n"]:
        assert "judged_without" in trial.evidence
    if after["n"] > before["n"]:
        assert before["missing"].keys() - {*trial.after.model.design.formula.variables}


def ends_it(trial):
    assert not trial.recurrences()


def cures_it(trial):
    assert all(each.severity == "note" for each in trial.recurrences())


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


def gives_the_advised_interval(trial):
    same = trial.after.model.design.names == trial.judged.model.design.names
    quoted = trial.evidence["advised" if same else "with_trend"]
    label = trial.evidence["coefficient"]
    for name in ("estimate", "ci_low", "ci_high"):
        assert quoted[name] == close(reported(trial.after, coefficient(trial.after, label, name)))


def gives_the_estimates_without(trial):
    name = "estimate_without" if trial.after.kind == "residuals" else "estimate"
    quoted = zip(
        *(trial.evidence.get(key, ()) for key in ("terms", "estimate_without")), strict=True
    )
    for label, estimate in quoted:
        assert estimate == close(reported(trial.after, coefficient(trial.after, label, name)))


def sets_those_rows_aside(trial):
    if trial.after.kind == "residuals":
        assert sorted(trial.after.facts["without"]) == sorted(trial.finding.rows)
    else:
        assert trial.after.facts["n"] <= trial.before.facts["n"] - trial.evidence["n_rows"]


def brings_rows_back(trial):
    assert trial.after.facts["n"] > trial.before.facts["n"]
    if "impute" in trial.options:
        assert trial.after.facts["n"] - trial.before.facts["n"] == trial.evidence["recoverable"]


def gives_the_effect_without(trial):
    first = trial.evidence["effects"][0]
    assert {*first["turned_by"]}.isdisjoint(trial.after.model.design.formula.variables)
    if first["without"] is not None:
        assert first["without"] == close(coefficient(trial.after, first["name"]))


def explains_the_share(trial):
    """Deviances of different outcomes cannot be compared."""
    if np.isfinite(share := trial.evidence.get("remedy_share", np.nan)):
        assert share == close(1 - trial.after.model.deviance / trial.judged.model.deviance)


def changes_the_errors_as_said(trial):
    ratios = column(trial.after, "std_error") / column(trial.judged, "std_error")
    if quoted := trial.evidence.get("widening") or trial.evidence.get("error_ratio"):
        assert among(quoted, ratios)


def has_finite_intervals(trial):
    assert np.isfinite([column(trial.after, name) for name in ("ci_low", "ci_high")]).all()


def compares_the_quoted_choices(trial):
    """A member is not offered alone if that would drop the only significant one."""
    evidence, remedies = trial.evidence, trial.after.tables.columns["remedies"]
    quoted = [each["estimate"] for each in evidence.get("exposure_without_each", {}).values()]
    if "estimate" in evidence.get("exposure_without", {}):
        quoted.append(evidence["exposure_without"]["estimate"])
    alone = evidence.get("kept_alone", {})
    offered = [{*each} for each in remedies["dropped"]]
    quoted += [value for name, value in alone.items() if alone.keys() - {name} in offered]
    shown = column(trial.after, "estimate", "estimates")
    assert [each for each in quoted if not among(each, shown)] == []


@dataclass(frozen=True)
class Promise:
    checks: tuple
    changes: tuple = ()
    """The model's options that the command may change."""
    rows: object = keeps_the_rows

    def verify(self, trial):
        spec, new = (each.model.spec.options for each in (trial.before, trial.after))
        free = {*self.changes, *_set_by_earlier_findings(trial)}
        changed = {key for key in {*spec, *new} if spec.get(key) != new.get(key)}
        assert changed <= free
        for check in (asks_the_same_question, drops_nothing_protected, self.rows, *self.checks):
            check(trial)


def _set_by_earlier_findings(trial):
    """Later findings are judged without a fault in the data, and with the advised errors."""
    if "judged_without" in trial.evidence:
        yield "subset"
    if any(each.code == "dependent_rows" for each in trial.before.findings):
        yield from ERRORS


LOOK = Promise((is_the_same_model,))
NEW_ERRORS = Promise((is_the_same_model, changes_the_errors_as_said), ("family", *ERRORS))
FIRTH = Promise((is_the_same_model, has_finite_intervals), ERRORS)
PROMISES = {
    "assumption": {
        "check": Promise((cures_it, explains_the_share)),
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
        "residuals": LOOK,
    },
    "influential_rows": {
        "check": Promise((cures_it,)),
        "residuals": Promise((sets_those_rows_aside, gives_the_estimates_without)),
    },
    "missing_rows": {
        "check": Promise((), rows=brings_rows_back),
        "fit": Promise((is_the_same_model,), ("impute", "firth", "profile"), brings_rows_back),
    },
    "overlap": {"remedies": Promise((is_the_same_model, compares_the_quoted_choices))},
    "separation": {"check": Promise((cures_it,)), "fit": FIRTH},
    "sign_reversal": {"fit": Promise((gives_the_effect_without,))},
    "suspect_values": {
        "check": Promise(
            (cures_it, gives_the_estimates_without), ("subset",), sets_those_rows_aside
        )
    },
    "too_few_rows": {
        "check": Promise((has_the_fit_it_claims,)),
        "fit": FIRTH,
        "remedies": LOOK,
        "ridge": LOOK,
    },
}
"""By a finding's code and its command's analysis."""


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
def test_commands_do_what_they_say(model):
    before, results = model.check(), {}
    for finding in (each for each in before.findings if each.action):
        promise = PROMISES.get(finding.code, {}).get(finding.action.analysis)
        assert promise, f"No promise is known for {finding.code}: {finding.command}"
        if finding.command not in results:
            results[finding.command] = run(finding.action, model.frame())
        try:
            promise.verify(Trial(model, before, finding, results[finding.command]))
        except AssertionError as error:
            error.add_note(f"{finding.message}\n{finding.advice}")
            raise
