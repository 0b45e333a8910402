"""What all single-agent gradient learners must do: any network, masks, images and fine-tuning."""

import gymnasium
import numpy as np
import pytest
import torch

import rlbench
from rlbench.algos.off_policy.driver import OffPolicy
from rlbench.algos.off_policy.replay import frames
from rlbench.config.compose import compose
from rlbench.errors import DivergedError, InputError
from rlbench.policies import storage
from rlbench.runs import checkpoint
from tests.helpers import build, outcome, slow, train
from tests.tasks import QUICK, side

MLP = ["model=mlp", "model.hidden=[16]", "model.activation=tanh"]
# At these tests' high rate, most of so few ReLUs would die.
CNN = ["model=cnn", "model.channels=[3]", "model.hidden=[16]", "model.activation=tanh"]
OWN = ["model=torch", "model._target_=tests.tasks.network"]
REGULARISED = ["model=torch", "model._target_=tests.tasks.regularised"]
MASKED = ["env=gym", "env.entry_point=tests.tasks:Masked", "model.hidden=[16]", "eval.episodes=20"]


@pytest.mark.parametrize(
    ("algo", "network"),
    [
        *((algo, "mlp") for algo in QUICK),
        *((algo, network) for algo in ("ppo", "sac", "dqn") for network in ("own", "cnn")),
        *(slow(algo, network) for algo in ("ddpg", "d4pg", "td3") for network in ("own", "cnn")),
    ],
)
def test_it_learns_with_any_network(algo, network):
    sees, model = {"mlp": ("vector", MLP), "own": ("vector", OWN), "cnn": ("mixed", CNN)}[network]
    if algo == "d4pg" and model is CNN:  # Behind tanh, a categorical critic needs far longer.
        model = [*CNN, "model.hidden=[32]", "model.activation=relu"]
    assert train(*side(algo, sees), *model).result["return_mean"] == 4


@pytest.mark.parametrize("algo", ["sac", "td3", "dqn"])
def test_a_module_is_updated_in_training_mode_and_its_buffers_go_everywhere(algo):
    settings = [*side(algo), *REGULARISED, *["algo.duelling=true"] * (algo == "dqn")]
    algorithm, again = build(*settings), build(*settings)
    learner, modes = algorithm.learner.learner, set()
    online, target = learner.networks.online[0], learner.networks.targets[0]
    online.register_forward_hook(lambda *_: modes.add((online.training, torch.is_grad_enabled())))
    algorithm.step()
    algorithm.step()
    assert (True, True) in modes and (False, True) not in modes
    assert not online.training and not target.training

    mean = online[1].running_mean.numpy()
    assert mean.all() and target[1].running_mean.all()
    for arrays in (algorithm.policy().arrays, algorithm.learner.order(0)["policy"]):
        np.testing.assert_array_equal(arrays["buffers/1.running_mean"], mean)

    again.restore(algorithm.state())
    torch.manual_seed(1)  # Dropout does not follow the process's generator.
    assert again.step() == algorithm.step()
    np.testing.assert_equal(again.learner.state(), algorithm.learner.state())


def test_hogwild_shares_buffers_and_fine_tuning_starts_from_them():
    start = train(*side("sac"), *REGULARISED, "algo.topology=hogwild")
    saved = storage.read(start.dir).arrays["buffers/1.running_mean"]
    assert start.result["return_mean"] == 4 and saved.all()
    algorithm = build(*side("td3"), *REGULARISED, f"model.init_from={start.dir}")
    assert algorithm.step()["train/updates"] > 0
    np.testing.assert_array_equal(algorithm.policy().arrays["buffers/1.running_mean"], saved)


def test_sacs_saved_policy_samples_as_its_explorer_does():
    algorithm = build(*side("sac"), *MLP, "algo.warmup_steps=0")
    algorithm.step()
    agent, lanes = algorithm.learner, np.arange(3000)
    explorer = agent.actor(agent.order(0)).explorer(np.random.default_rng(0))
    spreads = []
    for policy in (
        explorer,
        *(agent.policy().acting(how).build() for how in ("sampled", "greedy")),
    ):
        policy.start(0 * lanes)
        policy.seed_lanes(lanes, lanes)
        spreads.append(policy.act(np.ones((3000, 1), "f4"), lanes).actions.std())
    assert spreads[0] > 0.01
    assert spreads[1:] == pytest.approx([spreads[0], 0], rel=0.1, abs=1e-6)


@pytest.mark.parametrize("does", ["discrete", "multidiscrete", "multibinary"])
def test_ppo_learns_every_kind_of_action(does):
    assert train(*side("ppo", does=does), *MLP).result["return_mean"] == 4


@pytest.mark.parametrize("does", ["box", "unbounded", "integers", "multidiscrete"])
def test_ppo_draws_only_valid_actions(does):
    env = ["env=gym", "env.entry_point=mine:Spaces", f"env.kwargs={{sees:nested,does:{does}}}"]
    assert build("algo=ppo", *env, *QUICK["ppo"]).step()["steps"] >= 128


