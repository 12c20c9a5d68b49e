"""Each coefficient in a sentence that stays true when there are interactions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from unknot.analyses.shared.predictions import compared_label
from unknot.data.variables import Array
from unknot.design.design import Design
from unknot.formula.functions import BASES, ELEMENTWISE, options, subject
from unknot.formula.powers import powers
from unknot.formula.syntax import Call, Name, Node, bare, names_in, unquoted
from unknot.inference.kinds import infer
from unknot.models.equations import equations
from unknot.models.families.family import EffectScale
from unknot.models.model import Model, Need
from unknot.models.rows import ranges
from unknot.output.words import capital, effects, exact_percent, listed, plain

_Ranges = Mapping[Node, Array]


def sentences(model: Model) -> list[str]:
    """One for each fitted column, in each equation."""
    design, spans = model.design, _ranges(model)
    two_valued = _two_valued(model, spans)
    wordings = (_Wording(each, design, spans, two_valued) for each in equations(model))
    return [wording.sentence(at) for wording in wordings for at in design.reported.tolist()]


@dataclass(frozen=True, eq=False)
class _Wording:
    model: Model
    design: Design
    ranges: _Ranges
    two_valued: set[Node]

    @property
    def scale(self) -> EffectScale:
        return self.model.family.scale

    @cached_property
    def sharing(self) -> dict[Node, list[Node]]:
        """For each part, the others that are made from any of its variables."""
        users: dict[str, list[Node]] = {}
        for part in self.design.formula.parts:
            for name in names_in(part):
                users.setdefault(name, []).append(part)
        return {
            part: [other for name in names_in(part) for other in users[name] if other != part]
            for part in self.design.formula.parts
        }

    @cached_property
    def outcome(self) -> str:
        what = compared_label(self.model)
        if self.scale.is_ratio:
            return f"the {self.scale.quantity} of {what}"
        assert self.design.outcome
        return f"the probability of {what}" if self.design.outcome.event else what

    def sentence(self, at: int) -> str:
        design = self.design
        column = design.columns[at]
        if not np.isfinite(infer(self.model).coefficients["estimate"][at]):
            return f"{column.label} has no finite, unique estimate in these data."
        if not at:
            return self._baseline(at, [], design.formula.parts)
        term = design.formula.terms[column.term]
        cell = dict(column.cell)
        if curved := [part for part in term.parts if self._is_piece(part)]:
            return (
                f"{column.label} is one piece of the effect of {listed(names_in(*curved))}, and "
                "cannot be read alone."
            )
        # A factor that keeps its first level in this term picks out rows; it compares nothing.
        cells = [design.columns[each].cell for each in design.spans[column.term]]
        whole = {factor for each in cells for factor, level in each if not level}
        if whole and all(any(level for f, level in each if f in whole) for each in cells):
            amount = self._amount(at, 1, EffectScale())  # Stata's # leaves out a cell, not a level.
            return f"The coefficient of {column.label}, against the reference cell, is {amount}."
        within = sorted(f"{factor.title} is {factor.names[cell[factor]]}" for factor in whole)
        moving = [part for part in term.parts if design.factors.get(part) not in whole]
        moving.sort(key=lambda part: part in design.factors)
        if not moving:
            others = [part for part in design.formula.parts if part not in term.parts]
            return self._baseline(at, within, others)
        containing = (design.formula.terms[each] for each in design.containing[column.term])
        others = [part for each in containing for part in each.parts]
        zero = [part for part in dict.fromkeys(others) if part not in term.parts]
        zero += [part for part in moving if self.sharing[part]]
        zero = [part for part in zero if not self._is_power(part, zero)]
        where = listed([*within, *map(self._zero, zero)])
        claim = self._claim(at, moving)
        said = f"Where {where}, {claim}." if where else f"{capital(claim)}."
        return said + self._extrapolation(zero)

    def _is_power(self, part: Node, of: Sequence[Node]) -> bool:
        bases = powers(part)
        return len(bases) == 1 and any(bases[each] > 1 for each in of)

    def _is_piece(self, part: Node) -> bool:
        """Whether it cannot move alone. x beside its own powers can, for an instant, at zero."""
        return _is_basis(part) or not all(self._is_power(o, [part]) for o in self.sharing[part])

    def _claim(self, at: int, moving: Sequence[Node]) -> str:
        cell = dict(self.design.columns[at].cell)

        def step(part: Node) -> tuple[str, float]:
            if factor := self.design.factors.get(part):
                return f"{factor.title} = {factor.names[cell[factor]]} (vs {factor.names[0]})", 1
            if part in self.two_valued:
                low, high = map(plain, self.ranges[part])
                return f"{_title(part)} = {high} (vs {low})", 1
            return _step(part)

        steps, sizes = zip(*map(step, moving), strict=True)
        amount = self._amount(at, float(np.prod(sizes)), self.scale)
        ratio = self.scale.is_ratio
        if len(moving) == 1 and self.sharing[moving[0]]:
            measure = self.scale.name if ratio else f"slope of {self.outcome}"
            return f"the {measure} for {steps[0]} is {amount}; it differs along the curve"
        if len(moving) == 1 and ratio:
            return f"{steps[0]} goes with {self.outcome} multiplied by {amount}"
        if len(moving) == 1:
            return f"{steps[0]} goes with a difference in {self.outcome} of {amount}"
        measure = self.scale.name if ratio else f"difference in {self.outcome}"
        changed = f"the {measure} for {steps[0]}"
        if len(moving) > 2:
            changed = f"the interaction of {listed(steps[:-1])}"
        return f"{changed} {'is multiplied' if ratio else 'changes'} by {amount} with {steps[-1]}"

    def _amount(self, at: int, size: float, scale: EffectScale) -> str:
        table = infer(self.model).coefficients
        figures = size * np.array([table[key][at] for key in ("estimate", "ci_low", "ci_high")])
        estimate, low, high = effects(scale(figures).tolist())
        if np.isnan(table["ci_low"][at]):
            return estimate
        return f"{estimate} ({exact_percent(self.model.spec.level)} CI {low} to {high})"

    def _baseline(self, at: int, within: list[str], zero: Sequence[Node]) -> str:
        zero = [part for part in zero if not self._is_power(part, zero)]
        rest = list(map(self._zero, zero))
        if len(rest) > 3:
            which = "every other" if within else "every"
            rest = [f"{which} predictor is 0 or at its reference level"]
        if self.design.formula.offsets:
            rest.append("the offset is 0")
        where = listed([*within, *rest])
        verb = "is expected to be"
        if self.scale.is_ratio:
            verb = "are" if self.scale.quantity == "odds" else "is"
        claim = f"{self.outcome} {verb} {self._amount(at, 1, self.scale)}"
        return f"{f'Where {where}' if where else 'Overall'}, {claim}.{self._extrapolation(zero)}"

    def _zero(self, part: Node) -> str:
        if factor := self.design.factors.get(part):
            return f"{factor.title} is {factor.names[0]}"
        match bare(part):
            case Call("center" | "scale") as call if options(call).get("center", True):
                return f"{_title(subject(call))} is at its mean"
        return f"every column of {part} is 0" if _is_basis(part) else f"{_title(part)} is 0"

    def _extrapolation(self, zero: Sequence[Node]) -> str:
        ranges = {_title(part): self.ranges[part] for part in zero if part in self.ranges}
        far = [
            f"{title} ({plain(low, 4)} to {plain(high, 4)})"
            for title, (low, high) in ranges.items()
            if not low <= 0 <= high
        ]
        names = listed(far, most=2)
        said = f" Zero is outside the range of {names}, so this describes no real row."
        return said if far else ""


def _is_basis(part: Node) -> bool:
    return isinstance(part, Call) and part.function in BASES


def _title(part: Node) -> str:
    return unquoted(bare(part))


def _step(part: Node) -> tuple[str, float]:
    """A change that people can picture, and its size in units of the part."""
    match bare(part):
        case Call("log" | "log2" | "log10" as function) as call if "base" not in options(call):
            return f"each doubling of {_title(subject(call))}", float(ELEMENTWISE[function](2))
        case Call("scale") as call if not options(call):
            return f"each extra SD of {_title(subject(call))}", 1
        case Call("center") as call:
            part = subject(call)
    return f"each extra unit of {_title(part)}", 1


def _ranges(model: Model) -> _Ranges:
    """The least and greatest value of each numeric part, in the model's rows."""
    design = model.design
    parts = [p for p in design.formula.parts if p not in design.factors and not _is_basis(p)]
    return dict(zip(parts, ranges(model, parts), strict=True)) if model.has(Need.ROWS) else {}


def _two_valued(model: Model, spans: _Ranges) -> set[Node]:
    """The variables coded 0 and 1, or 1 and 2. No others have so large a variance for the range."""
    root = model.base.root
    found = set[Node]()
    for term, at in zip(model.design.formula.terms, model.design.firsts, strict=True):
        part, *others = term.parts
        if not others and isinstance(part, Name) and part in spans:
            low, high = spans[part]
            mean = root[0, at] / root[0, 0]
            variance = (model.base.overall_deviations[at] / root[0, 0]) ** 2
            if high - low == 1 and variance > (mean - low) * (high - mean) * (1 - 1e-9):
                found.add(part)
    return found
