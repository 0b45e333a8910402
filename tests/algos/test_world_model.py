import dataclasses
import functools

import numpy as np
import pytest
import torch
from scipy.stats import norm

import rlbench
from rlbench.algos.world_models.controller import imitate, standardising
from rlbench.algos.world_models.directions import WHITENING_FLOOR, AlongDirections, whitening
from rlbench.algos.world_models.exploration import Explorer, Noise, coming_rewards
from rlbench.algos.world_models.slowness import slowest_feature
from rlbench.config.compose import compose
from rlbench.envs.batch import EnvFactory
from rlbench.envs.factory import build_env
from rlbench.errors import InputError
from rlbench.policies import mlp, storage
from rlbench.policies.torch_network import load_weights
from rlbench.policies.world_model.mdn_rnn import MDNRNN
from rlbench.policies.world_model.repeat import Repeater
from rlbench.policies.world_model.vae import VAE
from rlbench.rollout.collect import collect
from rlbench.runs import checkpoint
from tests import mine
from tests.helpers import BRIEF, build, train
from tests.tiny import CASES

TINY = [*CASES["world_model"], "budget.iterations=1"]
TRAINING_KEYS = ("model.frames", "model.refit_at", "model.vision_updates", "model.memory_updates")
SIZES = [text for text in TINY if not text.startswith(TRAINING_KEYS)]
OWN = ["env=gym", "env.entry_point=mine:Spaces", "env.kwargs={sees:image,does:discrete}", *BRIEF]
OWN += ["model.frames=50", "model.vision_updates=2", "model.memory_updates=2", "algo.population=4"]


def test_the_kernels_compute_what_the_torch_modules_do():
    search = build(*TINY, "model.action_repeat=1")
    search.step()
    data = search.policy()
    vision, memory, policy = VAE(data.spec), MDNRNN(data.spec), data.build()
    load_weights(vision, data.arrays, "vision.")
    load_weights(memory, data.arrays, "memory.")
    env, lanes, state = build_env(search.context.setup.env, policy.view), np.arange(3), None
    frames = env.reset(lanes)
    policy.start(np.zeros(3, int))
    for _ in range(5):
        actions = policy.act(frames, lanes).actions
        with torch.no_grad():
            z = vision.encode(torch.from_numpy(frames))
            hidden, state = memory(z[:, None], torch.from_numpy(actions)[:, None], state)
        np.testing.assert_allclose(policy.z, z, atol=2e-3)
        np.testing.assert_allclose(policy.lstm.h, hidden[:, 0], atol=2e-3)
        frames = env.step(actions, lanes).observations


def test_held_actions_are_the_same_whether_or_not_unseen_frames_are_drawn():
    search, actions = build(*TINY, "model.action_repeat=3"), []
    search.step()
    for every in (1, 3):
        policy = search.policy().build()
        policy.fusable = False  # Only the general loop can show it more frames than it looks at.
        env = build_env(search.context.setup.env, policy.view._replace(every=every))
        trajectory, _ = collect(EnvFactory(lambda _, env=env: env), policy, np.arange(2))
        actions.append(trajectory.actions.reshape(2 * 4, 3, -1))
    np.testing.assert_array_equal(*actions)
    assert (actions[0] == actions[0][:, :1]).all()
    assert len(np.unique(actions[0], axis=0)) == 2 * 4


@pytest.mark.parametrize("smoothing", [0.0, 0.7, 0.95])
def test_the_noise_keeps_its_correlation_over_a_held_action(smoothing):
    blank = build(*TINY, "model.action_repeat=2").policy()
    explorer = Explorer(blank, Noise(0.01, smoothing), np.random.default_rng(0))
    lanes, frames = np.arange(4000), np.zeros((4000, *[blank.spec["frame_size"]] * 2, 1), np.uint8)
    explorer.start(lanes)
    steering = [explorer.act(frames, lanes).actions[:, 0] for _ in range(3)]
    assert np.corrcoef(steering[0], steering[2])[0, 1] == pytest.approx(smoothing**2, abs=0.08)


