"""What the controls read from a formula, and the text that they write back."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

from unknot.data.source import Source
from unknot.data.variables import Labels
from unknot.formula.survival import STRATA, SURV, surv_in
from unknot.formula.syntax import Call, Chain, Constant, Name, Node, call, names_in, unquoted
from unknot.formula.terms import Formula, Term, read_formula


class Form(NamedTuple):
    """One way for a variable to enter a model."""

    title: str
    node: Callable[[Name], Node]


def _sized(function: str, size: float) -> Callable[[Name], Node]:
    return lambda name: Call(function, (("", name), ("", Constant(size))))


FORMS = {
    "plain": Form("As it is", lambda name: name),
    "log": Form("Logarithm", lambda name: call("log", name)),
    "log1p": Form("Logarithm of 1 more", lambda name: call("log1p", name)),
    "log2": Form("Logarithm, per doubling", lambda name: call("log2", name)),
    "sqrt": Form("Square root", lambda name: call("sqrt", name)),
    "center": Form("Centred", lambda name: call("center", name)),
    "scale": Form("Standardized", lambda name: call("scale", name)),
    "quadratic": Form("Curve: quadratic", _sized("poly", 2.0)),
    "spline": Form("Curve: spline", _sized("ns", 3.0)),
    "flexible": Form("Curve: flexible spline", _sized("ns", 5.0)),
    "factor": Form("Categories", lambda name: call("factor", name)),
    "ordered": Form("Ordered categories", lambda name: call("ordered", name)),
    "addNA": Form("With missing as a category", lambda name: call("addNA", name)),
}


@dataclass(frozen=True)
class Draft:
    """A formula, which may as yet have no outcome or no terms. Each change gives another."""

    formula: Formula
    source: Source

    @classmethod
    def of(cls, text: str, source: Source, reserved: Iterable[str] = ()) -> Self:
        """A dot leaves out the `reserved` columns, such as the weights."""
        if not text.strip():
            return cls(Formula(None, ()), source)
        return cls(read_formula(text, source, roles=dict.fromkeys(reserved, "the design")), source)

    @property
    def text(self) -> str:
        formula = self.formula
        if formula.outcome is None and not formula.terms:
            return ""
        return str(replace(formula, terms=tuple(map(self._spelt, formula.terms))))

    @cached_property
    def predictors(self) -> tuple[str, ...]:
        return names_in(*self.formula.parts)

    @cached_property
    def outcomes(self) -> tuple[str, ...]:
        """The variables in the outcome: a time and its event are two."""
        return names_in(self.formula.outcome) if self.formula.outcome else ()

    @property
    def fixed_effects(self) -> list[str]:
        """In a Cox model, strata take their place."""
        return [*map(_plain_name, self.formula.absorbed), *names_in(*self.formula.strata)]

    @property
    def event(self) -> Node | None:
        surv = surv_in(self.formula.outcome)
        return surv.status if surv else None

    @property
    def event_level(self) -> str | None:
        match self.event:
            case Chain((Name(), Constant(str(level))), ("==",)):
                return level
        return None

    @property
    def response(self) -> Node | None:
        """The outcome or, if it is censored, its time."""
        surv = surv_in(self.formula.outcome)
        return surv.stop if surv else self.formula.outcome

    def parts_of(self, name: str) -> list[Node]:
        """Those that are made of this variable alone."""
        return self._parts.get((name,), [])

    def form_of(self, name: str) -> str | None:
        """None if it was written in a way that no form stands for."""
        own = [self.formula.outcome] if name in self.outcomes else self.parts_of(name)
        return next((key for key, form in FORMS.items() if own == [form.node(Name(name))]), None)

    def with_outcome(self, name: str | None, event: Node | None = None) -> Self:
        return self._with_response(Name(name) if name else None, event)

    def with_event(self, event: Node) -> Self:
        """Times that are censored already stay as they were written."""
        time = self.response if surv_in(self.formula.outcome) else Name(self.outcomes[0])
        return self._with_response(time, event)

    def _with_response(self, outcome: Node | None, event: Node | None) -> Self:
        if outcome and event:
            surv = surv_in(self.formula.outcome)
            parts = filter(None, [surv.start if surv else None, outcome, event])
            outcome = Call(SURV, tuple(("", part) for part in parts))
        rest = self.without(names_in(outcome) if outcome else ())
        strata = self.formula.strata if event else ()
        return replace(self, formula=replace(rest.formula, outcome=outcome, strata=strata))

    def adding(self, names: Iterable[str]) -> Self:
        taken = {*self.predictors, *self.outcomes}
        new = [Term((Name(name),)) for name in names if name not in taken]
        return self._with_terms([*self.formula.terms, *new])

    def without(self, names: Iterable[str]) -> Self:
        """Less every term that holds any of these variables."""
        gone = set(names)
        terms = self.formula.terms
        return self._with_terms([each for each in terms if gone.isdisjoint(names_in(*each.parts))])

    def without_term(self, name: str) -> Self:
        """Less the interactions that contain it, too."""
        terms = self.formula.terms
        gone = [{*term.parts} for term in terms if term.name == name]
        return self._with_terms([t for t in terms if not any(each <= {*t.parts} for each in gone)])

    def crossing(self, names: Sequence[str]) -> Self:
        """With the interaction of some variables, each in its own form, and all lower terms."""
        whole = self.adding(names)
        products: list[tuple[Node, ...]] = [()]
        for name in dict.fromkeys(names):
            parts = whole.parts_of(name) or [Name(name)]
            products += [(*product, part) for product in products for part in parts]
        return self._with_terms([*whole.formula.terms, *map(Term, products[1:])])

    def with_form(self, name: str, form: str) -> Self:
        new = FORMS[form].node(Name(name))
        if name in self.outcomes:
            return replace(self, formula=replace(self.formula, outcome=new))
        old = self.parts_of(name)

        def changed(term: Term) -> Term:
            parts = (new if part in old else part for part in term.parts)
            return replace(term, parts=tuple(dict.fromkeys(parts)))

        return self._with_terms(list(map(changed, self.formula.terms)))

    def with_fixed_effect(self, name: str) -> Self:
        rest = self.without([name]).without_fixed_effect(name).formula
        if self.event:
            changed = replace(rest, strata=(*rest.strata, call(STRATA, Name(name))))
        else:
            changed = replace(rest, absorbed=(*rest.absorbed, Term((Name(name),))))
        return replace(self, formula=changed)

    def without_fixed_effect(self, name: str) -> Self:
        formula = self.formula
        absorbed = tuple(term for term in formula.absorbed if _plain_name(term) != name)
        strata = tuple(each for each in formula.strata if name not in names_in(each))
        return replace(self, formula=replace(formula, absorbed=absorbed, strata=strata))

    @cached_property
    def _parts(self) -> dict[tuple[str, ...], list[Node]]:
        parts: dict[tuple[str, ...], list[Node]] = {}
        for part in self.formula.parts:
            parts.setdefault(names_in(part), []).append(part)
        return parts

    def _with_terms(self, terms: Sequence[Term]) -> Self:
        distinct: dict[frozenset[Node], Term] = {}
        for term in sorted(terms, key=lambda term: len(term.parts)):
            distinct.setdefault(frozenset(term.parts), term)
        return replace(self, formula=replace(self.formula, terms=tuple(distinct.values())))

    def _spelt(self, term: Term) -> Term:
        """Stata's # codes an interaction differently from R's colon, so it has to stay."""
        if not (term.stata and term.parts[1:]):
            return term
        parts = tuple(map(self._prefixed, term.parts))
        return Term((Chain(parts, ("#",) * (len(parts) - 1)),))

    def _prefixed(self, part: Node) -> Node:
        if isinstance(part, Name) and not isinstance(
            self.source.variable(part.name).values, Labels
        ):
            return Name(f"c.{part.name}")
        return part


def _plain_name(term: Term) -> str:
    return ":".join(map(unquoted, term.parts))
