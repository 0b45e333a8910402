"""The smallest runs that use every part of each algorithm.

`cases` has one for every learner in conf/algo, so a new algorithm is tested without being listed.
"""

from rlbench import registry
from rlbench.config import files
from rlbench.config.compose import group_settings
from rlbench.errors import InputError
from tests.helpers import BRIEF

EVOLUTION = ["env=cartpole", "algo.population=8", "algo.episodes=3", "env.lanes_per_task=7"]
DDPG = ["env=bitflip", "env.kwargs.bits=5", "algo.her=true", "algo.per=true", "algo.n_step=3"]
DDPG += ["algo.actors=3", "algo.episodes=3", "algo.warmup_steps=40", "algo.batch_size=16"]
DDPG += ["algo.replay_size=150", "model.hidden=[16]", "algo.her_keep_idle=0.5"]
DQN = ["env=cartpole", *(text for text in DDPG[2:] if "her" not in text), "algo.episodes=1"]
PPO = ["env=cartpole", "algo.actors=3", "algo.lanes=2", "algo.steps=50", "algo.batch_size=64"]
PPO += ["algo.epochs=2", "algo.decay_steps=2000", "model.hidden=[16]"]
COMM = ["env=switch", "model.hidden=[8]", "algo.episodes=6", "env.lanes_per_task=2"]
COMM += ["algo.updates=2", "algo.target_every=3", "algo.replay_size=40"]
ESMAML = ["env=goals", "algo.population=4", "algo.heats=2", "env.lanes_per_task=27"]
ESMAML += ["algo.inner={steps:2,population:4}", "algo.normalise=true", "eval.tasks=[{goal:[0,1]}]"]
BY_FAMILY = {
    "es": [*EVOLUTION, "algo.strategy._target_=mine.Elite"],
    "neat": [*EVOLUTION, "algo.genome.node_add_prob=0.8"],
    "mapelites": [
        *(*EVOLUTION, "algo.emitters=2", "algo.variant=map_elites"),
        "env.descriptors=mine:last_place",
    ],
    "comm": COMM,
    "commppo": [
        *("env=traffic", "env.shaping.curriculum_steps=500", *PPO[1:], "algo.message_size=4"),
        *("algo.memory=1", "algo.gate=true", "algo.central_critic=true"),
        *("env.max_steps=10", "algo.steps=20"),
    ],
    "xqc": [*DDPG, "algo.critic_hidden=[16,16]", "algo.atoms=21"],
    "dqn": [*DQN, "algo.duelling=true", "algo.target_every=5", "algo.epsilon_steps=300"],
}
BY_DRIVER = {registry.STRATEGY: EVOLUTION, registry.OFF_POLICY: DDPG, registry.ON_POLICY: PPO}
MORE = {
    "dial": ["algo=dial", *COMM, "algo.dru_growth=2", "algo.dru_growth_steps=100"],
    "world_model": [
        *("algo=cma", "env=carracing", "env.max_steps=12", "algo.population=4", "algo.episodes=1"),
        *("algo.heats=2", "env.lanes_per_task=2", "model.frames=100", "model.frame_size=16"),
        *("model.encoder_width=4", "model.latent=4", "model.refit_at=[3]", "eval.final=validation"),
        *("model.vision_updates=6", "model.memory_updates=4", "model.action_repeat=2"),
    ],
    "pbt": [
        *("algo=ddpg", *DDPG, "pbt=truncation", "pbt.members=3", "pbt.iterations=1"),
        *("pbt.episodes=4", "pbt.tune.learning_rate.high=0.01"),
    ],
}
MORE["hebbian"] = ["algo=openes", *EVOLUTION, "model=hebbian", "model.hidden=[5]"]
MORE["world_model_openes"] = [*MORE["world_model"], "algo=openes"]
MORE["dream"] = [*MORE["world_model"], "model.refit_at=[]", "model.memory=16", "model.dream=true"]
MORE["dream"] += ["model.dream_generations=2", "model.dream_length=8", "model.frames=30"]
MORE["dial_in_chunks"] = [*MORE["dial"], "env.kwargs.agents=4", "algo.sequence_length=3"]
# Stored as fixtures too, but not held to the same bits on every launcher.
OTHERS = {
    "hogwild": ["algo=ddpg", *DDPG, "algo.topology=hogwild", "algo.actors=2", *BRIEF],
    "ddpg_linear": ["algo=ddpg", *DDPG[:-2], "model=linear", *BRIEF],
    "pbt_dial": ["algo=dial", *COMM, *MORE["pbt"][-5:], *BRIEF],
    "whitened": [*MORE["world_model"], "model.whiten_search=true", "algo.hard_episodes=2", *BRIEF],
    "custom": ["algo=climber", "env=cartpole", *BRIEF],
}


def task_for(algo):
    if algo == "esmaml":  # Its family is its outer strategy's.
        return ESMAML
    try:
        family = group_settings("algo", algo).family
    except InputError:  # it waits for the user's class
        family = algo
    return BY_FAMILY.get(family) or BY_DRIVER[registry.ALGOS[family].driver]


def cases():
    learners = [algo for algo in files.Folders().options("algo") if algo != "scripted"]
    own = {algo: [f"algo={algo}", *task_for(algo)] for algo in learners}
    return {name: [*texts, *BRIEF] for name, texts in (own | MORE).items()}


CASES = cases()
