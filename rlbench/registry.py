"""Every part that a name can stand for. A part's module is imported when it is first used.

Paths are `module:name`, below `rlbench`. Stored configs and policy files hold these tables' keys,
so a key never changes.
"""

import importlib
import re
from typing import Any, NamedTuple


class Driver(NamedTuple):
    """An algorithm that is built around a smaller part, such as a strategy or a learner."""

    algorithm: str


class Entry(NamedTuple):
    """An option of a config group: its settings class, and what carries those out."""

    settings: str
    implementation: str | None = None  # a bare name lies in the settings' module
    driver: Driver | None = None
    extra: str | None = None  # what it needs installed: a module, which EXTRAS may name otherwise


STRATEGY = Driver("algos.evolution.es:EvolutionStrategy")
OFF_POLICY = Driver("algos.off_policy.driver:OffPolicy")
ON_POLICY = Driver("algos.on_policy.driver:OnPolicy")
WORLD_MODELS = Driver("algos.world_models.pipeline:WorldModelEvolution")
MODES = {  # by the `mode` of a model or an algorithm
    "dream": Driver("algos.world_models.dreaming:DreamEvolution"),
    "adapt": Driver("algos.evolution.esmaml:ESMAML"),
}

ALGOS = {  # by `algo.family`
    "cma": Entry("algos.evolution.cmaes:CMASettings", "CMAES", STRATEGY),
    "openes": Entry("algos.evolution.openes:OpenESSettings", "OpenES", STRATEGY),
    "ars": Entry("algos.evolution.ars:ARSSettings", "ARS", STRATEGY),
    "pgpe": Entry("algos.evolution.pgpe:PGPESettings", "PGPE", STRATEGY),
    "ga": Entry("algos.evolution.ga:GASettings", "GA", STRATEGY),
    "random": Entry(
        "algos.evolution.settings:StrategySettings",
        "algos.evolution.random_search:RandomSearch",
        STRATEGY,
    ),
    "mapelites": Entry(
        "algos.evolution.mapelites_settings:MapElitesSettings",
        "algos.evolution.mapelites:MapElitesSearch",
        extra="ribs",
    ),
    "es": Entry("algos.evolution.user:UserStrategySettings", "make_strategy", STRATEGY),
    "neat": Entry("algos.evolution.neat_settings:NEATSettings", "algos.evolution.neat:NEAT"),
    "ddpg": Entry("algos.off_policy.ddpg:DDPGSettings", "DDPG", OFF_POLICY),
    "td3": Entry("algos.off_policy.td3:TD3Settings", "TD3", OFF_POLICY),
    "sac": Entry("algos.off_policy.sac:SACSettings", "SAC", OFF_POLICY),
    "xqc": Entry("algos.off_policy.xqc:XQCSettings", "XQC", OFF_POLICY),
    "dqn": Entry("algos.off_policy.dqn:DQNSettings", "DQN", OFF_POLICY),
    "ppo": Entry(
        "algos.on_policy.settings:PPOSettings", "algos.on_policy.agent:AgentLearner", ON_POLICY
    ),
    "comm": Entry("algos.comm.settings:CommSettings", "algos.comm.learner:TeamLearner", OFF_POLICY),
    "commppo": Entry(
        "algos.comm.settings:TeamPPOSettings", "algos.comm.rounds:TeamRounds", ON_POLICY
    ),
    "scripted": Entry("algos.scripted:ScriptedSettings", "Scripted"),
    "custom": Entry("algos.custom:CustomSettings", "Custom"),
}
_WORLD_MODEL = Entry(
    "policies.settings:WorldModelSettings",
    "policies.world_model.architecture:world_model",
    WORLD_MODELS,  # it takes the place of the algorithm's driver
)
MODELS = {
    "mlp": Entry("policies.settings:MLPSettings", "policies.architecture:perceptron"),
    "linear": Entry("policies.settings:LinearSettings", "policies.architecture:linear"),
    "rnn": Entry("policies.settings:RNNSettings", "policies.architecture:elman"),
    "hebbian": Entry("policies.settings:HebbianSettings", "policies.hebbian:architecture"),
    "cnn": Entry("policies.settings:CNNSettings", "policies.torch_network:cnn"),
    "torch": Entry("policies.settings:TorchSettings", "policies.torch_network:users_module"),
    "genome": Entry("policies.settings:GenomeSettings"),
    "none": Entry("policies.settings:NoModelSettings"),
    "world_model": _WORLD_MODEL,
    "world_model_full": _WORLD_MODEL,
}
LAUNCHERS = {
    "local": Entry("launchers.settings:LauncherSettings", "launchers.local:pool"),
    "multiprocess": Entry("launchers.settings:MultiprocessSettings", "launchers.multiprocess:pool"),
    "mpi": Entry("launchers.settings:MPISettings", "launchers.mpi:pool"),
    "executor": Entry("launchers.settings:ExecutorSettings", "launchers.executor:pool"),
}
LOGGERS = {
    "none": Entry("loggers.settings:LoggerSettings", "loggers.logger:Logger"),
    "wandb": Entry("loggers.settings:WandbSettings", "loggers.wandb_mirror:WandbLogger"),
    "tensorboard": Entry(
        "loggers.settings:LoggerSettings",
        "loggers.tensorboard:TensorBoardLogger",
        extra="tensorboard",
    ),
}
PBT = {
    "none": Entry("algos.pbt.settings:PBTSettings"),
    "truncation": Entry(
        "algos.pbt.settings:TruncationSettings", "algos.pbt.truncation:PopulationTraining"
    ),
}
GROUPS = {"algo": ALGOS, "model": MODELS, "launcher": LAUNCHERS, "logger": LOGGERS, "pbt": PBT}

