"""Rows that are copies or belong to one unit, and clusters that are too few."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from unknot.diagnostics.histories import recurrences
from unknot.diagnostics.intraclass import (
    NOTABLE,
    Agreement,
    agreement,
    cells_of,
    groups_of,
    is_constant_in,
    scaled,
)
from unknot.diagnostics.panels import Panel, crossed_keys
from unknot.diagnostics.repeated_rows import repeated_rows
from unknot.diagnostics.repeated_units import Unit
from unknot.diagnostics.row_layout import runs_of_time
from unknot.diagnostics.row_order import Columns, has_fractions
from unknot.findings.case import Case
from unknot.findings.evidence import Evidence, Sign
from unknot.findings.rules.dependent_rows.costs import (
    MOST_REFITTED,
    WIDER,
    Dependence,
    IntervalChange,
    asked_about,
    by_variance,
    costs_of,
    severity_of,
    under,
    widening_under,
)
from unknot.findings.rules.dependent_rows.fixed_effects import FEWEST_UNITS, Within, within_units
from unknot.findings.shifts import changes_conclusion
from unknot.formula.syntax import names_in
from unknot.inference.description import unit_count
from unknot.inference.few_clusters import FEW_CLUSTERS, thin_columns, why_uncorrectable
from unknot.models.equations import category_of
from unknot.models.model import Model
from unknot.models.options import HAC
from unknot.models.rows import leaving_out
from unknot.models.spec import Uncertainty
from unknot.models.ways import way_of
from unknot.output.words import listed, share

_AGREEING = 0.2
"""An intraclass correlation that is worth a word where no one coefficient shows its cost."""
_FAINT = 0.01
"""One at which an interval that is wider only by its degrees of freedom shows no dependence."""
_ALIKE = 0.5
"""One at which other tests must allow for it, whatever it does to the exposure."""
_NOT_WIDER = "clustering by it widens no interval in question"
_NO_WIDER_THAN_ROBUST = "clustered errors are hardly wider than robust ones"
_AS_WIDE = 1.07
_IF_CLUSTERS = "if they form clusters, allow for it"
_CLEARLY_WIDER = 1.4
_FEW_EXPOSED = 10
"""Effective clusters, below which an exposure's error is worth correcting."""
_MOSTLY_SINGLE = 0.8
"""Units for each row, from which few rows could leak between folds."""


@dataclass(frozen=True, eq=False)
class RepeatedUnits(Dependence):
    units: int
    unit: Unit
    within: Within | None
    one_outcome: bool
    """Whether the outcome is constant within each unit."""
    category: str | None
    """The one whose residuals agree, if each has its own."""
    recurrences: int
    """The units that have the event in more than one interval."""
    by_variance: float | None
    """How much robust errors alone widen the interval, if that is most of the widening."""

    @property
    def are_blocks(self) -> bool:
        return bool(self.within and self.within.is_advised)

    @property
    def is_beyond_errors(self) -> bool:
        return self.one_outcome and self.units < FEWEST_UNITS


@dataclass(frozen=True)
class UnnamedUnits(Evidence):
    """A panel whose units show only in a time that starts again."""

    units: int
    agreement: Agreement


@dataclass(frozen=True, eq=False)
class SerialWithinUnits(Dependence):
    panel: Panel


@dataclass(frozen=True, eq=False)
class Duplicates(Dependence):
    copies: list[int]


@dataclass(frozen=True, eq=False)
class FewClusters(Dependence):
    effective: float | None
    """How many clusters the coefficient rests on, if that is far fewer than there are."""


def duplicates(case: Case, columns: Columns) -> Duplicates | None:
    model = case.model
    copies = model.source.whole.rows[columns.positions[repeated_rows(columns)]].tolist()
    if not copies or (rest := leaving_out(model, copies)) is None:
        return None
    costs = costs_of(case, rest)
    # A few copies widen every interval a little, and some one of many by more.
    matters = case.exposure or model.n / rest.n >= WIDER**2
    severity = severity_of(case, costs[0]) if matters else None
    return Duplicates(costs, rest, {}, copies, severity=severity or "note")


