"""A formula bound to data: its outcome, terms and offsets."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from unknot.data.source import Source
from unknot.errors import InputError
from unknot.formula.absorbed import absorbed_factors, extended, sides
from unknot.formula.algebra import Algebra, places
from unknot.formula.dot import unusable
from unknot.formula.functions import required_names
from unknot.formula.grammar import DOT, parse
from unknot.formula.names import bind_outcome, refuse_unquoted, shadowed
from unknot.formula.survival import is_strata, surv_in
from unknot.formula.syntax import Call, Chain, Name, Node, names_in, walk
from unknot.notes import Note
from unknot.output.words import listed


@dataclass(frozen=True)
class Term:
    """One part, such as `x` or `log(x)`, or the interaction of several."""

    parts: tuple[Node, ...]
    stata: bool = False
    """Whether it was written with #, which leaves out a base cell where R's : would not."""

    @cached_property
    def name(self) -> str:
        return ":".join(map(str, self.parts))


@dataclass(frozen=True)
class Formula:
    outcome: Node | None
    terms: tuple[Term, ...]
    intercept: bool = True
    offsets: tuple[Node, ...] = ()
    weights: str | None = None
    notes: tuple[Note, ...] = ()
    text: str = ""
    """As it was typed."""
    requires: tuple[str, ...] = ()
    """Other variables that a row must have to be fitted, so that models share their rows."""
    auxiliary: tuple[str, ...] = ()
    """Columns that an option names, such as cluster ids, which a row must have too."""
    weight_unit: float = 1.0
    """What the weights are divided by, where their scale has no meaning."""
    stored: tuple[tuple[Node, Node], ...] = ()
    """Columns known to hold a power or product of other parts, each with what it holds."""
    absorbed: tuple[Term, ...] = ()
    """The factors whose fixed effects are taken out of every column. They have no coefficients."""
    strata: tuple[Node, ...] = ()
    """The calls to `strata`, whose combinations each have a baseline hazard."""

    @cached_property
    def parts(self) -> tuple[Node, ...]:
        return tuple(dict.fromkeys(part for term in self.terms for part in term.parts))

    @cached_property
    def expressions(self) -> tuple[Node, ...]:
        """Everything that is computed from a row."""
        outcome = () if self.outcome is None else (self.outcome,)
        weights = () if self.weights is None else (Name(self.weights),)
        return (*outcome, *self.parts, *self.offsets, *weights, *map(Name, self.uncoded))

    @cached_property
    def uncoded(self) -> tuple[str, ...]:
        """The variables that a row must have, though no column of the design need hold them."""
        groups = names_in(*(part for term in self.absorbed for part in term.parts), *self.strata)
        requires = () if self.outcome is None else self.requires
        return tuple(dict.fromkeys([*groups, *requires, *self.auxiliary]))

    @cached_property
    def variables(self) -> tuple[str, ...]:
        return names_in(*self.expressions)

    @cached_property
    def required(self) -> tuple[str, ...]:
        """The variables in which a row must have a value."""
        return required_names(*self.expressions)

    def __str__(self) -> str:
        others = map(str, [*self.offsets, *self.strata])
        right = " + ".join([*(term.name for term in self.terms), *others]) or "1"
        left = "" if self.outcome is None else f"{self.outcome} "
        bar = f" | {' + '.join(term.name for term in self.absorbed)}" if self.absorbed else ""
        return f"{left}~ {right}{'' if self.intercept else ' - 1'}{bar}"

    def followed_by(self, more: str) -> str:
        """Its text with more terms, such as " + x" or " - x"."""
        return extended(self.text, more)


def read_formula(
    text: str | None,
    source: Source,
    weights: str | None = None,
    roles: Mapping[str, str] | None = None,
) -> Formula:
    """A formula bound to a source. With no text, every column is a predictor.

    `roles` has the auxiliary columns, each with what it holds.
    """
    text = "~ ." if text is None else text
    if not isinstance(text, str):
        raise InputError(f'The formula must be text, such as "y ~ a + b", not {text!r}.')
    if not isinstance(weights, str | None):
        raise InputError("weights must be the name of a column. Add the weights to the data.")
    # `IL-1` would otherwise pass as IL without an intercept.
    refuse_unquoted(text, source, containing="-")
    try:
        return _formula(text, source, weights, roles or {})
    except InputError as error:
        refuse_unquoted(text, source)
        raise error from None


def _formula(text: str, source: Source, weights: str | None, roles: Mapping[str, str]) -> Formula:
    left, right = parse(text)
    right, after_bar = sides(right)
    absorbed = tuple(map(Term, absorbed_factors(after_bar, source))) if after_bar else ()
    groups = names_in(*(part for term in absorbed for part in term.parts))
    weights = source.find(weights) if weights else None
    if isinstance(left, Chain) and left.operators[0] in "+-*/":
        raise InputError(f"There can be one outcome only. To compute it, write I({left}).")
    outcome = None if left is None else bind_outcome(left, source)
    reserved = {weights: "the weights", **roles} if weights else roles
    reserved = dict.fromkeys(groups, "fixed effects") | dict(reserved)
    stratified = filter(None, map(source.match, names_in(*filter(is_strata, walk(right)))))
    reserved |= dict.fromkeys(stratified, "the strata")
    algebra = Algebra(source, {*(names_in(outcome) if outcome else ()), *reserved}, text)
    masks = sorted(algebra.expand(right), key=int.bit_count)
    parts = list(algebra.bits)

    def term_of(mask: int) -> Term:
        return Term(tuple(parts[at] for at in places(mask)), mask in algebra.stata)

    terms = list(map(term_of, masks))
    strata = tuple(filter(is_strata, dict.fromkeys(part for term in terms for part in term.parts)))
    terms = [term for term in terms if term.parts[1:] or term.parts[0] not in strata]
    used = {part for term in terms for part in term.parts}
    implied = [part for part in parts if part in used and part not in algebra.written]
    left_out, notes = unusable(names_in(*implied), source)
    offsets = tuple(part for part in parts if isinstance(part, Call) and part.function == "offset")
    surv = surv_in(outcome)
    for each in (surv.stop, surv.status) if surv else (outcome,):
        if each in used:
            raise InputError(f"{each} is both the outcome and a predictor.")
    if any(map(is_strata, parts)) and not surv:
        raise InputError(
            "strata() goes with an outcome such as Surv(time, status). For a survey's strata, "
            "use the option strata."
        )
    if isinstance(outcome, Name) and outcome.name in groups:
        raise InputError(f"{outcome} is both the outcome and a fixed effect.")
    if implied:
        wording = "'.' leaves out '{name}', which holds {role}."
        notes += [
            Note("reserved", wording, name=name, role=role) for name, role in reserved.items()
        ]
    if absent := [term_of(mask).name for mask in algebra.absent]:
        wording = "'-' removes a term, but there is no {terms} to remove."
        notes.append(Note("nothing_removed", wording, terms=listed(absent, "or")))
    notes += shadowed(names_in(*algebra.written), source)
    kept = tuple(term for term in terms if left_out.isdisjoint(term.parts))
    intercept = algebra.intercept or bool(absorbed)  # Fixed effects hold one.
    formula = Formula(outcome, kept, intercept, offsets, weights, tuple(notes))
    formula = replace(formula, absorbed=absorbed, strata=strata)
    for name in map(Name, roles):
        if DOT in walk(right) and name not in formula.parts:
            text = extended(text.strip(), f" - {name}")  # The text must hold without the option.
    return replace(formula, text=text.strip(), auxiliary=tuple(roles))
