"""Table 2: each predictor's crude and adjusted effects, laid out as a journal prints them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, groupby
from typing import Any, NamedTuple

from unknot.analyses.report.comparisons import is_interaction
from unknot.analyses.report.counts import Counts, Tallies, tallies
from unknot.analyses.report.estimates import Comparison, Effects, Entry, Figure
from unknot.analyses.report.naming import (
    categories,
    fitted_within,
    in_a_list,
    is_ordered,
    measure,
    outcome_name,
)
from unknot.analyses.shared.forest import AT_ZERO
from unknot.analyses.shared.results import columns_of
from unknot.inference.description import allowed_for
from unknot.inference.kinds import infer
from unknot.models.model import Model
from unknot.output.cells import REFERENCE, Figures, out_of, with_interval
from unknot.output.tables import Column, Columns, Role, Spanner, Table
from unknot.output.words import capital, counted, exact_percent, fixed, journal_p, listed, p_is

NOT_ESTIMABLE = Figures("Not estimable")
_MOST_INTERACTIONS = 8


class _Line(NamedTuple):
    role: Role
    label: str
    size: Figures | None = None
    crude: Figures | None = None
    adjusted: Figures | None = None
    p_value: float | None = None


@dataclass(frozen=True, eq=False)
class TableTwo:
    effects: Effects
    number: int = 2
    """It is 1 where there are no rows to describe."""

    @property
    def name(self) -> str:
        return f"Table {self.number}"

    @cached_property
    def counts(self) -> Tallies:
        nodes = [each.node for each in self.effects.entries if each.node is not None]
        return tallies(self.effects.model, nodes)

    def levels(self, entry: Entry) -> Mapping[str, Counts]:
        return {} if entry.node is None else self.counts.levels.get(entry.node, {})

    @cached_property
    def entries(self) -> list[Entry]:
        """A number that has two values, one apart, is shown by its levels as a factor is."""
        return [self._by_level(each) for each in self.effects.entries]

    @property
    def asked(self) -> list[Entry]:
        """The exposures. A product that is left as a coefficient only goes with its variables."""
        found = [each for each in self.entries if self.effects.is_asked(each)]
        plain = [each for each in found if not each.at_zero]
        return plain or found[:1]

    def cell(self, entry: Entry, figure: Figure) -> Figures:
        if not math.isfinite(figure.estimate):
            return NOT_ESTIMABLE
        scale = self.effects.model.family.scale
        estimate, low, high = (float(scale(each)) for each in figure[:3])
        figures = (one for each in entry.comparisons for one in (*each.crude, *each.adjusted))
        widths = (each.ci_high - each.ci_low for each in figures if each.ci_high > each.ci_low)
        return with_interval(estimate, low, high, scale.is_ratio, min(widths, default=math.inf))

    def _by_level(self, entry: Entry) -> Entry:
        levels = list(self.levels(entry))
        if entry.reference or len(levels) != 2 or len(entry.comparisons) != 1:
            return entry
        is_factor = entry.node in self.effects.model.design.factors
        if is_factor or float(levels[1]) - float(levels[0]) != 1:
            return entry
        comparisons = [entry.comparisons[0]._replace(level=levels[1])]
        return replace(entry, comparisons=comparisons, reference=levels[0])

    def figures(self) -> Columns:
        """Unrounded, on the scale of the effect, with a row for each effect shown."""
        model, rows = self.effects.model, []
        for equation, category in enumerate(categories(model)):
            for entry in self.entries:
                for each in entry.comparisons:
                    row: dict[str, Any] = {"outcome": category} if category else {}
                    row |= {"predictor": entry.label, "level": each.level}
                    row |= {"reference": entry.reference, "at": each.at}
                    row |= _unrounded(model, "crude_", each.crude[equation] if each.crude else None)
                    rows.append(row | _unrounded(model, "", each.adjusted[equation]))
        return columns_of(rows)

    def table(self, caveats: Sequence[str] = ()) -> Table:
        effects, model = self.effects, self.effects.model
        lines: list[_Line] = []
        for equation, category in enumerate(categories(model)):
            if category:
                lines.append(
                    _Line("heading", f"{outcome_name(model, effects.named.in_tables)}: {category}")
                )
            lines += [line for each in self.entries for line in self._lines(each, equation)]
        data = dict(zip(_Line._fields, zip(*lines, strict=True), strict=True))
        heading = f"{capital(measure(model))} ({exact_percent(model.spec.level)} CI)"
        adjusted = [Column("adjusted", heading), Column("p_value", "p", "p")]
        columns: list[Column | Spanner] = [Column("label", "Predictor")]
        if any(data["size"]):
            columns.append(Column("size", self._count_heading()))
        if effects.has_crude:
            columns += [Spanner("Crude", [Column("crude", heading)]), Spanner("Adjusted", adjusted)]
        else:
            columns += adjusted
        notes = [" ".join(self._how_to_read()), " ".join(self._tests()), *caveats]
        caption = self.caption()
        return Table(
            data, columns, caption=caption, notes=notes, roles=data["role"], number=self.number
        )

    def caption(self) -> str:
        model, named = self.effects.model, self.effects.named
        which = "Crude and adjusted " if self.effects.has_crude else ""
        link = "in" if measure(model).endswith("difference") else "for"
        higher = "a higher category of " if is_ordered(model) else ""
        outcome = outcome_name(model, named, unit=True)
        return capital(f"{which}{measure(model)}s {link} {higher}{outcome}")

    def _count_heading(self) -> str:
        outcome = self.effects.model.design.outcome
        if not self.counts.total.events:
            return "n"
        if outcome and outcome.survival and outcome.survival.parts.start is not None:
            return "Events / periods"
        return "Events / trials" if outcome and outcome.trials else "Events / n"

    def _lines(self, entry: Entry, equation: int) -> Iterator[_Line]:
        levels, title = self.levels(entry), entry.label

        def count(found: Counts | None) -> Figures | None:
            if found is None:
                return None
            return (
                out_of(found.events[equation], found.n)
                if found.events
                else Figures(fixed(found.n, 0))
            )

        def line(role: Role, label: str, found: Counts | None, each: Comparison) -> _Line:
            crude = self.cell(entry, each.crude[equation]) if each.crude else None
            adjusted = each.adjusted[equation]
            p_value = adjusted.p_value if math.isfinite(adjusted.p_value) else None
            return _Line(role, label, count(found), crude, self.cell(entry, adjusted), p_value)

        if len(entry.comparisons) == 1 and not (entry.reference or entry.moderated):
            yield line("plain", title, self.counts.total, entry.comparisons[0])
            return
        unlisted = None if entry.comparisons else Figures("Not shown")
        total = None if levels else self.counts.total
        yield _Line("plain", title, count(total), None, unlisted, self._overall(entry))
        groups = []
        for level, own in groupby(entry.comparisons, lambda each: each.level):
            if not entry.moderated:
                groups.append([line("level", level, levels.get(level), each) for each in own])
                continue
            above = [_Line("level", level, count(levels.get(level)))] if level else []
            role: Role = "sublevel" if level else "level"
            groups.append(above + [line(role, f"At {each.at}", None, each) for each in own])
        if entry.reference:
            crude = REFERENCE if entry.comparisons[0].crude else None
            size = count(levels.get(entry.reference))
            groups.insert(
                entry.reference_at, [_Line("level", entry.reference, size, crude, REFERENCE)]
            )
        yield from chain(*groups)

    def _overall(self, entry: Entry) -> float | None:
        """A test of a factor of several levels, or of a curve, that is in no interaction."""
        design = self.effects.model.design
        is_apart = not (entry.moderated or entry.at_zero) and self.effects.model.n_equations == 1
        if not (is_apart and entry.comparisons and design.df[entry.terms].sum() > 1):
            return None
        p_value = self.effects.overall_p_value(entry)
        return p_value if math.isfinite(p_value) else None

    def _how_to_read(self) -> Iterator[str]:
        effects, model, entries = self.effects, self.effects.model, self.entries
        yield "CI, confidence interval."
        moderated = any(each.moderated for each in entries)
        if effects.has_crude:
            unless = ", or with only what it interacts with" if moderated else ""
            yield f"Crude: each predictor alone{unless}, in the same observations."
            if not model.base.constant:
                yield "Unlike the adjusted model, the crude ones have an intercept."
            yield "Adjusted: for all the other predictors."
        elif len(entries) > 1:
            yield "All the effects are from one model."
        if within := listed(fitted_within(model, effects.named.in_prose)):
            yield f"{'Every' if effects.has_crude else 'The'} model has {within}."
        slopes = [each for each in entries if each.comparisons and not each.reference]
        if unstated := [each for each in slopes if not each.label.endswith(each.step)]:
            chosen = ", unless stated" if len(unstated) < len(slopes) else ""
            yield f"Effects of continuous predictors are per unit{chosen}."
        if curves := [each.name for each in entries if each.curved]:
            yield (
                f"A curve was fitted for {in_a_list(curves)}, so some values are compared with a "
                "central one."
            )
        if any(each.at_zero and each.comparisons for each in entries):
            yield AT_ZERO
        if any(not each.comparisons for each in entries):
            yield "Not shown: a term with too many coefficients, or with those of a spline."
        if effects.left_out:
            yield f"The model has {counted(effects.left_out, 'more term')}, listed in the appendix."
        if model.spec.robust:
            yield f"Intervals and p-values allow for {allowed_for(model)}."
        if model.design.formula.weights and not model.counted:
            yield "Effects are weighted, and counts are not."
        if model.completed:
            yield "Effects are pooled over the imputations; a level's count is of observed values."

    def _tests(self) -> Iterator[str]:
        model, named = self.effects.model, self.effects.named.in_prose
        design, inference = model.design, infer(model)
        if any(self._overall(each) is not None for each in self.entries):
            yield f"Beside a name, p is for the predictor as a whole ({inference.test_name} test)."
        moderated = {
            at for each in self.entries if each.moderated or each.at_zero for at in each.terms
        }
        joined = [at for at in sorted(moderated) if is_interaction(design, at)]
        tests = (
            f"{' × '.join(map(named.variable, design.term_variables[at]))}, {p_is(p, journal_p)}"
            for at in joined[:_MOST_INTERACTIONS]
            if math.isfinite(p := inference.type_ii_test(at).p_value)
        )
        if said := "; ".join(tests):
            yield f"Interaction ({inference.test_name} test): {said}."


def _unrounded(model: Model, prefix: str, figure: Figure | None) -> dict[str, float]:
    estimate, low, high, p_value = figure or [math.nan] * 4
    ends = {"effect": estimate, "ci_low": low, "ci_high": high}
    scaled = {key: float(model.family.scale(value)) for key, value in ends.items()}
    return {prefix + key: value for key, value in (scaled | {"p_value": p_value}).items()}