POLICIES = {  # by a policy file's `kind`
    "network": "policies.network:NetworkPolicy",
    "world_model": "policies.world_model.policy:WorldModelPolicy",
    "team": "policies.teams.policy:TeamPolicy",
    "scripted": "policies.scripted:ScriptedPolicy",
}
NETWORKS = {  # by its network's `type`
    "mlp": "policies.mlp:MLP",
    "rnn": "policies.mlp:MLP",
    "hebbian": "policies.hebbian:HebbianNetwork",
    "cnn": "policies.torch_network:TorchNetwork",
    "torch": "policies.torch_network:TorchNetwork",
    "genome": "policies.genome:GenomeNetwork",
}


class Task(NamedTuple):
    """What rlbench knows of one environment id."""

    native: str | None = None  # our simulator of it
    maker: str | None = None  # makes its Gymnasium environment, where no id of Gymnasium's does
    suite: str | None = None  # the BatchEnv of a standard suite, which also takes the test
    suite_backend: str | None = None  # the name of that backend
    module: str | None = None  # an optional package that it needs, and that may register its id
    envpool: bool = False  # whether EnvPool has it, and agrees with Gymnasium
    reference: str | None = None  # a quicker way to step Gymnasium's own, with the same results
    target: float | None = None  # the return that counts as solved, where Gymnasium names none
    reference_episodes: int = 0  # the default of eval.reference_episodes on our simulator
    behaviour: str | None = None  # its built-in descriptors
    weak_motor: bool = False  # whether it takes the kwargs of `envs/weak_motor.py`
    tasks: tuple[dict[str, Any], ...] = ()  # its own variants, unless its kwargs set their keys


def _box2d(simulator: str) -> Task:
    folder, family = "envs.native.box2d", simulator.partition(":")[0].upper()
    behaviour = f"{folder}.behaviour:{family}"
    path = f"{folder}.{simulator}"
    return Task(path, reference_episodes=16, behaviour=behaviour, weak_motor=family == "WALKER")


def _mujoco(simulator: str) -> Task:
    path = f"envs.native.mujoco.tasks:{simulator}"
    return Task(path, module="mujoco", envpool=True, reference_episodes=8, weak_motor=True)


