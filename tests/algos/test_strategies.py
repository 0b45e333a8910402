import functools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata

from rlbench import CMAES, OpenES
from rlbench.algos.evolution.ars import ARS
from rlbench.algos.evolution.fitness import _keep_ahead
from rlbench.algos.evolution.ga import GA
from rlbench.algos.evolution.hard_seeds import TURN, HardSeeds
from rlbench.algos.evolution.openes import centred_ranks
from rlbench.algos.evolution.pgpe import PGPE
from rlbench.algos.evolution.random_search import RandomSearch
from rlbench.config.compose import compose
from rlbench.errors import InputError
from rlbench.runs import checkpoint
from tests.helpers import POINT, build, train

STRATEGIES = {
    "cma": CMAES,
    "diagonal": lambda mean, **more: CMAES(mean, diagonal=True, **more),
    "decaying": lambda mean, **more: CMAES(mean, sigma_decay=0.97, **more),
    "adam": OpenES,
    "sgd": lambda mean, **more: OpenES(mean, optimiser="sgd", learning_rate=0.02, **more),
}
# These have no defaults, since only their settings build them.
INTERNAL = {
    "pgpe": lambda mean, seed=0: PGPE(mean, 0.3, 32, 0.05, 0.5, 0.1, 0.2, seed),
    "ga": lambda mean, seed=0: GA(mean, 0.04, 64, None, None, seed),
}
ALL = STRATEGIES | INTERNAL
internal_ones_too = pytest.mark.parametrize("make", ALL.values(), ids=ALL)
every_strategy = pytest.mark.parametrize("make", STRATEGIES.values(), ids=STRATEGIES)


def climb(search, generations):
    for _ in range(generations):
        search.tell(-((search.ask() - 2) ** 2).sum(axis=1))
    return search.mean


@internal_ones_too
@pytest.mark.parametrize("size", [1, 6])
def test_it_maximises(make, size):
    np.testing.assert_allclose(climb(make(np.zeros(size)), 150), 2, atol=0.1)


@internal_ones_too
def test_a_restored_search_goes_on_exactly(make):
    search, other = make(np.zeros(5), seed=3), make(np.zeros(5), seed=3)
    climb(search, 5)
    other.restore(search.state())
    np.testing.assert_array_equal(climb(search, 5), climb(other, 5))


def through_a_file(state, project):
    checkpoint.save(project / "saved", state)
    return checkpoint.load(project / "saved", pytest.fail)


@pytest.mark.parametrize("size", [1, 60])
@pytest.mark.parametrize("population", [4, 33])
@pytest.mark.parametrize("diagonal", [False, True])
@pytest.mark.parametrize("decay", [None, 0.9])
def test_cma_goes_on_exactly_from_any_generation(size, population, diagonal, decay, project):
    make = functools.partial(
        CMAES, np.ones(size), population=population, diagonal=diagonal, sigma_decay=decay
    )
    whole, resumed = make(), make()
    for _ in range(12):
        resumed.restore(through_a_file(resumed.state(), project))
        np.testing.assert_array_equal(climb(resumed, 1), climb(whole, 1))


def test_cma_can_be_saved_between_ask_and_tell():
    search, other = CMAES(np.zeros(3)), CMAES(np.zeros(3))
    climb(search, 2)
    fitness = search.ask()[:, 0]
    other.restore(search.state())
    search.tell(fitness)
    other.tell(fitness)
    np.testing.assert_array_equal(other.ask(), search.ask())


@pytest.mark.parametrize("decay", [None, 0.99])
def test_cma_keeps_its_mean_however_badly_conditioned_its_covariance(decay, project):
    search = CMAES(np.zeros(4), population=64, sigma_decay=decay)
    conditions = []
    for generation in range(80):
        population = search.ask()
        assert abs(population.mean(axis=0) - search.mean).max() <= np.ptp(population, axis=0).max()
        search.tell(narrow_valley(population))
        lengths = search.state()["adapted"]["covariance"]["axis_lengths"]
        conditions.append((lengths.max() / lengths.min()) ** 2)
        if generation % 10 == 0:
            other = CMAES(np.zeros(4), population=64, sigma_decay=decay)
            other.restore(through_a_file(search.state(), project))
            np.testing.assert_array_equal(other.ask(), search.ask())
    assert max(conditions) == pytest.approx(1e12)
    assert search.mean.sum() == pytest.approx(3, abs=1e-3)


