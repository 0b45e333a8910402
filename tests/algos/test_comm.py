import json

import numpy as np
import pytest
import torch

from rlbench.algos.comm import demonstration
from rlbench.algos.comm.experience import mix_rewards
from rlbench.algos.comm.losses import team_loss
from rlbench.algos.comm.unroll import unroll
from rlbench.envs.native.gathering import Gathering
from rlbench.errors import InputError
from rlbench.policies import storage
from rlbench.policies.teams.channel import Channel, shuffle
from rlbench.policies.teams.messages import dru
from tests.helpers import BRIEF, build, train

SMALL = ["model.hidden=[8]", "algo.episodes=4", "algo.updates=2", "algo.batch_size=16", *BRIEF]
GATHERING = ["algo=commdqn", "env=gathering", "env.max_steps=30", *SMALL]
NEAR_APPLES = f"env.kwargs.start={[13, 4, 16, 4, *[0] * 13]}"


def after_one_round(*overrides):
    """A learner, and all of its replay as a batch."""
    driver = build(*overrides)
    driver.step()
    arrays = driver.trainer.replay.state()["arrays"]
    return driver.learner, driver.learner.batch(arrays)


def loss_of(learner, batch, weights=None):
    settings, rng = learner.settings, np.random.default_rng(0)
    steps = unroll(learner.online, learner.target, batch, settings.gamma, settings.stateless, rng)
    return team_loss(settings, learner.online, steps, weights)


def weights_after(*overrides, iterations=3):
    learner = build(*overrides)
    for _ in range(iterations):
        learner.step()
    return learner.learner.networks.weights.numpy()


@pytest.mark.parametrize(
    ("base", "change"),
    [
        *(
            ("", change)
            for change in (
                *("message=none", "message=q_values", "message=discrete", "message_size=2"),
                *("delay=1", "dru_sigma=1", "delivery=0.5", "pooling=concat", "gate=true"),
                *("consistency_weight=10", "shared=false", "memory=1", "own_share=0.5", "per=true"),
                *("actor=true", "target_every=1", "optimiser=sgd", "momentum=0"),
                *("optimiser=rmsprop", "max_gradient_norm=1e-4", "epsilon_steps=10", "gamma=0.1"),
                *("warmup_steps=200", "replay_size=20", "normalise=false", "scale_rewards=false"),
            )
        ),
        ("dru_sigma=1", "dru_sigma=2"),
        ("batch_size=128", "on_policy=true"),
        ("dru_sigma=1 dru_growth=2 dru_growth_steps=200", "dru_growth=4"),
        ("dru_sigma=1 dru_growth=4", "dru_growth_steps=200"),
        ("gate=true", "gate_cost=1"),
        ("actor=true", "entropy_weight=1"),
        ("memory=1", "sequence_length=4"),
        ("per=true", "per_beta=0"),
    ],
)
def test_every_option_changes_what_is_learned(base, change):
    settings = [*GATHERING, NEAR_APPLES, *(f"algo.{text}" for text in base.split())]
    assert not np.array_equal(weights_after(*settings), weights_after(*settings, f"algo.{change}"))


@pytest.mark.parametrize("delay", [0, 1])
@pytest.mark.parametrize(
    ("message", "reaches"), [("learned", True), ("q_values", False), ("discrete", False)]
)
def test_the_receivers_loss_reaches_the_sender_only_through_learned_messages(
    message, reaches, delay
):
    changes = ["algo.shared=false", f"algo.message={message}", f"algo.delay={delay}"]
    learner, batch = after_one_round("algo=commdqn", "env=signal", *changes, *SMALL)
    batch["acting"][:, :, 0] = False  # only the chooser's errors count
    learner.networks.gradient.zero_()
    loss_of(learner, batch)[0].backward()
    scout, chooser = (
        any(p.grad.any() for p in net.parameters()) for net in learner.online.networks
    )
    assert (scout, chooser) == (reaches, True)


def test_the_target_hears_the_target_senders_next_message():
    learner, batch = after_one_round("algo=commdqn", "env=signal", "algo.shared=false", *SMALL)
    batch["acting"][:, :, 0] = False
    before = loss_of(learner, batch)[0].item()
    learner.target.networks[0].heads[-1].bias[4:] += 1  # the target scout's speech
    assert loss_of(learner, batch)[0].item() != before


