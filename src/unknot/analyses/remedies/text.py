"""The comparison of remedies, as people read it."""

from typing import Any

import numpy as np

from unknot.analyses.fit.text import r2_name
from unknot.analyses.remedies.candidates import MOST_MEMBERS, detailed
from unknot.analyses.remedies.consequences import Consequence, Estimate
from unknot.analyses.remedies.recommendation import Recommendation
from unknot.analyses.shared.results import callouts, introduction
from unknot.findings.case import Case
from unknot.findings.collinear_sets import MOST_SEARCHED, CollinearSet, too_wide_to_search
from unknot.output.blocks import Block, Command, Heading, Text, pointer
from unknot.output.finding import Finding
from unknot.output.old_table import OldTable
from unknot.output.tables import Table
from unknot.output.words import apart, capital, counted, effects, listed, number, share

_LONGEST_CALL = 300
_MOST_MOVES = 8
_MOST_EXPOSED = 4


def headline_estimate(case: Case, tried: Consequence) -> Estimate | None:
    """The exposure's; or else that of the member kept alone, the score, or what moved most."""
    estimates, lead = tried.estimates, tried.remedy.lead
    if case.exposure:
        return next((each for each in estimates if each.term in case.exposure), None)
    if tried.remedy.kind in ("keep", "center") or tried.remedy.tuned:
        return None
    own = [each for each in estimates if each.term == lead]
    if not (own or tried.moves):  # Then the news is an effect that had no estimate before.
        own = [e for e in estimates if np.isnan(e.estimate_before) and np.isfinite(e.estimate)][:1]
    return max(own or estimates, key=lambda each: each.shift, default=None)


def remedy_blocks(
    case: Case,
    knots: list[CollinearSet],
    tried: list[Consequence],
    advice: Recommendation,
    findings: list[Finding],
    folds: int,
) -> list[Block]:
    said = introduction(case.model, "Remedies for")
    if too_wide_to_search(case):
        unsought = f"Products and ratios are not looked for among over {MOST_SEARCHED} predictors."
        said.append(Text(unsought, quiet=True))
    if not (knots or folds):
        largest, kind = tried[0].max_vif, "essential " * bool(case.design.hierarchy.higher)
        vif = f" The largest {kind}VIF is {number(largest)}." * bool(largest < np.inf)
        said.append(Text(advice.reason + vif))
        said += [Command(each.call) for each in tried[1:] if advice.suggests_centring]
        return said + callouts(findings)
    said += _groups(case, knots)
    said += [_overview(case, tried), *_footnotes(case, tried, folds)]
    said += _exposure(case, tried) if case.exposure else _estimates(case, tried)
    said += _moves(case, tried)
    said += callouts([each for each in findings if each.code != "dependency"])
    said += _calls(case, tried)
    name, call = advice.choice.remedy.name, advice.choice.call
    name = "keep the model as it is" if advice.choice is tried[0] else name
    said += [Heading(f"Recommended, to {case.goal}: {name}."), Text(advice.reason)]
    return said + [Command(call)] * (0 < len(call) <= _LONGEST_CALL)


def _groups(case: Case, knots: list[CollinearSet]) -> list[Block]:
    said = []
    for at, knot in enumerate(detailed(knots), 1):
        what = knot.formula.headline if knot.formula else f"{case.names(knot.terms)} overlap."
        said.append(f"{f'Group {at}' if len(knots) > 1 else 'Tangled'}: {what}")
    if sum(len(knot.terms) for knot in knots) > MOST_MEMBERS:
        among = f"Of {counted(len(knots), 'group')}, only" if len(knots) > 1 else "Only"
        said.append(
            f"{among} the first {min(sum(len(k.terms) for k in detailed(knots)), MOST_MEMBERS)} "
            "members are tried alone. Pruning covers them all."
        )
    return [Text(each) for each in said]


def _known(value: float) -> float | None:
    return None if np.isnan(value) else value


def _overview(case: Case, tried: list[Consequence]) -> Table:
    table: dict[str, Any] = {"label": [each.remedy.name for each in tried]}
    table["max_vif"] = [_known(each.max_vif) for each in tried]
    if case.design.hierarchy.higher:
        table["vif"] = [_known(each.max_written_vif) for each in tried]
    else:  # Ridge has only this kind, and for the others the two are the same.
        table["max_vif"] = [_known(each.max_written_vif) for each in tried]
    table["count"] = [
        len((each.remedy.model or case.model).design.spans)
        - (len(each.remedy.dropped) if each.remedy.tuned else 0)
        if not each.remedy.note
        else None
        for each in tried
    ]
    if case.design.outcome:
        table["r2"] = [_known(each.explained) for each in tried]
    if any(each.remedy.deviances is not None for each in tried):
        table["cv_error"] = [None if each.remedy.note else each.cv_error for each in tried]
    return OldTable(table, {"vif": "as written", "count": "terms", "r2": _fit_name(case)})


def _fit_name(case: Case) -> str:
    return "deviance explained" if case.model.generalized else r2_name(case.model)


