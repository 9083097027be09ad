"""Reads samples with fairlap's statistics of them, and fails where SciPy or statsmodels differs."""

import json
import sys

import numpy as np
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.inter_rater import cohens_kappa
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.power import TTestPower
from statsmodels.stats.proportion import proportion_confint

MOST_FOR_ALL_FLIPS = 16


def sign_flip(values):
    flips = np.inf if len(values) <= MOST_FOR_ALL_FLIPS else 19_999
    return stats.permutation_test(
        (values,), np.mean, permutation_type="samples", n_resamples=flips, batch=2000, rng=0
    ).pvalue


def check_means(logs, ours):
    value, interval = ours["mean"]
    assert_allclose(
        [value, *interval], [logs.mean(), *stats.ttest_1samp(logs, 0).confidence_interval()]
    )
    groups = {"groups": np.arange(len(logs)) // 2}
    fit = sm.OLS(logs, np.ones(len(logs))).fit(cov_type="cluster", cov_kwds=groups, use_t=True)
    assert_allclose(ours["mean_in_twos"][1], fit.conf_int()[0])
    power = TTestPower().power(ours["detectable"] / logs.std(ddof=1), len(logs), 0.05)
    assert_allclose(power, 0.8, atol=0.01)


def check_flips(logs, ours):
    low, high = ours["sign_flip_interval"]
    if len(logs) > MOST_FOR_ALL_FLIPS:
        assert_allclose(ours["sign_flip"], sign_flip(logs), atol=0.02)
        assert_allclose([sign_flip(logs - low), sign_flip(logs - high)], 0.05, atol=0.01)
        return
    assert_allclose(ours["sign_flip"], sign_flip(logs))
    for end, outwards in [(low, -1e-9), (high, 1e-9)]:
        assert sign_flip(logs - end - outwards) <= 0.05 < sign_flip(logs - end + outwards)


def check_outcomes(first, second, ours):
    assert_allclose(ours["share"][1], proportion_confint(first.sum(), len(first), method="wilson"))
    table = np.array([[np.sum((first == a) & (second == b)) for b in (0, 1)] for a in (0, 1)])
    assert_allclose([ours["mcnemar"], ours["sign_flip_of_changes"]], mcnemar(table).pvalue)
    kappa = cohens_kappa(table)
    assert_allclose(ours["kappa"][0], kappa.kappa, atol=1e-12)
    # Theirs is asymptotic.
    if len(first) >= 200:
        assert_allclose(ours["kappa"][1], [kappa.kappa_low, kappa.kappa_upp], atol=0.005)
    assert_allclose(
        ours["pass_at_3"], stats.hypergeom.sf(0, len(first), table[0, 1], 3), atol=1e-12
    )


for case in json.load(sys.stdin):
    ours, logs = case["ours"], np.array(case["logs"])
    check_means(logs, ours)
    check_flips(logs, ours)
    check_outcomes(np.array(case["first"]), np.array(case["second"]), ours)
    assert_allclose(ours["spearman"], stats.spearmanr(logs, case["tied"]).statistic)
    assert_allclose(ours["q_values"], multipletests(case["p_values"], method="fdr_bh")[1])
