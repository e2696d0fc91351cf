"""Summaries over seeds that a few lucky runs do not sway.

SciPy is imported late, since it is slow to load and the light install has none.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

INTERVAL_NAME = "95% t interval"

Interval = tuple[NDArray[np.float64], NDArray[np.float64]]  # Low and high.


def interquartile_mean(values: ArrayLike, axis: int = 0) -> Any:
    """Returns the mean of the middle half along `axis`. Under four values all count."""
    from scipy import stats

    return stats.trim_mean(values, 0.25, axis=axis)


def interquartile_mean_across(*tasks: ArrayLike, axis: int = -1) -> Any:
    """Returns the interquartile mean of all tasks' runs together, as rliable does.

    Each of `tasks` has its runs along `axis`. A task weighs the same however many runs it has.
    """
    samples = [np.moveaxis(np.asarray(each, np.float64), axis, -1) for each in tasks]
    values = np.concatenate(samples, axis=-1)
    counts = np.array([each.shape[-1] for each in samples])
    order = values.argsort(axis=-1)
    weights = np.repeat(1 / counts / len(counts), counts)[order]
    cut = counts.sum() // 4 / counts.sum()  # Whole runs, as in `interquartile_mean`.
    ends = weights.cumsum(axis=-1)
    kept = ends.clip(cut, 1 - cut) - (ends - weights).clip(cut, 1 - cut)
    return np.average(np.take_along_axis(values, order, axis=-1), axis=-1, weights=kept)


def bootstrap_interval(
    values: ArrayLike, statistic: Callable[..., Any] = np.mean, is_rate: bool = False
) -> Interval:
    """Returns the 95% interval of `statistic` over the first axis. The same values give the same.

    It is Student's t interval with the bootstrap's standard error. The bootstrap's own percentiles
    never reach past the values, and so hold the true mean of three only three times in four. A
    rate's interval stays between 0 and 1.
    """
    samples = np.asarray(values, np.float64)
    if len(samples) == 1:
        return samples[0], samples[0]
    return stratified_interval([samples], statistic, is_rate)


def stratified_interval(
    samples: Sequence[ArrayLike], statistic: Callable[..., Any], is_rate: bool = False
) -> Interval:
    """As `bootstrap_interval`, for `statistic(*samples)`. Each is resampled within itself."""
    from scipy import stats

    arrays = [np.asarray(each, np.float64) for each in samples]
    resampled = stats.bootstrap(
        arrays,
        statistic,
        n_resamples=2000,
        batch=50,
        method="percentile",
        rng=np.random.default_rng(0),
    )
    count = sum(map(len, arrays))
    freedom = count - len(arrays)
    error = resampled.standard_error * np.sqrt(count / freedom)  # Bessel's correction.
    centre, reach = statistic(*arrays, axis=0), error * stats.t.ppf(0.975, freedom)
    low, high = centre - reach, centre + reach
    return (low.clip(0, 1), high.clip(0, 1)) if is_rate else (low, high)