def narrow_valley(population):
    return -abs(population.sum(axis=1) - 3)


def test_cma_takes_a_diagonal_where_a_full_covariance_would_not_fit():
    taxi = ["algo=cma", "env=Taxi-v4", "env.max_steps=3", "algo.population=4", "algo.episodes=1"]
    search = build(*taxi)
    for _ in range(3):
        search.step()
    assert search.strategy.mean.size > 8000
    assert checkpoint.size(search.state()) < 1e6
    with pytest.raises(InputError, match=r"algo\.diagonal: full covariance"):
        compose([*taxi, "algo.diagonal=false"])


def test_the_weight_penalty_never_outweighs_rewards_in_small_units():
    means = []
    for unit in (1e-4, 1e-8):
        search = OpenES(np.zeros(6))
        for _ in range(150):
            search.tell(-unit * ((search.ask() - 2) ** 2).sum(axis=1))
        means.append(search.mean)
    np.testing.assert_allclose(means, 2, atol=0.1)


@pytest.mark.parametrize(
    ("context", "change"),
    [
        ("algo=cma", "algo.sigma_floor=0.1"),
        ("algo=cma", "device=cuda"),
        ("algo=openes algo.learning_rate_decay=1", "algo.learning_rate_floor=0.01"),
        ("algo=pgpe algo.sigma_rate=0", "algo.sigma_max_change=0.1"),
        ("algo=es algo.strategy._target_=mine.Elite", "algo.sigma=0.5"),
        ("algo=es algo.strategy._target_=mine.Elite", "env.descriptors=mine:last_place"),
    ],
)
def test_a_key_that_would_do_nothing_is_refused(context, change):
    compose([*POINT, *context.split()])
    with pytest.raises(InputError, match=f"{change.partition('=')[0]}: "):
        compose([*POINT, *context.split(), change])


@internal_ones_too
@pytest.mark.parametrize("value", [1.0, np.nan])
def test_a_flat_landscape_moves_nothing(make, value):
    search = make(np.zeros(4))
    before = climb(search, 3)
    search.tell(np.full(len(search.ask()), value))
    np.testing.assert_array_equal(search.mean, before)


@every_strategy
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_non_finite_fitness_ranks_last(make, bad):
    search = make(np.zeros(2))
    search.tell(np.where(search.ask()[:, 0] > 0, bad, -1e9))
    assert search.mean[0] < 0


@every_strategy
def test_bad_arguments_are_refused(make):
    with pytest.raises(ValueError, match="sigma"):
        make([0.0], sigma=-1)
    search = make([0.0])
    search.ask()
    with pytest.raises(ValueError, match="fitness values"):
        search.tell([1.0])


@given(st.lists(st.integers(0, 5), min_size=2, max_size=12))
def test_centred_ranks_average_ties(values):
    expected = (rankdata(values) - 1) / (len(values) - 1) - 0.5
    np.testing.assert_allclose(centred_ranks(np.array(values)), expected)


def test_openes_leaves_a_plateau_that_is_far_wider_than_its_noise():
    search = OpenES(np.full(4, 3.0), sigma=0.1)
    for _ in range(60):
        search.tell((search.ask()[:, 0] < 0).astype(float))
    assert search.mean[0] < 0


def test_the_noise_of_openes_is_bounded_on_a_plateau_and_returns_to_its_schedule():
    search = OpenES(np.full(4, 3.0), sigma=0.1, population=4, sigma_decay=1)
    for _ in range(100):
        search.tell(np.zeros(4))
    assert 6 <= search.sigma < 7.5
    restored = OpenES(np.zeros(4), sigma=0.1, population=4, sigma_decay=1)
    restored.restore(search.state())
    np.testing.assert_array_equal(restored.ask(), search.ask())
    climb(search, 250)
    assert search.sigma == 0.1


def test_one_openes_step_by_hand():
    mean = np.array([1.0, -2.0, 3.0])
    search = OpenES(
        mean, sigma=0.5, population=6, learning_rate=0.1, optimiser="sgd", weight_penalty=2
    )
    population, fitness = search.ask(), np.array([3.0, 1, 4, 1, 5, 2])
    noise = (population - mean) / 0.5
    np.testing.assert_allclose(noise[0::2], -noise[1::2], atol=1e-6)
    ranks = (rankdata(fitness - 2 * (population**2).mean(axis=1)) - 1) / 5 - 0.5
    search.tell(fitness)
    np.testing.assert_allclose(search.mean, mean + 0.1 * ranks @ noise / (6 * 0.5), atol=1e-6)


