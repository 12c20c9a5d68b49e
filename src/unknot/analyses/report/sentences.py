"""Table 2's effects in words. Every figure is the text of its cell, so the two cannot differ."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from unknot.analyses.report.comparisons import is_interaction
from unknot.analyses.report.estimates import Comparison, Entry, Figure
from unknot.analyses.report.naming import categories, in_a_list, is_ordered, measure, predictors
from unknot.analyses.report.table_two import NOT_ESTIMABLE, TableTwo
from unknot.inference.kinds import infer
from unknot.output.words import capital, exact_percent, journal_p, p_is

_MOST_PREDICTORS = 3
_MOST_LISTED = 4


class _Item(NamedTuple):
    """One line of the table."""

    entry: Entry
    comparison: Comparison
    equation: int
    category: str

    def figure(self, crude: bool = False) -> Figure:
        return (self.comparison.crude if crude else self.comparison.adjusted)[self.equation]


def effect_sentences(two: TableTwo, tested: bool) -> Iterator[str]:
    """Of the exposures or, with none, of the clearest associations."""
    asked = two.asked or (two.entries if len(two.entries) == 1 else [])
    if len(asked) == 1:
        yield from _of_one(two, asked[0], tested)
    elif asked:
        yield from (_in_brief(two, each, tested) for each in asked[:_MOST_PREDICTORS])
        if rest := asked[_MOST_PREDICTORS:]:
            yield f"The effects of {in_a_list(each.name for each in rest)} are in {two.name}."
    else:
        yield _clearest(two)


def adjusted_only(two: TableTwo) -> Iterator[str]:
    """A clause for each exposure."""
    for entry in two.asked[:_MOST_PREDICTORS]:
        if _items(two, entry):
            figures = _stated(two, entry, tested=True)
            yield f"the {_adjusted(two, entry)}{_subject(two, entry)} {figures}"


def _of_one(two: TableTwo, entry: Entry, tested: bool) -> Iterator[str]:
    model, subject = two.effects.model, _subject(two, entry)
    own = model.design.variables_of(entry.terms)
    others = in_a_list(predictors(model, two.effects.named, but=own))
    if not _items(two, entry):
        yield _not_stated(two, entry)
    elif not others:
        yield f"The {subject} {_stated(two, entry, tested)}."
    elif not entry.comparisons[0].crude:
        yield f"After adjustment for {others}, the {subject} {_stated(two, entry, tested)}."
    else:
        yield f"The crude {subject} {_stated(two, entry, crude=True)}."
        yield f"After adjustment for {others}, it {_stated(two, entry, tested)}."


def _in_brief(two: TableTwo, entry: Entry, tested: bool) -> str:
    items, subject = _items(two, entry), _subject(two, entry)
    if not items:
        return _not_stated(two, entry)
    adjusted = _stated(two, entry, tested)
    if len(items) > 1 or not entry.comparisons[0].crude:
        return f"The {_adjusted(two, entry)}{subject} {adjusted}."
    crude = _stated(two, entry, crude=True)
    return f"The crude {subject} {crude}, and the adjusted one {adjusted}."


def _adjusted(two: TableTwo, entry: Entry) -> str:
    """The word, if the model has a variable that the effect does not itself depend on."""
    design = two.effects.model.design
    every = design.variables_of(range(len(design.spans)))
    return "adjusted " if len(design.variables_of(entry.terms)) < len(every) else ""


def _not_stated(two: TableTwo, entry: Entry) -> str:
    if entry.comparisons:
        return f"No one figure is the effect of {entry.name}; {two.name} has its coefficients."
    p_value = two.effects.overall_p_value(entry)
    test = f" (as a whole, {p_is(p_value, journal_p)})" if math.isfinite(p_value) else ""
    return f"The effects of {entry.name} cannot be put in a few figures{test}."


def _items(two: TableTwo, entry: Entry) -> list[_Item]:
    """Of a curve, the values on each side of the reference."""
    shown = [] if entry.at_zero else entry.comparisons
    if entry.curved and not entry.moderated:
        shown = shown[max(entry.reference_at - 1, 0) : entry.reference_at + 1]
    named = enumerate(categories(two.effects.model))
    return [_Item(entry, each, at, category) for at, category in named for each in shown]


def _measure(two: TableTwo, plural: str = "") -> str:
    model = two.effects.model
    return measure(model) + plural + (" of a higher category" if is_ordered(model) else "")


def _subject(two: TableTwo, entry: Entry) -> str:
    levels = list(dict.fromkeys(each.comparison.level for each in _items(two, entry)))
    if len(levels) > 1 and entry.reference:
        return f"{_measure(two)} for {entry.name}, against {entry.valued(entry.reference)},"
    return f"{_measure(two)} for {_compared(entry, levels[0] if len(levels) == 1 else '')}"


def _compared(entry: Entry, level: str) -> str:
    if entry.reference:
        return f"{entry.name} ({level} vs {entry.valued(entry.reference)})"
    if len(entry.comparisons) > 1 and not entry.moderated:
        return level or entry.name
    return f"{entry.name} ({entry.step})"


def _stated(two: TableTwo, entry: Entry, tested: bool = False, crude: bool = False) -> str:
    """From the verb on. Of many figures, it gives the least and the greatest."""
    items = _items(two, entry)
    if len(items) == 1:
        return " ".join(["was", _worded(two, items[0], True, tested, crude), *_where(items[0])])
    by_level = len({each.comparison.level for each in items}) > 1
    known = [each for each in items if math.isfinite(each.figure(crude).estimate)]
    is_range = len(items) > _MOST_LISTED and len(known) > 1
    if is_range:
        known.sort(key=lambda each: each.figure(crude).estimate)
        items = [known[0], known[-1]]
    said = [
        " ".join([_worded(two, each, not at, crude=crude), *_where(each, by_level, again=at > 0)])
        for at, each in enumerate(items[:_MOST_LISTED])
    ]
    figures = "ranged from {} to {}".format(*said) if is_range else f"was {in_a_list(said)}"
    return figures + (_overall(two, entry) if tested else "")


def _where(item: _Item, by_level: bool = False, again: bool = False) -> Iterator[str]:
    """A sole moderator that was just named is not named `again`."""
    entry, comparison = item.entry, item.comparison
    if by_level:
        yield f"{'at' if entry.curved else 'for'} {entry.valued(comparison.level)}"
    if again and comparison.at_value and not (by_level or item.category):
        yield f"at {comparison.at_value}"
    elif comparison.at:
        yield f"{'with' if entry.curved else 'at'} {comparison.at}"
    if item.category:
        yield f"comparing {item.category}"


def _worded(
    two: TableTwo, item: _Item, first: bool, tested: bool = False, crude: bool = False
) -> str:
    figure = item.figure(crude)
    if (text := two.cell(item.entry, figure)) is NOT_ESTIMABLE:
        return text.lower()
    estimate, _, interval = text.removesuffix(")").partition(" (")
    if not interval:
        return f"{estimate} (no interval)"
    level = f"{exact_percent(two.effects.model.spec.level)} CI " if first else ""
    test = (
        f"; {p_is(figure.p_value, journal_p)}" if tested and math.isfinite(figure.p_value) else ""
    )
    return f"{estimate} ({level}{interval}{test})"


def _overall(two: TableTwo, entry: Entry) -> str:
    model = two.effects.model
    joined = [at for at in entry.terms if len(model.design.term_variables[at]) > 1]
    if not entry.moderated:
        p_value, what = two.effects.overall_p_value(entry), "overall"
    elif len(joined) == 1 and is_interaction(model.design, joined[0]):
        p_value, what = infer(model).type_ii_test(joined[0]).p_value, "for interaction"
    else:
        return ""
    return f"; {p_is(p_value, journal_p)} {what}" if math.isfinite(p_value) else ""


def _clearest(two: TableTwo) -> str:
    items = [
        _Item(entry, each, at, category)
        for entry in two.entries
        for at, category in enumerate(categories(two.effects.model))
        for each in entry.comparisons
        if math.isfinite(each.adjusted[at].p_value) and not entry.at_zero
    ]
    if not (best := _best_of_each(items)):
        return "No adjusted effect could be given with an interval."
    said = [
        " ".join(
            [
                _worded(two, each, not at),
                f"for {_compared(each.entry, each.comparison.level)}",
                *_where(each),
            ]
        )
        for at, each in enumerate(best)
    ]
    which = max(_adjusted(two, each.entry) for each in best)
    plural, verb = ("s", "were") if len(best) > 1 else ("", "was")
    sentence = f"the {which}{_measure(two, plural)} {verb} {in_a_list(said)}."
    if len(best) == len(items) and not two.effects.left_out:
        return capital(sentence)
    among = f" in {two.name}" if two.effects.left_out else ""
    return f"For the predictor{plural} with the smallest p-value{plural}{among}, {sentence}"


def _best_of_each(items: Sequence[_Item]) -> list[_Item]:
    best: dict[Entry, _Item] = {}
    for each in sorted(items, key=lambda each: each.figure().p_value):
        best.setdefault(each.entry, each)
    return list(best.values())[:_MOST_PREDICTORS]