SOFTMAX = [0.1, 0.2, 0.3, 0.4]
ENTROPY = -sum(p * np.log(p) for p in SOFTMAX)


@pytest.mark.parametrize(
    ("changes", "more_outputs", "first", "last"),
    [
        # Q is 0, 1, 2, 3 online and twice that in the target, and every agent took action 1.
        # On the first step 1 - (0 + 0.5 x 6) = -2, and on the last 1 - 0.5 = 0.5. Huber: 1.5, 0.125
        ("message=none", [], 1.5, 0.125),
        # The symbol's Q is 1, and the target's best is 3: the errors are -0.5 and 0.5.
        ("message=discrete message_size=2", [1, 1.5], 1.5 + 0.125, 0.125 + 0.125),
        ("message_size=1 gate=true gate_cost=2", [0, 0], 1.5 + 1, 0.125 + 1),
        # V' is 2 x (0.2 + 0.6 + 1.2) = 4, so the first error is -1. Advantages average to zero.
        (
            "message=none actor=true entropy_weight=0.1",
            np.log(SOFTMAX),
            0.5 - 0.1 * ENTROPY,
            0.125 - 0.1 * ENTROPY,
        ),
    ],
)
def test_the_team_loss_by_hand(changes, more_outputs, first, last):
    settings = [f"algo.{text}" for text in (*changes.split(), "gamma=0.5", "scale_rewards=false")]
    learner, batch = after_one_round("algo=commdqn", "env=signal", *settings, *SMALL)
    for team, factor in ((learner.online, 1), (learner.target, 2)):
        layer = team.networks[0].heads[-1].requires_grad_(False)
        layer.weight.zero_()
        layer.bias.copy_(torch.tensor([0.0, 1, 2, 3, *more_outputs]))
        layer.bias[: 4 if "actor" in changes else None] *= factor
    batch = {name: rows[:2] for name, rows in batch.items()}  # the two steps of one episode
    batch["actions"][:], batch["symbols"][:], batch["rewards"][1] = 1, 0, 0.5
    loss, errors = loss_of(learner, batch)
    assert loss.item() == pytest.approx((first + last) / 2)
    assert errors.tolist() == pytest.approx([1 if "actor" in changes else 2, 0.5])
    weighted, _ = loss_of(learner, batch, torch.tensor([1.0, 0.25]))
    assert weighted.item() == pytest.approx((first + 0.25 * last) / 2)


def test_a_chunk_of_a_long_episode_is_replayed_from_the_state_that_it_began_in():
    def values(length):
        changes = ["algo.memory=1", "algo.delay=1", "algo.warmup_steps=999", "algo.normalise=false"]
        learner, batch = after_one_round(*GATHERING, *changes, f"algo.sequence_length={length}")
        steps = unroll(learner.online, learner.target, batch, 1.0, False, np.random.default_rng(0))
        return steps.heads.values.reshape(4, 30, 2, 4)

    torch.testing.assert_close(values(10), values(30))


def test_a_loss_that_is_not_finite_ends_the_run_and_names_the_rate(cli):
    huge = ["algo.optimiser=sgd", "algo.learning_rate=1e30", "budget.iterations=5"]
    output = cli(*GATHERING, *huge, "launcher=local", status=1)
    assert "diverged" in output
    assert "lower algo.learning_rate" in output


def test_the_dru_and_the_channel_by_hand():
    rng = np.random.default_rng(0)
    assert dru(torch.tensor([-0.01, 0.01]), 2.0, None).tolist() == [-1, 1]
    noisy = dru(torch.ones(5000), 2.0, rng)
    assert torch.logit((noisy + 1) / 2).std().item() == pytest.approx(2, abs=0.1)

    channel = Channel({"agents": "abc", "pooling": "sum", "delivery": 0.25}, message_size=1)
    messages = torch.tensor([[[1.0], [10], [100]]])
    hears = torch.tensor([[[0, 1, 1], [1, 0, 0], [0, 0, 0]]]).bool()
    assert channel.deliver(messages, hears, None).flatten().tolist() == [110, 1, 0]
    lossy = channel.deliver(messages.expand(5000, 3, 1), hears.expand(5000, 3, 3), rng)[:, 1]
    assert set(lossy.flatten().tolist()) == {0, 1}
    assert lossy.mean().item() == pytest.approx(0.25, abs=0.03)
    assert shuffle(torch.arange(3), hears)[0].tolist() == [1, 2, 0]


