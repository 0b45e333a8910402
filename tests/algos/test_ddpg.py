import shutil
from unittest import mock

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from rlbench.algos.off_policy import product
from rlbench.algos.off_policy.continuous import smoothed
from rlbench.algos.off_policy.critics import Categorical, Scalar
from rlbench.algos.off_policy.ddpg_compiled import CompiledGradients
from rlbench.algos.off_policy.exploration import Explorer, Noise
from rlbench.algos.off_policy.replay.transitions import Transitions
from rlbench.algos.off_policy.statistics import Statistics, Summary
from rlbench.config import files
from rlbench.config.compose import compose
from rlbench.errors import DivergedError, InputError
from rlbench.policies.normaliser import Moments
from rlbench.runs import checkpoint
from rlbench.runs.folder import RunFolder
from tests.helpers import BRIEF, ROOT, build, outcome, train

SMALL = [
    "model.hidden=[32]",
    "algo.batch_size=32",
    "algo.warmup_steps=60",
    "algo.episodes=10",
    *BRIEF,
]
COUNTER = ["env=gym", "env.entry_point=mine:Counter", *SMALL]
POINT = ["env=gym", "env.id=mine:Point-v0", "algo.gamma=0.5", "algo.learning_rate=0.005", *SMALL]


def random_batch(rng):
    shapes = [(9, 3), (9, 1), 9, 9, (9, 3)]
    return Transitions(*(torch.from_numpy(rng.random(shape, "f4")) for shape in shapes))


@given(st.integers(1, 11), st.integers(1, 40), st.integers(1, 70), st.booleans(), st.booleans())
def test_products_match_torch(rows, depth, columns, turn_a, turn_b):
    a = torch.randn(depth, rows).T if turn_a else torch.randn(rows, depth)
    b = torch.randn(columns, depth).T if turn_b else torch.randn(depth, columns)
    out = torch.ones(rows, columns + 1)
    with mock.patch.object(product, "_WIDE_CPU", True):  # the kernel, whatever this CPU is
        torch.testing.assert_close(product.product(a, b, out[:, :-1]), a @ b, atol=1e-4, rtol=0)
    assert (out[:, -1] == 1).all()


@pytest.mark.parametrize(
    ("returns", "discount", "expected"),
    [
        (0.0, 1.0, [0.2, 0.3, 0.5]),  # every atom lands on an atom
        (0.5, 1.0, [0.1, 0.25, 0.65]),
        (0.0, 0.5, [0.1, 0.65, 0.25]),
        (0.25, 0.0, [0, 0.75, 0.25]),  # a termination
        (9.0, 1.0, [0, 0, 1]),  # off the support
        (-9.0, 0.5, [1, 0, 0]),
    ],
)
def test_the_projection_by_hand(returns, discount, expected):
    head, logits = Categorical(-1, 1, 3, "cpu"), torch.tensor([[0.2, 0.3, 0.5]]).log()
    target = head.target(logits, torch.tensor([returns]), torch.tensor([discount]))
    assert target[0].tolist() == pytest.approx(expected)
    assert head.metrics()["edge_mass"] == pytest.approx(1 - expected[1])


