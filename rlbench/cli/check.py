"""Try a run's settings without training it: spaces, seeding, a random baseline, and its cost.

Nothing is written.
"""

import argparse
import contextlib
import itertools
import shutil
import sys
import textwrap
import threading
from collections.abc import Iterator

import numpy as np

from rlbench.cli.options import declare_config_dir
from rlbench.config.compose import compose
from rlbench.envs.factory import native_lacks
from rlbench.launchers.factory import plan_pool
from rlbench.loggers import progress
from rlbench.loggers.progress import shorten
from rlbench.runs import preflight
from rlbench.runs.settings import Job
from rlbench.system import machine, notices
from rlbench.usercode import lookup

PATIENCE = 5.0  # seconds of silence, after which the command says what it is doing


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("overrides", nargs="*", metavar="key=value")
    declare_config_dir(parser)


def run(arguments: argparse.Namespace) -> int:
    with _doing("building the environment"):
        job = compose(arguments.search_path + arguments.overrides)
    settings, info = job.settings, job.info
    _line("Run", f"{settings.algo.name} on {settings.env.name}, model {settings.model.name}")
    _line("Backend", f"{settings.env.backend}; tested on {settings.env.reference().backend}")
    if lacking := native_lacks(settings.env):
        _line("Not compiled", f"the native simulator lacks {'; '.join(lacking)}")
    _line("Observations", f"{info.observation_space!s:.300}")
    _line("Actions", f"{info.action_space!s:.300}")
    _line("Episode limit", f"{info.max_steps:,} steps" if info.max_steps else "none declared")
    with lookup.inside(job.launch_folder), machine.one_thread():
        notices.take()
        with _doing("playing random actions"):
            baseline = preflight.random_baseline(job)
        _show_baseline(baseline)
        with _doing("testing the seeding"):
            fault = next(preflight.seeding_faults(job, preflight.probe_steps(baseline)), None)
        _line("Seeding", f"WARNING: {fault}" if fault else "ok: a seed fixes its episode")
        if settings.env.native and settings.env != settings.env.reference():
            _fidelity(job)
        if settings.algo.capabilities.learns:
            _cost(job)
    for message in notices.take():
        _line("Environment", f"WARNING: {message}")
    _line("Folder", shorten(job.path))
    return 0


@contextlib.contextmanager
def _doing(work: str) -> Iterator[None]:
    """Say every few seconds what is taking so long."""
    done = threading.Event()

    def report() -> None:
        for seconds in itertools.count(PATIENCE, PATIENCE):
            if done.wait(PATIENCE):
                return
            print(f"{'':15}... still {work}, after {seconds:.0f} s", file=sys.stderr, flush=True)

    reporter = threading.Thread(target=report, daemon=True)
    reporter.start()
    try:
        yield
    finally:
        done.set()
        reporter.join()


def _show_baseline(baseline: preflight.Baseline) -> None:
    episodes, steps, seconds = baseline
    if episodes is None:
        _line("Random policy", f"no episode ended in {seconds:.1f} s, which gave {steps:,} steps")
        return
    valid = episodes.returns[np.isfinite(episodes.returns)]
    if len(valid):
        _line(
            "Random policy",
            f"return {progress.score(valid.mean())} ± {progress.score(valid.std())} over "
            f"{len(valid)} episodes of {episodes.lengths.mean():.0f} steps, in {seconds:.1f} s",
        )
    if invalid := len(episodes.returns) - len(valid):
        _line(
            "Numbers",
            f"WARNING: {invalid} of {len(episodes.returns)} episodes met NaN or infinity. Training "
            "ranks such episodes last, and one in a test leaves the score undefined.",
        )


def _fidelity(job: Job) -> None:
    with _doing("comparing the simulator with its reference"):
        steps, largest, difference = preflight.fidelity(job)
    agreement = f"ok: {steps:,} steps agree, with a largest error of {largest:.1g}"
    _line("Reference", f"WARNING: {difference}" if difference else agreement)


def _cost(job: Job) -> None:
    workers = plan_pool(job.settings.launcher).workers
    if work := preflight.workload(job):
        _line("Workers", work.describe(workers))
    with _doing(f"timing the first iterations, for at most {preflight.TRIAL_LIMIT:.0f} s"):
        cost = preflight.project_cost(job, workers)
    if cost and not work:
        _line("Workers", f"an iteration has {cost.tasks:,} task(s) to share among them")
    if cost is None:
        _line("Time", f"unknown: the first iteration takes over {preflight.TRIAL_LIMIT:.0f} s")
        return
    total = f"about {progress.duration(cost.seconds)}" if cost.seconds else "until the target"
    _line(
        "Time",
        f"{total} on {workers} worker(s), at {progress.count(cost.steps_per_second)} steps/s; "
        "from the first iterations, so more if episodes grow longer",
    )
    free = shutil.disk_usage(next(path for path in job.path.parents if path.exists())).free
    memory = "Memory" if job.settings.launcher.on_this_machine else "Root's memory"
    for label, needed, room in (
        (memory, cost.memory, machine.memory()),
        ("Disk", cost.disk, free),
    ):
        warning = "WARNING: " if needed > room else ""
        _line(label, f"{warning}about {needed / 1e6:,.1f} MB, of {room / 1e6:,.0f} MB")


def _line(label: str, text: str) -> None:
    indent = {"initial_indent": f"{label:15}", "subsequent_indent": " " * 15}
    print("\n".join(textwrap.wrap(text, 100, break_long_words=False, **indent)), flush=True)  # type: ignore[arg-type]
