"""Pruning and shrinkage."""

import peers
from simulated import frame
from sklearn.model_selection import cross_val_score
from timing import in_r, saved

import unknot as uk
from races import Race, censored, split


def prune():
    data = frame(20_000, 1_000, family=None)
    return Race(
        "Pruning 20,000 × 1,000 to VIF 5",
        "invert again after each drop",
        lambda: peers.invert_each_time(data),
        lambda: uk.prune(data).table,
        target=15,
    )


def ridge_path():
    x, y = split(data := frame(100_000, 50))
    return Race(
        "Ridge path, 100,000 × 50",
        "scikit-learn's RidgeCV",
        lambda: peers.ridge().fit(x, y),
        lambda: uk.ridge(data, "y ~ .").table,
        target=10,
    )


def lasso_folds():
    x, y = split(data := frame(100_000, 50))
    return Race(
        "Lasso with 10 folds, 100,000 × 50",
        "scikit-learn's LassoCV, 10 folds",
        lambda: peers.lasso().fit(x, y),
        lambda: uk.lasso(data, "y ~ .").table,
        target=3,
    )


def lasso_cox():
    data = censored(frame(20_000, 20))
    theirs = in_r(
        f"suppressMessages(library(glmnet)); d <- as.matrix(read.csv('{saved(data, 6)}'))",
        "m <- cv.glmnet(d[, 1:20], d[, c('time', 'status')], family = 'cox')",
    )
    return theirs and Race(
        "Cox lasso with 10 folds, 20,000 × 20",
        "R: cv.glmnet",
        theirs,
        lambda: uk.lasso(data, "Surv(time, status) ~ .").table,
    )


def every_remedy():
    """The peer cross-validates the tuning of just two of them."""
    x, y = split(data := frame(20_000, 20))
    return Race(
        "`remedies`, 20,000 × 20",
        "scikit-learn, ridge and lasso only",
        lambda: [cross_val_score(each, x, y, cv=10) for each in (peers.ridge(), peers.lasso(9))],
        lambda: uk.remedies(data, "y ~ .").table,
    )


RACES = [prune, ridge_path, lasso_folds, lasso_cox, every_remedy]
