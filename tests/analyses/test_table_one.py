"""Table 1, against R's tests and the definitions of standardized differences."""

import json

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from scipy import stats
from support import assert_same, by, dataset, needs_r, rows, run_r

import unknot as uk
from unknot.cli.main import main

TRIAL = dataset("survival", "pbc")
ASKED = {"age": "mean", "chol": "median"}

DIFFERENCES = """
pairwise <- function(k, between) mean(combn(k, 2, function(p) between(p[1], p[2])))
of_means <- function(m, v)
  pairwise(length(m), function(i, j) abs(m[i] - m[j]) / sqrt((v[i] + v[j]) / 2))
of_shares <- function(counts) {
  p <- prop.table(unclass(counts), 2)[-1, , drop = FALSE]
  v <- function(i) diag(p[, i], nrow(p)) - tcrossprod(p[, i])
  pairwise(ncol(p), function(i, j) sqrt(mahalanobis(p[, i], p[, j], (v(i) + v(j)) / 2)))
}
"""


def differences(result):
    found = by(result, "variable", "differences")
    return {name: [row["smd"], row["p_value"]] for name, row in found.items()}


def assert_differences(result, expected):
    found = differences(result)
    for name, figures in expected.items():
        assert found[name] == pytest.approx(figures, rel=1e-7), name


def figures(result, variable, key, level=None):
    """Overall, and then in each group."""
    found = rows(result, "characteristics")
    return [row[key] for row in found if (row["variable"], row["level"]) == (variable, level)]


@needs_r
def test_differences_are_those_of_r(tmp_path):
    TRIAL.to_csv(tmp_path / "d.csv", index=False)
    script = """
    all <- read.csv("d.csv")
    one <- function(d, g) {
      g <- factor(d[[g]])
      smd <- function(x) of_means(tapply(x, g, mean, na.rm = TRUE), tapply(x, g, var, na.rm = TRUE))
      ranks <- if (nlevels(g) == 2) wilcox.test else kruskal.test
      shares <- function(x) {
        pearson <- chisq.test(counts <- table(x, g), correct = FALSE)
        test <- if (min(pearson$expected) < 5) fisher.test(counts, workspace = 2e6) else pearson
        c(of_shares(counts), test$p.value)
      }
      list(age = c(smd(d$age), oneway.test(d$age ~ g)$p.value),
           chol = c(smd(d$chol), ranks(d$chol ~ g)$p.value),
           sex = shares(d$sex), edema = shares(d$edema))
    }
    say(list(one(all, "trt"), one(all, "status"), one(all[1:30, ], "trt"),
             one(all[1:12, ], "trt")))
    """
    asked = ASKED | {"edema": "counts"}
    cases = [(TRIAL, "trt"), (TRIAL, "status"), (TRIAL[:30], "trt"), (TRIAL[:12], "trt")]
    for (data, group), expected in zip(cases, run_r(DIFFERENCES + script, tmp_path), strict=True):
        result = uk.describe(data, "~ age + chol + sex + edema", by=group, summary=asked)
        assert_differences(result, expected)


@needs_r
@pytest.mark.parametrize("groups", [2, 3])
def test_a_surveys_figures_are_those_of_r(tmp_path, groups):
    data = TRIAL.assign(w=TRIAL.albumin**3, unit=TRIAL.id % 40, layer=TRIAL.id % 4)
    data["chol"] += data.id / 1000  # R ranks tied rows by their order.
    data["g"] = data.status.clip(upper=groups - 1)
    data.to_csv(tmp_path / "d.csv", index=False)
    script = """
    library(survey)
    d <- transform(read.csv("d.csv"), g = factor(g))
    s <- subset(svydesign(~unit, strata = ~layer, weights = ~w, data = d), age > 40)
    each <- function(f) sapply(levels(d$g), function(at) unname(coef(f(subset(s, g == at)))))
    moments <- function(x) list(each(function(s) svymean(x, s, na.rm = TRUE)),
                                each(function(s) svyvar(x, s, na.rm = TRUE)))
    shares <- function(x) c(of_shares(svytable(x, s)), svychisq(x, s)$p.value)
    say(list(
      differences = list(
        age = c(do.call(of_means, moments(~age)), regTermTest(svyglm(age ~ g, s), ~g)$p),
        chol = c(do.call(of_means, moments(~chol)),
                 svyranktest(chol ~ g, subset(s, !is.na(chol)))$p.value),
        sex = shares(~ sex + g), stage = shares(~ stage + g)),
      age = moments(~age),
      medians = each(function(s) svyquantile(~chol, s, 0.5, na.rm = TRUE)),
      men = prop.table(svytable(~ sex + g, s), 2)["m", ]))
    """
    expected = run_r(DIFFERENCES + script, tmp_path)
    design = {"weights": "w", "cluster": "unit", "strata": "layer", "subset": "age > 40"}
    result = uk.describe(data, "~ age + chol + sex + stage", by="g", summary=ASKED, **design)
    assert figures(result, "age", "mean")[1:] == pytest.approx(expected["age"][0])
    assert np.square(figures(result, "age", "sd")[1:]) == pytest.approx(expected["age"][1])
    assert figures(result, "chol", "median")[1:] == expected["medians"]
    assert figures(result, "sex", "share", "m")[1:] == pytest.approx(expected["men"])
    assert figures(result, "sex", "count", "m")[0] == len(data.query("age > 40 & sex == 'm'"))
    assert_differences(result, expected["differences"])


