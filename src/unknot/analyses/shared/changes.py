"""What the remedies that rewrite a formula share: the new model, and before beside after."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from unknot.analyses.fit.function import coefficient_table
from unknot.analyses.fit.text import r2_name
from unknot.analyses.shared.by_column import by_equation, shortened
from unknot.analyses.shared.cautions import cautions
from unknot.analyses.shared.forest import Series, forest
from unknot.analyses.shared.imputation import IMPUTES_AFRESH
from unknot.analyses.shared.results import Analysis, result
from unknot.data.variables import Array
from unknot.findings.actions import action
from unknot.findings.case import Case
from unknot.inference.kinds import infer
from unknot.inference.statistics import fit_measures
from unknot.inference.wald import Estimates
from unknot.models.equations import equations
from unknot.models.model import Model, Need
from unknot.models.theta import mean_log_likelihood
from unknot.output.blocks import Blocks, Chart, pointer, quiet
from unknot.output.finding import Finding
from unknot.output.tables import Column, Columns, Table
from unknot.output.words import apart, capital, fixed, listed, share

MOST_SHOWN = 30
"""Rows of a table that are printed."""
_LONGEST_CALL = 1000


@dataclass(frozen=True, eq=False, repr=False)
class Changed(Analysis):
    """A remedied model. Pass it to any other analysis in place of the data and formula."""

    formula: str = field(kw_only=True)


@dataclass(frozen=True, eq=False)
class Change:
    """Two models on the same rows."""

    before: Case
    after: Case
    label: Callable[[str], str] = str
    """How the new model's labels are shown."""
    centred: bool = False
    """Whether coefficients are matched by place and keep their labels, as their names change."""

    @cached_property
    def coefficients(self) -> Columns:
        return by_equation(self.after.model, self._coefficients)

    def _coefficients(self, after: Model) -> Columns:
        before = equations(self.before.model)[after.equation or 0]
        old, new = infer(before).coefficients, infer(after).coefficients
        earlier = self.before.design.columns
        fitted = self.after.design.reported
        columns = [self.after.design.columns[at] for at in fitted]
        known = {column.name: at for at, column in enumerate(earlier)}
        places = fitted.tolist() if self.centred else [known.get(each.name) for each in columns]
        shown = [earlier[at] for at in fitted] if self.centred else columns
        return {
            "name": [column.name for column in columns],
            **{f"{key}_before": paired(old[key], places) for key in ("estimate", "std_error")},
            **{key: new[key][fitted] for key in ("estimate", "std_error", "ci_low", "ci_high")},
            "label": [self.label(column.label) for column in shown],
        }

    @cached_property
    def vifs(self) -> Columns:
        """For each term of the new model, which may have none."""
        design = self.after.design
        terms = design.formula.terms
        known = {term: at for at, term in enumerate(self.before.design.formula.terms)}
        places = list(map(known.get, terms))
        return {
            "term": list(design.names),
            "essential_vif_before": paired(self.before.inflation.essential, places),
            "essential_vif": self.after.inflation.essential if terms else np.empty(0),
            "vif": self.after.inflation.vif if terms else np.empty(0),
            "label": list(map(self.label, design.labels)),
        }

    def result(
        self,
        kind: str,
        tables: Mapping[str, Columns],
        findings: list[Finding],
        blocks: Callable[[], Blocks],
        facts: Mapping[str, Any],
    ) -> Changed:
        before, after = self.before.model, self.after.model
        facts = {"formula_before": before.design.formula.text, **facts}
        if after.design.outcome:
            tables = {**tables, "coefficients": self.coefficients}
            facts |= {f"{key}_before": value for key, value in compared_measures(before).items()}
            facts |= compared_measures(after)
        new = [each for each in cautions(after) if each not in cautions(before)]
        made = result(kind, after, tables, findings, lambda: [blocks(), new], facts, self._charts)
        return Changed(**vars(made), formula=after.design.formula.text)

    def _charts(self) -> dict[str, Chart]:
        before, after = self.before.model, self.after.model
        if not after.design.outcome:
            return {}
        own = (after.design.columns[at].label for at in after.design.reported)
        shown = self._coefficients(equations(after)[0])["label"]
        figures = by_equation(after, lambda each: infer(each).coefficients)
        changed = Series("after", before if self.centred else after, figures)
        return forest(
            "Estimates before and after",
            [Series("before", before), changed],
            labels=dict(zip(own, shown, strict=True)),
            remark="After centring, zero is the mean." if self.centred else "",
        )

    def table(self) -> Table:
        scale = self.after.model.family.scale
        columns = [
            Column("estimate_before", f"{scale.link_name} before", "estimate"),
            Column("estimate", "after"),
            Column("std_error_before", "SE before"),
            Column("std_error", "after"),
        ]
        shown = Table(self.coefficients, ["label", *columns], most=MOST_SHOWN)
        return shortened(shown, self.after.design)

    def costs(self) -> Blocks:
        """The fit and the estimates that moved, together, since either by itself would mislead."""
        model = self.after.model
        old, new = compared_measures(self.before.model), compared_measures(model)

        def goes(key: str, digits: int, show: Callable[[float, int], str]) -> str:
            return "from {} to {}".format(*apart([old[key], new[key]], digits, show))

        fit = f"Deviance goes {goes('deviance', 1, fixed)}"
        if name := likelihood_name(model):
            ends = [mean_log_likelihood(each.model) for each in (self.before, self.after)]
            fit = "{} goes from {} to {}".format(capital(name), *apart(ends, 1, fixed))
        elif model.family.normal:
            key = "within_r2" if model.design.absorbed else "r2"
            fit = f"{capital(fit_name(model))} goes {goes(key, 2, share)}"
        overdispersed = self.before.overdispersed or self.after.overdispersed
        if np.isfinite([old["aic"], new["aic"]]).all() and not overdispersed:
            fit += f", and AIC {goes('aic', 1, fixed)}"
        note = widened_note(self.after, "changes are judged") if self.after.overdispersed else None
        return [f"{fit}.", self._moves(), quiet(note)]

    def _moves(self) -> str | None:
        design, table = self.after.design, self.coefficients
        was, now = table["estimate_before"], table["estimate"]
        is_slope = np.resize(design.reported > 0, len(was))  # An intercept means something new.
        changes = now - np.where(np.isfinite(was) & is_slope, was, np.nan)
        moved = beyond_margin(changes, coefficient_table(self.after.judged))
        shifts = [
            "{} ({} to {})".format(table["label"][at], *apart([was[at], now[at]]))
            for at in np.flatnonzero(moved)
        ]
        said = f"Moved by more than the new margin of error: {listed(shifts, most=5)}."
        return said if shifts else None


