"""Tasks that a gradient learner must really learn, in a second or two."""

import gymnasium
import numpy as np
import torch
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete

ACTIONS = {
    "box": Box(-1, 1, (1,)),
    "discrete": Discrete(2, start=5),
    "multidiscrete": MultiDiscrete([2, 3]),
    "multibinary": MultiBinary(2),
}
IMAGE = Box(0, 255, (6, 6, 1), np.uint8)
OBSERVATIONS = {
    "vector": Box(-1, 1, (1,)),
    "image": IMAGE,
    "mixed": Dict(camera=IMAGE, gauge=Box(-100, 100, (1,))),
    "cue": Box(-1, 1, (1,)),
}


class Side(gymnasium.Env):
    """Each of four steps pays 1 for naming a side, so chance scores 2 or less.

    `mixed` shows the side in one of its two parts at a time, and `cue` in the first step alone.
    """

    def __init__(self, sees="vector", does="box"):
        self.sees, self.does = sees, does
        self.observation_space, self.action_space = OBSERVATIONS[sees], ACTIONS[does]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return self.show(), {}

    def show(self):
        if self.sees == "cue" and self.time:
            return np.zeros(1, "f4")
        self.side, dark = self.np_random.integers(2, size=2)
        image = np.zeros(IMAGE.shape, np.uint8)
        image[:, 5 * self.side] = 0 if dark and self.sees == "mixed" else 255
        if self.sees == "mixed":
            return {"camera": image, "gauge": np.float32([dark * (100 * self.side - 50)])}
        return image if self.sees == "image" else np.float32([2 * self.side - 1])

    def step(self, action):
        assert self.action_space.contains(action)
        named = {"box": np.greater(action, 0), "discrete": action - 5}.get(self.does, action)
        reward, self.time = float(np.all(named == self.side)), self.time + 1
        return self.show(), reward, self.time == 4, False, {}


class Masked(gymnasium.Env):
    """Action i pays i. The mask forbids the last action always, and the one before it at times."""

    observation_space, action_space = Box(0, 1, (1,)), Discrete(4)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return self.show()

    def show(self):
        self.mask = np.int8([1, 1, self.np_random.integers(2), 0])
        return np.float32([self.mask[2]]), {"action_mask": self.mask}

    def step(self, action):
        assert self.mask[action]
        self.time += 1
        seen, info = self.show()
        return seen, float(action), False, self.time == 4, info


class Film(gymnasium.Env):
    """Five steps of noise, seen as a stack of the last three frames."""

    observation_space, action_space = Box(0, 255, (3, 8, 8), np.uint8), Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.frames, self.time = self.np_random.integers(256, size=(8, 8, 8), dtype=np.uint8), 0
        return self.frames[:3], {}

    def step(self, action):
        self.time += 1
        return self.frames[self.time : self.time + 3], 0.0, False, self.time == 5, {}


class Bits(gymnasium.Env):
    """Flip one of eight bits at a time, until they match the goal."""

    action_space = Discrete(8)
    observation_space = Dict(
        {key: MultiBinary(8) for key in ("observation", "achieved_goal", "desired_goal")}
    )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        (self.bits, self.goal), self.time = self.np_random.integers(2, size=(2, 8), dtype="i1"), 0
        return self.show(), {}

    def show(self):
        return {"observation": +self.bits, "achieved_goal": +self.bits, "desired_goal": self.goal}

    def compute_reward(self, achieved, desired, info):
        return self.compute_terminated(achieved, desired, info) - 1.0

    def compute_terminated(self, achieved, desired, info):
        return (achieved == desired).all(axis=-1)

    def step(self, action):
        self.bits[action] ^= 1
        self.time, reached = self.time + 1, bool((self.bits == self.goal).all())
        return self.show(), reached - 1.0, reached, self.time == 8, {"is_success": reached}


class Steer(gymnasium.Env):
    """Eight steps towards a hidden middle, paid in any units. Standing still scores -4.

    The best is about -0.7. With `terminates` the last step ends the task, and else it is cut off.
    """

    observation_space = Box(-np.inf, np.inf, (1,))

    def __init__(self, discrete=False, scale=1.0, offset=0.0, terminates=False):
        self.action_space = Discrete(3) if discrete else Box(-1, 1, (1,))
        self.discrete, self.terminates = discrete, terminates
        self.scale, self.offset = scale, offset

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.time = self.np_random.uniform(-1, 1), 0
        return np.float32([self.place]), {}

    def step(self, action):
        self.place += 0.25 * (action - 1 if self.discrete else float(action[0]))
        self.time += 1
        reward, over = self.offset - self.scale * abs(self.place), self.time == 8
        ends = over and self.terminates, over and not self.terminates
        return np.float32([self.place]), reward, *ends, {}


def regularised(inputs, outputs):
    layers = torch.nn.Linear(inputs, 16), torch.nn.BatchNorm1d(16), torch.nn.Tanh()
    return torch.nn.Sequential(*layers, torch.nn.Dropout(0.2), torch.nn.Linear(16, outputs))


def network(inputs, outputs):
    layers = torch.nn.Linear(inputs, 16), torch.nn.LayerNorm(16), torch.nn.Tanh()
    return torch.nn.Sequential(*layers, torch.nn.Linear(16, outputs))


def rigid_network(inputs):
    return torch.nn.Linear(inputs, 1)


# Settings under which each algorithm learns `Side`.
_REPLAY = ["algo.episodes=8", "algo.warmup_steps=64", "algo.batch_size=32", "algo.n_step=1"]
_REPLAY += ["algo.updates_per_step=0.5", "algo.replay_size=2000", "budget.iterations=12"]
QUICK = {
    **{algo: [*_REPLAY, "algo.sigma=0.5"] for algo in ("ddpg", "d4pg", "td3")},
    "sac": _REPLAY,
    "xqc": [*_REPLAY, "algo.actors=2", "algo.critic_hidden=[32,32]", "algo.atoms=51"],
    "dqn": [*_REPLAY, "algo.epsilon_steps=500", "algo.target_every=20"],
    "ppo": ["algo.steps=64", "algo.epochs=4", "algo.batch_size=64", "budget.iterations=12"],
}


def side(algo, sees="vector", does=None):
    does = does or ("discrete" if algo == "dqn" else "box")
    env = ["env=gym", "env.entry_point=tests.tasks:Side", f"env.kwargs={{sees:{sees},does:{does}}}"]
    rest = ["algo.gamma=0.3", "algo.learning_rate=0.005", "eval.episodes=20", "eval.every=3"]
    return [f"algo={algo}", *env, *QUICK[algo], *rest]


class Dodge(gymnasium.Env):
    """One half of the picture is lit, and stepping to that side ends the episode."""

    observation_space = gymnasium.spaces.Box(0, 255, (8, 8, 3), np.uint8)
    action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self._light(), {}

    def step(self, action):
        hit = bool(action == self.side)
        return self._light(), 1.0, hit, False, {}

    def _light(self):
        self.side, picture = self.np_random.integers(2), np.zeros((8, 8, 3), np.uint8)
        picture[:, 4 * self.side : 4 * self.side + 4] = 255
        return picture
