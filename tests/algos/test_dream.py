import numpy as np
import pytest
import torch
from gymnasium.spaces import Discrete
from scipy import stats

import rlbench
from rlbench.algos.world_models.dream import Dream
from rlbench.config.compose import compose
from rlbench.envs import spaces
from rlbench.errors import InputError
from rlbench.policies.torch_network import export_weights
from rlbench.policies.world_model.imagination import Imagination
from rlbench.policies.world_model.mdn_rnn import MDNRNN, Mixture, Outcome
from rlbench.usercode import references
from tests.helpers import BRIEF, build, train
from tests.tiny import CASES

TINY = CASES["dream"]


def made_up():
    """An untrained memory and its heads, and the dream in them."""
    torch.manual_seed(0)
    memory = MDNRNN({"latent": 2, "mixtures": 3, "action_size": 2, "memory": 16})
    outcome = Outcome(16)
    memory.head.weight.data *= 8
    outcome.reward_mean += 3
    outcome.reward_scale *= 0.5
    world = export_weights(memory, "memory.") | export_weights(outcome, "outcome.")
    world |= {"feature_mean": np.zeros(18, "f4"), "feature_scale": np.ones(18, "f4")}
    starts = {name: torch.randn(1, 2 if name == "z" else 16).numpy() for name in "zhc"}

    def dream(horizon=5):
        return Dream(world, starts, spaces.to_json(Discrete(2)), 1.0, horizon)

    return memory.requires_grad_(False), outcome.requires_grad_(False), world, starts, dream


@pytest.mark.parametrize("temperature", [0.3, 1.0, 2.0])
def test_codes_follow_the_mixture_at_its_temperature(temperature):
    memory, _, world, starts, _ = made_up()
    lanes = np.arange(4000)
    imagination = Imagination(world, temperature, len(lanes))
    imagination.seed(lanes, lanes)
    z, h = (starts[name].repeat(len(lanes), axis=0) for name in "zh")
    codes = imagination.next_codes(z, h, lanes)
    logits, means, log_std = (part[0] for part in memory.mixture(*map(torch.tensor, (z, h))))
    weights, std = (logits / temperature).softmax(0).numpy(), log_std.exp() * temperature**0.5
    below = (weights * stats.norm.cdf(codes[:, None], means, std)).sum(axis=1)
    assert stats.kstest(below.ravel(), "uniform").pvalue > 0.01


def test_rewards_and_ends_are_those_of_the_heads():
    memory, outcome, _, starts, dream = made_up()
    z, h, c = (torch.tensor(starts[name])[None] for name in "zhc")
    guess, logit = outcome.head(memory(z, torch.tensor([[[0.0, 1.0]]]), (h, c))[0]).ravel()
    env, lanes = dream(horizon=1), np.arange(4000)
    env.reset(lanes)
    step = env.step(np.ones(len(lanes), int), lanes)
    np.testing.assert_allclose(step.rewards, 3 + 2 * guess.item(), atol=1e-3)
    assert step.terminated.mean() == pytest.approx(logit.sigmoid().item(), abs=0.03)
    assert step.truncated.all()


def test_a_dream_depends_on_its_seed_alone():
    *_, dream = made_up()

    def last_seen(seeds, then=None):
        env, lanes = dream(), np.arange(len(seeds))
        env.reset(np.array(seeds))
        if then:
            env.step(np.zeros(len(lanes), int), lanes)
            env.restart(lanes[-1:], np.array([then]))
        return [env.step(np.ones(len(lanes), int), lanes) for _ in range(3)][-1].observations[-1]

    np.testing.assert_array_equal(last_seen([7]), last_seen([1, 2, 7]))
    np.testing.assert_array_equal(last_seen([7]), last_seen([1, 2], then=7))
    assert not np.array_equal(last_seen([7]), last_seen([8]))


def test_the_outcomes_loss_by_hand():
    outcome = Outcome(1).requires_grad_(False)
    outcome.head.weight[:], outcome.head.bias[:] = 1, 0
    outcome.reward_scale *= 0.5
    hidden, rewards = torch.tensor([[0.0], [9.0]]), torch.tensor([4.0, 0.0])
    loss = outcome.loss(hidden, rewards, torch.tensor([1.0, 0.0]), torch.tensor([1, 0]))
    assert loss.item() == pytest.approx(0.5 * 2**2 + np.log(2))


