"""The comparison of remedies, as people read it."""

from collections.abc import Iterator

import numpy as np

from unknot.analyses.remedies.candidates import MOST_MEMBERS, detailed
from unknot.analyses.remedies.consequences import Consequence, Estimate
from unknot.analyses.remedies.recommendation import Recommendation
from unknot.analyses.shared.changes import fit_name, widened_note
from unknot.analyses.shared.imputation import IMPUTES_AFRESH
from unknot.analyses.shared.results import callouts, introduction
from unknot.findings.case import Case
from unknot.findings.collinear_sets import MOST_SEARCHED, CollinearSet, too_wide_to_search
from unknot.inference.description import folds_are
from unknot.models.model import Need
from unknot.output.blocks import Blocks, Bullets, Section, pointer, quiet
from unknot.output.finding import Finding
from unknot.output.tables import Column, Interval, Table
from unknot.output.words import apart, capital, counted, effects, listed, number, share
from unknot.remedy.alternatives import Alternative
from unknot.remedy.overfitting import why_no_shrinkage

_LONGEST_CALL = 300
_MOST_MOVES = 5
_MOST_EXPOSED = 4


def headline_estimate(case: Case, tried: Consequence) -> Estimate | None:
    """The exposure's; or else that of the one member kept, the score, or what moved most."""
    estimates, lead = tried.estimates, tried.remedy.lead
    if case.exposure:
        return next((each for each in estimates if each.term in case.exposure), None)
    if tried.remedy.kind in ("keep", "center", "rewrite") or tried.remedy.tuned:
        return None
    own = [each for each in estimates if each.term == lead]
    if not (own or tried.moves):  # Then the news is an effect that had no estimate before.
        own = [e for e in estimates if np.isnan(e.estimate_before) and np.isfinite(e.estimate)][:1]
    return max(own or estimates, key=lambda each: each.shift, default=None)


def remedy_blocks(
    case: Case,
    groups: list[CollinearSet],
    tried: list[Consequence],
    advice: Recommendation,
    causes: list[Finding],
    obstacles: list[Finding],
    folds: int,
) -> Blocks:
    unsought = f"Products and ratios are not looked for among over {MOST_SEARCHED} predictors."
    opening = [
        *introduction(case.model, "Remedies for"),
        *quiet(unsought if too_wide_to_search(case) else None),
    ]
    choice = advice.choice
    if not (groups or folds or advice.first or advice.corrected) and choice is tried[0]:
        return [opening, callouts([*causes, *obstacles]), _nothing_to_remedy(case, tried, advice)]
    if len(tried) == 1:
        return [opening, callouts([*causes, *obstacles]), _recommendation(case, tried, advice)]
    errors = "Every fit here has the errors that check advises." if advice.corrected else None
    estimates = _exposure(case, tried) if case.exposure else None
    if case.goal == "explain":
        estimates = estimates or _estimates(case, tried)
    return [
        opening,
        callouts(causes),
        Section("groups", "", _groups(case, groups)),
        Section("comparison", "", [errors, _comparison(case, tried, folds), _left_out(tried)]),
        estimates,
        _moves(case, tried) if case.goal == "explain" else None,
        callouts([each for each in obstacles if each.code != "dependency"]),
        _calls(case, tried),
        _recommendation(case, tried, advice),
    ]


def _recommendation(case: Case, tried: list[Consequence], advice: Recommendation) -> Section:
    choice, name = advice.choice, advice.choice.remedy.name
    calls = [choice.action if len(choice.call) <= _LONGEST_CALL else None]
    if advice.first and choice is tried[0]:
        name, calls = "deal with the serious finding first", [advice.first.action]
    elif advice.first:
        name = f"deal with the serious finding first, then {name}"
        calls.insert(0, advice.first.action)
    elif choice is tried[0]:
        name = "keep the " + ("terms, with other errors" if advice.corrected else "model as it is")
    title = f"Recommended, to {case.goal}: {name}."
    return Section("recommendation", title, [advice.reason, calls])


def _nothing_to_remedy(case: Case, tried: list[Consequence], advice: Recommendation) -> Section:
    reason = advice.reason
    if np.isfinite(largest := tried[0].max_vif):
        kind = " after centring" if case.design.hierarchy.higher else ""
        reason += f" The largest VIF{kind} is {number(largest)}."
    if len(tried) == 1 or not tried[0].max_written_vif >= case.limits.vif:
        return Section("recommendation", "", [reason])
    centring = "Centring lowers the VIFs that powers and products make, and changes no fit:"
    return Section("recommendation", "", [f"{reason} {centring}", tried[1].action])


