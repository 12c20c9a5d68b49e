"""A level for missing values, on which a conclusion rests."""

from unknot.findings.actions import recheck_within
from unknot.findings.case import Case
from unknot.findings.rules.unknown_levels import UnknownLevels
from unknot.findings.shifts import narrowed
from unknot.findings.wording.advice import Advice, finding
from unknot.output.finding import Finding
from unknot.output.words import counted, p_is


def word_unknown_levels(case: Case, found: UnknownLevels) -> Finding:
    _, name, level = found.level
    before, after = found.p_values
    headline = f'{name} is significant only through "{level}", which may stand for missing.'
    detail = (
        f"Over all its levels, {name} has {p_is(before)}. Without the "
        f"{counted(found.count, 'row')} at that level, it has {p_is(after)}."
    )
    subset = narrowed(case.model, found.condition)
    advice = Advice(
        f"If so, the outcome is related to whether {name} was recorded, which is no effect of "
        f"{name}. Ask why it is missing, and report the other levels by themselves.",
        recheck_within(case, subset),
        "To set those rows aside:",
    )
    figures = {"kind": "unknown_level", "level": level, "n_rows": found.count, "subset": subset}
    figures |= {"term": case.design.names[found.level.term], "p_value_refit": after}
    return finding("suspect_values", found, headline, [detail], advice, figures)