@pytest.mark.parametrize("activation", ["relu", "tanh"])
@pytest.mark.parametrize("critic", ["scalar", "categorical"])
@pytest.mark.parametrize("path", ["compiled", "autograd"])
def test_an_update_equals_a_plain_one_with_torchs_adam(path, critic, activation):
    changes = [
        "algo.twin_critics=true",
        "algo.actor_every=1",
        "algo.action_l2=0.3",
        "algo.atoms=17",
        "algo.batch_size=9",
    ]
    learner = build(
        "algo=ddpg",
        "env=pendulum",
        "model.hidden=[20,5]",
        f"model.activation={activation}",
        f"algo.critic={critic}",
        *changes,
    ).learner
    nets = learner.networks
    learner.compiled = CompiledGradients(nets, 9) if path == "compiled" else None
    learner.head = head = (
        Scalar(None, None) if critic == "scalar" else Categorical(-3, 3, 17, "cpu")
    )
    rng = np.random.default_rng(0)
    nets.weights.add_(torch.from_numpy(rng.normal(0, 0.2, len(nets.weights))))
    nets.target_weights.add_(torch.from_numpy(rng.normal(0, 0.2, len(nets.weights))))

    def copy(weights):
        return [[m.clone().requires_grad_() for m in net] for net in nets.matrices(weights)]

    def forward(matrices, *parts):
        x = torch.cat(parts, dim=1)
        for matrix in matrices[:-1]:
            x = getattr(torch, activation)(x @ matrix[:-1] + matrix[-1])
        return x @ matrices[-1][:-1] + matrices[-1][-1]

    def flat(networks):
        return torch.cat([matrix.detach().flatten() for net in networks for matrix in net])

    actor, *critics = online = copy(nets.weights)
    target_actor, *target_critics = targets = copy(nets.target_weights)
    optimisers = [torch.optim.Adam(group, 0.002) for group in (critics[0] + critics[1], actor)]
    for _ in range(3):
        x, a, returns, discounts, later = batch = random_batch(rng)
        weights = torch.from_numpy(rng.random(9, "f4"))
        learner.learn(batch, weights, rng)

        with torch.no_grad():
            one, two = (
                forward(c, later, forward(target_actor, later).tanh()) for c in target_critics
            )
            target = head.target(
                torch.where((head.value(one) <= head.value(two))[:, None], one, two),
                returns,
                discounts,
            )
        outputs = [forward(c, x, a) for c in critics]
        losses = [
            (o[:, 0] - target) ** 2 if critic == "scalar" else -(target * o.log_softmax(1)).sum(1)
            for o in outputs
        ]
        optimisers[0].zero_grad()
        (sum(losses) * weights).mean().backward()
        optimisers[0].step()
        chosen = forward(actor, x).tanh()
        optimisers[1].zero_grad()
        (
            0.3 * chosen.square().mean() - head.value(forward(critics[0], x, chosen)).mean()
        ).backward()
        optimisers[1].step()
        for follower, leader in zip(targets, online, strict=True):
            for old, new in zip(follower, leader, strict=True):
                old.data.lerp_(new.data, 0.02)
    torch.testing.assert_close(nets.weights, flat(online), atol=2e-5, rtol=0)
    torch.testing.assert_close(nets.target_weights, flat(targets), atol=2e-5, rtol=0)


def test_target_noise_is_scaled_and_clipped_twice():
    draws = mock.Mock(standard_normal=lambda *_, **__: np.float32([[1, -9, 9, 2]]))
    noisy = smoothed(torch.tensor([[0.0, 0.1, 0.1, 0.9]]), sigma=0.2, limit=0.5, rng=draws)
    assert noisy[0].tolist() == pytest.approx([0.2, -0.4, 0.6, 1.0])


def set_linear(learner, *networks):
    """The weights of an actor and critics without hidden layers, and of their targets."""
    for flat in (learner.networks.weights, learner.networks.target_weights):
        flat.copy_(torch.tensor([weight for network in networks for weight in network]))


@pytest.mark.parametrize("algo", ["ddpg algo.twin_critics=true", "td3"])
def test_the_target_takes_the_lower_critic_at_a_noisy_action(algo):
    linear = ["model=linear", "algo.critic_hidden=[]", "algo.target_noise=0.2"]
    learner = build(*f"algo={algo}".split(), *COUNTER[:2], *linear).learner
    set_linear(learner, [0.0, 0], [1, 10, 0], [1, -10, 5])  # μ = 0, Q1 = s + 10a, Q2 = s - 10a + 5
    ones, draws = torch.ones(2), mock.Mock(standard_normal=lambda *_, **__: np.float32([[1], [9]]))
    batch = Transitions(None, None, ones, 0.5 * ones, 2 * ones[:, None])
    # The actions are 0.2 and 0.5, so Q1 is 4 and 7, and Q2 is 5 and 2.
    assert learner.td_target(batch, draws).tolist() == pytest.approx([1 + 0.5 * 4, 1 + 0.5 * 2])


@pytest.mark.parametrize(
    ("rewards", "terminated", "given", "expected"),
    [
        # The values are -2.5, -3 and -2. Their span counts as 1.5, half the largest in size.
        ([-1, -2, -2], True, (None, None), (-3.375, 0)),
        ([-1, -2, -2], True, (-9, None), (-9, 0)),
        ([-1, -2, -2], True, (None, -4), (-5.5, -4)),
        # After a truncation the mean reward goes on, so every value is 2.
        ([1, 1, 1], False, (None, None), (1.75, 3)),
        # The values are 1, -2 and 4.
        ([2, -4, 4], True, (None, None), (-3.5, 10)),
    ],
)
def test_the_derived_support_by_hand(rewards, terminated, given, expected):
    steps = {"rewards": np.float32(rewards), "steps_left": np.arange(3, 0, -1)}
    steps |= {"inputs": np.zeros((3, 1)), "terminated": np.array([False, False, terminated])}
    statistics = Statistics(inputs=1, warmup_steps=3)
    statistics.add(Summary.of(steps, Moments.of(steps["inputs"]), gamma=0.5))
    statistics.add(
        Summary.of(steps | {"rewards": 100 * steps["rewards"]}, Moments.of(steps["inputs"]), 0.5)
    )  # too late
    assert statistics.value_range(0.5, *given) == pytest.approx(expected)