def test_reward_mixing_by_hand():
    rewards, acting = (
        np.array([[4.0, 2, 0], [4, 2, 0], [4, 0, 0]]),
        np.array([[1, 1, 1], [1, 1, 0], [1, 0, 0]], bool),
    )
    mixed = mix_rewards(rewards, acting, own_share=0.75)
    assert mixed[acting].tolist() == [3.25, 2, 0.75, 3.5, 2.5, 4]


@pytest.mark.parametrize("algo", ["commdqn", "commac", "dial", "rial"])
def test_signal_is_solved_by_the_channel_alone(algo, cli):
    run = train(f"algo={algo}", "env=signal", "budget.target=1")
    assert run.result["return_mean"] >= 0.95
    channel = json.loads(cli("eval", run.dir, "--json", "launcher=local"))["channel"]
    assert channel["intact"] == run.result["return_mean"]
    assert max(channel["muted"], channel["shuffled"]) < 0.3


def test_without_messages_signal_is_a_guess():
    assert (
        train("algo=commdqn", "env=signal", "algo.message=none", "budget.iterations=30").result[
            "return_mean"
        ]
        < 0.3
    )


@pytest.mark.parametrize("view", ["window", "image"])
def test_images_get_a_convolutional_encoder_and_saved_weights_carry_over(view):
    settings = [*GATHERING, f"env.kwargs.view={view}"]
    run = train(*settings, "budget.iterations=1")
    saved = storage.read(run.dir).arrays
    assert any(array.ndim == 4 for array in saved.values())
    started = build(*settings, f"model.init_from={run.dir}", "seed=1").policy().arrays
    assert all(np.array_equal(started[name], saved[name]) for name in saved)
    with pytest.raises(InputError, match="message_size=4"):
        build(*settings, f"model.init_from={run.dir}", "algo.message_size=2")


@pytest.fixture
def recorded(cli, project):
    run = train(*GATHERING, "budget.iterations=1")
    cli("eval", run.dir, "--demonstration", "démo 1.json", "launcher=local")
    return project / "démo 1.json"


def test_a_demonstration_needs_rounds_of_whole_episodes(recorded):
    with pytest.raises(InputError, match=r"Set algo\.episodes"):
        build(*GATHERING, f"algo.demonstration={recorded}", "algo.episodes=null")


def test_the_curriculum_moves_backwards_and_shows_each_step_once(recorded):
    entries = json.loads(recorded.read_text())
    recorded.write_bytes(b"\xef\xbb\xbf" + recorded.read_bytes().replace(b"\n", b"\r\n"))
    stages = ["algo.curriculum_stride=12", "algo.curriculum_iterations=2"]
    driver = build(*GATHERING, f"algo.demonstration={recorded}", *stages)
    assert driver.learner.curriculum.env(2).kwargs["start"] == entries[6][0]
    steps = [driver.step()["steps"] for _ in range(7)]
    assert steps == [4 * 12 + 12, 4 * 12, 4 * 24 + 12, 4 * 24, 4 * 30 + 6, 4 * 30, 4 * 30]
    assert driver.trainer.replay.arrays["actions"][48:60, 0].tolist() == [
        entry[1] for entry in entries[18:]
    ]


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [
        (0, [1, 2], "entry 3, state: must be a list of 17"),
        (0, [9, 9, 1, 1, *[0] * 13], "entry 3, state: differs"),
        (1, [0, 4], "entry 3, actions: must be 2 actions from 0 to 3"),
        (2, [float("nan"), 0], "entry 3, rewards: must be 2 finite"),
        (3, [31, 5, 1, 1, *[0] * 13], "entry 3, next_state: number 0 must be"),
    ],
)
def test_a_malformed_demonstration_is_refused_by_entry_and_field(recorded, field, value, message):
    entries = json.loads(recorded.read_text())
    entries[3][field] = value
    recorded.write_text(json.dumps(entries))
    with pytest.raises(InputError, match=message):
        demonstration.read(recorded, Gathering())
