import contextlib
import os
import signal
from pathlib import Path

import psutil
import pytest

import rlbench
from rlbench.config import files
from rlbench.config.compose import compose
from rlbench.errors import MismatchError
from rlbench.runs.folder import find_runs
from rlbench.studies import plan
from rlbench.studies.composing import Composer
from tests.helpers import BRIEF, POINT, command, finish, outcome, started, train, wait_for

LOCAL = "launcher=local"


def test_bad_jobs_are_all_reported_and_the_good_one_finishes(cli):
    output = cli(*POINT, "-m", "algo.sigma=-1,0.1,-2", LOCAL, status=2)
    assert "REFUSED: algo.sigma=-1" in output
    assert "REFUSED: algo.sigma=-2" in output
    assert rlbench.load_runs()["algo.sigma"].tolist() == [0.1]


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_failure_stops_nothing_and_a_rerun_does_only_what_is_missing(jobs, cli):
    arguments = ["-m", *POINT, "env.kwargs.fault=raise,infinite_reward", "--jobs", jobs, LOCAL]
    Path("break").touch()
    output = cli(*arguments, status=1)
    assert "the simulator broke" in output.partition("FAILED: env.kwargs.fault=raise")[2]
    assert "\n  Warning: The environment or the policy produced NaN" in output
    assert "1 failed, 1 finished; 1 with warnings" in output
    [done] = [run for run in find_runs(Path("outputs")) if run.record()["status"] == "finished"]
    stamp = done.record_file.stat().st_mtime_ns
    Path("break").unlink()
    assert "2 finished" in cli(*arguments)
    assert done.record_file.stat().st_mtime_ns == stamp
    alone = train(*POINT, "env.kwargs.fault=infinite_reward", "run_dir=alone")
    assert outcome(done.path) == outcome(alone.dir)


def test_a_key_needs_an_effect_on_only_some_runs_of_a_study(cli):
    study = ["-m", "env=cartpole", "budget.iterations=1", "algo.population=8", LOCAL, *BRIEF]
    descriptors = ["env.descriptors=mine:last_place", "algo=cma"]
    assert "env.descriptors: has no effect" in cli(*study, *descriptors, "seed=0,1", status=2)
    assert not Path("outputs").exists()

    composer = Composer()
    jobs = [
        composer.job(["algo=ddpg", "env=pendulum", f"algo.critic={critic}", "algo.atoms=21"])
        for critic in ("scalar", "categorical")
    ]
    composer.refuse_unused_keys()
    assert [job.settings.algo.atoms == 21 for job in jobs] == [False, True]


def test_pairs_that_do_not_fit_are_skipped_with_a_reason(cli):
    output = cli("-m", "algo=neat,ddpg", "env=cartpole", "budget.iterations=1", LOCAL, *BRIEF)
    assert "algo=ddpg: skipped: algo: ddpg needs continuous actions" in output
    assert "1 finished, 1 skipped" in output


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL"])
def test_runs_side_by_side_share_the_cores_and_end_with_the_study(name):
    Path("break").touch()
    with started("-m", *POINT, "env.kwargs.fault=hang", "seed=0,1", "--jobs", 2) as process:
        wait_for(
            lambda: len(list(find_runs(Path("outputs")))) == 2 and list(Path().glob("hanging.*")),
            process,
        )
        children = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(getattr(signal, name))
        finish(process, status=None)
        wait_for(
            lambda: all(not c.is_running() or c.status() == psutil.STATUS_ZOMBIE for c in children)
        )
    runs = list(find_runs(Path("outputs")))
    assert {run.status(run.record()) for run in runs} == {
        "interrupted" if name == "SIGTERM" else "died"
    }
    assert sum(run.record()["hardware"]["workers"] for run in runs) <= os.cpu_count()


@pytest.mark.parametrize("name", files.Folders().options("experiment"))
def test_shipped_studies_compose_with_one_budget_per_environment(name):
    runs = []
    for texts in plan.plan([f"experiment={name}", "seed=0"], False).runs:
        # There, the learners of one kind of action skip the tasks with the other.
        with contextlib.suppress(*[MismatchError] * (name == "untuned")):
            runs.append(compose(texts).settings)
    budgets, tasks = {(run.env.name, run.budget) for run in runs}, {run.env.name for run in runs}
    # In three studies the gradient learners have budgets of their own.
    assert len(budgets) == {"baselines": 10, "mujoco": 15, "untuned": 41}.get(name, len(tasks))
    assert len({run.hash() for run in runs}) == len(runs) > 3


def test_a_users_study_with_variants_under_mpiexec(project):
    (project / "conf/experiment").mkdir(parents=True)
    (project / "conf/experiment/own.yaml").write_text(
        "grid: {env: [cartpole], seed: [0, 1, 2]}\n"
        "variants: {small steps: {algo.sigma: 1e-2}, large: {algo: {sigma: 1}}}\n"
        "budgets: {cartpole: {iterations: 2}}\n"
    )
    command("experiment=own", "seed=5", *BRIEF, ranks=2)
    table = rlbench.load_runs()
    assert table[["algo", "algo.sigma", "seed", "iterations", "study"]].values.tolist() == [
        ["large", 1, 5, 2, "own"],
        ["small steps", 0.01, 5, 2, "own"],
    ]


def test_a_study_needs_a_budget_for_each_environment(cli):
    assert "no limit for env=xor" in cli("experiment=quick", "env=xor", status=2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("budgets: {xor: {steps: 9, cmaa: {steps: 5}}}", "budgets.xor: there is no 'cmaa'"),
        ("seeds: {xorr: 1}", "Did you mean 'xor'"),
        ("settings: {env: cartpole}", "settings.env: the grid replaces it"),
        ("settings: {budget.steps: 5}\nbudgets: {xor: {steps: 9}}", "has a limit already"),
    ],
)
def test_a_key_that_would_affect_no_run_is_refused(text, message, cli):
    Path("conf/experiment").mkdir(parents=True)
    Path("conf/experiment/own.yaml").write_text(f"grid: {{env: [xor], seed: [0, 1]}}\n{text}")
    assert message in cli("experiment=own", status=2)


@pytest.mark.parametrize(
    "elsewhere",
    [["hydra/launcher=submitit_local"], ["launcher=executor", "launcher._target_=mine.threads"]],
)
def test_jobs_that_could_not_run_side_by_side_are_refused(elsewhere, cli):
    assert "--jobs: " in cli("-m", *POINT, "seed=0,1", *elsewhere, "--jobs", 2, status=2)


def test_a_study_may_give_an_algorithm_its_own_budget_and_a_task_fewer_seeds():
    runs = [set(run) for run in plan.plan(["experiment=baselines", "env=walker"], False).runs]
    assert len(runs) == 7 * 3 and not any("seed=3" in run for run in runs)
    assert sum({"algo=ppo", "budget.steps=4000000"} <= run for run in runs) == 3
    assert sum("budget.steps=200000000" in run for run in runs) == 4 * 3
    assert len(plan.plan(["experiment=baselines"], False).runs) == 7 * 13
    assert len(plan.plan(["experiment=baselines", "env=walker", "seed=4"], False).runs) == 7