@pytest.mark.parametrize("algo", ["ddpg", "d4pg", "td3"])
def test_divergence_is_an_error_that_names_the_rate(algo):
    learner = build(f"algo={algo}", *POINT, "algo.learning_rate=1e30")
    with pytest.raises(DivergedError, match=r"lower algo\.learning_rate"):
        [learner.step() for _ in range(3)]


@pytest.mark.parametrize("model", ["model=linear", "model.hidden=[]"])
def test_a_linear_actor_gets_a_critic_that_can_teach_it(model):
    settings = ["algo=ddpg", *(text for text in POINT if "hidden" not in text), model]
    settings += ["algo.n_step=1", "budget.iterations=30"]
    run, linear = train(*settings), train(*settings, "algo.critic_hidden=[]")
    assert run.metrics[-1]["eval/return_mean"] > -0.15
    assert run.metrics[-1]["train/critic_error"] < linear.metrics[-1]["train/critic_error"] / 2


def test_a_stored_linear_run_keeps_its_linear_critic(cli):
    shutil.copytree(ROOT / "tests/fixtures/format-1/ddpg_linear-finished", "run")
    before = checkpoint.load(RunFolder("run").checkpoint_dir, print)["algorithm"]["memory"]
    cli("resume", "run", "budget.iterations=3")
    after = checkpoint.load(RunFolder("run").checkpoint_dir, print)["algorithm"]["trainer"]
    assert after["learner"]["vector"].shape == before.shape


@pytest.mark.parametrize(
    "preset", [name for name in files.Folders().options("preset") if name.startswith("ddpg_")]
)
def test_no_preset_turns_off_what_defines_d4pg(preset):
    algo = compose(["algo=d4pg", f"env={preset.removeprefix('ddpg_')}"]).settings.algo
    assert (algo.critic, algo.per, algo.n_step > 1) == ("categorical", True, True)


def test_no_transition_crosses_a_reset():
    learner = build("algo=ddpg", *COUNTER, "env.kwargs.terminates=true")
    learner.step()
    stored = learner.trainer.replay.state()["arrays"]
    assert stored["inputs"][:, 0].tolist() == [0, 1, 2] * 20
    assert stored["next_inputs"][:, 0].tolist() == [1, 2, 3] * 20
    assert stored["terminated"].tolist() == [False, False, True] * 20


@pytest.mark.parametrize("algo", ["ddpg", "d4pg"])
def test_with_truncation_only_q_approaches_ten(algo):
    changes = ["env.kwargs.bonus=1", "env.shaping.reward_min=1", "algo.gamma=0.9", "algo.tau=0.2"]
    learner = build(f"algo={algo}", *POINT, *changes)
    assert [learner.step() for _ in range(40)][-1]["train/value_mean"] == pytest.approx(10, abs=0.4)


def test_td3_is_ddpg_with_its_three_changes():
    same = ["env=pendulum", "preset=none", "algo.batch_size=9", "algo.tau=0.1"]
    td3 = build("algo=td3", *same).learner
    ddpg = build("algo=ddpg", *same, "algo.twin_critics=true", "algo.target_noise=0.2").learner
    start = td3.networks.weights.clone()
    for learner in (td3, ddpg):
        learner.prepare()
        rng = np.random.default_rng(0)
        for learner.updates in range(1, 6):
            learner.learn(random_batch(rng), torch.from_numpy(rng.random(9, "f4")), rng)
    assert (td3.networks.weights != start).all()
    for name in ("weights", "target_weights"):
        torch.testing.assert_close(getattr(td3.networks, name), getattr(ddpg.networks, name))


@pytest.mark.parametrize("algo", ["ddpg", "d4pg", "td3"])
@pytest.mark.parametrize("topology", ["actor_learner", "hogwild"])
def test_it_learns_a_small_task(algo, topology):
    run = train(
        f"algo={algo}", *POINT, f"algo.topology={topology}", "algo.n_step=1", "budget.iterations=30"
    )
    assert run.result["return_mean"] > -0.15  # doing nothing scores about -1
    assert ("not reproducible" in str(RunFolder(run.dir).record()["warnings"])) == (
        topology == "hogwild"
    )


