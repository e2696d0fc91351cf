import numpy as np
import pytest

from sc2agents.reporting.statistics import (
    bootstrap_interval,
    interquartile_mean,
    interquartile_mean_across,
)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([7], 7),
        ([1, 2, 9], 4),
        ([100, 2, 4, -50], 3),
        ([0, 1, 2, 6, 1000], 3),
        ([8, 1, 7, 2, 6, 3, 500, 4], 5),
    ],
)
def test_the_interquartile_mean_drops_a_quarter_from_each_end(values, expected):
    assert interquartile_mean(values) == expected


def test_the_interquartile_mean_follows_its_axis():
    table = np.array([[100, 2, 4, -50], [1, 1, 9, 1]])
    assert interquartile_mean(table, axis=1).tolist() == [3, 1]
    assert interquartile_mean(table.T).tolist() == [3, 1]


def test_a_means_interval_is_students():
    # The standard error is 2 / sqrt(3), and t is 4.303 for two degrees of freedom.
    assert bootstrap_interval([8, 10, 12]) == pytest.approx((10 - 4.97, 10 + 4.97), abs=0.2)
    assert bootstrap_interval([3]) == (3, 3)
    assert bootstrap_interval([0.1, 0.5, 0.9], is_rate=True) == (0, 1)


@pytest.mark.parametrize("statistic", [np.mean, np.median, interquartile_mean])
@pytest.mark.parametrize("seeds", [2, 3, 5])
def test_the_interval_holds_the_truth_about_95_times_in_100_however_few_the_seeds(statistic, seeds):
    low, high = bootstrap_interval(np.random.default_rng(0).normal(size=(seeds, 400)), statistic)
    assert 0.92 < np.mean((low < 0) & (high > 0)) < 0.99


def test_many_values_give_the_normal_interval_for_each_column_and_always_the_same():
    values = np.tile([[-1, 8], [1, 12]], (50, 1))  # Standard errors of 0.1 and 0.2.
    low, high = bootstrap_interval(values)
    np.testing.assert_allclose([low, high], [[-0.196, 9.608], [0.196, 10.392]], atol=0.04)
    np.testing.assert_equal(bootstrap_interval(values), (low, high))


def test_across_tasks_each_weighs_the_same_however_many_runs_it_has():
    assert interquartile_mean_across([0, 1, 9], [2, 6, 50]) == pytest.approx(4.5)  # Of 1, 2, 6, 9.
    # The lone 8 has half of the weight, and so half of the middle.
    assert interquartile_mean_across([0, 0, 0], [8]) == pytest.approx(4)
