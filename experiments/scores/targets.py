"""What each preset is meant to reach, and the published figure beside it.

`make test-slow` holds every row that has a bound to it. docs/results.md lists the measured ones.
"""

import math
import statistics
from typing import Any, NamedTuple


class Target(NamedTuple):
    """A command, and what its test must show. A row with no bound is only reported."""

    settings: str
    least: float | None = None  # for every seed, or for their median if `each` is given
    each: float | None = None  # a lower bound for single seeds
    most: float | None = None  # for a control that must fail, or a measure that should be small
    must_improve: bool = False  # on the untrained policy; for a preset that has no figure yet
    measure: str = "return_mean"
    seeds: int = 3  # from 0, that it is meant for
    milestone: float | None = None  # the validation whose first passing is timed, if not the floor
    retuned: bool = False  # whether its preset was chosen after a test had been seen
    note: str = ""

    @property
    def floor(self) -> float:
        """What every seed must reach."""
        return next((bound for bound in (self.each, self.least) if bound is not None), -math.inf)

    @property
    def is_checked(self) -> bool:
        """Whether a slow test holds it to anything."""
        return self.least is not None or self.most is not None or self.must_improve

    def is_met_by(self, scores: list[float]) -> bool:
        """Return whether the scores of some seeds are within the bounds."""
        if self.least is not None and statistics.median(scores) < self.least:
            return False
        return min(scores) >= self.floor and (self.most is None or max(scores) <= self.most)


def _each(algos: str, settings: str, **fields: Any) -> list[Target]:
    """Return the same target for each of several algorithms."""
    return [Target(f"algo={algo} {settings}", **fields) for algo in algos.split()]


def _success(settings: str, **fields: Any) -> Target:
    """Return a target for the share of episodes that succeed."""
    return Target(settings, measure="success_rate", **fields)


CAR = "algo=cma env=carracing"
# The benchmarks fix the keys that set a generation's size and cost. The rest follow the preset.
CAR_WORKLOAD = ("algo.episodes=4", "algo.hard_episodes=0", "model.latent=20", "model.refit_at=[20]")
PAPER = "Ha and Schmidhuber: 906 ± 21"
CARRACING = [
    Target(
        CAR,
        least=925,
        each=918,
        milestone=900,
        retuned=True,
        note=f"{PAPER}; AttentionAgent: 914 ± 15",
    ),
    Target(
        f"{CAR} preset=cma_carracing_plain",
        least=906,
        each=800,
        note="No hand-set pedals",
    ),
    Target(f"{CAR} model.dream=true", least=700, seeds=1, note="From 1M real steps"),
    Target(f"{CAR} budget.steps=1000000", seeds=1, note="Compare the dream"),
    Target(f"{CAR} model.memory=0", note="Their z only: 632 ± 251"),
    Target(f"{CAR} model.memory=0 model.hidden=[8]", note="Their z with a hidden layer: 788 ± 141"),
    Target(f"{CAR} model.memory_updates=0", note="Tallec et al.'s untrained RNN: 870 ± 120"),
    Target(f"{CAR} model=world_model_full", least=800, note=PAPER),
]

DOOM = "algo=cma env=doom_cover model.dream=true"
TAKE_COVER = [
    Target(DOOM, least=457, seeds=1, note="Random play: 228"),
]

EVOLUTION = [
    *_each("cma openes neat", "env=cartpole", least=475),
    *_each("cma openes neat", "env=pendulum", least=-170),
]

GOALS = "algo=esmaml env=goals"
# Plain OpenAI-ES for as many steps, and then the same adaptation.
GOALS_CONTROL = (
    f"{GOALS} algo.inner.steps=0 algo.inner.test_steps=16"
    " algo.population=2048 budget.iterations=161"
)
ADAPTATION = [
    Target(GOALS, least=-7, seeds=5, note="The best possible is -3.96"),
    Target(GOALS_CONTROL, most=-8, seeds=5, note="The control: plain OpenAI-ES, then adaptation"),
]

LANDERS_AND_WALKERS = [
    *_each("cma openes", "env=lander", least=250, seeds=5),
    Target("algo=neat env=lander", least=250, seeds=5),
    *_each("cma openes", "env=lander_discrete", least=250, seeds=5),
    Target("algo=neat env=lander_discrete", least=250, seeds=5, retuned=True),
    Target("algo=openes env=walker", least=335, each=300, seeds=10, retuned=True, note="Ha: 347"),
    Target("algo=cma env=walker", least=320, each=300, retuned=True),
    Target("algo=neat env=walker", least=280, each=250, retuned=True),
    *_each("pgpe ga", "env=lander", least=250),
    Target("algo=pgpe env=walker", least=320, each=300, retuned=True),
]


