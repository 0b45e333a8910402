import json
import sys

import gymnasium
import numpy as np
import pytest
import safetensors.numpy
from gymnasium.vector.utils import concatenate, create_empty_array

import rlbench
from rlbench.errors import InputError
from rlbench.policies import storage
from tests import odd
from tests.helpers import BRIEF, POINT, train

IMAGES = ["env=gym", "env.entry_point=mine:Spaces", "env.kwargs.sees=image"]


@pytest.mark.parametrize(
    "model", ["model=rnn", "model=torch model._target_=mine.network model.width=3"]
)
def test_a_loaded_policy_earns_the_test_score(model, monkeypatch, tmp_path_factory):
    run = train("env=pendulum", *model.split(), "algo.episodes=1", "budget.iterations=2", *BRIEF)
    monkeypatch.chdir(tmp_path_factory.mktemp("elsewhere"))
    policy, env, total = (
        rlbench.load_policy(run.dir / "policy.safetensors"),
        gymnasium.make("Pendulum-v1"),
        0,
    )
    for seed in range(4):
        policy.reset()
        seen = env.reset(seed=seed)[0]
        for _ in range(200):
            seen, reward, *_ = env.step(policy.act(seen))
            total += reward
    assert total / 4 == pytest.approx(run.result["return_mean"], rel=1e-3)


def test_a_cnn_learns_on_images():
    run = train(
        "algo=openes", *IMAGES, "model=cnn", "algo.population=8", "budget.iterations=10", *BRIEF
    )
    assert run.metrics[-1]["train/return_mean"] > run.metrics[0]["train/return_mean"] + 5


def test_starting_from_saved_weights():
    trained = train(*POINT, "budget.iterations=30")
    onward = train(
        *POINT, f"model.init_from={trained.dir}", "algo.sigma=1e-6", "budget.iterations=1"
    )
    assert onward.result["return_mean"] == pytest.approx(trained.result["return_mean"], abs=1e-3)
    with pytest.raises(InputError, match=r"model\.init_from: the saved network"):
        train(*POINT, "model=mlp", f"model.init_from={trained.dir}")


def test_bad_policy_files_are_refused(project):
    file = train(*POINT).dir / storage.FILE_NAME
    whole = file.read_bytes()
    newer = safetensors.numpy.save({}, {"rlbench": json.dumps({"format": storage.FORMAT + 1})})
    foreign = safetensors.numpy.save({"weights": np.zeros(3)})
    for content, message in [
        (whole[:-4], "damaged"),
        (b"", "damaged"),
        (foreign, "not an rlbench"),
        (newer, "Upgrade"),
    ]:
        file.write_bytes(content)
        with pytest.raises(InputError, match=message):
            rlbench.load_policy(file)
    with pytest.raises(InputError, match="no such policy"):
        rlbench.load_policy(project)


@pytest.mark.parametrize(
    ("sees", "does", "more"),
    [
        ("box", "box", ["model=rnn"]),
        ("nested", "multidiscrete", ["model=mlp"]),
        ("scalar", "discrete", ["algo=neat"]),
    ],
)
def test_a_batch_acts_as_its_rows_would_alone(sees, does, more):
    kinds = [f"env.kwargs.sees={sees}", f"env.kwargs.does={does}"]
    run = train(*IMAGES, *kinds, *more, "algo.population=6", "budget.iterations=2", *BRIEF)
    space = sys.modules["mine"].OBSERVATIONS[sees]
    space.seed(0)
    together, alone = rlbench.load_policy(run), [rlbench.load_policy(run) for _ in range(5)]
    for _ in range(4):
        rows = [space.sample() for _ in alone]
        actions = together.act_batch(concatenate(space, rows, create_empty_array(space, 5)))
        wanted = [policy.act(row) for policy, row in zip(alone, rows, strict=True)]
        np.testing.assert_allclose(actions, wanted, atol=1e-5)
    if "model=rnn" in more:
        with pytest.raises(ValueError, match=r"remembers 5.*reset"):
            together.act_batch(rows[:2])
        together.reset()
    assert len(together.act_batch(rows[:2])) == 2


def test_a_batch_obeys_its_masks_and_needs_its_axis():
    run = train("env=gym", "env.entry_point=tests.odd:OneWay", "budget.iterations=1", *BRIEF)
    policy, envs = rlbench.load_policy(run), gymnasium.vector.SyncVectorEnv([odd.OneWay] * 6)
    assert envs.step(policy.act_batch(*envs.reset(seed=0)))[1].tolist() == [1] * 6
    for wrong in (0.5, np.zeros((2, 3)), []):
        with pytest.raises(ValueError, match=r"act_batch|shape"):
            policy.act_batch(wrong)
