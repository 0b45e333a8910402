import dataclasses
import shutil

import numpy as np
import pytest
import torch

from rlbench.algos.off_policy.driver import OffPolicy
from rlbench.algos.off_policy.exploration import AddedNoise
from rlbench.config import files
from rlbench.config.compose import compose
from rlbench.errors import InputError
from rlbench.runs import checkpoint
from rlbench.runs.folder import RunFolder
from tests.helpers import BRIEF, ROOT, build, outcome, slow, train

SMALL = [
    "model.hidden=[32]",
    "algo.batch_size=32",
    "algo.warmup_steps=60",
    "algo.episodes=10",
    *BRIEF,
]
COUNTER = ["env=gym", "env.entry_point=mine:Counter", *SMALL]
POINT = ["env=gym", "env.id=mine:Point-v0", "algo.gamma=0.5", "algo.learning_rate=0.005", *SMALL]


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
    own = preset.removeprefix("ddpg_")  # an environment, or model=NAME
    chosen = ["env=carracing", own] if "=" in own else [f"env={own}"]
    algo = compose(["algo=d4pg", *chosen]).settings.algo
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


def test_td3_with_equal_critics_and_no_target_noise_is_ddpg():
    same = [*POINT, "algo.n_step=1", "algo.tau=0.1", "algo.sigma=0.1", "algo.updates_per_step=0.2"]
    algorithms = build("algo=td3", *same, "algo.target_noise=0"), build("algo=ddpg", *same)
    td3, ddpg = (algorithm.learner.learner for algorithm in algorithms)
    td3.gaussian = lambda shape: np.zeros(shape, "f4")  # so that both draw the same rows
    td3.critics[1].load_state_dict(td3.critics[0].state_dict())
    td3.networks.move_targets(1.0)
    start = td3.actor_adam.weights.clone()
    for algorithm in algorithms:
        algorithm.step()
    assert (td3.actor_adam.weights != start).float().mean() > 0.5
    torch.testing.assert_close(td3.actor_adam.weights, ddpg.actor_adam.weights)


@pytest.mark.parametrize(
    ("algo", "topology"),
    [
        *((algo, "actor_learner") for algo in ("ddpg", "d4pg", "td3")),
        ("ddpg", "hogwild"),
        *(slow(algo, "hogwild") for algo in ("d4pg", "td3")),
    ],
)
def test_it_learns_a_small_task(algo, topology):
    run = train(
        f"algo={algo}", *POINT, f"algo.topology={topology}", "algo.n_step=1", "budget.iterations=30"
    )
    assert run.result["return_mean"] > -0.15  # doing nothing scores about -1
    assert ("not reproducible" in str(RunFolder(run.dir).record()["warnings"])) == (
        topology == "hogwild"
    )


def test_hogwild_shares_one_adam_and_continues(cli):
    run = train("algo=ddpg", *POINT, "algo.topology=hogwild", "budget.iterations=6", "run_dir=run")
    cli("resume", "run", "budget.iterations=9")
    rows = outcome("run")[0]
    assert [row["iteration"] for row in rows] == list(range(1, 10))
    assert rows[6]["train/updates"] > run.metrics[-1]["train/updates"] > 0
    state = checkpoint.load(run.dir / "checkpoint", print)["algorithm"]
    own = [worker["updates"] for worker in state["workers"]]
    assert max(own) < state["learner"]["vector"][-1] <= sum(own)  # the critics' step count


@pytest.mark.slow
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


def test_hogwild_refuses_a_gpu():
    job = compose(["algo=ddpg", "env=pendulum", "algo.topology=hogwild"])
    with pytest.raises(InputError, match="hogwild learns on the CPU"):
        OffPolicy.check(dataclasses.replace(job.setup, device="cuda"), job.settings.algo)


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
    policy = build("algo=ddpg", *POINT).policy()
    explorer = AddedNoise(policy, np.random.default_rng(0), 0.2, theta, 0.0)
    lanes = np.arange(4000)
    explorer.start(0 * lanes)
    first, second = (explorer.act(np.zeros((4000, 1)), lanes).actions[:, 0] for _ in range(2))
    assert second.std() == pytest.approx(0.2, abs=0.01)
    assert np.corrcoef(first, second)[0, 1] == pytest.approx(correlation, abs=0.05)


@pytest.mark.parametrize(
    ("algo", "changes"), [("ddpg", ["algo.noise=ou"]), ("dqn", ["algo.epsilon_repeat=1000"])]
)
def test_lasting_noise_goes_on_from_one_round_to_the_next(algo, changes):
    env = "env=pendulum" if algo == "ddpg" else "env=acrobot"
    agent = build(f"algo={algo}", env, *changes).learner
    order, lanes = agent.order(0), np.arange(50)
    if algo == "ddpg":  # without the warm-up's uniform actions
        order["noise"] = (0.2, 1e-4, 0.0)
    first, second = (agent.actor(order).explorer(np.random.default_rng(seed)) for seed in (0, 1))
    seen = np.zeros((50, agent.layout.size), "f4")
    first.start(0 * lanes)
    second.start(0 * lanes)
    actions = first.act(seen, lanes).actions
    second.remember(first.memory())
    assert actions.std() > 0.1
    np.testing.assert_allclose(second.act(seen, lanes).actions, actions, atol=0.05)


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
        ("env=pendulum algo.atoms=11", "no effect here, since algo.critic is not categorical"),
        ("env=pendulum algo.noise_theta=0.5", "no effect here, since algo.noise is not ou"),
        ("env=pendulum algo.per_alpha=0.1", "no effect here, since algo.per is false"),
        ("env=pendulum algo.her_share=0.1", "no effect here, since algo.her is false"),
        ("env=pendulum algo.hold_updates=5", "no effect here, since there is no model.init_from"),
        ("env=pendulum algo.topology=hogwild algo.lag=3", "algo.lag: has no effect"),
    ],
)
def test_refusals(overrides, message):
    with pytest.raises(InputError, match=message):
        train("algo=ddpg", *overrides.split())
