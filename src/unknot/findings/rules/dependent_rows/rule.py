"""Which kinds of dependence to look for, in what order, and what could not be looked for."""

from collections.abc import Iterator
from itertools import chain

from unknot.data.column_names import names_block, names_time
from unknot.diagnostics.ids import FEWEST_REGULAR, few_repeats, names_many_groups, repeated_id
from unknot.diagnostics.intraclass import groups_of
from unknot.diagnostics.panels import Panel, across_groups, panels
from unknot.diagnostics.repeated_units import Unit, alike_within, find_unit
from unknot.diagnostics.row_layout import alike_in_cells, nested_in
from unknot.diagnostics.row_order import (
    Columns,
    Series,
    columns_of,
    find_series,
    has_fractions,
    lag_correlation,
)
from unknot.errors import InputError
from unknot.findings.case import Case
from unknot.findings.evidence import (
    Earlier,
    Evidence,
    Inconclusive,
    NotChecked,
    Remark,
    Sign,
)
from unknot.findings.rules.dependent_rows import units
from unknot.findings.rules.dependent_rows.costs import asked_about
from unknot.findings.rules.dependent_rows.series import (
    in_series,
    is_sorted_by_outcome,
    looks_serial,
)
from unknot.findings.rules.dependent_rows.spatial import in_space, sign_in_space
from unknot.formula.syntax import names_in
from unknot.models.equations import equations
from unknot.models.model import Model, Need
from unknot.models.options import FREQUENCY, HAC
from unknot.models.residuals import has_residuals
from unknot.output.words import counted, listed, p_is, share

SUBJECT = "dependent rows that change an interval"
_SHARE_OF_ALARM = 0.2
"""What each of its tests may spend."""
_PERSISTING = 0.3


def find(case: Case, earlier: Earlier) -> list[Evidence]:
    model = case.model
    if not has_residuals(model) or not len(asked_about(case)):
        return []
    if reason := _why_blind(model):
        return [NotChecked(SUBJECT, reason), *filter(None, [units.few_clusters(case)])]
    try:
        found = next(filter(None, _in_turn(case, columns_of(equations(model)[0]))), None)
    except InputError:
        return [NotChecked(SUBJECT, "as the model cannot be refitted with other errors")]
    return [found] if found else []


def _why_blind(model: Model) -> str:
    if model.source.stream:
        return "as the data are streamed"
    if model.spec.weight_type == FREQUENCY:
        return "as each row counts several cases"
    return "as the fit has errors of its own kind" if model.given else ""


def _in_turn(case: Case, columns: Columns) -> Iterator[Evidence | None]:
    """The surest cause first, and lastly what was not checked."""
    model, alarm = case.model, case.limits.alarm * _SHARE_OF_ALARM
    serial = not (model.clusters or model.survey)
    series = find_series(columns) if serial else None
    testable = series if model.has(Need.MEAN) and not model.design.absorbed else None
    if not model.clusters:
        yield units.duplicates(case, columns)
    if testable and not testable.assumed:
        yield in_series(case, columns, testable, alarm)
        if model.spec.errors == HAC:
            return
    unit, seen_in = _surest_unit(case, columns, alarm)
    within = []
    if model.has(Need.MEAN) and not model.clusters:
        within = list(panels(columns, _fixed_effects(case, columns)))
    has_id = unit and unit.names[-1] not in columns.time_names()
    if serial and not has_id:
        yield units.crossed_units(case, columns, alarm)
    if serial and not (unit and unit.sure and unit.groups.max() >= FEWEST_REGULAR):
        yield _nested_units(case, columns)
    by_unit = unit and units.repeated_units(case, seen_in, unit)
    are_blocks = isinstance(by_unit, units.RepeatedUnits) and by_unit.are_blocks
    if testable and not are_blocks and _are_periods(columns, testable, unit, within):
        yield in_series(case, columns, testable, alarm)
    if unit and unit.sure and (are_blocks or has_id):
        yield by_unit
    yield from (units.serial_within(case, each) for each in within if each.p_value < alarm)
    if serial and not (unit or within):
        yield units.unnamed_units(case, columns, alarm)
    spatial = in_space(case, columns, alarm) if serial else sign_in_space(case, columns)
    if not isinstance(spatial, Sign):
        yield spatial
    if testable and testable.assumed and not testable.sorted_by:
        yield in_series(case, columns, testable, alarm)
    yield by_unit
    yield units.few_clusters(case)
    yield spatial  # By now it can only be a sign.
    if serial and (name := repeated_id(columns)) and "strat" not in name.lower():
        yield units.varying_slopes(case, columns, name)
    if not model.survey:
        yield _shared_values(case, columns, series)
    if serial:
        yield _whole_plots(case, columns)
    if serial and not model.censored and (repeats := few_repeats(columns)):
        name, count = repeats
        yield Sign(f"a few repeats of {name}", f"{counted(count, 'value')} in more than one row")
    only_own = model.origin and {*model.source.names} <= {*model.design.formula.variables}
    if only_own or not model.source.has_all_columns:
        yield NotChecked(SUBJECT, "as the fitted model comes without the data's other columns")
    if model.survey and not model.clusters:
        yield NotChecked(SUBJECT, "as any sampling units of the survey must be named in cluster")
    if serial and not within and model.spec.errors != HAC:
        if not model.has(Need.MEAN):
            yield _untested_series(case, columns, series)
        elif series is None:
            yield NotChecked("autocorrelation", "as the rows are not one series")
        elif looks_serial(columns, series):  # No finding, but no all-clear either.
            yield _in_order(columns, series)


