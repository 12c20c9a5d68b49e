"""Values that are probably not measurements, and what they do to the estimates."""

from unknot.descriptives.suspect_values import ALIKE, CODE, NEGATIVE, TOO_OLD, UNITS, ZERO
from unknot.findings.actions import action, recheck_within
from unknot.findings.case import Case
from unknot.findings.rules.suspect_values import Fault, SuspectValues
from unknot.findings.shifts import narrowed
from unknot.findings.wording.advice import Advice, finding
from unknot.findings.wording.symptoms import shift_figures, shift_table
from unknot.formula.syntax import names_in
from unknot.output.finding import Finding
from unknot.output.tables import Column, Table
from unknot.output.words import capital, counted, listed, plain, rows_listed

_MOST_NAMED = 4


def word_suspect_values(case: Case, found: SuspectValues) -> Finding:
    faults = found.faults
    figures = {
        "faults": [
            {
                "variable": each.variable,
                "values": each.values,
                "reason": each.reason,
                "n": each.n,
            }
            for each in faults
        ],
        "n_rows": found.count,
        "subset": narrowed(case.model, found.condition),
    }
    where = f"{capital(counted(found.count, 'row'))}: {listed(found.rows[:8])}."
    if found.count > 8:
        where = f"{counted(found.count, 'row')}, starting with {listed(found.rows[:5])}."
    elif found.count == 1:
        where = f"It is in {rows_listed(found.rows)}."
    if faults[1:] and all(each.n == found.count for each in faults):
        where = f"These are the same {where}" if found.count > 1 else where
    them = "them" if found.count > 1 else "it"
    details = [_table(faults), where, shift_table(case, found.moved, them)]
    suggestion = (
        "Check the records. Correct a wrong value, and make a code missing or, if it means "
        '"not applicable", a level of its own.'
    )
    if all(each.reason.startswith(ALIKE) for each in faults):
        suggestion = "If they are one level, correct the spelling."
    elif all(each.reason == UNITS for each in faults):
        suggestion = "If they are, convert them. If they are another kind of row, allow for that."
    elif all(each.reason == ZERO for each in faults):
        suggestion = "If zero is impossible here, it stands for a missing value."
    outcome = case.design.outcome
    times = names_in(outcome.survival.parts.stop) if outcome and outcome.survival else ()
    if any(each.variable in times and each.reason == CODE for each in faults):
        suggestion += (
            " If a time means that the event never came, the row is censored at its last "
            "follow-up: to drop it would bias the estimates."
        )
    lead_in = f"To set {'those rows' if found.count > 1 else 'that row'} aside:"
    advice = Advice(
        suggestion, recheck_within(case, narrowed(case.model, found.condition)), lead_in
    )
    if found.selects:
        warning = "Otherwise keep it: to drop rows for their outcome biases the estimates."
        advice = Advice(
            f"If zero is impossible for {case.outcome}, make it missing. {warning}",
            action(case.model, "residuals"),
            "To see how far each row is from the fit:",
        )
    evidence = figures | shift_figures(case, found.moved)
    return finding("suspect_values", found, _headline(faults), details, advice, evidence)


def _headline(faults: list[Fault]) -> str:
    first = faults[0]
    names = listed(dict.fromkeys(each.variable for each in faults), most=_MOST_NAMED)
    reasons = {each.reason for each in faults}
    values = list(dict.fromkeys(value for each in faults for value in each.values))
    if reasons == {CODE}:
        like = "look like codes" if values[1:] else "looks like a code"
        return f"In {names}, {listed(values, most=_MOST_NAMED)} {like} for missing."
    if reasons <= {ZERO, NEGATIVE}:
        kinds = (
            text for key, text in ((ZERO, "zeros"), (NEGATIVE, "negative values")) if key in reasons
        )
        lone = reasons == {ZERO} and sum(each.n for each in faults) == 1
        return f"In {names}, {'a zero' if lone else listed(kinds)} may be impossible."
    if reasons == {UNITS}:
        return f"In {names}, some values may be in other units."
    if reasons == {TOO_OLD}:
        return f"If {names} is a person's age, {listed(values, most=_MOST_NAMED)} cannot be right."
    if len(faults) == 1:
        spelt = listed(f'"{each}"' for each in first.values)
        return f'In {names}, {spelt} may be "{first.reason.removeprefix(ALIKE)}" mistyped.'
    return f"There are suspect values in {names}."


def _table(faults: list[Fault]) -> Table | None:
    if len(faults) == 1 and not faults[0].others:
        return None

    def others(fault: Fault) -> str:
        return " to ".join(plain(end, 4) for end in fault.others) if fault.others else fault.reason

    data = {
        "label": [each.variable for each in faults],
        "values": [listed(each.values, most=_MOST_NAMED) for each in faults],
        "n": [each.n for each in faults],
        "text": list(map(others, faults)),
    }
    return Table(
        data, ["label", "values", Column("n", "rows"), Column("text", "other values")], most=8
    )
