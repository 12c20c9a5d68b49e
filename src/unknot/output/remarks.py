"""What a reader must be told beside a bare table or picture."""

from collections.abc import Iterator

from unknot.output.blocks import Block, quiet
from unknot.output.data import records
from unknot.output.result import Result
from unknot.output.words import counted, listed


def remarks(result: Result) -> list[Block]:
    return [*quiet(*_notes(result)), *(finding.callout() for finding in result.findings)]


def _notes(result: Result) -> Iterator[str]:
    facts = result.facts
    if dropped := facts.get("n_dropped"):
        causes = (f"{count:,} for {name}" for name, count in facts["missing"].items())
        yield f"Left out: {counted(dropped, 'row')} ({listed(causes, most=6)})."
    if facts.get("converged") is False:
        yield "The fit did not converge."
    if unknown := facts.get("n_unknown"):
        yield f"There is no prediction for {counted(unknown, 'row')}."
    yield from facts.get("notes", ())
    yield from facts.get("cautions", ())
    if caveat := facts.get("p_values"):
        yield f"The p-values {caveat}."
    for doubt in records(result.tables.columns.get("suspects", {})):
        yield (
            f"Worth a second look: {doubt['variable']} is {listed(doubt['values'], 'or', 4)} in "
            f"{counted(doubt['n'], 'row')} ({doubt['reason']})."
        )
