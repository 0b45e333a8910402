"""What each preset is meant to reach, and the published figure beside it."""

import math
from typing import NamedTuple


class Target(NamedTuple):
    settings: str
    least: float | None  # None for a figure that is only reported
    seconds: int | None = None  # of training on two cores, at most
    note: str = ""
    measure: str = "return_mean"
    most: float | None = None  # for a control that must fail
    each: float | None = None  # a lower bound for single seeds, where `least` is their median's
    seeds: int = 3  # from 0, that it is meant for
    milestone: float | None = None  # the validation whose first passing is timed, if not the floor

    @property
    def floor(self) -> float:
        """What every seed must reach."""
        return next((bound for bound in (self.each, self.least) if bound is not None), -math.inf)


def _each(algos: str, rest: str, *figures: object, **more: object) -> list[Target]:
    return [Target(f"algo={algo} {rest}", *figures, **more) for algo in algos.split()]


CAR = "algo=cma env=carracing"
# The benchmarks fix the keys that set a generation's size and cost. The rest follow the preset.
CAR_WORKLOAD = ("algo.episodes=4", "algo.hard_episodes=0", "model.latent=20", "model.refit_at=[20]")
PAPER = "Ha and Schmidhuber: 906 ± 21"
DOOM = "algo=cma env=doom_cover model.dream=true"
ABLATIONS = {
    "model.memory=0": "Their z only: 632 ± 251",
    "model.memory=0 model.hidden=[8]": "Their z with a hidden layer: 788 ± 141",
    "model.memory_updates=0": "Tallec et al.'s untrained RNN: 870 ± 120",
}
OFF_POLICY = "ddpg d4pg td3 sac"
OWN = "env=gym env.entry_point=experiments.user_tasks"
BLIND = f"algo=ppo {OWN}:cartpole_without_velocities env.reuse=true budget.steps=400000"
BREAKOUT = (
    f"algo=ppo {OWN}:Breakout env.max_steps=2000 env.reuse=true model=cnn model.channels=[16]"
    " algo.lanes=32 algo.entropy_weight=0.03 algo.learning_rate=0.002 algo.gae_lambda=0.8"
)
SUCCESS = {"measure": "success_rate"}
TEAMS, SILENT = "commdqn commac dial rial", "algo.message=none"
EASY, PREDATORS = "algo=commppo env=traffic", "algo=commppo env=predator_prey"
MEDIUM, HARD = f"{EASY} env.kwargs.level=medium", f"{EASY} env.kwargs.level=hard"