def test_figures_are_of_the_rows_that_have_a_group_and_a_value():
    result = uk.describe(TRIAL, by="trt")
    groups = [TRIAL.dropna(subset="trt"), *(each for _, each in TRIAL.groupby("trt"))]
    assert figures(result, "age", "sd") == pytest.approx([each.age.std() for each in groups])
    assert figures(result, "chol", "q1") == [each.chol.quantile(0.25) for each in groups]
    assert figures(result, "chol", "missing") == [each.chol.isna().sum() for each in groups]
    assert figures(result, "sex", "count", "m") == [(each.sex == "m").sum() for each in groups]
    assert result.facts["n_ungrouped"] == TRIAL.trt.isna().sum()
    forms = {row["variable"]: row["summary"] for row in rows(result, "characteristics")}
    assert [forms[name] for name in ("age", "bili", "stage")] == ["mean", "median", "counts"]


@pytest.mark.parametrize("size", [24, 418])
def test_frequency_weights_are_the_rows_repeated(size):
    data = TRIAL[:size].assign(count=TRIAL.id % 3)
    given = {"formula": "~ age + chol + sex + edema", "by": "trt", "summary": ASKED}
    weighted = uk.describe(data, weights="count", weight_type="frequency", **given)
    repeated = uk.describe(data.loc[data.index.repeat(data["count"])], **given)
    for table in ("characteristics", "differences"):
        assert_same(rows(weighted, table), rows(repeated, table))


def test_a_stream_gives_the_same_table():
    data = pl.from_pandas(TRIAL)
    streamed, local = (uk.describe(each, by="trt") for each in (data.lazy(), data))
    assert_same(rows(streamed, "differences"), rows(local, "differences"))


def test_a_fitted_model_gives_its_own_rows():
    result = uk.describe(uk.fit(TRIAL, "bili ~ age + chol"), by="sex")
    used = TRIAL.dropna(subset="chol")
    assert figures(result, "age", "mean")[0] == pytest.approx(used.age.mean())


def test_the_command_takes_a_condition(tmp_path):
    TRIAL.to_csv(path := tmp_path / "trial.csv", index=False)
    words = ["describe", str(path), "~ albumin", "--by", "age >= 65", "--tests", "--format=json"]
    (row,) = json.loads(CliRunner().invoke(main, words).stdout)["tables"]["differences"]
    old, young = TRIAL.albumin[TRIAL.age >= 65], TRIAL.albumin[TRIAL.age < 65]
    smd = abs(old.mean() - young.mean()) / np.sqrt((old.var() + young.var()) / 2)
    assert row["smd"] == pytest.approx(smd)
    assert row["p_value"] == pytest.approx(stats.ttest_ind(old, young, equal_var=False).pvalue)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"by": "age"}, "at most 12 groups"),
        ({"by": "age > 200"}, "two groups or more"),
        ({"by": "trtt"}, "trt"),
        ({"tests": True}, "compare groups"),
        ({"by": "trt", "summary": {"sex": "mean"}}, "categorical"),
        ({"by": "trt", "summary": {"age": "mode"}}, "mean, median or counts"),
    ],
)
def test_refusals(options, words):
    with pytest.raises(uk.InputError, match=words):
        uk.describe(TRIAL, **options)