def test_a_half_written_shared_adam_takes_no_huge_step():
    learner = build("algo=ddpg", *POINT).learner
    learner.work_in(learner.shared_vector().copy())
    adam = learner.networks.critic_adam
    before = adam.weights.clone()
    adam.first.fill_(0.1)  # another worker has come this far
    adam.step(1e-3)
    assert 0 < (adam.weights - before).abs().max() < 1e-2


def test_hogwild_shares_one_adam_and_continues(cli):
    run = train("algo=ddpg", *POINT, "algo.topology=hogwild", "budget.iterations=6", "run_dir=run")
    cli("resume", "run", "budget.iterations=9")
    rows = outcome("run")[0]
    assert [row["iteration"] for row in rows] == list(range(1, 10))
    assert rows[6]["train/updates"] > run.metrics[-1]["train/updates"] > 0
    state = checkpoint.load(run.dir / "checkpoint", print)["algorithm"]
    own = [worker["updates"] for worker in state["workers"]]
    assert max(own) < state["learner"]["vector"][-1] <= sum(own)  # the critics' step count


def test_hindsight_solves_bit_flipping_and_its_absence_does_not():
    settings = [
        "algo=ddpg",
        "env=bitflip",
        "env.kwargs.bits=9",
        "model.hidden=[64]",
        "algo.batch_size=64",
        "algo.learning_rate=0.003",
        "budget.steps=12000",
    ]
    assert train(*settings).result["success_rate"] > 0.7
    assert train(*settings, "algo.her=false").result["success_rate"] < 0.2


def test_hindsight_uses_fetchs_own_reward():
    learner = build("algo=ddpg", "env=fetch_reach")
    goals = np.zeros((2, 3), "f4")
    assert learner.learner.hindsight.reward(
        goals, np.float32([[0, 0, 0.01], [0, 0, 1]])
    ).tolist() == [0, -1]
    assert "train/success_rate" in learner.step()


def test_updates_keep_their_ratio_and_actors_their_lag():
    learner, actors = (
        build(
            "algo=ddpg", *POINT, "algo.lag=2", "algo.updates_per_step=0.25", "algo.warmup_steps=0"
        ),
        [],
    )
    for iteration in range(1, 5):
        actors.append(learner.policy().arrays["parameters"])
        assert learner.step()["train/updates"] == iteration * 60 * 0.25
    in_flight = [order["policy"]["parameters"] for order in learner.state()["in_flight"]]
    np.testing.assert_array_equal(in_flight, actors[-2:])


@pytest.mark.parametrize(("theta", "correlation"), [(1.0, 0.0), (0.1, 0.9)])
def test_noise_has_its_deviation_and_memory(theta, correlation):
    explorer = Explorer(
        build("algo=ddpg", *POINT).policy(), Noise(0.2, theta, 0.0), np.random.default_rng(0)
    )
    lanes = np.arange(4000)
    explorer.start(0 * lanes)
    first, second = (explorer.act(np.zeros((4000, 1)), lanes).actions[:, 0] for _ in range(2))
    assert second.std() == pytest.approx(0.2, abs=0.01)
    assert np.corrcoef(first, second)[0, 1] == pytest.approx(correlation, abs=0.05)


def test_a_saturated_support_is_in_the_summary(cli):
    output = cli(
        "algo=d4pg",
        *COUNTER,
        "algo.value_min=0",
        "algo.value_max=1",
        "budget.iterations=4",
        "launcher=local",
    )
    assert "saturated" in output.partition("Test return")[2]


def test_nan_stays_out_of_the_replay():
    learner = build("algo=ddpg", *POINT, "env.kwargs.fault=nan_observation")
    assert learner.step()["train/invalid_episodes"] == 10
    assert len(learner.trainer.replay) == 30
    assert all(np.isfinite(array).all() for array in learner.trainer.replay.arrays.values())


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("env=cartpole", "continuous actions.*Use algo=cma"),
        ("env=pendulum algo.her=true", "algo.her=false"),
        ("env=pendulum algo.replay_size=1e12", "GB.*Lower algo.replay_size"),
        ("env=pendulum model=rnn", "Choose from: mlp, linear"),
        ("env=pendulum algo.value_min=1 algo.value_max=0", "must be below"),
        ("env=pendulum algo.topology=hogwild pbt=truncation", "does not combine"),
    ],
)
def test_refusals(overrides, message):
    with pytest.raises(InputError, match=message):
        train("algo=ddpg", *overrides.split())
