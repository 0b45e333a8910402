"""What is ordinary trains, and what would lose information is refused."""

import numpy as np
import pytest
import torch

import rlbench
from rlbench.config.compose import compose
from rlbench.errors import InputError
from rlbench.policies.torch_network import ConvEncoder
from rlbench.runs.folder import RunFolder
from tests import odd
from tests.helpers import BRIEF, train

QUICK = ["algo.population=4", "algo.episodes=2", "budget.iterations=1", *BRIEF]


def on(name, *more):
    return ["env=gym", f"env.entry_point=tests.odd:{name}", *more]


def warnings_of(run):
    return " ".join(RunFolder(run.dir).record()["warnings"])


def test_what_loses_nothing_gets_no_warning():
    assert warnings_of(train(*on("Misdeclared", "env.kwargs.how=harmless", *QUICK))) == ""


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        (on("Misdeclared", "env.kwargs.how=fractions"), "holds fractions"),
        (on("Misdeclared", "env.kwargs.how=overflow"), "out of its range"),
        (on("Misdeclared", "env.kwargs.how=transposed"), "shape (3, 2)"),
        (on("Misdeclared", "env.kwargs.how=extra"), "no policy would see: b"),
        (on("LateFraction"), "holds fractions"),
        (on("Misdeclared", "env.kwargs.how=missing"), "lacks some of its keys"),
        (on("Misdeclared", "env.kwargs.how=longer"), "has shape (2,)"),
        (on("Misdeclared", "env.kwargs.how=choice"), "not among its choices"),
        (on("OldStep"), "terminated, truncated, info), with the info a dict. For an"),
        (on("OldStep", "env.max_steps=9"), "shimmy"),
        (on("OldReset"), "reset(*, seed=None, options=None) must return"),
        (on("ResetWithoutInfo"), "(observation, info)"),
        (on("Paying", "env.kwargs.how=none"), "one number, and it gave None"),
        (on("Paying", "env.kwargs.how=two"), "one number"),
        (on("Coin", "env.wrappers=[gymnasium.wrappers.NormalizeObservation]"), "algo.normalise"),
        (on("Coin", "env.wrappers=[gymnasium.wrappers.NormalizeReward]"), "scale their rewards"),
        (on("Coin", "algo=neat", "algo.genome.num_hidden=100000000"), "num_hidden"),
    ],
)
def test_what_cannot_train_is_refused(settings, named, cli):
    assert named in cli(*settings, "launcher=local", *QUICK, status=2)


def test_rewards_of_mixed_types_train():
    assert train(*on("Paying", "env.kwargs.how=mixed", *QUICK)).result["return_mean"] == 4


@pytest.mark.parametrize("name", ["OneWay", "OneWayInDict", "OneWayTwice"])
@pytest.mark.parametrize("more", [[], ["algo=neat"], ["env.tasks=[{},{}]"]])
def test_a_single_agent_obeys_its_mask(name, more):
    run = train(*on(name, *more, *QUICK))
    assert run.result["return_mean"] == 4
    env, policy = getattr(odd, name)(), rlbench.load_policy(run.dir)
    for seed in range(6):
        assert env.step(policy.act(*env.reset(seed=seed)))[1] == 1


@pytest.mark.parametrize("habit", ["keeps", "keeps_truncated", "late_spaces", "undeclared_mask"])
def test_pettingzoo_habits_give_the_true_return(habit):
    team = ["algo=commdqn", "env=pettingzoo", "env.entry_point=tests.odd:Shifts", *BRIEF]
    run = train(*team, f"env.kwargs.habit={habit}", "budget.iterations=1")
    assert (run.result["return_mean"], warnings_of(run)) == (7, "")


@pytest.mark.parametrize(
    ("shape", "dtype", "read_as"),
    [
        ([3, 12, 12], "uint8", [3, 12, 12, 1]),
        ([4, 12, 12, 3], "uint8", [4, 12, 12, 3]),
        ([10, 10, 4], "bool", [10, 10, 4]),
        ([10, 10, 10], "bool", [10, 10, 10]),
    ],
)
def test_a_cnn_takes_every_usual_layout_and_is_not_the_default(shape, dtype, read_as):
    board = on("Board", f"env.kwargs.shape={shape}", f"env.kwargs.dtype={dtype}", "algo=openes")
    assert compose(board).settings.model.name == "mlp"
    assert compose([*board, "model=cnn"]).setup.architecture.network["shape"] == read_as
    assert train(*board, "model=cnn", *QUICK).result["episodes"] == 4


def test_channels_first_is_the_same_image_as_channels_last():
    first, last = ConvEncoder([3, 9, 11, 1], [4]), ConvEncoder([9, 11, 3], [4])
    last.load_state_dict(first.state_dict())
    image = torch.from_numpy(np.random.default_rng(0).random((2, 3, 9, 11), np.float32))
    torch.testing.assert_close(first(image.flatten(1)), last(image.movedim(1, 3).flatten(1)))


def test_a_small_grid_of_symbols_gets_no_world_model_and_is_learned():
    assert compose(on("Board", "env.kwargs.shape=[16,16,3]")).settings.model.name == "world_model"
    grid = on("Board", "env.kwargs.shape=[7,7,3]", "algo=openes", *QUICK, "algo.population=16")
    assert train(*grid, "budget.iterations=20").result["return_mean"] == 4


@pytest.mark.parametrize("wrappers", [[], ["env.wrappers=[tests.odd.doubled]"]])
def test_hindsight_warns_where_compute_reward_disagrees(wrappers):
    run = train(*on("Slider", "algo=ddpg", "algo.her=true", "budget.iterations=1", *wrappers))
    assert ("compute_reward" in warnings_of(run)) == bool(wrappers)


@pytest.mark.parametrize(("name", "warned"), [("Echo", True), ("Coin", False)])
def test_neat_warns_of_outputs_that_cannot_be_negative(name, warned):
    relu = ["algo.genome.activation_default=relu", "algo.genome.activation_options=[relu]"]
    assert ("relu" in warnings_of(train(*on(name, "algo=neat", *relu, *QUICK)))) == warned


def test_a_missing_box2d_is_named(monkeypatch):
    monkeypatch.setattr("rlbench.errors.installed", lambda module: module != "Box2D")
    with pytest.raises(InputError, match=r"\.\[box2d\]"):
        compose(["env=lander"])