def compared_measures(model: Model) -> dict[str, float]:
    """There is no AIC where the model's kind of inference rules out comparing fits by it."""
    measures = fit_measures(model)
    aic = measures["aic"] if infer(model).uses_deviance else np.nan
    keys = ("r2", "within_r2", "adj_r2", "sigma", "deviance")
    return {key: measures[key] for key in keys if key in measures} | {"aic": aic}


def likelihood_name(model: Model) -> str | None:
    """What a fit is told by, where it has no deviance that a reader could set against another's."""
    if not (model.family.joint or model.family.theta):
        return None
    return "log partial likelihood" if model.censored else "log-likelihood"


def fit_name(model: Model) -> str:
    if model.design.absorbed:
        return "within R²"
    return r2_name(model) if model.family.normal else model.family.measure.name


def paired(values: Any, places: Sequence[int | None]) -> Any:
    """The values at some places, and NaN where there is no place."""
    return np.append(values, np.nan)[[-1 if at is None else at for at in places]]


def vif_columns(key: str, before: bool = True) -> list[Column]:
    if not before:
        return [Column(key, "VIF")]
    return [Column(f"{key}_before", "VIF before"), Column(key, "after")]


def beyond_margin(changes: Array, new: Estimates) -> Array:
    """Whether each coefficient came from so far that its new interval leaves out the old value."""
    with np.errstate(invalid="ignore"):
        old = new["estimate"] - changes
    return (old < new["ci_low"]) | (old > new["ci_high"])


def widened_note(case: Case, verdicts: str) -> str:
    return (
        f"As the outcome is overdispersed, {verdicts} by {case.judged.family.title} errors. The "
        f"tables keep the {case.model.family.title} model's own."
    )


def next_step(model: Model) -> Blocks:
    """The call that runs the new formula, and a caveat if it would then use more rows."""
    formula = model.design.formula
    if not (model.has(Need.FORMULA) and formula.terms):
        return []
    call = action(model, "fit" if model.design.outcome else "vif")
    if len(str(call)) > _LONGEST_CALL:
        return [pointer("The new formula is in .formula, and in the facts of --format json.")]
    freed = [n for n in model.missing if n in model.source.names and n not in formula.variables]
    caveat = (
        "Before and after use the same rows. That call also takes in rows that lack only "
        f"{listed(freed, 'or')}, so its figures may differ."
    )
    afresh = IMPUTES_AFRESH if model.completed else None
    return ["To use it:", call, quiet(caveat if freed else None, afresh)]