def test_ppo_remembers_with_an_rnn_and_not_without():
    settings = [*side("ppo", "cue", "discrete"), "budget.iterations=20", "eval.episodes=100"]
    assert train(*settings, "model=rnn", "model.hidden=[8,8]").result["return_mean"] == 4
    assert train(*settings, *MLP).result["return_mean"] < 3


def test_the_rnn_that_learns_is_the_one_that_acts():
    learner = build(*side("ppo"), "model=rnn", "model.hidden=[5,3]", "algo.normalise=false").learner
    learner.networks.weights.normal_(generator=torch.Generator().manual_seed(0))
    inputs, policy, acted = torch.linspace(-1, 1, 6)[:, None], learner.policy().build(), []
    for episode in inputs.split([4, 2]):
        policy.start(np.zeros(1, int))
        acted += [policy.outputs(row[None].numpy(), np.arange(1))[0, 0] for row in episode]
    assert learner.networks.online[0](inputs, [4, 2])[:, 0].tolist() == pytest.approx(
        acted, abs=1e-4
    )


@pytest.mark.parametrize("algo", ["dqn", "ppo"])
def test_masks_are_obeyed_in_play_and_in_targets(algo):
    run = train(f"algo={algo}", *MASKED, *QUICK[algo], "algo.gamma=0.5", "algo.learning_rate=0.01")
    assert run.result["return_mean"] > 5.5  # the environment asserts; the best is about 6
    if algo == "dqn":  # Even the best action is worth no more than 2 + 1.5.
        assert 2 < run.metrics[-1]["train/value_mean"] < 3.5


@pytest.mark.parametrize("algo", ["sac", slow("dqn")])
def test_hogwild_and_priorities_serve_the_newer_learners(algo):
    run = train(*side(algo), *MLP, "algo.topology=hogwild", "algo.per=true")
    assert run.result["return_mean"] == 4


def test_hindsight_serves_dqn():
    env = ["env=gym", "env.entry_point=tests.tasks:Bits", "model.hidden=[64]", "eval.episodes=50"]
    settings = ["algo=dqn", *env, *QUICK["dqn"], "algo.gamma=0.8", "algo.learning_rate=0.005"]
    with_it = train(*settings, "budget.iterations=30", "algo.her=true").result["success_rate"]
    assert with_it > 0.9
    assert train(*settings, "budget.iterations=30").result["success_rate"] < 0.5


def test_the_replay_keeps_each_frame_once_as_bytes():
    film = ["algo=dqn", "env=gym", "env.entry_point=tests.tasks:Film", *CNN, *QUICK["dqn"]]
    algorithm, again = (build(*film, "algo.replay_size=100") for _ in range(2))
    [algorithm.step() for _ in range(3)]  # The ring now holds 20 episodes of 8 frames.
    state = algorithm.state()
    again.restore(state)
    assert checkpoint.size(state["trainer"]["replay"]) < 160 * 64 + 100 * 100
    for stored in (own.trainer.replay.arrays for own in (algorithm, again)):
        assert len({id(frame) for name in frames.NAMES for frame in stored[name].flat}) == 160
        now, later = (frames.pixels_of(stored[name]) for name in frames.NAMES)
        np.testing.assert_array_equal(now[:, 64:], later[:, :-64])


@pytest.mark.parametrize("algo", ["sac", "ppo"])
def test_a_run_on_mixed_observations_continues_bit_for_bit_and_its_policy_stands_alone(algo, cli):
    settings = [*side(algo, "mixed"), *CNN]
    whole = train(*settings, "budget.iterations=6")
    train(*settings, "budget.iterations=3", "run_dir=run")
    cli("resume", "run", "budget.iterations=6")
    assert outcome("run") == outcome(whole.dir)
    seen = {"camera": np.zeros((6, 6, 1), np.uint8), "gauge": np.float32([50])}
    assert abs(rlbench.load_policy("run").act(seen)) <= 1


class Console(gymnasium.Env):
    """The spaces of an Atari game."""

    observation_space = gymnasium.spaces.Box(0, 255, (4, 84, 84), np.uint8)
    action_space = gymnasium.spaces.Discrete(18)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.zeros((4, 84, 84), np.uint8), {}

    def step(self, action):
        return np.zeros((4, 84, 84), np.uint8), 0.0, True, False, {}


def test_dqns_full_default_replay_of_atari_frames_fits_twice_in_8_gb():
    job = compose(["algo=dqn", "env=gym", f"env.entry_point={__name__}:Console"])
    assert 4 * 84 * 84 < OffPolicy.bytes_to_come(job.setup, job.settings.algo, 1e9) < 4e9


def test_images_get_convolutions_by_default():
    for sees in ("image", "mixed"):
        assert build(*side("ppo", sees)).policy().spec["network"]["type"] == "cnn"