OWN_TASKS = "rlbench/"  # the prefix of ids that exist only here
TASKS = {
    "CarRacing-v3": Task(
        "envs.native.carracing.env:CarRacing",
        reference="envs.native.carracing.reference:SparingCarRacing",
    ),
    "Acrobot-v1": Task("envs.native.acrobot:Acrobot"),
    "CartPole-v1": Task("envs.native.classic:CartPole"),
    "Pendulum-v1": Task("envs.native.classic:Pendulum", target=-170.0),
    "MountainCarContinuous-v0": Task("envs.native.classic:MountainCar"),
    "LunarLander-v3": _box2d("lander:Lander"),
    "LunarLanderContinuous-v3": _box2d("lander:ContinuousLander"),
    "BipedalWalker-v3": _box2d("walker:Walker"),
    "BipedalWalkerHardcore-v3": _box2d("walker:HardcoreWalker"),
    "Swimmer-v5": _mujoco("Swimmer"),
    "Hopper-v5": _mujoco("Hopper"),
    "HalfCheetah-v5": _mujoco("HalfCheetah"),
    "Walker2d-v5": _mujoco("Walker2d"),
    "Ant-v5": _mujoco("Ant"),
    "InvertedPendulum-v5": Task(envpool=True),
    "InvertedDoublePendulum-v5": Task(envpool=True),
    "Reacher-v5": Task(envpool=True),
    "Pusher-v5": Task(envpool=True),
    "rlbench/ControlSuite": Task(
        suite="envs.suites.dmc:ControlSuiteBatch", suite_backend="envpool", module="envpool"
    ),
    "rlbench/DoomTakeCover": Task(maker="envs.suites.doom:take_cover"),
    "rlbench/DoublePole": Task("envs.native.doublepole:DoublePole"),
    "rlbench/XOR": Task("envs.native.xor:XOR"),
    "rlbench/Goals": Task(
        "envs.native.goals:Goals",
        tasks=tuple({"goal": [x, y]} for x in (0.8, -0.8) for y in (0.8, -0.8)),
    ),
    "rlbench/BitFlip": Task("envs.native.bitflip:BitFlip"),
    "rlbench/Gathering": Task("envs.native.gathering:Gathering"),
    "rlbench/Traffic": Task("envs.native.traffic:Traffic"),
    "rlbench/PredatorPrey": Task("envs.native.predator_prey:PredatorPrey"),
    "rlbench/Switch": Task("envs.native.riddles:Switch"),
    "rlbench/Signal": Task("envs.native.riddles:Signal"),
}
ATARI = Task(suite="envs.suites.atari:AtariBatch", suite_backend="vector", module="ale_py")
BACKENDS = {
    "vector": "envs.backends.vector:VectorBatch",
    "envpool": "envs.backends.envpool:EnvPoolBatch",
    "gymnasium": "envs.backends.gymnasium:GymnasiumBatch",
    "pettingzoo": "envs.backends.pettingzoo:PettingZooBatch",
}
# Optional packages whose extra has another name. An environment's id may start with one.
EXTRAS = {
    "ale_py": "atari",
    "gymnasium_robotics": "robotics",
    "minatar": "minatar",
    "minigrid": "minigrid",
    "mpe2": "mpe",
    "ribs": "mapelites",
}


def load(path: str) -> Any:
    module, name = path.split(":")
    return getattr(importlib.import_module(f"rlbench.{module}"), name)


def implementation(group: str, name: str) -> Any:
    """What carries out an option's settings, or None if nothing does."""
    entry = GROUPS[group][name]
    if (path := entry.implementation) is None:
        return None
    return load(path if ":" in path else f"{entry.settings.partition(':')[0]}:{path}")


def task(env_id: str | None) -> Task:
    is_atari = re.fullmatch(r"ALE/\w+-v5", env_id or "")
    return ATARI if is_atari else TASKS.get(env_id or "", Task())


def knows(env_id: str | None) -> bool:
    """Return whether an id is one of the tasks that rlbench sets up or simulates itself."""
    return task(env_id) != Task()


def simulator(env_id: str | None) -> Any:
    """The class of a task's native simulator, or None."""
    path = task(env_id).native
    return path and load(path)
