"""What each preset reaches, and the published figure beside it.

`make test-slow` holds every row to its bounds. docs/results.md lists the measured ones.
A command that takes more than about a minute has one seed, unless the README quotes it.
"""

from typing import Any, NamedTuple


class Target(NamedTuple):
    """A command, and what its test must show. A row with no bound is only reported."""

    settings: str
    least: float | None = None  # for every seed
    median: float | None = None  # a lower bound for the median of the seeds
    most: float | None = None  # for a control that must fail, or a measure that should be small
    must_improve: bool = False  # on the untrained policy; for a preset that has no bound
    must_finish: bool = False  # for a preset on which no test can afford to learn
    shorter: str = ""  # overrides for the test of a costly preset
    measure: str = "return_mean"
    seeds: int = 3  # from 0
    milestone: float | None = None  # the validation whose first passing is timed, if not `least`
    retuned: bool = False  # whether its preset was chosen after a test had been seen
    note: str = ""

    @property
    def is_checked(self) -> bool:
        """Whether a slow test holds it to anything."""
        is_bounded = self.least is not None or self.most is not None
        return is_bounded or self.must_improve or self.must_finish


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
BRIEF_FITTING = "model.frames=4000 model.vision_updates=150 model.memory_updates=30"
CARRACING = [
    Target(
        CAR,
        least=906,
        median=915,
        milestone=900,
        retuned=True,
        note=f"{PAPER}; AttentionAgent: 914 ± 15",
    ),
    Target(f"{CAR} preset=cma_carracing_plain", least=906, seeds=1, note="No hand-set pedals"),
    Target(f"{CAR} model.dream=true", least=700, seeds=1, note="From 1M real steps"),
    Target(f"{CAR} budget.steps=1000000", least=300, seeds=1, note="Compare the dream"),
    Target(
        f"{CAR} model=world_model_full",
        least=200,
        shorter=f"{BRIEF_FITTING} budget.iterations=10",
        seeds=1,
    ),
]

TAKE_COVER = [
    Target(
        "algo=cma env=doom_cover model.dream=true",
        least=457,
        seeds=1,
        note="Ha and Schmidhuber: 1,092, and 210 at random",
    ),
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
    *_each("cma openes pgpe ga", "env=lander", least=250),
    Target("algo=neat env=lander", least=250, seeds=1),
    Target("algo=cma env=lander_discrete", least=250),
    Target("algo=openes env=lander_discrete", least=250, retuned=True),
    Target("algo=neat env=lander_discrete", least=250, seeds=1, retuned=True),
    Target(
        "algo=openes env=walker", least=290, median=325, milestone=300, retuned=True, note="Ha: 347"
    ),
    *_each("cma pgpe", "env=walker", least=300, seeds=1, retuned=True),
    Target("algo=neat env=walker", least=280, seeds=1, retuned=True),
]

XQC = "algo=xqc budget.steps=100000"
FEW_STEPS = [
    Target(f"{XQC} env=walker2d", least=3200, note="The paper, v4: 3,612"),
    Target(f"{XQC} env=halfcheetah", least=5300, median=6500, note="The paper, v4: 8,597"),
    Target(f"{XQC} env=ant", least=1200, median=1900, note="The paper, v4: 3,018"),
]

MUJOCO = [
    Target("algo=ars env=swimmer", least=233, median=350),
    *_each("cma openes", "env=swimmer", least=340),
    Target("algo=ars env=halfcheetah", least=2000, median=3400),
    Target("algo=ars env=hopper", least=2000, median=3000),
    Target("algo=ars env=walker2d", least=2333, median=3500),
    Target("algo=ars env=ant", least=2000, seeds=1),
    Target("algo=openes env=halfcheetah", least=3333, median=5000),
    Target("algo=openes env=hopper", least=2200, median=3300),
    Target("algo=openes env=walker2d", must_improve=True, seeds=1),
    Target("algo=openes env=ant", must_improve=True, seeds=1),
    Target("algo=ppo env=swimmer", must_improve=True, seeds=1),
    Target("algo=ppo env=halfcheetah", least=5333, median=8000),
    Target("algo=ppo env=hopper", least=2200, seeds=1),
    Target("algo=ppo env=walker2d", least=3333, seeds=1),
    Target("algo=ppo env=ant", least=3333, seeds=1),
    Target("algo=sac env=halfcheetah", least=6000, seeds=1),
    Target("algo=sac env=hopper", least=2500, seeds=1),
    Target(f"{XQC} env=hopper", least=2200, seeds=1),
]