def test_collecting_obeys_an_action_mask_that_changes_while_an_action_is_held():
    blank = build(*OWN, "model.action_repeat=2").policy()
    explorer = Explorer(blank, Noise(1.0, 0.9), np.random.default_rng(0))
    lanes, frames = np.arange(20), np.zeros((20, 32, 32, 1), np.uint8)
    explorer.start(lanes)
    first = explorer.action_space.start
    for choice in (0, 1, 0):
        explorer.allowed = np.tile(np.arange(explorer.action_space.n) == choice, (20, 1))
        assert (explorer.act(frames, lanes).actions == first + choice).all()


def test_a_held_action_stays_with_its_lane_when_others_end():
    repeater = functools.partial(Repeater(every=2, lanes=3), lambda seen, lanes: 10 * lanes + seen)
    steps = enumerate([[0, 1, 2], [0, 2], [2], [2]])
    held = [repeater(step, np.array(lanes)).tolist() for step, lanes in steps]
    assert held == [[0, 10, 20], [0, 20], [22], [22]]


def test_a_restarted_lane_decides_on_its_own_steps():
    repeater, lanes, held = Repeater(every=2, lanes=2), np.arange(2), []
    for step in range(4):
        if step == 1:
            repeater.restart(lanes[1:])
        held.append(repeater(lambda seen, _: seen.copy(), np.full(2, step), lanes).tolist())
    assert held == [[0, 0], [0, 1], [2, 1], [2, 3]]


def test_the_vae_loss_by_hand():
    sizes = {"latent": 1, "channels": 1, "frame_size": 2, "encoder_width": 3}
    vae = VAE({"vision": "dense", **sizes}).requires_grad_(False)
    for parameter in vae.parameters():
        parameter.zero_()
    vae.pixel_mean += 1
    vae.pixel_scale *= 0.5
    vae.mean.bias += 3
    vae.log_variance.bias += np.log(4)
    vae.decoder[0].weight[0] = vae.decoder[2].weight[:, 0] = 1  # every pixel is decoded as z
    frames = torch.tensor([[1, 3, 5, 7], [9, 9, 9, 9]])  # standardised: 0 to 3, and four times 4
    loss, codes = vae.loss(frames, torch.tensor([[-1.0], [1.0]]), kl_weight=0.5)
    error = (1 + 0 + 1 + 4) + 4 * 1  # z = 3 + 2 noise is 1 and 5
    divergence = 2 * (9 + 4 - np.log(4) - 1)
    assert loss.item() == pytest.approx(0.5 * (error + 0.5 * divergence) / 2)
    assert codes.tolist() == [[3], [3]]


def test_a_frame_far_brighter_than_the_rest_leaves_the_loss_finite():
    vae = VAE({"latent": 8, "channels": 1, "frame_size": 4, "vision": "dense", "encoder_width": 8})
    vae.pixel_scale *= 1000
    assert vae.loss(torch.full((1, 16), 255), torch.ones(1, 8), 1.0)[0].isfinite()


def test_the_coming_rewards_by_hand():
    expected = [(1 + 0.81 * 2) / 2.71, 0.9 * 2 / 1.9, 2]
    np.testing.assert_allclose(coming_rewards(np.array([1.0, 0, 2])), expected, rtol=1e-6)


@pytest.mark.parametrize("shape", [(6, 6, 1), (64, 64, 3)])
def test_the_slowest_feature_is_a_small_gauge_in_a_busy_picture(shape):
    rng, lengths = np.random.default_rng(0), np.full(60, 40)
    level = np.repeat(rng.uniform(0, 100, 60), 40) + np.tile(np.arange(40), 60)
    frames = np.empty((len(level), *shape), np.uint8)
    frames[:] = rng.integers(256, size=(len(level), 1, 1, 1))
    frames[:, :2, :2] = level[:, None, None, None]
    feature = slowest_feature(frames, lengths, lag=3)
    assert np.corrcoef(feature, level)[0, 1] > 0.99
    assert (feature.mean(), feature.std()) == pytest.approx((0, 1), abs=1e-3)


@pytest.mark.parametrize("lag", [1, 5, 50])
def test_still_or_short_episodes_have_no_slowest_feature(lag):
    frames = np.full((9, 4, 4, 1), 7, np.uint8)
    assert not slowest_feature(frames, np.array([5, 4]), lag).any()


