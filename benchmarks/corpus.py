"""How `check` judges real models, against what an expert would say (model-labelled).

    python benchmarks/corpus.py [FILE.toml ...] [--text] [--only NAME]

tests/findings/corpus holds the default file, and the rules of scoring.
"""

import argparse
import sys
import textwrap
from collections import Counter
from pathlib import Path

import unknot as uk

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from findings.corpus.scoring import TUNING, load


def line(verdict, text):
    print(f"  {verdict:8}", text)


def score(model, text):
    """Print a model's findings, each with its verdict, and count the verdicts."""
    options = [f"{key}={value}" for key, value in model.options.items()]
    print(f"{model.name}: {textwrap.shorten(model.formula, 120)}", *options, sep="  ")
    try:
        result = model.check()
    except uk.InputError as error:
        line("refused", error)
        return Counter(refused=1)
    findings = result.findings
    counts = Counter(map(model.verdict, findings))
    for finding in findings:
        harms = "".join(f" [{each}]" for each in model.harms(finding))
        said = f"{finding.severity} {finding.code}: {finding.headline}{harms}"
        line(model.verdict(finding), said)
        if finding.severity != "note":
            counts["above a note", model.verdict(finding)] += 1
    missed = model.missed(findings)
    for each in model.unmet(findings):
        line("missed" if each in missed else "unsaid", f"{each.least} to {each.most} {each}")
    counts["missed"] = len(missed)
    if model.is_misleading_all_clear(findings):
        line("", "misleading all-clear")
        counts["all-clear"] = 1
    if text:
        print("", textwrap.fill(f"Expert: {model.view}", 100), "", result, "=" * 100, sep="\n")
    return counts


def print_totals(models, counts):
    raised = sum(counts["above a note", each] for each in ("useful", "noise", "harmful"))
    needed = sum(each.least != "note" for model in models for each in model.expected)
    print(f"\n{len(models)} models, {counts['refused']} refused; {raised} findings above a note")
    line("useful", f"{counts['above a note', 'useful']}, and {counts['useful']} with notes")
    line("noise", f"{counts['noise']} ({counts['noise'] / max(raised, 1):.0%})")
    line("harmful", counts["harmful"])
    line("notes", f"{counts['note']} others, not judged")
    line("missed", f"{counts['missed']} of {needed}; {counts['all-clear']} misleading all-clears")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="*", default=[TUNING], metavar="FILE.toml")
    parser.add_argument("--text", action="store_true", help="add the expert's view and the output")
    parser.add_argument("--only", action="append", metavar="NAME", help="one model; repeatable")
    arguments = parser.parse_args()
    models = [model for path in arguments.files for model in load(path)]
    if arguments.only:
        if unknown := set(arguments.only) - {model.name for model in models}:
            parser.error(f"no model is named {', '.join(sorted(unknown))}")
        models = [model for model in models if model.name in arguments.only]
    print_totals(models, sum((score(model, arguments.text) for model in models), Counter()))


if __name__ == "__main__":
    main()