@pytest.mark.parametrize("algo", ["ddpg", "td3"])
def test_a_saturated_actor_recovers_only_by_its_cost(algo):
    def last_score(*changes):
        algorithm = build(*side(algo), *MLP, "algo.actor_rate_factor=4", *changes)
        algorithm.learner.learner.actor_adam.weights[-1] = 12  # the output's bias
        [algorithm.step() for _ in range(24)]
        return algorithm.context.workers.score("", algorithm.policy(), np.arange(50)).returns.mean()

    assert last_score() == 4
    assert last_score("algo.saturation_cost=0") < 2.5


@pytest.mark.parametrize("algo", [algo for algo in QUICK if algo != "xqc"])
def test_fine_tuning_keeps_an_evolved_policy(algo):
    task = side(algo)[1:4]
    start = train("algo=cma", *task, *MLP, "algo.population=8", "budget.iterations=8")
    hold = "algo.hold_rounds=2" if algo == "ppo" else "algo.hold_updates=100"
    settings = [text for text in side(algo) if "epsilon_steps" not in text]
    run = train(*settings, *MLP, f"model.init_from={start.dir}", hold, "eval.every=1", "seed=1")
    assert {row["eval/return_mean"] for row in run.metrics} == {4}
    assert run.metrics[0]["train/return_mean"] > 2.5  # It played its own warm-up.
    assert outcome(run.dir)[2] != outcome(start.dir)[2]


@pytest.mark.slow
def test_a_balancing_policy_survives_its_release():
    start = train("algo=ddpg", "env=pendulum", "seed=1000")
    tuned = ["seed=1001", "budget.steps=16000", "eval.every=1", "eval.validation_episodes=20"]
    run = train("algo=ddpg", "env=pendulum", f"model.init_from={start.dir}", *tuned)
    scores = [row["eval/return_mean"] for row in run.metrics]
    assert run.metrics[-1]["train/updates"] > 6000  # long past the hold
    assert min(scores) > scores[0] - 100


def test_ppo_starts_from_a_network_whose_layers_widen():
    settings = ["env=pendulum", "model=mlp", "model.hidden=[8,16]", "model.activation=tanh"]
    start = train("algo=cma", *settings, "budget.iterations=1")
    begun = build("algo=ppo", *settings, f"model.init_from={start.dir}").policy()
    saved = storage.read(start.dir).arrays["parameters"]
    np.testing.assert_allclose(begun.arrays["parameters"], saved, rtol=1e-6)


@pytest.mark.parametrize("model", [MLP, CNN, OWN], ids=["mlp", "cnn", "own"])
@pytest.mark.parametrize(("first", "second"), [("sac", "ppo"), ("ppo", "sac"), ("sac", "openes")])
def test_a_policy_of_any_family_starts_any_other(first, second, model):
    start = train(*side(first, "image"), *model, "budget.iterations=3")
    settings = [
        f"algo={second}",
        *side(first, "image")[1:4],
        *model,
        f"model.init_from={start.dir}",
    ]
    saved, begun = storage.read(start.dir), build(*settings).policy()
    seen = np.random.default_rng(0).integers(256, size=(5, 6, 6, 1), dtype=np.uint8)
    actions = []
    for policy in (saved.acting("greedy").build(), begun.build()):
        policy.start(np.zeros(5, int))
        actions.append(policy.act(seen, np.arange(5)).actions)
    np.testing.assert_allclose(*actions, atol=1e-6)


@pytest.mark.parametrize("algo", QUICK)
def test_divergence_is_an_error_that_names_the_rate(algo):
    algorithm = build(*side(algo), "algo.learning_rate=1e30")
    with pytest.raises(DivergedError, match=r"lower algo\.learning_rate"):
        [algorithm.step() for _ in range(3)]


def test_nan_stays_out_of_ppo():
    env = ["env=gym", "env.id=mine:Point-v0", "env.kwargs.fault=nan_observation"]
    algorithm = build("algo=ppo", *env, *QUICK["ppo"])
    assert algorithm.step()["train/invalid_episodes"] > 0
    assert all(np.isfinite(array).all() for array in algorithm.policy().arrays.values())


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("algo=dqn env=pendulum", "Discrete actions.*ppo"),
        ("algo=sac env=cartpole", "continuous actions.*ppo"),
        ("algo=sac env=pendulum model=rnn", "Choose from: mlp, linear, cnn, torch"),
        ("algo=sac env=pendulum model=torch model._target_=tests.tasks.rigid_network", "`outputs`"),
        ("algo=xqc env=carracing", "cannot train model=cnn. Choose from: mlp, linear"),
        ("algo=xqc env=pendulum algo.learner._target_=rlbench.SAC", "xqc takes no subclass"),
        ("algo=xqc env=pendulum algo.scale_rewards=false", "must be true, since xqc's atoms"),
        ("algo=xqc env=pendulum algo.batch_size=1", "algo.batch_size"),
        ("algo=ppo env=carracing algo.actors=4000 algo.steps=500000", "GB.*Lower one"),
        ("algo=ppo env=pendulum model=cnn", "needs images"),
    ],
)
def test_refusals(overrides, message):
    with pytest.raises(InputError, match=message):
        train(*overrides.split())