def test_one_ars_step_by_hand():
    search = ARS([1.0, 2.0], sigma=0.5, population=6, top_directions=2, learning_rate=0.1, seed=0)
    directions = (search.ask()[0::2] - [1, 2]) / 0.5
    search.tell([1.0, 7, 6, 6, 9, 3])  # the middle pair is dropped, though its mean is as high
    step = (9 - 3) * directions[2] + (1 - 7) * directions[0]
    np.testing.assert_allclose(search.mean, [1, 2] + 0.1 / (2 * np.sqrt(10)) * step, atol=1e-6)
    before = search.mean
    search.tell(np.ones(6))
    np.testing.assert_array_equal(search.mean, before)


def test_ars_cannot_follow_more_directions_than_it_tries():
    with pytest.raises(InputError, match="at most half"):
        build("algo=ars", *POINT, "algo.top_directions=4")


@pytest.mark.parametrize("diagonal", [False, True])
@pytest.mark.parametrize("population", [6, 7])
def test_with_a_decaying_sigma_candidates_come_in_mirrored_pairs(population, diagonal):
    search = CMAES([1.0, 2.0], population=population, diagonal=diagonal, sigma_decay=1)
    mean = climb(search, 3)
    noise = search.ask() - mean
    np.testing.assert_allclose(noise[:3], -noise[-3:], atol=1e-12)
    assert len(np.unique(noise, axis=0)) == population


@pytest.mark.parametrize("decay", [0, 1.1, np.nan])
def test_a_decay_out_of_range_is_refused(decay):
    with pytest.raises(ValueError, match="sigma_decay"):
        CMAES([0.0], sigma_decay=decay)


@pytest.mark.parametrize("make", [OpenES, CMAES, STRATEGIES["diagonal"]])
def test_sigma_decays_to_its_floor(make):
    search, sigmas = make([0.0, 0.0], sigma=1.0, sigma_decay=0.5, sigma_floor=0.2), []
    for _ in range(4):
        sigmas.append(search.sigma)
        climb(search, 1)
    assert sigmas == pytest.approx([1, 0.5, 0.25, 0.2], rel=1e-3)


def test_openes_traffic_does_not_grow_with_parameters_times_population():
    search = build(
        "algo=openes",
        "env=cartpole",
        "model.hidden=[64,64]",
        "algo.population=512",
        "env.lanes_per_task=64",
    )
    search.step()
    assert search.evaluator.context.launcher.bytes_sent < 4 * search.strategy.mean.nbytes


@pytest.mark.parametrize(
    "algo",
    [
        "algo=cma",
        "algo=cma algo.diagonal=true algo.averaging=0.5",
        "algo=openes algo.learning_rate=0.1",
        "algo=ars",
        "algo=es algo.strategy._target_=mine.Elite algo.strategy.elites=3",
    ],
)
def test_it_learns_a_small_task(algo):
    run = train(*POINT, *algo.split(), "algo.population=16", "budget.iterations=25")
    assert run.result["return_mean"] > -0.15  # doing nothing scores about -1


def test_heats_and_doubling_set_the_episodes():
    search = build(*POINT, "algo.population=8", "algo.heats=3", "algo.double_episodes_at=[1]")
    assert [search.step()["steps"] for _ in range(2)] == [(8 + 4 + 2) * 2 * 3, (8 + 4 + 2) * 4 * 3]
    fitness = np.array([5.0, 1.0, 4.0, np.nan, 2.0])
    _keep_ahead(fitness, np.array([1, 4]))
    assert np.argsort(-fitness).tolist() == [4, 1, 0, 2, 3]