def _locomotion(settings: str, median: float) -> Target:
    """Return a target for the median, which no seed may miss by more than a third."""
    return Target(settings, least=median, each=round(2 * median / 3))


MUJOCO = [
    _locomotion("algo=ars env=swimmer", 350),
    _locomotion("algo=openes env=halfcheetah", 5000),
    _locomotion("algo=openes env=hopper", 3300),
    _locomotion("algo=ars env=walker2d", 3500),
    _locomotion("algo=ars env=ant", 3000),
    *_each("cma openes", "env=swimmer", least=340),
    Target("algo=ars env=halfcheetah", least=3400, each=2000),
    Target("algo=ars env=hopper", least=3000, each=2000),
    Target("algo=openes env=walker2d", must_improve=True),
    Target("algo=openes env=ant", must_improve=True),
    Target("algo=ppo env=swimmer", must_improve=True),
    _locomotion("algo=ppo env=halfcheetah", 8000),
    _locomotion("algo=ppo env=hopper", 3300),
    _locomotion("algo=ppo env=walker2d", 5000),
    _locomotion("algo=ppo env=ant", 5000),
    Target("algo=sac env=halfcheetah", least=6000, seeds=1),
    Target("algo=sac env=hopper", least=2500, seeds=1),
]

OFF_POLICY = "ddpg d4pg td3 sac"
OWN = "env=gym env.entry_point=experiments.scores.user_tasks"
BLIND = f"algo=ppo {OWN}:cartpole_without_velocities env.reuse=true budget.steps=400000"
GRADIENT_LEARNERS = [
    *_each(f"{OFF_POLICY} ppo", "env=pendulum", least=-170, seeds=20),
    Target("algo=xqc env=pendulum budget.steps=10000", least=-170),
    *_each("ddpg d4pg", "env=pendulum algo.topology=hogwild", least=-170),
    *_each("ppo dqn", "env=cartpole", least=475, seeds=10),
    *_each("ppo dqn", "env=acrobot", least=-100, seeds=10),
    *_each(f"{OFF_POLICY} ppo", "env=lander", least=250, each=200, seeds=5),
    Target("algo=ppo env=lander_discrete", least=250, each=200, seeds=5),
    Target("algo=dqn env=lander_discrete", least=250, each=200, seeds=5, retuned=True),
    Target("algo=ppo env=walker", least=300, note="The Zoo's PPO: 288"),
    *_each("sac d4pg", "env=walker", least=300, seeds=1, note="The Zoo's SAC: 298"),
    Target("algo=td3 env=walker", least=300, seeds=1, retuned=True, note="The Zoo's: 306"),
    Target(
        "algo=ppo env=walker_hardcore",
        least=250,
        seeds=1,
        note="The Zoo's best: 235; Ha: 313",
    ),
    Target("algo=ppo env=minatar", least=9, seeds=1, note="Young and Tian's DQN: about 9"),
    Target("algo=ppo env=ALE/Pong-v5 preset=ppo_atari", least=15, seeds=1, note="MR.Q: 17.6"),
    Target("algo=ppo env=carracing", least=250, seeds=1, note="Compare `cma` above"),
    Target(f"{BLIND} model=rnn", least=450, seeds=1),
    Target(f"{BLIND} model=mlp", most=100, seeds=1, note="The control"),
    Target("algo=ddpg env=mountaincar", least=90, note="The Zoo's: 93.5"),
    _success("algo=ddpg env=bitflip", least=0.95, note="Success rate"),
    _success("algo=ddpg env=bitflip algo.her=false", most=0.2, note="Success rate"),
    _success("algo=ddpg env=fetch_reach", least=0.95, note="Success rate"),
    _success("algo=ddpg env=fetch_push", least=0.9, note="Success rate, within 1M steps"),
]

