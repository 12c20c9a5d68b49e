"""A formula written as a change to another, as for R's `update`: `. ~ . - education`."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from unknot.data.source import Source
from unknot.errors import InputError
from unknot.formula.absorbed import sides
from unknot.formula.grammar import DOT, parse
from unknot.formula.names import refuse_unquoted
from unknot.formula.syntax import Chain, Node, Unary, walk
from unknot.formula.terms import Formula, Term

Reader = Callable[[str, Source], Formula]


def read_after(before: Formula | None, text: str, source: Source, read: Reader) -> Formula:
    """A formula that may update the one before. It does if its outcome is '.' or left out."""
    if not text.partition("~")[0].strip(" .") and "~" in text:
        if before is not None:
            return _updated(before, text, source, read)
        if text.strip().startswith("."):
            raise InputError(f'"{text}" changes the model before it, so it cannot come first.')
    return read(text, source)


def respelt(formula: Formula, terms: Sequence[Term]) -> Formula:
    """The formula with other terms, and with text that spells them out."""
    changed = replace(formula, terms=tuple(terms))
    return replace(changed, text=str(changed))


def with_terms(formula: Formula, terms: Sequence[int]) -> Formula:
    """Some of a formula's terms, in the order given but with interactions last, as in R."""
    chosen = sorted((formula.terms[at] for at in terms), key=lambda term: len(term.parts))
    left_out = sorted({*range(len(formula.terms))} - {*terms})
    gone = "".join(f" - {formula.terms[at].name}" for at in left_out)
    return _spelt(replace(formula, terms=tuple(chosen), text=formula.followed_by(gone)))


def _updated(before: Formula, text: str, source: Source, read: Reader) -> Formula:
    refuse_unquoted(text, source, containing="-")
    terms, effects = sides(parse(text)[1])
    old_terms, old_effects = sides(parse(before.text)[1])
    right = str(_filled(terms, Unary("(", old_terms)))
    if effects and old_effects:
        effects = _filled(effects, Unary("(", old_effects))
    if DOT in walk(terms):
        effects = effects or old_effects
    formula = read(f"{before.outcome} ~ {right}{f' | {effects}' if effects else ''}", source)
    return _spelt(replace(formula, notes=tuple(dict.fromkeys(before.notes + formula.notes))))


def _filled(node: Node, dot: Node) -> Node:
    match node:
        case Chain():
            return replace(node, operands=tuple(_filled(each, dot) for each in node.operands))
        case Unary():
            return replace(node, operand=_filled(node.operand, dot))
    return dot if node == DOT else node


def _spelt(formula: Formula) -> Formula:
    """With its terms written out, unless R's spelling would code one of Stata's differently."""
    stata = any(term.stata for term in formula.terms)
    return formula if stata else respelt(formula, formula.terms)