@pytest.mark.parametrize(("limit", "steps"), [("null", [50, 100, 100, 200]), (10, [3, 5, 5, 10])])
def test_short_episodes_double_until_they_are_whole(limit, steps):
    lengths = "algo.double_steps_at=[1,3]", f"env.shaping.max_steps={limit}"
    search = build("algo=openes", "env=pendulum", "algo.population=2", "algo.episodes=1", *lengths)
    assert [search.step()["steps"] // 2 for _ in range(4)] == steps


def test_hard_episodes_join_the_first_heat_once_there_are_any():
    search = build(*POINT, "algo.population=8", "algo.heats=2", "algo.hard_episodes=3")
    episodes = [search.step()["steps"] // 3 for _ in range(3)]
    assert episodes == [8 * (2 + hard) + 4 * 2 for hard in (0, 2, 3)]


def test_the_hardest_seeds_are_played_in_turn_until_they_get_easy():
    hard, played = HardSeeds(1), []
    hard.record(np.arange(TURN + 2), np.array([[*range(TURN + 2)], [np.nan] * (TURN + 2)]))
    for _ in range(TURN + 1):
        played += hard.due().tolist()
        hard.record(hard.due(), np.array([[played[-1]]]))
    assert played == [*range(TURN), 0]
    hard.record(np.array([1, 50, 51]), np.array([[100, 20, np.nan]]))
    assert set(hard.returns) == {0, *range(2, TURN), 50}


def test_the_policy_is_the_average_of_means():
    search, means = build(*POINT, "algo.averaging=0.75"), []
    for _ in range(2):
        search.step()
        means.append(search.strategy.mean)
    np.testing.assert_allclose(
        search.policy().arrays["parameters"][0], 0.75 * means[0] + 0.25 * means[1], rtol=1e-6
    )


@pytest.mark.parametrize("fault", ["infinite_reward", "nan_observation"])
def test_nan_is_never_good_never_normalised_and_always_told(fault, cli):
    output = cli(*POINT, "launcher=local", f"env.kwargs.fault={fault}", "run_dir=run")
    assert "NaN or infinity" in output
    search = build(*POINT, f"env.kwargs.fault={fault}", "algo.episodes=1", "algo.population=20")
    rows = [search.step() for _ in range(6)]
    assert sum(row.get("train/invalid_episodes", 0) for row in rows) > 0
    assert not any(row["train/fitness_max"] > 0 for row in rows)
    assert all(np.isfinite(array).all() for array in search.policy().arrays.values())


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ([], r"algo\.strategy\._target_: name your own"),
        (["algo.strategy._target_=mine.Elite", "algo.strategy.elite=2"], "Did you mean 'elites'"),
        (["algo.strategy._target_=mine.Counter"], "has no 'ask'"),
        (["algo.strategy._target_=yours.Elite"], "no module 'yours'"),
    ],
)
def test_a_users_strategy_is_checked(more, message):
    with pytest.raises(InputError, match=message):
        train("algo=es", *POINT, *more)


@pytest.mark.parametrize(("rule", "bonus"), [("mean", 400 / 3), ("median", 100), ("min", 0)])
def test_shaping_says_how_returns_become_fitness(rule, bonus):
    tasks = "env.tasks=[{bonus:0},{bonus:100},{bonus:300}]"
    search = build(*POINT, tasks, "env.kwargs.steps=1", f"env.shaping.fitness={rule}")
    assert search.step()["train/fitness_max"] == pytest.approx(bonus, abs=2)


def test_a_pgpe_step_by_hand():
    search = PGPE(np.zeros(2), 1.0, 4, 0.2, 0.9, sigma_rate=0.6, sigma_max_change=0.2, seed=0)
    search.noise = np.array([[3.0, 0.0], [0.0, 1.0]])
    # The ranks are 1/2 and 1/6 for the first pair, and -1/6 and -1/2 for the second.
    search.tell([4, 3, 2, 1])
    direction = np.array([3, 1]) / np.sqrt(10)
    np.testing.assert_allclose(search.mean, 0.1 * direction)
    np.testing.assert_allclose(search.sigmas, [1.2, 0.9])  # The first would have grown by 0.9.
    for _ in range(2):  # The speed rises to 0.19, and then would pass its limit.
        search.tell([4, 3, 2, 1])
    np.testing.assert_allclose(search.mean, (0.1 + 0.19 + 0.2) * direction)


def test_the_gas_elite_must_do_well_twice():
    search = GA(np.zeros(1), 1.0, 6, parents=2, finalists=2, seed=0)
    first = search.ask()
    search.tell([0, 9, 8, 1, 1, 1])
    assert search.mean == 0
    np.testing.assert_array_equal(search.ask()[:3], first[:3])
    search.tell([0, 1, 7, 99, 0, 0])  # The 9 was luck.
    assert search.mean == first[2]


def test_random_search_keeps_its_best_and_never_moves_its_draws():
    search = RandomSearch(np.zeros(1), 1.0, 50, seed=0)
    assert climb(search, 40) == pytest.approx(2, abs=0.02)
    assert abs(search.ask()[1:].mean()) < 0.5