def _footnotes(case: Case, tried: list[Consequence], folds: int) -> list[Block]:
    said = []
    if any(each.remedy.kind == "alone" for each in tried):
        said.append("'Alone' drops the rest of that group, and keeps every other term.")
    for each in tried:
        if each.remedy.kind == "prune":
            said.append(f"Pruning drops {case.names(each.remedy.dropped) or 'nothing'}.")
        if each.remedy.kind == "ridge" and each.remedy.tuned:
            said.append("Ridge's VIF is that of its shrunk slopes, so it can be below 1.")
    if folds:
        error = "mean deviance" if case.model.generalized else "root mean squared error"
        said.append(
            f"CV error is the {error} in held-out rows ({folds} folds), with scores, pruning and "
            "tuning redone inside each fold."
        )
    if any(each.remedy.deviances is not None and np.isnan(each.cv_error) for each in tried):
        said.append("A dash means that some fold had no finite fit.")
    notes: dict[str, list[str]] = {}
    for each in tried:
        notes.setdefault(each.remedy.note, []).append(each.remedy.name)
    blocks: list[Block] = [Text(" ".join(said), quiet=True)] if said else []
    return blocks + [Text(f"{capital(listed(who))}: {note}") for note, who in notes.items() if note]


def _figures(case: Case, rows: list[tuple[str, Estimate]], before: bool) -> Table:
    table: dict[str, Any] = {"label": [name for name, _ in rows]}
    keys = ["estimate_before"] * before + ["estimate", "ci_low", "ci_high"]
    if before:
        table["name"] = [each.label for _, each in rows]
    table |= {key: [case.effect(getattr(each, key)) for _, each in rows] for key in keys}
    headings = {"estimate_before": "was", "estimate": case.effect_name, "ci_low": "95% CI from"}
    return OldTable(table, headings, dict.fromkeys(keys, "adjusted"))


def _exposure(case: Case, tried: list[Consequence]) -> list[Block]:
    said: list[Block] = []
    own = [[e for e in each.estimates if e.term in case.exposure] for each in tried]
    for at, first in enumerate(own[0][:_MOST_EXPOSED]):
        rows = [
            (each.remedy.name, estimates[at])
            for each, estimates in zip(tried, own, strict=True)
            if len(estimates) == len(own[0])
        ]
        said += [Heading(f"The effect of {first.label}"), _figures(case, rows, False)]
    if len(own[0]) > _MOST_EXPOSED:
        said.append(pointer(f"The table 'estimates' has all {len(own[0])}."))
    notes = []
    if any(each.remedy.tuned for each in tried):
        notes.append("Shrunk estimates are biased on purpose, and have no interval.")
    if not case.exposure.isdisjoint(case.design.hierarchy.higher):
        notes.append("A lower-order effect holds at zero or, once centred, at the mean.")
    return said + [Text(" ".join(notes), quiet=True)] * bool(said and notes)


def _estimates(case: Case, tried: list[Consequence]) -> list[Block]:
    rows = [(t.remedy.name, shown) for t in tried if (shown := headline_estimate(case, t))]
    heading = Heading("The estimate of what is kept, or else the one that moves most")
    return [heading, _figures(case, rows, True)] if rows else []


def _moves(case: Case, tried: list[Consequence]) -> list[Block]:
    """Beside the fit, which alone would make a drop look harmless."""
    said: dict[tuple[int, ...], str] = {}
    for each in sorted(tried, key=lambda each: each.remedy.kind != "prune"):
        if each.moves and each.remedy.kind in ("alone", "drop", "prune"):
            moves = sorted(each.moves, key=lambda move: move.term not in case.exposure)
            shifts = (
                "{} from {} to {}".format(
                    move.label, *effects(case.effect([move.estimate_before, move.estimate]))
                )
                for move in moves
            )
            gone = listed((case.design.labels[term] for term in each.remedy.dropped), most=4)
            was, now = apart([tried[0].explained, each.explained], 2, share)
            fit = f"stays at {was}" if was == now else f"goes from {was} to {now}"
            said.setdefault(
                tuple(sorted(each.remedy.dropped)),
                f"Dropping {gone} moves {listed(shifts, most=2)}, while {_fit_name(case)} {fit}.",
            )
    if not said:
        return []
    lines = [Text(f"- {each}") for each in list(said.values())[:_MOST_MOVES]]
    rest = [pointer("The column 'moved' has the rest.")] * (len(said) > _MOST_MOVES)
    return [Heading("A drop changes what other estimates mean"), *lines, *rest]


def _calls(case: Case, tried: list[Consequence]) -> list[Block]:
    if len(tried) == 1:
        return []
    said: list[Block] = [Heading("To make each, in the same order", part="calls")]
    said += [Command(each.call) for each in tried if 0 < len(each.call) <= _LONGEST_CALL]
    if any(len(each.call) > _LONGEST_CALL for each in tried):
        said.append(Text("Longer calls are in the column 'call' (--format csv).", quiet=True))
    if case.model.origin:
        said.append(Text("For the calls that change the formula, pass the data.", quiet=True))
    elif case.model.missing and any(each.remedy.kind in ("alone", "drop") for each in tried):
        caveat = "A call that drops a variable also takes in the rows that lack only that one."
        said.append(Text(f"All are compared on the same rows. {caveat}", quiet=True))
    return said
