"""One cluster that moves an estimate."""

from unknot.findings.actions import recheck_within
from unknot.findings.case import Case
from unknot.findings.rules.influence.cluster import InfluentialCluster
from unknot.findings.shifts import narrowed
from unknot.findings.wording.advice import Advice, finding
from unknot.findings.wording.symptoms import shift_figures, shift_table
from unknot.output.finding import Finding
from unknot.output.words import counted, percent


def word_influential_cluster(case: Case, found: InfluentialCluster) -> Finding:
    (name,) = found.variables
    headline = f"One cluster, {found.cluster}, moves the estimate for {found.shift.contrast.label}."
    detail = (
        f"With {counted(found.count, 'row')}, it holds about {percent(found.share)} of the "
        f"variation in {name}."
    )
    subset = narrowed(case.model, found.condition)
    advice = Advice(
        "Do not drop a correct cluster for being unusual: report the results with and without it.",
        recheck_within(case, subset),
        "Without it:",
    )
    figures = {"kind": "cluster", "subset": subset, "n_rows": found.count}
    details = [detail, shift_table(case, [found.shift], "it")]
    figures |= shift_figures(case, [found.shift])
    return finding("influential_rows", found, headline, details, advice, figures)
