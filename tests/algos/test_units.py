"""Evolution does not depend on the units or the origin of an observation."""

import gymnasium
import numpy as np
import pytest

from tests.helpers import build, train

HERE = "tests.algos.test_units"
TASK = ["env=gym", f"env.entry_point={HERE}:Echo", "algo.population=12", "algo.episodes=2"]
ELITES = f"algo=mapelites env.descriptors={HERE}:mean_action"
ALGOS = [f"algo={name}" for name in ("cma", "openes", "ars", "pgpe", "ga", "random", "neat")]
ALGOS += ["algo=es algo.strategy._target_=mine.Elite", ELITES]


class Echo(gymnasium.Env):
    """Repeat a number that is shown in other units. From step `late` on, it is shown twice."""

    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (2,), np.float64)
    action_space = gymnasium.spaces.Box(-1, 1, (1,))

    def __init__(self, unit=1.0, origin=0.0, late=0):
        self.unit, self.origin, self.late = unit, origin, late

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.show(), {}

    def step(self, action):
        reward = -((float(action[0]) - self.number) ** 2)
        self.steps += 1
        return self.show(), reward, self.steps == 4, False, {}

    def show(self):
        self.number = self.np_random.uniform(-0.8, 0.8)
        seen = np.array([self.number, self.number * (self.steps >= self.late)])
        return self.origin + self.unit * seen


def mean_action(actions):
    return actions.mean()


@pytest.mark.slow
@pytest.mark.parametrize("algo", ["algo=pgpe", "algo=ars", "algo=neat"])
def test_the_defaults_solve_a_task_in_small_units(algo):
    run = train(*TASK[:2], *algo.split(), "env.kwargs={unit:1e-7,late:9}")
    assert run.result["return_mean"] > -0.1  # Doing nothing scores -0.85.


@pytest.mark.parametrize("algo", ALGOS)
def test_every_generation_scores_alike_in_any_units(algo):
    def returns(unit, origin):
        units = f"env.kwargs={{unit:{unit},origin:{origin}}}"
        search = build(*TASK, *algo.split(), units)
        return [search.step()["train/return_mean"] for _ in range(4)]

    plain = returns(1, 0)
    assert returns(1e-7, 0) == pytest.approx(plain, rel=1e-3)
    assert returns(1, 1e4) == pytest.approx(plain, rel=1e-3)


def test_elites_keep_their_scale_but_for_a_feature_that_had_never_varied():
    blind = build(*TASK, *ELITES.split(), "env.kwargs.late=9")
    blind.step()
    before = blind.policy().arrays
    assert before["input_scale"][0] > 0 and before["input_scale"][1] == 0

    seeing = build(*TASK, *ELITES.split())
    seeing.restore(blind.state())
    seeing.step()
    after = seeing.policy().arrays
    np.testing.assert_array_equal(after["input_mean"], before["input_mean"])
    assert after["input_scale"][0] == before["input_scale"][0] and after["input_scale"][1] > 0
    seeing.step()
    np.testing.assert_array_equal(seeing.policy().arrays["input_scale"], after["input_scale"])