OFF_POLICY = "ddpg d4pg td3 sac"
OWN = "env=gym env.entry_point=experiments.scores.user_tasks"
BLIND = f"algo=ppo {OWN}:cartpole_without_velocities env.reuse=true budget.steps=400000"
GRADIENT_LEARNERS = [
    *_each(f"{OFF_POLICY} ppo", "env=pendulum", least=-170),
    Target("algo=xqc env=pendulum budget.steps=10000", least=-170),
    *_each("ddpg d4pg", "env=pendulum algo.topology=hogwild", least=-170),
    *_each("ppo dqn", "env=cartpole", least=475),
    *_each("ppo dqn", "env=acrobot", least=-100),
    *_each(OFF_POLICY, "env=lander", least=250, seeds=1),
    Target("algo=ppo env=lander", least=200, median=250),
    Target("algo=ppo env=lander_discrete", least=200, median=250),
    Target("algo=dqn env=lander_discrete", least=250, retuned=True),
    Target("algo=ppo env=walker", least=300, seeds=1, note="The Zoo's PPO: 288"),
    Target("algo=sac env=walker", least=300, seeds=1, note="The Zoo's SAC: 298"),
    Target("algo=d4pg env=walker", least=300, seeds=1, retuned=True),
    Target("algo=td3 env=walker", least=300, seeds=1, retuned=True, note="The Zoo's: 306"),
    Target(
        "algo=ppo env=walker_hardcore", must_improve=True, shorter="budget.steps=3000000", seeds=1
    ),
    Target("algo=ppo env=minatar", least=9, seeds=1, note="Young and Tian's DQN: about 9"),
    Target(
        "algo=ppo env=ALE/Pong-v5 preset=ppo_atari",
        must_improve=True,
        shorter="budget.steps=300000",
        seeds=1,
        note="MR.Q: 17.6. The preset was tuned on this seed's validations",
    ),
    Target("algo=ppo env=carracing", must_improve=True, shorter="budget.steps=48000", seeds=1),
    Target(f"{BLIND} model=rnn", least=450, seeds=1),
    Target(f"{BLIND} model=mlp", most=100, seeds=1, note="The control"),
    Target("algo=ddpg env=mountaincar", least=90, seeds=1, note="The Zoo's: 93.5"),
    _success("algo=ddpg env=bitflip", least=0.95, seeds=1, note="Success rate"),
    _success("algo=ddpg env=bitflip algo.her=false", most=0.2, seeds=1, note="Success rate"),
    _success("algo=ddpg env=fetch_reach", least=0.95, seeds=1, note="Success rate"),
    _success("algo=ddpg env=fetch_push", must_improve=True, shorter="budget.steps=290000", seeds=1),
]

TEAMS = "commdqn commac dial rial"
SILENT = "algo.message=none"
WINDOW = "algo=commdqn env=gathering env.kwargs.view=window"
COMMUNICATION = [
    *_each("commdqn commac dial", "env=signal", least=0.95),
    Target("algo=rial env=signal", least=0.95, retuned=True),
    *_each(TEAMS, f"env=signal {SILENT}", most=0.3),
    # These bounds are 0.95 of the oracle's return, and 0.90 with four agents.
    Target("algo=dial env=switch", least=0.703),
    Target("algo=rial env=switch", least=0.703, seeds=1),
    Target("algo=dial env=switch env.kwargs.agents=4", least=0.708, seeds=1),
    Target("algo=commdqn env=gathering", least=114, seeds=1),
    Target(WINDOW, least=112, seeds=1),
    Target(f"{WINDOW} {SILENT}", must_improve=True, seeds=1),
    # This bound is half-way between the scripted listeners.
    Target("algo=commdqn env=speaker_listener", least=-12.6, seeds=1),
]