SECTIONS = {
    "CarRacing": [
        Target(CAR, 925, 480, f"{PAPER}; AttentionAgent: 914 ± 15", each=918, milestone=900),
        Target(f"{CAR} preset=cma_carracing_plain", 906, 900, "No hand-set pedals", each=800),
        Target(f"{CAR} model.dream=true", 700, 2700, "From 1M real steps", seeds=1),
        Target(f"{CAR} budget.steps=1000000", None, None, "Compare the dream", seeds=1),
        *(Target(f"{CAR} {change}", None, None, theirs) for change, theirs in ABLATIONS.items()),
        Target(f"{CAR} model=world_model_full", 800, 5400, PAPER),
    ],
    "Doom": [Target(DOOM, 457, 3600, "Twice random play. The aim is 750", seeds=1)],
    "Evolution": [
        *_each("cma openes neat", "env=cartpole", 475, 10),
        *_each("cma openes neat", "env=pendulum", -170, 30),
        Target("algo=cma env=swimmer", 340, 300),
        Target("algo=ars env=hopper", 3000, 600, "The Zoo's: 3,344", each=2000),
        Target("algo=ars env=halfcheetah", 3400, 600, "The Zoo's: 4,815", each=2000),
    ],
    "Evolution on the landers and walkers": [
        *_each("cma openes", "env=lander", 250, 20, seeds=5),
        Target("algo=neat env=lander", 250, 60, seeds=5),
        *_each("cma openes", "env=lander_discrete", 250, 20, seeds=5),
        Target("algo=neat env=lander_discrete", 250, 60, seeds=5),
        Target("algo=openes env=walker", 335, 180, "Ha: 347", each=300, seeds=10),
        Target("algo=cma env=walker", 320, 180, each=300),
        Target("algo=neat env=walker", 280, None, "Within 2e8 steps", each=250),
        *_each("pgpe ga", "env=lander", 250, 30),
        Target("algo=pgpe env=walker", 320, 180, each=300),
    ],
    "Gradient learners": [
        *_each(f"{OFF_POLICY} ppo", "env=pendulum", -170, 15, seeds=20),
        *_each("ddpg d4pg", "env=pendulum algo.topology=hogwild", -170, 30),
        *_each("ppo dqn", "env=cartpole", 475, 30, seeds=10),
        *_each("ppo dqn", "env=acrobot", -100, 30, seeds=10),
        *_each(f"{OFF_POLICY} ppo", "env=lander", 250, 120, each=200, seeds=5),
        *_each("ppo dqn", "env=lander_discrete", 250, 120, each=200, seeds=5),
        Target("algo=ppo env=walker", 300, 300, "The Zoo's PPO: 288"),
        *_each("sac td3 d4pg", "env=walker", 300, 900, "The Zoo's SAC: 298; TD3: 306", seeds=1),
        Target("algo=ppo env=walker_hardcore", 250, 7200, "The Zoo's best: 235; Ha: 313", seeds=1),
        Target("algo=ppo env=hopper", 2000, 1200, "The Zoo's: 2,410", seeds=1),
        Target("algo=ppo env=halfcheetah", 3000, 1200, "The Zoo's: 5,819", seeds=1),
        Target("algo=sac env=hopper", 2500, 1200, "The Zoo's: 2,326", seeds=1),
        Target("algo=sac env=halfcheetah", 6000, 1200, "The Zoo's: 9,535", seeds=1),
        Target(BREAKOUT, 9, 900, "Young and Tian's DQN: about 9", seeds=1),
        Target("algo=ppo env=carracing", None, 1800, "Compare `cma` above", seeds=1),
        Target(f"{BLIND} model=rnn", 450, seeds=1),
        Target(f"{BLIND} model=mlp", None, None, "The control", most=100, seeds=1),
        Target("algo=ddpg env=mountaincar", 90, 180, "The Zoo's: 93.5"),
        Target("algo=ddpg env=bitflip", 0.95, 180, "Success rate", **SUCCESS),
        Target(
            "algo=ddpg env=bitflip algo.her=false", None, 180, "Success rate", most=0.2, **SUCCESS
        ),
        Target("algo=ddpg env=fetch_reach", 0.95, 180, "Success rate", **SUCCESS),
        Target("algo=ddpg env=fetch_push", 0.9, None, "Success rate, within 1M steps", **SUCCESS),
    ],
    "Communication": [
        *_each(TEAMS, "env=signal", 0.95, 60),
        *_each(TEAMS, "env=signal algo.message=none", None, 60, most=0.3),
        Target("algo=dial env=switch", 0.703, 180, "0.95 of the oracle"),
        Target("algo=rial env=switch", 0.703, 600, "0.95 of the oracle"),
        Target(
            "algo=dial env=switch env.kwargs.agents=4",
            0.708,
            2700,
            "0.90 of the oracle",
        ),
        Target("algo=commdqn env=gathering", 114, 600),
        Target("algo=commdqn env=gathering env.kwargs.view=window", None),
        Target("algo=commdqn env=gathering env.kwargs.view=window algo.message=none", None),
        Target(
            "algo=commdqn env=speaker_listener",
            -12.6,
            600,
            "Half-way between the scripted listeners",
        ),
    ],
    "Traffic and predators": [
        Target(EASY, 0.95, 180, "Singh et al.: 0.93", each=0.9, **SUCCESS),
        Target(f"{EASY} {SILENT}", None, None, "Theirs: 0.30", **SUCCESS),
        Target("algo=commdqn env=traffic", None, seeds=1, **SUCCESS),
        Target(MEDIUM, 0.9, 900, "Theirs: 0.89", each=0.8, **SUCCESS),
        Target(f"{MEDIUM} {SILENT}", None, None, "Theirs: 0.03", most=0.6, **SUCCESS),
        Target(HARD, 0.72, 3600, "Theirs: 0.72", seeds=1, **SUCCESS),
        Target(f"{HARD} {SILENT}", None, None, "Theirs: 0.47", seeds=1, **SUCCESS),
        Target(PREDATORS, None, 600, "Theirs: 13", "episode_steps", most=15),
        Target(f"{PREDATORS} {SILENT}", 20, None, "Theirs: 28", "episode_steps"),
    ],
}
TARGETS = [target for section in SECTIONS.values() for target in section]