def _groups(case: Case, groups: list[CollinearSet]) -> list[str]:
    said = []
    for at, group in enumerate(detailed(groups), 1):
        what = f"{case.names(group.terms)} are collinear."
        what = group.formula.headline if group.formula else what
        said.append(f"Group {at}: {what}" if len(groups) > 1 else what)
    if rest := len(groups) - len(said):
        said.append(f"Pruning and shrinkage also cover {counted(rest, 'more group')}.")
    if case.goal == "explain" and groups and len(groups[0].terms) > MOST_MEMBERS:
        said.append(f"Only the first {MOST_MEMBERS} members are tried alone.")
    return said


def _known(value: float) -> float | None:
    return None if np.isnan(value) else value


def _few(case: Case, remedy: Alternative) -> str:
    return listed((case.design.labels[term] for term in remedy.dropped), most=4)


def _term_count(case: Case, remedy: Alternative) -> int | None:
    if remedy.model:
        return len(remedy.model.design.spans)
    return len(case.design.spans) - len(remedy.dropped) if remedy.tuned else None


def _comparison(case: Case, tried: list[Consequence], folds: int) -> Table:
    table = {
        "label": [each.remedy.name for each in tried],
        "max_vif": [_known(each.max_vif) for each in tried],
        "written": [None if each.remedy.tuned else _known(each.max_written_vif) for each in tried],
        "terms": [_term_count(case, each.remedy) for each in tried],
        "fit": [_known(each.explained) for each in tried],
        "cv_error": [None if each.remedy.note else each.cv_error for each in tried],
        "tuned": [_known(each.tuning_error) for each in tried],
    }
    higher = case.design.hierarchy.higher
    columns: list[str | Column | None] = [
        "label",
        Column("written", "largest VIF"),
        Column("max_vif", "after centring") if higher else None,
        Column("terms", "terms", "count"),
        Column("fit", fit_name(case.model), "fraction") if case.design.outcome else None,
        "cv_error" if folds else None,
        Column("tuned", "as tuned", "digits4") if _shows_tuning(case, tried) else None,
    ]
    return Table(table, columns, notes=[" ".join(_footnotes(case, tried, folds))])


def _shows_tuning(case: Case, tried: list[Consequence]) -> bool:
    return case.goal == "predict" and any(each.remedy.tuned for each in tried)


def _unpenalized(tried: list[Consequence]) -> tuple[int, ...]:
    return max((each.remedy.tuned.keep for each in tried if each.remedy.tuned), default=())


def _footnotes(case: Case, tried: list[Consequence], folds: int) -> Iterator[str]:
    if any(each.remedy.kind == "alone" for each in tried):
        yield "'Alone' drops the rest of that group, and keeps every other term."
    for each in tried:
        if each.remedy.kind == "prune":
            yield f"Pruning drops {_few(case, each.remedy) or 'nothing'}."
    if keep := _unpenalized(tried):
        yield f"Ridge and the lasso do not penalize {case.names(keep)}."
    if case.goal == "predict" and (reason := case.model.why_not(Need.PREDICTION)):
        yield f"There is no cross-validation or shrinkage, as {reason}."
    elif reason := why_no_shrinkage(case.model):
        yield f"Ridge, the lasso and components are not tried, as {reason}."
    if folds:
        yield (
            f"CV error is the {case.model.family.measure.error_name} in held-out rows ({folds} "
            "folds), with scores, pruning and tuning redone inside each fold."
        )
        if _shows_tuning(case, tried):
            yield "'As tuned' is the error at the setting chosen, which is a little optimistic."
        if kept := folds_are(case.model):
            yield f"The folds are made{kept}."
    if case.model.family.theta:
        yield "Every deviance is under the theta of the model as it is."
    if any(each.remedy.deviances is not None and np.isnan(each.cv_error) for each in tried):
        outcome = case.design.outcome
        lacked = ", or held all the rows of a category" if outcome and outcome.categories else ""
        yield f"A dash means that some fold had no finite fit{lacked}."
    if widened := [each.case for each in tried if each.case and each.case.overdispersed]:
        yield widened_note(widened[0], "moves and advice are judged")