def _are_periods(columns: Columns, series: Series, unit: Unit | None, within: list[Panel]) -> bool:
    """Days or hours are no clusters if residuals persist from the rows of one to the next's."""
    if not series.assumed or is_sorted_by_outcome(columns, series):
        return False
    names = [*(unit.names[-1:] if unit else ()), *(each.name for each in within)]
    periods = (groups_of(columns.values(name)) for name in names if names_time(name))
    return any(across_groups(columns, each) > _PERSISTING for each in periods)


def _shared_values(case: Case, columns: Columns, series: Series | None) -> Sign | None:
    """A column that passes for no id, but groups the file, is a time, or names many groups."""
    formula, limits = case.design.formula, case.limits
    times = [name for name in columns.time_names() if name in formula.variables]
    levels = dict.fromkeys(
        filter(None, [series.sorted_by if series else None, *times]), limits.alpha
    )
    for name in () if case.model.clusters else columns.variables:
        if name not in formula.variables and names_many_groups(columns, name):
            levels.setdefault(name, limits.alarm**2)
    for name, level in levels.items():
        if (formula.outcome and name in names_in(formula.outcome)) or has_fractions(
            columns.values(name)
        ):
            continue
        if found := alike_within(columns, name, level):
            seen = f"intraclass correlation {share(found.icc)}; if they form clusters, allow for it"
            return Sign(f"correlated residuals within each value of {name}", seen)
    return None


def _nested_units(case: Case, columns: Columns) -> Evidence | None:
    """Pseudoreplication, or the whole plots of a split plot in blocks."""
    names, alarm = _plain_factors(case, columns), case.limits.alarm
    found = nested_in(columns, names, alarm * _SHARE_OF_ALARM)
    if not found and (plots := alike_in_cells(columns, names, alarm)):
        found = plots._replace(sure=True) if any(map(names_block, plots.names)) else None
    return found and units.repeated_units(case, columns, found)


def _plain_factors(case: Case, columns: Columns) -> list[str]:
    """Of a linear model, the exposure first."""
    design = case.design
    mains = [at for at in range(len(design.spans)) if at not in design.hierarchy.related]
    factors = [at for at in mains if case.factors_of(at) and not design.term_variables[at][1:]]
    factors.sort(key=lambda at: at not in case.exposure)
    names = design.variables_of(factors) if case.model.family.normal else []
    return [name for name in names if name in columns.variables]


def _whole_plots(case: Case, columns: Columns) -> Sign | None:
    if not (found := alike_in_cells(columns, _plain_factors(case, columns), case.limits.alarm)):
        return None
    return Sign(
        f"correlated residuals within each combination of {listed(found.names)}",
        f"{p_is(found.agreement.p_value)}; an interaction or, in a split plot, the whole plots",
    )


def _in_order(columns: Columns, series: Series) -> Remark:
    r = lag_correlation(columns.residuals[series.order])
    if is_sorted_by_outcome(columns, series):
        return NotChecked("autocorrelation", f"as {series.why_unordered}")
    if lag_correlation(columns.beyond_curve[series.order]) < r / 2:
        return Inconclusive(
            "autocorrelation", f"r = {share(r)}, which may come from a missed curve"
        )
    if series.time:
        return Sign("autocorrelation", f"{share(r)} in the order of {series.time}")
    cause = "they may share what the model lacks, such as a unit, a place or a time"
    if not series.sorted_by:
        cause = "if the rows are in time order, that is autocorrelation"
    return Sign("correlated residuals in neighbouring rows", f"r = {share(r)}; {cause}")


def _surest_unit(case: Case, first: Columns, alarm: float) -> tuple[Unit | None, Columns]:
    """With the residuals that show it, as each equation has its own."""
    exposure = case.design.variables_of(sorted(case.exposure))
    each_equation = chain([first], map(columns_of, equations(case.model)[1:]))
    found = (
        (unit, columns)
        for columns in each_equation
        if (unit := find_unit(columns, alarm / case.model.n_equations, exposure))
    )
    return max(found, key=lambda each: (each[0].sure, each[0].agreement.z), default=(None, first))


def _untested_series(case: Case, columns: Columns, series: Series | None) -> Remark | None:
    """Censored times are not a series, unless the user says that their rows have an order."""
    model = case.model
    if model.censored and not model.spec.time:
        return None
    if series and series.assumed:
        return _in_order(columns, series) if looks_serial(columns, series) else None
    reason = f"as the Durbin-Watson test does not extend to a {model.family.title} model"
    return NotChecked("autocorrelation", reason)


def _fixed_effects(case: Case, columns: Columns) -> list[str]:
    design = case.design
    names = design.variables_of(
        [term for term in range(len(design.spans)) if case.factors_of(term)]
    )
    names += [each.name for each in design.absorbed.factors] if design.absorbed else []
    return [name for name in names if name in columns.variables]
