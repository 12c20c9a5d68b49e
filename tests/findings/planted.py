"""For tests that plant one fault in simulated data."""

import pandas as pd


def raised(result):
    return [each for each in result.findings if each.severity != "note"]


def kinds(result):
    return [each.evidence.get("kind", each.code) for each in raised(result)]


def frame(random, rows, *names):
    return pd.DataFrame(random.normal(size=(rows, len(names))), columns=names)