@pytest.mark.parametrize(
    ("key", "latent", "target"),
    [("reward_weight", 0, "coming_rewards"), ("slow_weight", 3, "slowest")],
)
def test_a_weight_makes_its_latent_follow_its_target(key, latent, target):
    def correlation(weight):
        sizes = ["env.max_steps=120", "model.vision_updates=150", "model.encoder_width=16"]
        search = build(*TINY, *sizes, f"model.{key}={weight}")
        search._collect()
        fitting = search._new_fitting()
        return np.corrcoef(fitting.run()[:, latent], getattr(fitting, target))[0, 1]

    assert correlation(200) > max(0.7, correlation(1e-6) + 0.1)


@pytest.mark.parametrize("ignore", [False, True])
def test_pixels_that_never_varied_can_be_hidden_from_the_encoder(ignore):
    search = build(*TINY, f"model.ignore_still_pixels={ignore}")
    search._collect()
    fitting = search._new_fitting()
    fitting.run()
    vision, frames = fitting.vision, torch.from_numpy(fitting.data["frames"])
    still = (frames == frames[0]).all(dim=0)
    assert 0 < still.sum() < still.numel()
    z = vision.encode(frames)
    assert torch.equal(vision.encode(torch.where(still, 255 - frames, frames)), z) == ignore
    assert not torch.equal(vision.encode(torch.where(still, frames, 255 - frames)), z)
    if ignore:
        assert (vision.decode(z) == frames.flatten(1))[:, still.flatten()].all()


def test_pixels_weighed_alike_share_a_scale_that_keeps_their_mean_variance():
    deviations = []
    for alike in (False, True):
        search = build(*TINY, f"model.weigh_pixels_alike={alike}")
        search.step()
        deviations.append(1 / search.policy().arrays["vision.pixel_scale"])
    own, shared = deviations
    assert np.ptp(own) > 0
    np.testing.assert_allclose(shared**2, np.mean(own**2), rtol=1e-5)


def test_the_mixture_loss_is_a_likelihood_and_ignores_padding():
    torch.manual_seed(0)
    model = MDNRNN({"latent": 2, "mixtures": 3, "action_size": 1, "memory": 16})
    z, actions, valid = torch.randn(1, 4, 2), torch.randn(1, 4, 1), torch.tensor([[1, 1, 0, 0]])
    with torch.no_grad():
        log_weights, means, log_std = (
            p[0, 0].numpy() for p in model.mixture(z, model(z, actions)[0])
        )
        density = (np.exp(log_weights) * norm.pdf(z[0, 1], means, np.exp(log_std))).sum(axis=0)
        z[0, 3] = 1e3
        assert model.loss(z, actions, valid).item() == pytest.approx(
            -np.log(density).mean(), rel=1e-4
        )


@pytest.mark.parametrize(("memory", "variance"), [(0, 0), (2, 2), (64, 4)])
def test_a_wide_memory_does_not_drown_the_code(memory, variance):
    features = np.random.default_rng(0).normal(5, 3, size=(100, 4 + memory))
    mean, scale = standardising(features, latent=4)
    squares = (((features - mean) * scale) ** 2).mean(axis=0)
    assert [squares[:4].sum(), squares[4:].sum()] == pytest.approx([4, variance], rel=1e-4)


def test_imitation_recovers_a_controller():
    spec = {"type": "mlp", "inputs": 5, "hidden": [4], "outputs": 2, "activation": "tanh"}
    rng = np.random.default_rng(0)
    teacher, features = rng.normal(size=34), rng.normal(size=(500, 5)).astype("f4")
    network = mlp.MLP(spec, {"parameters": teacher[None]})
    network.start(np.zeros(500, int))
    outputs = network(features, np.arange(500))[:, :2]
    np.testing.assert_allclose(
        imitate(spec, np.r_[teacher[:24], np.zeros(10)], features, outputs), teacher, atol=0.05
    )


