import numpy as np
import pytest

from rlbench.analysis import statistics


@pytest.mark.parametrize(
    ("values", "expected"),
    [([1, 2, 3, 100], 2.5), ([0, 9, 1, 2, 3, 4, 5, -70], 2.5), ([1, 2, 6], 3), ([7], 7)],
)
def test_iqm_by_hand(values, expected):
    assert statistics.iqm_interval(np.array(values, float)).value == pytest.approx(expected)


def test_intervals_by_hand():
    # Of two seeds, a quarter of resamples is all the lower one, and a quarter all the higher.
    assert statistics.iqm_interval(np.array([0.0, 10.0])) == (5, 0, 10)
    assert statistics.iqm_interval(np.full(5, 3.0)) == (3, 3, 3)
    assert np.isnan(statistics.iqm_interval(np.array([1.0])).low)


@pytest.mark.parametrize(
    ("x", "y", "expected"),
    [([1, 2, 3], [2, 2], 0.5), ([3, 4], [1, 2, 3], 5.5 / 6), ([1, 1], [5, 6], 0)],
)
def test_probability_of_improvement_by_hand(x, y, expected):
    value, low, high = statistics.probability_of_improvement(np.array(x, float), np.array(y, float))
    assert low <= value == pytest.approx(expected)
    assert value <= high


def test_curves_hold_their_values_and_never_look_ahead():
    curves = [(np.array([1.0, 3]), np.array([10.0, 30])), (np.array([2.0, 4]), np.array([0.0, 2]))]
    x, estimate = statistics.common_curve(curves)
    assert (x.tolist(), estimate.value.tolist()) == ([2, 3, 4], [5, 15, 16])


def test_time_to_target():
    x, y = np.array([1.0, 2, 3]), np.array([0, 5, 4])
    assert [statistics.time_to_target(x, y, target) for target in (4, 6)] == [2, np.inf]