def repeated_units(case: Case, columns: Columns, unit: Unit) -> RepeatedUnits | Sign | None:
    model, ways = case.model, [way_of(unit.names)]
    if model.clusters:
        own = model.clusters.of(model.source.whole)[columns.positions]
        nests = cells_of(own, unit.groups).max() + 1 == len(np.unique(own))
        if model.survey or model.clusters.ways or (nests and not unit.named):
            return None
        ways = ways if nests else [*model.spec.ways, *ways]
    advised, options = _clustered(case, ways)
    costs = costs_of(case, advised)
    severity = severity_of(case, costs[0])
    # In an interaction, the exposure's effects are no one coefficient's.
    moderated = not (model.clusters or all(map(case.has_contrasts, case.exposure)))
    if case.exposure and unit.agreement.icc >= _AGREEING and severity != "serious":
        severity = "caution" if moderated else severity or "note"
    recurring = recurrences(model, unit.groups)
    if recurring:
        severity = severity or "note"
    elif not unit.sure:
        severity = "caution" if costs[0].is_lost(case.limits.alpha) else None
    count = int(unit.groups.max()) + 1 if ways[1:] else unit_count(advised)
    if severity and case.goal == "predict" and count > _MOSTLY_SINGLE * model.n:
        severity = "note"
    is_costly = severity in ("serious", "caution") and costs[0].widening >= _CLEARLY_WIDER
    is_costly |= severity == "serious"
    if severity and not recurring and _adds_nothing(case, unit, costs[0]):
        return Sign(f"rows that share a value of {listed(unit.names)}", _NO_WIDER_THAN_ROBUST)
    alone = by_variance(case, costs[0]) if is_costly and model.family.normal else None
    if severity == "serious" and (count < FEWEST_UNITS or alone):
        severity = "caution"
    is_second = model.clusters or model.spec.errors == HAC
    if severity is None or (is_second and (severity == "note" or count < FEW_CLUSTERS / 2)):
        return None
    if unit.sure and unit.agreement.icc < _FAINT and costs[0].error_ratio < WIDER and not recurring:
        severity = "note"
    is_slight = severity == "note" and unit.agreement.icc < _AGREEING and not recurring
    if is_slight and all(each.widening <= 1 for each in costs):
        return Sign(f"rows that share a value of {listed(unit.names)}", _NOT_WIDER)
    if case.goal == "predict" and unit.agreement.icc < NOTABLE and not recurring:
        return Sign(f"rows that share a value of {listed(unit.names)}", _IF_CLUSTERS)
    is_plain = unit.agreement.icc >= _ALIKE and count >= FEW_CLUSTERS / 2
    within = within_units(case, columns, advised, unit, costs[0])
    if not within and costs[0].widening < 1 and unit.names[-1] in columns.time_names():
        # Narrower errors by time would hide any dependence within the units that it crosses.
        return Sign(
            f"correlated residuals at each {unit.names[-1]}", "the rows may be several series"
        )
    if within and case.exposure and severity == "note":
        decides = changes_conclusion(costs[0].after, within.estimates, case.limits.alpha)
        severity = "caution" if decides else severity
    outcome = names_in(case.design.outcome.node) if case.design.outcome else []
    measured = [columns.values(name) for name in outcome if name in columns.variables]
    found = RepeatedUnits(
        costs,
        advised,
        options,
        count,
        unit,
        within,
        bool(measured) and all(is_constant_in(each, unit.groups) for each in measured),
        category_of(columns.model),
        recurring,
        alone,
        severity=severity,
        variables=list(unit.names),
        robust=None if severity == "note" and not is_plain else advised,
    )
    return replace(found, severity="caution", robust=None) if found.is_beyond_errors else found


def _adds_nothing(case: Case, unit: Unit, cost: IntervalChange) -> bool:
    """Whether the widening is that of robust errors, and has another finding or needs none."""
    model = case.model
    if not (case.overdispersed or case.goal == "predict"):
        return False
    if unit.agreement.icc >= _AGREEING or model.spec.robust or model.n > MOST_REFITTED:
        return False
    if not cost.widening >= WIDER:
        return False
    return cost.widening < _AS_WIDE * widening_under(cost, under(model, {"errors": "HC1"}))


def varying_slopes(case: Case, columns: Columns, name: str) -> RepeatedUnits | Sign | None:
    """An id whose residuals do not agree still widens an interval, if effects differ by it."""
    groups = groups_of(columns.values(name))
    if groups.max() >= FEW_CLUSTERS and case.model.n <= MOST_REFITTED:
        unit = Unit((name,), groups, agreement(scaled(columns.residuals), groups), True, True)
        found = repeated_units(case, columns, unit)
        if isinstance(found, RepeatedUnits) and found.costs[0].error_ratio >= _CLEARLY_WIDER:
            robust = under(case.model, {"errors": "HC1"})
            if found.costs[0].widening >= _CLEARLY_WIDER * widening_under(found.costs[0], robust):
                return found
    return Sign(f"rows that share a value of {name}", _IF_CLUSTERS)


