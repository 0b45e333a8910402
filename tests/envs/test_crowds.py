"""The traffic junction and predator-prey."""

import itertools

import numpy as np
import pytest

from experiments.scores.comm_baselines import Scripted, giving_way
from rlbench.envs.factory import env_factory
from rlbench.envs.native.adapters import LANE
from rlbench.envs.native.predator_prey import STAY, PredatorPrey
from rlbench.envs.native.traffic import BRAKE, GAS, LEVELS, NONE, Traffic, routes_of
from rlbench.errors import InputError
from rlbench.rollout.episodes import summarise
from rlbench.rollout.play import play
from tests.helpers import env_of


def drive(level, script, episodes=300):
    env = env_factory(env_of("algo=commppo", "env=traffic", f"env.kwargs.level={level}"))
    return summarise(play(env, Scripted(script), np.arange(episodes)))


@pytest.mark.parametrize(
    ("level", "entries", "routes"), [("easy", 2, 2), ("medium", 4, 12), ("hard", 8, 56)]
)
def test_routes_cross_the_map_cell_by_cell_and_never_head_on(level, entries, routes):
    table, side = routes_of(LEVELS[level]), LEVELS[level].side
    ways = {tuple(route[route != NONE]) for route in np.concatenate(table)}
    assert (len(table), len(ways)) == (entries, routes)
    moves = set()
    for way in ways:
        places = np.array(np.divmod(way, side)).T
        assert (abs(np.diff(places, axis=0)).sum(axis=1) == 1).all()
        assert all({0, side - 1} & set(end) for end in places[[0, -1]].tolist())
        moves |= set(itertools.pairwise(way))
    assert not moves & {move[::-1] for move in moves}


def test_a_car_arrives_on_top_of_another_and_both_pay():
    world = Traffic(arrival_rate=1.0)
    assert not world.reset(LANE)["present"].any()
    first, second, third = (world.step(np.full((1, 5), BRAKE), LANE) for _ in range(3))
    assert first.success[0] and first.observations["new"][0].tolist() == [1, 1, 0, 0, 0]
    assert second.agent_rewards[0] == pytest.approx([-10.01, -10.01, -10, -10, 0])
    assert not second.success[0]
    assert third.observations["present"].sum() == 5  # the cap


def test_a_place_that_a_car_leaves_can_be_taken_at_once_by_a_new_one():
    world = Traffic(arrival_rate=1.0)
    world.reset(LANE)
    steps = [world.step(np.full((1, 5), GAS), LANE) for _ in range(8)]
    assert [step.counts["cars_passed"][0] for step in steps] == [0] * 7 + [2]
    assert steps[-1].observations["new"][0].tolist() == [1, 1, 0, 0, 0]
    assert world.age[0].tolist() == [0, 0, 6, 6, 5]


def test_blind_driving_crashes_and_giving_way_does_not():
    blind = drive("easy", lambda features: np.full(features.shape[:2], GAS))
    assert 0.2 < blind["success_rate"] < 0.4  # Singh et al. find 30% without messages
    for level in LEVELS:
        careful = drive(level, giving_way(Traffic(level)), 40)
        assert careful["success_rate"] > 0.95 and careful["cars_passed"] > 5


def test_the_curriculum_applies_in_training_alone():
    env = env_of("algo=commppo", "env=traffic", "env.shaping.curriculum_steps=1000")
    rates = [env_factory(own).build(None).rate for own in (*map(env.after, (0, 500, 9999)), env)]
    assert rates == pytest.approx([0.1, 0.2, 0.3, 0.3])
    with pytest.raises(InputError, match="takes no such key"):
        env_of("algo=commppo", "env=signal", "env.shaping.curriculum_steps=1000")


def test_predators_see_their_neighbourhood_pay_until_they_arrive_and_then_stay():
    world = PredatorPrey(size=5, predators=2)
    world.reset(LANE)
    world.prey[0], world.places[0] = (2, 2), [(2, 0), (1, 0)]
    right, down = 3, 1
    step = world.step(np.array([[right, STAY]]), LANE)
    first, second = step.observations["features"][0]
    assert np.flatnonzero(first).tolist() == [2, 5 + 1, 10 + 5, 19 + 0]
    assert np.flatnonzero(second).tolist() == [1, 5 + 0, 19 + 8]
    step = world.step(np.array([[right, down]]), LANE)
    assert step.agent_rewards[0].tolist() == [0, -0.05]
    assert step.observations["masks"][0].sum(axis=1).tolist() == [1, 5]
    ends = [world.step(np.array([[right, right]]), LANE).terminated[0] for _ in range(2)]
    assert ends == [False, True] and (world.places[0] == 2).all()


@pytest.mark.parametrize("make", [Traffic, PredatorPrey])
def test_the_picture_shows_who_speaks(make):
    world = make()
    world.reset(LANE)
    for _ in range(6):
        world.step(np.zeros((1, 5), int), LANE)
    silent, world.loudness = world.picture(), np.ones(5)
    assert (world.picture() != silent).any()