def _left_out(tried: list[Consequence]) -> list[str]:
    notes: dict[str, list[str]] = {}
    for each in tried:
        notes.setdefault(each.remedy.note, []).append(each.remedy.name)
    return [f"{capital(listed(who))}: {note}" for note, who in notes.items() if note]


def _figures(case: Case, rows: list[tuple[str, Estimate]], before: bool) -> Table:
    table = {"label": [name for name, _ in rows], "name": [each.label for _, each in rows]}
    for key in ("estimate_before", "estimate", "ci_low", "ci_high"):
        table[key] = [case.effect(getattr(each, key)) for _, each in rows]
    old = [Column("name"), Column("estimate_before", "was", "effect")] if before else []
    interval = Interval(case.model.spec.level, format="effect")
    return Table(table, ["label", *old, Column("estimate", case.effect_name, "effect"), interval])


def _exposure(case: Case, tried: list[Consequence]) -> Section | None:
    own = [[e for e in each.estimates if e.term in case.exposure] for each in tried]
    parts = []
    for at, first in enumerate(own[0][:_MOST_EXPOSED]):
        rows = [
            (each.remedy.name, estimates[at])
            for each, estimates in zip(tried, own, strict=True)
            if len(estimates) == len(own[0])
        ]
        title = f"The effect of {first.label}"
        parts.append(Section("exposure", title, [_figures(case, rows, False)]))
    rest = pointer(f"The table 'estimates' has all {len(own[0])}.")
    notes = []
    if any(each.remedy.tuned for each in tried):
        notes.append("Shrunk estimates are biased on purpose, and have no interval.")
    if _unpenalized(tried):
        notes.append("Ridge and the lasso shrink the other terms, so adjust for them only in part.")
    if not case.exposure.isdisjoint(case.design.hierarchy.higher):
        notes.append("A lower-order effect holds at zero or, once centred, at the mean.")
    said: Blocks = [parts, rest if len(own[0]) > _MOST_EXPOSED else None, quiet(" ".join(notes))]
    return Section("estimates", "", said) if parts else None


def _estimates(case: Case, tried: list[Consequence]) -> Section | None:
    rows = [(t.remedy.name, shown) for t in tried if (shown := headline_estimate(case, t))]
    title = "The estimate of what is kept, or else the one that moves most"
    return Section("estimates", title, [_figures(case, rows, True)]) if rows else None


def _moves(case: Case, tried: list[Consequence]) -> Section | None:
    """Beside the fit, which by itself would make a drop look harmless."""
    said: dict[frozenset[int], str] = {}
    for each in sorted(tried, key=lambda each: each.remedy.kind != "prune"):
        if each.moves and each.remedy.kind in ("alone", "drop", "prune"):
            said.setdefault(frozenset(each.remedy.dropped), _move(case, tried[0], each))
    lines = Bullets(list(said.values())[:_MOST_MOVES])
    rest = pointer("The table 'estimates' has the rest.") if len(said) > _MOST_MOVES else None
    title = "A drop changes what other estimates mean"
    return Section("moves", title, [lines, rest]) if said else None


def _move(case: Case, first: Consequence, drop: Consequence) -> str:
    shifts = []
    for move in sorted(drop.moves, key=lambda move: move.term not in case.exposure):
        old, new = effects(case.effect([move.estimate_before, move.estimate]))
        shifts.append(f"{move.label} from {old} to {new}")
    gone = _few(case, drop.remedy)
    was, now = apart([first.explained, drop.explained], 2, share)
    fit = f"stays at {was}" if was == now else f"goes from {was} to {now}"
    return f"Dropping {gone} moves {listed(shifts, most=2)}, while {fit_name(case.model)} {fit}."


def _calls(case: Case, tried: list[Consequence]) -> Section:
    short = [each for each in tried if len(each.call) <= _LONGEST_CALL]
    calls: Blocks = [[f"{each.remedy.name}:", each.action] for each in short if each.action]
    notes = []
    if not case.model.has(Need.FORMULA):
        notes.append("For the calls that change the formula, pass the data.")
    elif case.model.missing and any(each.remedy.kind in ("alone", "drop") for each in tried):
        caveat = "A call that drops a variable also takes in the rows that lack only that one."
        notes.append(f"All are compared on the same rows. {caveat}")
    if case.model.completed:
        notes.append(IMPUTES_AFRESH)
    longer = pointer("Longer calls are in the column 'call' (--format csv).")
    shown: Blocks = [calls, longer if len(short) < len(tried) else None, quiet(*notes)]
    return Section("calls", "To make each", shown)