def test_pretraining_steps_count_and_refits_happen_when_due():
    run = train(*TINY, "budget.iterations=5")
    assert ["train/vision_loss" in row for row in run.metrics] == [True, False, False, True, False]
    assert run.metrics[0]["steps"] >= 100 + 6 * 12
    assert {"reconstructions.png", "dream.gif", "curve.png"} <= {
        path.name for path in run.dir.iterdir()
    }


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """The policy file of a tiny world model."""
    search = build(*TINY)
    search.step()
    path = tmp_path_factory.mktemp("saved") / "policy.safetensors"
    path.write_bytes(storage.encode(search.policy()))
    return path


@pytest.mark.parametrize("change", ["model.memory=0", "model.hidden=[3]", "algo=openes"])
def test_a_trained_model_is_reused(change, saved):
    search = build(*SIZES, f"model.pretrained={saved}", "model.whiten_search=false", change)
    assert search.step()["steps"] == 6 * 12
    name = "vision.mean.weight"
    np.testing.assert_array_equal(search.policy().arrays[name], storage.read(saved).arrays[name])


def test_a_trained_model_of_other_sizes_is_refused(saved):
    with pytest.raises(InputError, match="latent=4"):
        compose([*SIZES, f"model.pretrained={saved}", "model.latent=5"])


@pytest.mark.parametrize("key", ["pretrained", "init_from"])
def test_the_search_is_whitened_on_a_saved_models_features(key, saved):
    settings = [*SIZES, f"model.{key}={saved}", "model.frames=100"]
    search = build(*settings)
    assert search.step()["steps"] >= 200 + 6 * 12
    mixing = search.search.strategy.mixing
    assert np.linalg.cond(mixing) > 2
    assert search.step()["steps"] == 8 * 12 + 2 * 12  # with a hard episode, and no more collecting
    for name, array in storage.read(saved).arrays.items():
        assert name == "parameters" or np.array_equal(search.policy().arrays[name], array)

    resumed = build(*settings)
    resumed.restore(search.state())
    np.testing.assert_array_equal(resumed.search.strategy.mixing, mixing)


@pytest.mark.parametrize(
    ("context", "change"),
    [
        ("model.pretrained={saved}", "model.refit_at=[2]"),
        ("model.pretrained={saved}", "model.kl_weight=1"),
        ("model.pretrained={saved} model.whiten_search=false", "model.frames=9"),
        ("model.init_from={saved} model.refit_at=[]", "model.vision_updates=9"),
        ("model.init_from={saved}", "model.initial_biases=[1,1,1]"),
        ("", "model.temperature=0.5"),
        ("model.memory=0", "model.memory_updates=9"),
        ("model.refit_at=[]", "model.exploration=2"),
        ("model=world_model_full model.frame_size=64", "model.encoder_width=9"),
        ("model.dream=true", "env.shaping.cut_step_reward=-1"),
    ],
)
def test_a_key_that_would_do_nothing_is_refused(context, change, saved):
    settings = [*SIZES, *context.format(saved=saved).split()]
    if "world_model_full" in context:
        settings.remove("model.encoder_width=4")
    compose(settings)
    with pytest.raises(InputError, match=f"{change.partition('=')[0]}: has no effect"):
        compose([*settings, change])


def test_a_convolutional_vae_that_is_saved_in_training_goes_on_with_the_same_bits(project):
    settings = [*OWN, "model=world_model_full", "model.memory=16", "model.vision_updates=3"]
    whole = build(*settings)

    def save_after_two_updates(stage, done):
        if stage == "training vision" and done > 0.5:
            checkpoint.save(project / "saved", whole.state())

    whole.context = dataclasses.replace(whole.context, pause=save_after_two_updates)
    whole.step()
    resumed = build(*settings)
    resumed.restore(checkpoint.load(project / "saved", pytest.fail))
    assert resumed.fitting.updates["vision"] == 2
    resumed.step()
    assert storage.encode(resumed.policy()) == storage.encode(whole.policy())


@pytest.mark.parametrize(
    "model", ["world_model", pytest.param("world_model_full", marks=pytest.mark.slow)]
)
def test_a_users_own_image_environment(model):
    run = train(*OWN, f"model={model}", "budget.iterations=1")
    env = mine.Spaces("image", "discrete")
    assert env.action_space.contains(rlbench.load_policy(run.dir).act(env.reset(seed=0)[0]))
    assert (run.dir / "dream.gif").exists()


