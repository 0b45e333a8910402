import json

import numpy as np
import pytest
import torch

from rlbench.algos.comm import demonstration
from rlbench.algos.comm.experience import mix_rewards
from rlbench.algos.comm.losses import team_loss
from rlbench.errors import InputError
from rlbench.policies import storage
from rlbench.policies.channel import Channel, shuffle
from tests.helpers import BRIEF, build, train

SMALL = ["model.hidden=[8]", "algo.episodes=4", "algo.updates=2", "algo.batch_size=16", *BRIEF]
GATHERING = ["algo=commdqn", "env=gathering", "env.max_steps=30", *SMALL]
NEAR_APPLES = f"env.kwargs.start={[13, 4, 16, 4, *[0] * 13]}"


def weights_after(*overrides, iterations=3):
    learner = build(*overrides)
    for _ in range(iterations):
        learner.step()
    return np.concatenate([array.ravel() for array in learner.policy().arrays.values()])


@pytest.mark.parametrize(
    ("base", "change"),
    [
        *(
            ("", change)
            for change in (
                *("message=none", "message=q_values", "message=discrete", "message_size=2"),
                *("delay=1", "dru_sigma=1", "delivery=0.5", "pooling=concat", "gate=true"),
                *("consistency_weight=10", "shared=false", "memory=1", "own_share=0.5", "per=true"),
                *("actor=true", "on_policy=true", "target_every=1", "optimiser=sgd", "momentum=0"),
                *("optimiser=rmsprop", "max_gradient_norm=1e-4", "epsilon_steps=10", "gamma=0.1"),
                *("warmup_steps=200", "replay_size=20"),
            )
        ),
        ("dru_sigma=1", "dru_sigma=2"),
        ("dru_sigma=1 dru_growth_steps=200", "dru_growth=4"),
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
    learner = build(
        "algo=commdqn",
        "env=signal",
        "algo.shared=false",
        f"algo.message={message}",
        f"algo.delay={delay}",
        *SMALL,
    )
    learner.step()
    batch = {name: torch.from_numpy(a) for name, a in learner.replay.state()["arrays"].items()}
    batch["acting"][:, :, 0] = False  # only the chooser's errors count
    learner.online.zero_grad()
    team_loss(
        learner.settings, learner.online, learner.target, batch, None, np.random.default_rng(0)
    )[0].backward()
    scout, chooser = (
        any(p.grad.any() for p in net.parameters()) for net in learner.online.networks
    )
    assert (scout, chooser) == (reaches, True)


def test_the_target_hears_the_target_senders_next_message():
    learner = build("algo=commdqn", "env=signal", "algo.shared=false", *SMALL)
    learner.step()
    batch = {name: torch.from_numpy(a) for name, a in learner.replay.state()["arrays"].items()}
    batch["acting"][:, :, 0] = False

    def loss():
        return team_loss(
            learner.settings, learner.online, learner.target, batch, None, np.random.default_rng(0)
        )[0].item()

    before = loss()
    learner.target.networks[0].heads[-1].bias[4:] += 1  # the target scout's speech
    assert loss() != before


def test_the_channel_by_hand():
    spec = {
        "message": "learned",
        "message_size": 1,
        "actions": 2,
        "agents": "abc",
        "pooling": "sum",
    }
    channel, rng = Channel(spec | {"dru_sigma": 2.0, "delivery": 0.25}), np.random.default_rng(0)
    assert channel.encode(torch.tensor([-0.01, 0.01]), None).tolist() == [-1, 1]
    noisy = channel.encode(torch.ones(5000), rng)
    assert torch.logit((noisy + 1) / 2).std().item() == pytest.approx(2, abs=0.1)

    messages, hears = (
        torch.tensor([[[1.0], [10], [100]]]),
        torch.tensor([[[0, 1, 1], [1, 0, 0], [0, 0, 0]]]).bool(),
    )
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


def test_the_curriculum_moves_backwards_and_shows_each_step_once(recorded):
    entries = json.loads(recorded.read_text())
    recorded.write_bytes(b"\xef\xbb\xbf" + recorded.read_bytes().replace(b"\n", b"\r\n"))
    stages = ["algo.curriculum_stride=12", "algo.curriculum_iterations=2"]
    learner = build(*GATHERING, f"algo.demonstration={recorded}", *stages)
    assert learner.curriculum.env(2).kwargs["start"] == entries[6][0]
    steps = [learner.step()["steps"] for _ in range(7)]
    assert steps == [4 * 12 + 12, 4 * 12, 4 * 24 + 12, 4 * 24, 4 * 30 + 6, 4 * 30, 4 * 30]
    assert learner.replay.arrays["actions"][48:60, 0].tolist() == [
        entry[1] for entry in entries[18:]
    ]


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [
        (0, [1, 2], "entry 3, state: must be a list of 17"),
        (0, [9, 9, 1, 1, *[0] * 13], "entry 3, state: differs"),
        (1, [0, 4], "entry 3, actions: must be two moves"),
        (2, [float("nan"), 0], "entry 3, rewards: must be two finite"),
        (3, [31, 5, 1, 1, *[0] * 13], "entry 3, next_state: number 0 must be"),
    ],
)
def test_a_malformed_demonstration_is_refused_by_entry_and_field(recorded, field, value, message):
    entries = json.loads(recorded.read_text())
    entries[3][field] = value
    recorded.write_text(json.dumps(entries))
    with pytest.raises(InputError, match=message):
        demonstration.read(recorded)
