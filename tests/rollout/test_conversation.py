"""Signalling and listening, on scripted agents whose values are known."""

import numpy as np
import pytest

from rlbench.envs.batch import EnvFactory, Step
from rlbench.policies.policy import Decision, Policy
from rlbench.rollout import conversation


class Doors:
    """One step, in which agent 0 sees one of four doors, each as often, and agent 1 nothing."""

    def reset(self, seeds):
        features = np.zeros((len(seeds), 2, 1), np.float32)
        features[:, 0, 0] = seeds % 4
        return {"features": features, "acting": np.ones((len(seeds), 2), bool)}

    def step(self, actions, lanes):
        over = np.ones(len(lanes), bool)
        return Step(self.reset(lanes), np.zeros(len(lanes)), over, ~over)

    def close(self):
        pass


class Scripted(Policy):
    def __init__(self, say, own_action, answer):
        self.say, self.own_action, self.answer = say, own_action, answer

    def start(self, members):
        pass

    def act(self, observations, lanes):
        self.doors = observations["features"][:, 0, 0].astype(int)
        self.messages = self.heard = np.zeros((len(lanes), 2, 1), np.float32)
        self.messages[:, 0, 0] = self.say(self.doors, lanes)
        return Decision(self.reply(self.heard))

    def reply(self, heard):
        return np.stack([self.own_action(self.doors), self.answer(heard[:, 0, 0].astype(int))], 1)


def door(doors, _=None):
    return doors


def half(doors, _=None):
    return doors // 2


def nothing(doors, _=None):
    return 0 * doors


def babble(_, lanes):
    return lanes // 4 % 4


@pytest.mark.parametrize(
    ("script", "of_observation", "of_action", "listening"),
    [
        ((door, nothing, door), 2, 0, 2),
        ((door, half, half), 2, 1, 1),
        ((half, door, door), 1, 1, 1),
        ((door, door, nothing), 2, 2, 0),  # a deaf receiver
        ((babble, door, door), 0, 0, 2),  # an obedient one, told nothing
        ((nothing, door, door), 0, 0, 0),
    ],
)
def test_known_values(script, of_observation, of_action, listening):
    figures = conversation.measure(EnvFactory(lambda _: Doors()), Scripted(*script), np.arange(64))
    assert list(figures.values()) == pytest.approx([of_observation, of_action, listening], abs=1e-9)


def test_many_values_are_sorted_into_few_classes_that_keep_what_sets_them_apart():
    rng = np.random.default_rng(0)
    sides = rng.integers(2, size=4000)
    classes = conversation.classify(10 * sides[:, None] + rng.normal(size=(4000, 3)))
    assert len(classes.centres) <= conversation.CLASSES
    assert conversation.mutual_information(classes.labels, sides) == pytest.approx(1, abs=0.01)
    assert conversation.mutual_information(classes.labels, rng.permutation(sides)) < 0.01
