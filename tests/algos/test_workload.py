import re
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rlbench.algos.workload import Workload
from rlbench.config.compose import compose
from rlbench.launchers.launcher import Launcher
from rlbench.runs import preflight
from rlbench.runs.settings import Job
from tests.helpers import POINT, build
from tests.tiny import CASES

STEADY = [*POINT, "algo.double_episodes_at=[]"]
THREADS = ["launcher=executor", "launcher._target_=concurrent.futures.ThreadPoolExecutor"]


@pytest.mark.parametrize("name", ["cma", "openes", "neat", "pbt"])
def test_the_workload_is_what_an_iteration_hands_out(name, monkeypatch):
    algorithm, handed_out, submit = build(*CASES[name]), Counter(), Launcher.submit

    def count(launcher, label, *call):
        handed_out["generation 1 " in label or label.startswith("Member")] += 1
        return submit(launcher, label, *call)

    monkeypatch.setattr(Launcher, "submit", count)
    algorithm.step()
    assert handed_out[True] == preflight.workload(compose(CASES[name])).tasks > 1


def test_carracing_says_what_64_workers_need():
    assert preflight.workload(compose(["algo=cma", "env=carracing"])).describe(64) == (
        "only 18 of 64 can be kept busy (60 later in the run). env.lanes_per_task=9 makes it 64, "
        "which pays if tasks are slow."
    )


@given(st.integers(1, 5000), st.integers(1, 300), st.integers(1, 300))
def test_advice_adds_tasks_and_needs_no_second_wave(episodes, lanes, workers):
    def tasks(lanes):
        return len(range(0, episodes, lanes))

    text = Workload(tasks(lanes), "key", episodes).describe(workers)
    assert ("only" in text) == (tasks(lanes) < workers)
    if advice := re.search(r"lanes_per_task=(\d+) makes it (\d+)", text):
        assert tasks(lanes) < tasks(int(advice[1])) == int(advice[2]) <= workers


def test_a_run_with_idle_workers_says_so_once(cli):
    settings = [*STEADY, "launcher.workers=2", "budget.iterations=3"]
    output = cli(*settings, "env.lanes_per_task=12")
    assert output.count("only 1 of 2 can be kept busy. env.lanes_per_task=6 makes it 2") == 1
    assert "kept busy" not in cli(*POINT, "launcher=local")


def test_check_projects_only_the_workers_that_have_tasks(cli, monkeypatch):
    monkeypatch.setattr(preflight, "TRIAL_SECONDS", 0.05)
    output = " ".join(cli("check", *STEADY, *THREADS, "launcher.workers=64").split())
    assert "Workers only 3 of 64 can be kept busy. env.lanes_per_task=1 makes it 12" in output

    # On this clock, each of an iteration's three tasks takes a second, and nothing else any time.
    now, poll = [0.0], Launcher.poll

    def poll_for_a_second(launcher):
        waited = launcher.seconds_waited
        poll(launcher)
        now[0], launcher.seconds_waited = now[0] + 1, waited + 1

    monkeypatch.setattr(Launcher, "poll", poll_for_a_second)
    monkeypatch.setattr(preflight.time, "monotonic", lambda: now[0])
    job = compose([*POINT, *THREADS])
    speeds = [preflight.project_cost(job, workers).steps_per_second for workers in (1, 2, 3, 64)]
    assert speeds == pytest.approx([12, 18, 36, 36])


def test_a_cost_is_projected_from_iterations_that_learn(monkeypatch):
    built, build_job = [], Job.build

    def build_and_keep(job, *arguments, **options):
        built.append(build_job(job, *arguments, **options))
        return built[0]

    monkeypatch.setattr(Job, "build", build_and_keep)
    monkeypatch.setattr(preflight, "TRIAL_SECONDS", 0)
    sac = ["algo=sac", "env=pendulum", "algo.compiled=false", "algo.steps=4", "algo.lag=0"]
    preflight.project_cost(compose([*sac, "algo.warmup_steps=1_000_000"]), workers=1)
    assert built[0].learner.updates > 0
