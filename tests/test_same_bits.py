"""Every algorithm gives the same bits on any launcher, and however it is stopped and continued.

`make test` takes every algorithm through a kill, every kind of task to MPI ranks, and a few
algorithms through each of the other trials. `make test-slow` has the rest.
"""

import itertools
import os
import random
import signal

import numpy as np
import pytest
import torch

from rlbench.errors import Interrupted
from rlbench.launchers.launcher import Launcher
from rlbench.runs.folder import RunFolder
from rlbench.system import signals
from tests import tiny, wandering
from tests.helpers import BRIEF, outcome, train, train_until_killed
from tests.many_runs import train_on_ranks

BUDGET = "budget.iterations=6"
OPEN_EPISODES = wandering.NATIVE | wandering.LOGGED
CASES = tiny.CASES | {name: [*texts, *BRIEF] for name, texts in OPEN_EPISODES.items()}
ONE_OF_EACH_KIND = ["cma", "neat", "mapelites", "ddpg", "ppo", "dial", "world_model", "pbt"]
# Their tasks are those of other cases too.
VARIANTS = ["world_model_openes", "dial_in_chunks", "commppo", "commdqn", "d4pg", "pgpe", "random"]
slow = pytest.mark.slow


def quick_for(names):
    """Run a test for every algorithm, but in `make test` only for these."""
    assert set(names) <= set(CASES)
    cases = [pytest.param(name, marks=() if name in names else slow) for name in CASES]
    return pytest.mark.parametrize("name", cases)


def assert_nothing_was_replayed(names):
    replayed = {name: wandering.replayed_steps(name) for name in names if name in wandering.LOGGED}
    assert not any(replayed.values()), replayed


def global_generators():
    return random.getstate(), np.random.get_state()[1].tobytes(), torch.get_rng_state().tolist()  # noqa: NPY002


@pytest.fixture(scope="module")
def reference_of():
    """The outcome of each algorithm's undisturbed run on the local launcher, trained once."""
    references = {}

    def reference_of(name):
        if name not in references:
            references[name] = outcome(train(*CASES[name], BUDGET, f"run_dir=local/{name}").dir)
            assert_nothing_was_replayed([name])
        return references[name]

    return reference_of


@pytest.fixture
def reference(name, reference_of):
    return reference_of(name)


@pytest.mark.parametrize(
    ("ranks", "names"),
    [
        pytest.param(3, sorted(CASES.keys() - VARIANTS), id="a root and two workers"),
        pytest.param(3, VARIANTS, id="a root and two workers, variants", marks=slow),
        pytest.param(1, ["cma"], id="a root alone, briefly"),
        pytest.param(1, CASES, id="a root alone", marks=slow),
        pytest.param(2, CASES, id="a root and one worker", marks=slow),
        pytest.param(4, CASES, id="a root and three workers", marks=slow),
    ],
)
def test_mpi_ranks_agree(ranks, names, reference_of):
    train_on_ranks(ranks, [[*CASES[name], BUDGET, f"run_dir={name}"] for name in names])
    assert_nothing_was_replayed(names)
    assert [name for name in names if outcome(name) != reference_of(name)] == []


@quick_for(["cma", "pbt", *OPEN_EPISODES])
def test_two_workers_agree(name, reference, standing_workers):
    assert outcome(standing_workers.train(2, *CASES[name], BUDGET).dir) == reference
    assert_nothing_was_replayed([name])


@quick_for(["cma"])
def test_three_workers_agree(name, reference, standing_workers):
    assert outcome(standing_workers.train(3, *CASES[name], BUDGET).dir) == reference


@quick_for(OPEN_EPISODES)
def test_a_users_executor_agrees_though_actors_change_places(name, reference):
    own = ["launcher=executor", "launcher._target_=tests.wandering.Lottery"]
    assert outcome(train(*CASES[name], BUDGET, *own, "launcher.workers=2").dir) == reference
    assert name not in wandering.LOGGED or wandering.replayed_steps(name)


@pytest.mark.parametrize("name", ["ppo_gymnasium"])
def test_a_killed_workers_open_episodes_come_back_on_a_new_one(
    name, reference, standing_workers, monkeypatch
):
    def append_then_kill(folder, row, append=RunFolder.append_row):
        append(folder, row)
        if row["iteration"] == 3:
            os.kill(victim, signal.SIGKILL)

    victim = standing_workers.pid_of_the_first()
    monkeypatch.setattr(RunFolder, "append_row", append_then_kill)
    assert outcome(standing_workers.train(2, *CASES[name], BUDGET).dir) == reference
    assert wandering.replayed_steps(name)


@quick_for(CASES.keys() - {"world_model_openes"})
def test_a_killed_run_continues_and_leaves_global_generators_alone(name, reference):
    settings, folder = [*CASES[name], BUDGET, "run_dir=run"], RunFolder("run")
    train_until_killed(4, *settings)
    assert folder.status(folder.record()) == "died"
    random.random(), np.random.random(), torch.rand(1)  # noqa: NPY002
    before = global_generators()
    train(*settings)
    assert global_generators() == before
    assert outcome("run") == reference


@quick_for(["cma", "esmaml", "ddpg", "ppo", "dial", "world_model", "td3_gymnasium"])
def test_a_run_can_stop_at_any_pause(name, reference, monkeypatch):
    """Pauses lie inside iterations too: between tasks, updates and stages of pretraining."""
    gaps, check = itertools.count(4), signals.check
    left = [next(gaps)]

    def check_or_stop():
        check()
        left[0] -= 1
        if left[0] < 0:
            left[0] = next(gaps)
            raise Interrupted(signal.SIGTERM)

    monkeypatch.setattr(signals, "check", check_or_stop)
    for stops in itertools.count():  # noqa: B007
        try:
            train(*CASES[name], BUDGET, "run_dir=run")
            break
        except Interrupted:
            assert RunFolder("run").record()["status"] == "interrupted"
    assert stops >= 3
    assert outcome("run") == reference


@quick_for(ONE_OF_EACH_KIND)
def test_a_larger_budget_goes_on_as_if_it_had_never_stopped(name, reference, cli):
    train(*CASES[name], "budget.iterations=3", "run_dir=run")  # it ends between validations
    cli("resume", "run", BUDGET)
    assert outcome("run") == reference


@quick_for(ONE_OF_EACH_KIND)
def test_another_seed_gives_another_run(name, reference):
    rows, _, policy = outcome(train(*CASES[name], "budget.iterations=3", "seed=1").dir)
    assert rows != reference[0][:3]
    assert policy != reference[2]


@pytest.mark.parametrize(
    "name",
    ["cma", "dial"]
    + [pytest.param(name, marks=slow) for name in ("openes", "neat", "world_model", "pbt")],
)
def test_no_finished_task_is_done_again_after_a_stop(name, monkeypatch):
    done, accept = [], Launcher._accept

    def count_then_stop(launcher, task, *result):
        accept(launcher, task, *result)
        if launcher.remembered is not None:  # it trains, and is not a member's own launcher
            done.append(task.label)
            if stopping:
                raise Interrupted(signal.SIGTERM)

    monkeypatch.setattr(Launcher, "_accept", count_then_stop)
    settings, stopping = [*CASES[name], "budget.iterations=2"], False
    train(*settings)
    undisturbed, done[:], stopping = list(done), [], True
    for _ in undisturbed:
        with pytest.raises(Interrupted):
            train(*settings, "run_dir=run")
    assert done == undisturbed