def test_the_error_of_a_mixtures_mean_by_hand():
    weights, means = torch.tensor([[[0.25], [0.75]]] * 2), torch.tensor([[[0.0], [4.0]]] * 2)
    mixture = Mixture(weights.log(), means, torch.zeros_like(means))
    error = mixture.squared_error(torch.tensor([[1.0], [9.0]]), torch.tensor([1, 0]))
    assert error.item() == pytest.approx((3 - 1) ** 2)


@pytest.mark.parametrize(("patience", "ends"), [("4", True), ("null", False)])
def test_a_stall_is_an_end_to_dream_of_and_the_clocks_end_is_not(patience, ends):
    task = ["algo=cma", "env=carracing", "env.shaping.max_steps=12", "model.frames=24"]
    search = build(*task, "model.dream=true", f"env.shaping.patience={patience}")
    search._collect()
    (data,) = search.collected
    lasts = np.cumsum(-(-data["lengths"] // search.model.action_repeat)) - 1
    assert data["ended"][lasts[0]] == ends
    assert not np.delete(data["ended"], lasts).any()


@pytest.mark.parametrize("algo", ["cma", "openes"])
def test_real_steps_keep_the_budget_and_dreamt_ones_are_counted_apart(algo):
    run = train(*TINY, f"algo={algo}", "model.frames=25", "budget.steps=150")
    assert [row["steps"] for row in run.metrics] == [50, 100, 150]
    assert np.diff([0, *(row["train/dream_steps"] for row in run.metrics)]).min() >= 2 * 6 * 2
    assert (run.dir / "dream.gif").exists()


def test_whole_dreams_begin_where_episodes_do():
    search = build(*TINY, "model.dream_length=null")
    fitting = search._fit()
    starts, firsts = fitting.starts(), fitting.z.numpy()[fitting.ends - fitting.lengths]
    assert not starts["h"].any()
    assert (starts["z"][:, None] == firsts).all(axis=2).any(axis=1).all()


def test_a_model_that_never_dreamt_is_a_start():
    train(*CASES["world_model"], "budget.iterations=1", "run_dir=first")
    assert train(*TINY, "model.init_from=first", "budget.iterations=1").metrics[0]["steps"] == 60


@pytest.mark.parametrize("algo", ["cma", "pgpe"])
def test_the_key_alone_brings_the_dreams_settings(algo):
    texts = [f"algo={algo}", "env=carracing", "model.dream=true"]
    settings = compose(texts).settings
    assert (settings.budget.steps, settings.budget.iterations) == (1_000_000, None)
    assert settings.budget.steps % (settings.model.frames * settings.model.action_repeat) == 0
    assert compose([*texts, "model.memory=32"]).settings.model.memory == 32
    assert compose([*texts, "preset=none"]).settings.model.memory == 16


@pytest.mark.parametrize(
    "change", ["memory=0", "memory_updates=0", "refit_at=[2]", "pretrained=x", "temperature=0"]
)
def test_what_a_dream_cannot_use_is_refused(change):
    with pytest.raises(InputError, match=f"model.{change.partition('=')[0]}: "):
        compose([*TINY, f"model.{change}"])


@pytest.mark.slow
def test_a_controller_that_only_dreamt_dodges_in_the_real_task():
    sizes = ["model.frame_size=8", "model.latent=4", "model.memory=16", "model.frames=3000"]
    sizes += ["model.vision_updates=150", "model.memory_updates=300", "model.learning_rate=0.01"]
    sizes += ["model.kl_weight=0.3", "model.dream_generations=15", "algo.episodes=8"]
    task = ["env=gym", "env.entry_point=tests.tasks:Dodge", "env.max_steps=20", "model=world_model"]
    run = train("algo=cma", *task, "model.dream=true", *sizes, "budget.iterations=1")
    assert run.result["return_mean"] > 18  # a blind player lasts two steps


def test_doom_trains_in_the_dream_and_needs_no_trust():
    sizes = ["model.frames=20", "model.vision_updates=2", "model.memory_updates=2"]
    sizes += ["model.dream_generations=1", "algo.population=4", "algo.episodes=1"]
    run = train(
        "env=doom_cover",
        "env.max_steps=40",
        "model.dream=true",
        *sizes,
        *BRIEF,
        "budget.iterations=1",
    )
    assert run.result["return_mean"] == 40
    assert rlbench.load_policy(run.dir).act(np.zeros((120, 160, 3), np.uint8)) in range(3)
    assert not references.in_config({"env": {"id": "rlbench/DoomTakeCover"}})
