import numpy as np
import pytest
from scipy import stats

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


def test_the_iqm_interval_agrees_with_a_plain_bootstrap():
    values = np.random.default_rng(0).normal(size=(3, 30))
    plain = stats.bootstrap(
        (values,),
        lambda x, axis: stats.trim_mean(x, 0.25, axis),
        axis=-1,
        method="percentile",
        rng=0,
    )
    estimate = statistics.iqm_interval(values)
    np.testing.assert_allclose(estimate.value, stats.trim_mean(values, 0.25, axis=-1))
    np.testing.assert_allclose(estimate[1:], plain.confidence_interval, atol=0.05)


TASKS = [np.array(task) for task in ([0, 0.2, 0.4, 1.4], [0.5, 0.7, 0.9, 1.1], [1, 1, 2, 4.0])]


def test_aggregates_by_hand():
    # The middle six of all twelve are 0.5, 0.7, 0.9, 1, 1 and 1.1. The tasks' means are 0.5, 0.8
    # and 2. The shortfalls from 1 are 1, 0.8, 0.6, 0.5, 0.3 and 0.1.
    value, low, high = statistics.aggregates(TASKS)
    assert value == pytest.approx([5.2 / 6, 0.8, 1.1, 3.3 / 12])
    assert (low < value).all()
    assert (value < high).all()


def test_profiles_by_hand():
    shares = statistics.profile(TASKS, np.array([-1, 0, 0.5, 1, 2, 4])).value
    assert shares * 12 == pytest.approx([12, 11, 8, 4, 1, 0])


def test_a_task_with_more_seeds_weighs_no_more():
    tasks = [np.zeros(2), np.ones(6)]
    assert statistics.aggregates(tasks).value == pytest.approx([0.5] * 4)
    assert statistics.profile(tasks, np.array([0.5])).value == [0.5]


def test_the_bootstrap_is_stratified():
    # Seeds agree within each task, so only a draw across tasks could widen these.
    tasks = [np.zeros(3), np.ones(3), np.full(3, 5.0)]
    for value, low, high in (statistics.aggregates(tasks), statistics.profile(tasks, np.ones(1))):
        assert low == pytest.approx(value) == high
    # A sixteenth of resamples has only the lower seed of both tasks, and as many only the higher.
    _, low, high = statistics.aggregates([np.array([0, 1.0]), np.array([2, 4.0])])
    assert (low[2], high[2]) == (1, 2.5)


def test_improvement_over_tasks_by_hand():
    first, second = [np.array([1, 2.0]), np.array([5, 6.0])], [np.array([2, 3.0]), np.zeros(3)]
    assert statistics.improvement_over_tasks(first, second).value == (0.5 / 4 + 1) / 2


def test_curves_hold_their_values_and_never_look_ahead():
    curves = [(np.array([1.0, 3]), np.array([10.0, 30])), (np.array([2.0, 4]), np.array([0.0, 2]))]
    x, estimate = statistics.common_curve(curves)
    assert (x.tolist(), estimate.value.tolist()) == ([2, 3, 4], [5, 15, 16])


def test_a_long_curve_keeps_step_0_and_one_slow_starter_holds_back_no_other():
    x = np.arange(500.0)
    grid, estimate = statistics.common_curve([(x, x), (np.array([0, 499.0]), np.array([0, 1.0]))])
    assert len(grid) <= statistics.GRID + 1
    assert grid[[0, 1, -1]].tolist() == [0, 1, 499]
    assert estimate.value[[0, 1, -1]].tolist() == [0, 0.5, 250]


def test_time_to_target():
    x, y = np.array([1.0, 2, 3]), np.array([0, 5, 4])
    assert [statistics.time_to_target(x, y, target) for target in (4, 6)] == [2, np.inf]