def test_the_search_starts_from_the_given_biases():
    search = build(*TINY, "model.initial_biases=[0.5,-2,3]", "algo.sigma=1e-6")
    search.step()
    outputs = search.policy().build()
    outputs.start(np.zeros(1, int))
    z = outputs.feature_mean[None, :4]
    np.testing.assert_allclose(outputs.control(z, np.arange(1))[0, :3], [0.5, -2, 3], atol=1e-3)
    with pytest.raises(InputError, match="has 3 outputs, and this lists 2"):
        build(*TINY, "model.initial_biases=[1,2]")


@pytest.mark.parametrize("change", ["algo=cma", "algo=openes", "model.hidden=[3]"])
def test_outputs_move_only_along_the_given_directions(change):
    given = ["model.initial_biases=[0,1,2]", "model.output_directions=[[1,0,0],[0,1,-0.5]]"]
    search = build(*TINY, *given, change)
    search.step()
    strategy = search.search.strategy
    moves = strategy.ask() - search._fresh_controller()
    assert moves.all()
    inputs, outputs = mlp.layer_shapes(search.blank.spec["controller"])[-1]
    last = moves[:, -inputs * outputs :].reshape(-1, outputs)
    np.testing.assert_allclose(last[:, 2], -0.5 * last[:, 1], atol=1e-6)


def test_whitened_steps_change_the_outputs_alike_in_every_direction():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(2000, 3)) @ [[9, 8, 0], [0, 2, 0], [0, 0, 3]] + [0, 0, 0.5]
    outputs = np.c_[features, np.ones(2000)] @ whitening(features)
    np.testing.assert_allclose(outputs.T @ outputs / 2000, np.eye(4), atol=0.02)
    assert abs(whitening(np.zeros((5, 2)))).max() == pytest.approx(1 / WHITENING_FLOOR)


def test_the_mixing_spreads_the_first_layer_alone():
    make = functools.partial(rlbench.OpenES, seed=0)
    start, shapes, mixing = np.arange(9.0), [(2, 3), (3, 1)], np.array([[1.0, 2], [0, 3]])
    mixed, steps = AlongDirections(make, start, shapes, None, mixing), make(np.zeros(9)).ask()
    steps[:, :6] = np.c_[steps[:, :3] + 2 * steps[:, 3:6], 3 * steps[:, 3:6]]
    np.testing.assert_allclose(mixed.ask(), start + steps, atol=1e-6)


@pytest.mark.parametrize("directions", ["[[1,0]]", "[[1,0,0],[0,1,0],[0,0,1],[1,1,1]]"])
def test_directions_must_fit_the_outputs(directions):
    with pytest.raises(InputError, match="at most 3 lists of 3 numbers"):
        build(*TINY, f"model.output_directions={directions}")


@pytest.mark.parametrize("directions", ["null", "[[1,0,0]]"])
def test_a_population_of_the_wrong_shape_is_explained(directions):
    flat = ["algo=es", "algo.strategy._target_=mine.Flat", "budget.iterations=1"]
    search = build(*OWN, *flat, f"model.output_directions={directions}")
    with pytest.raises(InputError, match=r"ask\(\) must return an array of shape"):
        search.step()


def test_the_full_model_has_the_papers_controller():
    search = build("env=carracing", "model=world_model_full")
    assert search.architecture.size() == 867


@pytest.mark.slow
def test_a_short_run_learns_to_drive():
    shorter = ["model.frames=15000", "model.vision_updates=400", "model.memory_updates=20"]
    run = train(
        "env=carracing",
        *shorter,
        "algo.population=24",
        "algo.episodes=2",
        "algo.averaging=0",
        "budget.iterations=12",
        "eval.validation_episodes=8",
        "eval.episodes=1",
        "env.max_steps=300",
    )
    assert run.result["backend"] == "gymnasium"
    assert run.result["return_mean"] > 100  # driving straight ahead scores about 40


def test_frozen_weights_are_sent_once_and_not_with_every_generation():
    search = build(*TINY)
    search.step()
    launcher, before = search.context.launcher, search.context.launcher.bytes_sent
    search.step()
    assert (
        launcher.bytes_sent - before < search.policy().arrays["vision.decoder.2.weight"].nbytes / 10
    )