TEAMS = "commdqn commac dial rial"
SILENT = "algo.message=none"
COMMUNICATION = [
    *_each(TEAMS, "env=signal", least=0.95),
    *_each(TEAMS, f"env=signal {SILENT}", most=0.3),
    Target("algo=dial env=switch", least=0.703, note="0.95 of the oracle"),
    Target("algo=rial env=switch", least=0.703, note="0.95 of the oracle"),
    Target(
        "algo=dial env=switch env.kwargs.agents=4",
        least=0.708,
        note="0.90 of the oracle",
    ),
    Target("algo=commdqn env=gathering", least=114),
    Target("algo=commdqn env=gathering env.kwargs.view=window", least=112),
    Target(f"algo=commdqn env=gathering env.kwargs.view=window {SILENT}"),
    Target(
        "algo=commdqn env=speaker_listener",
        least=-12.6,
        note="Half-way between the scripted listeners",
    ),
]

EASY = "algo=commppo env=traffic"
MEDIUM = f"{EASY} env.kwargs.level=medium"
HARD = f"{EASY} env.kwargs.level=hard"
PREDATORS = "algo=commppo env=predator_prey"
TRAFFIC_AND_PREDATORS = [
    _success(EASY, least=0.95, each=0.9, note="Singh et al.: 0.93"),
    _success(f"{EASY} {SILENT}", note="Theirs: 0.30"),
    _success("algo=commdqn env=traffic", least=0.8, seeds=1),
    _success(MEDIUM, least=0.9, each=0.8, note="Theirs: 0.89"),
    _success(f"{MEDIUM} {SILENT}", most=0.6, note="Theirs: 0.03"),
    _success(HARD, least=0.72, seeds=1, retuned=True, note="Theirs: 0.72"),
    _success(f"{HARD} {SILENT}", seeds=1, note="Theirs: 0.47"),
    Target(PREDATORS, measure="episode_steps", most=15, note="Theirs: 13"),
    Target(f"{PREDATORS} {SILENT}", measure="episode_steps", least=20, note="Theirs: 28"),
]

FROM_PIXELS = "env=carracing model=cnn budget.steps=100000"
FIVE_ACTIONS = "env.kwargs.continuous=false env.one_sided_actions=[]"
BAKERIES = "env=gym env.entry_point=rlbench.envs.bakery:Bakeries"
OWN_NETWORK = "model=torch model._target_=experiments.scores.user_tasks.Network"
OTHER_PRESETS = [
    Target("algo=cma env=pendulum preset=general", must_improve=True),
    Target(f"algo=dqn env=cartpole {OWN_NETWORK} budget.steps=50000", must_improve=True, seeds=1),
    *_each("ppo cma openes ars pgpe ga", BAKERIES, must_improve=True, seeds=1),
    Target("algo=neat env=xor budget.target=3.9", least=3.9),
    Target("algo=neat env=doublepole budget.iterations=200 budget.target=100000", least=100_000),
    Target("algo=random env=pendulum budget.steps=40000000", least=-800, seeds=5),
    _success("algo=d4pg env=bitflip", least=0.95, note="Success rate, as for `ddpg`"),
    _success("algo=d4pg env=fetch_reach", least=0.95, note="Success rate, as for `ddpg`"),
    Target("algo=commppo env=signal", least=0.95, note="As for the other teams"),
    Target("algo=commppo env=switch", must_improve=True),
    Target("algo=es algo.strategy._target_=rlbench.CMAES env=cartpole", must_improve=True),
    Target("algo=mapelites env=lander_discrete", must_improve=True),
    Target("algo=openes env=walker_hardcore", must_improve=True, seeds=1),
    Target(f"{CAR} env.kwargs.continuous=false", must_improve=True, seeds=1),
    *_each("ddpg td3 sac", FROM_PIXELS, must_improve=True, seeds=1),
    Target(f"algo=dqn {FROM_PIXELS} {FIVE_ACTIONS}", must_improve=True, seeds=1),
]

SECTIONS = {
    "CarRacing": CARRACING,
    "Doom": TAKE_COVER,
    "Evolution": EVOLUTION,
    "Evolution on the landers and walkers": LANDERS_AND_WALKERS,
    "Adaptation": ADAPTATION,
    "Gradient learners": GRADIENT_LEARNERS,
    "Communication": COMMUNICATION,
    "Traffic and predators": TRAFFIC_AND_PREDATORS,
    "Other presets": OTHER_PRESETS,
}
# The figures of the MuJoCo tasks are those of `experiment=mujoco`, whose runs these are.
TARGETS = [target for section in (*SECTIONS.values(), MUJOCO) for target in section]