def unnamed_units(case: Case, columns: Columns, alarm: float) -> Evidence | None:
    """A column of the model may number the runs, though it did not pass for an id."""
    for time, groups in runs_of_time(columns):
        found = agreement(scaled(columns.beyond_curve), groups)
        if not (found.p_value < alarm and found.icc >= _AGREEING):
            continue
        for name in columns.variables:
            own = groups_of(values := columns.values(name))
            if (
                not has_fractions(values)
                and own.max() == groups[-1]
                and is_constant_in(own, groups)
            ):
                return repeated_units(case, columns, Unit((name,), own, found, True, True))
        return UnnamedUnits(int(groups[-1]) + 1, found, severity="caution", variables=[time])
    return None


def crossed_units(case: Case, columns: Columns, alarm: float) -> Evidence | None:
    """A panel whose units are named by several columns together."""
    if not (keys := next(crossed_keys(columns), None)):
        return None
    found = agreement(scaled(columns.beyond_curve), keys[1])
    if not (found.p_value < alarm and found.icc >= NOTABLE):
        return None
    return repeated_units(case, columns, Unit(*keys, found, named=True, sure=True))


def serial_within(case: Case, panel: Panel) -> SerialWithinUnits | Sign | None:
    """Errors that are clustered by a factor say nothing of that factor's own effects."""
    own = case.design.terms_with([panel.name])
    asked = np.setdiff1d(asked_about(case), case.design.columns_of(own))
    if not (len(asked) and case.exposure.isdisjoint(own)):
        seen = f"{share(panel.autocorrelation)} from one {panel.time} to the next"
        return Sign(f"autocorrelation within {panel.name}", seen)
    advised, options = _clustered(case, [way_of([panel.name])])
    costs = costs_of(case, advised, asked)
    if not (severity := severity_of(case, costs[0])):
        return None
    robust = None if severity == "note" else advised
    return SerialWithinUnits(
        costs, advised, options, panel, severity=severity, variables=[panel.name], robust=robust
    )


def few_clusters(case: Case) -> FewClusters | None:
    """Clustered errors that rest on too few clusters to go without a correction."""
    model = case.model
    if model.spec.uncertainty is not Uncertainty.CLUSTERS or not _is_correctable(model):
        return None
    thin = thin_columns(model, _FEW_EXPOSED) if case.exposure else thin_columns(model)
    asked = asked_about(case)
    if unit_count(model) >= FEW_CLUSTERS:
        asked = asked[np.isin(asked, [*thin])]
    if not len(asked):
        return None
    options = {"errors": "HC2"}
    advised = under(model, options)
    costs = costs_of(case, advised, asked)
    cost = costs[0]
    if (severity := severity_of(case, cost)) is None or severity == "note":
        return None
    if not cost.is_lost(case.limits.alpha):
        severity = "caution" if cost.place in thin else "note"
    variables = case.design.variables_of([case.design.columns[cost.place].term])
    effective = thin.get(cost.place)
    return FewClusters(costs, advised, options, effective, severity=severity, variables=variables)


def _is_correctable(model: Model) -> bool:
    """Under unequal weights vcovCL's correction can be far too large, so no verdict rests on it."""
    return not (model.survey or model.design.weighted or why_uncorrectable(model))


def _clustered(case: Case, ways: list[str]) -> tuple[Model, dict[str, Any]]:
    """The model with clustered errors, corrected if the clusters are few, and their options.

    They are few too if the exposure varies in only a few.
    """
    model = case.model
    options: dict[str, Any] = dict.fromkeys(["errors", "lags", "firth", "profile"])
    options["cluster"] = ways[0] if len(ways) == 1 else ways
    advised = under(model, options)
    exposed = case.design.columns_of(sorted(case.exposure)).tolist()
    if _is_correctable(advised) and (
        unit_count(advised) < FEW_CLUSTERS
        or (exposed and thin_columns(advised, _FEW_EXPOSED).keys() & {*exposed})
    ):
        options["errors"] = "HC2"
        advised = under(advised, options)
    return advised, options