EASY = "algo=commppo env=traffic"
MEDIUM = f"{EASY} env.kwargs.level=medium"
HARD = f"{EASY} env.kwargs.level=hard"
PREDATORS = "algo=commppo env=predator_prey"
TRAFFIC_AND_PREDATORS = [
    _success(EASY, least=0.9, median=0.95, note="Singh et al.: 0.93"),
    _success(f"{EASY} {SILENT}", most=0.6, note="Theirs: 0.30"),
    _success("algo=commdqn env=traffic", least=0.8, seeds=1),
    _success(MEDIUM, least=0.8, median=0.9, note="Theirs: 0.89"),
    _success(f"{MEDIUM} {SILENT}", most=0.6, seeds=1, note="Theirs: 0.03"),
    _success(HARD, must_improve=True, shorter="budget.steps=300000", seeds=1),
    Target(PREDATORS, measure="episode_steps", most=15, seeds=1, note="Theirs: 13"),
    Target(f"{PREDATORS} {SILENT}", measure="episode_steps", least=20, seeds=1, note="Theirs: 28"),
]

PIXELS = f"{OWN}:Catch model=cnn budget.steps=20000"
BAKERIES = "env=gym env.entry_point=rlbench.envs.bakery:Bakeries"
OWN_NETWORK = "model=torch model._target_=experiments.scores.user_tasks.Network"
OTHER_PRESETS = [
    Target("algo=cma env=pendulum preset=general", must_improve=True),
    Target(f"algo=dqn env=cartpole {OWN_NETWORK} budget.steps=50000", must_improve=True, seeds=1),
    *_each("ppo cma openes ars pgpe ga", BAKERIES, must_improve=True, seeds=1),
    Target("algo=neat env=xor budget.target=3.9", least=3.9),
    Target("algo=neat env=doublepole budget.iterations=200 budget.target=100000", least=100_000),
    Target("algo=random env=pendulum budget.steps=40000000", least=-800),
    _success("algo=d4pg env=bitflip", least=0.95, seeds=1, note="Success rate"),
    _success("algo=d4pg env=fetch_reach", least=0.95, seeds=1, note="Success rate"),
    Target("algo=commppo env=signal", least=0.95),
    Target("algo=commppo env=switch", must_improve=True, seeds=1),
    Target("algo=es algo.strategy._target_=rlbench.CMAES env=cartpole", must_improve=True),
    Target(
        "algo=mapelites env=lander_discrete",
        must_improve=True,
        seeds=1,
        note="One elite, which was bred on a single course",
    ),
    Target(
        "algo=openes env=walker_hardcore",
        must_improve=True,
        shorter="budget.steps=30000000",
        seeds=1,
    ),
    Target(
        f"{CAR} env.kwargs.continuous=false",
        must_finish=True,
        shorter="model.frames=2000 algo.population=8 algo.episodes=1 budget.iterations=3"
        " eval.validation_episodes=4",
        seeds=1,
    ),
    *_each("ddpg td3 sac", PIXELS, least=0.9, seeds=1, note="The share of balls caught"),
    Target(f"algo=dqn {PIXELS} env.kwargs.discrete=true", least=0.9, seeds=1),
]

SECTIONS = {
    "CarRacing": CARRACING,
    "Doom": TAKE_COVER,
    "Evolution": EVOLUTION,
    "Evolution on the landers and walkers": LANDERS_AND_WALKERS,
    "Adaptation": ADAPTATION,
    "Gradient learners": GRADIENT_LEARNERS,
    "From few steps": FEW_STEPS,
    "Communication": COMMUNICATION,
    "Traffic and predators": TRAFFIC_AND_PREDATORS,
    "Other presets": OTHER_PRESETS,
}
LISTED = [target for section in SECTIONS.values() for target in section]
# The studies give the figures of these MuJoCo runs.
TARGETS = LISTED + MUJOCO
