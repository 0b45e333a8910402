"""Keeping a report current while its runs train."""

import contextlib
from collections.abc import Callable, Sequence
from pathlib import Path
from time import monotonic, sleep

from rlbench.analysis.options import Options
from rlbench.analysis.report import Report, make_report
from rlbench.analysis.runs import Place
from rlbench.errors import InputError
from rlbench.runs import lock
from rlbench.runs.folder import SWEEPS, RunFolder, find_runs

POLL_SECONDS = 2.0
RELOAD_SECONDS = 15  # of the pages in a browser
REST = 4.0  # times as long as a report took, so that training keeps most of the processor

State = dict[Path, tuple[int, int, bool]]


def watch(
    folders: Sequence[Place], out: Place | None, options: Options, say: Callable[[str], None]
) -> None:
    """Write the report again whenever its runs have changed, until Ctrl-C.

    It waits for a first run. An error in the first report is raised, and a later one only shown.
    """
    report: Report | None = None
    reported: State = {}
    if not _state(folders):
        say(f"Waiting for a run below {', '.join(map(str, folders))}.")
    with contextlib.suppress(KeyboardInterrupt):
        while True:
            started = monotonic()
            if (state := _state(folders)) and state != reported:
                try:
                    report = make_report(folders, out, options, RELOAD_SECONDS)[0]
                except InputError as error:
                    if report is None:
                        raise
                    say(f"The report stays as it was: {error}")
                if not reported:
                    say(f"Report: {report.path}\nIt is kept current until you press Ctrl-C.")
                reported = state
            sleep(max(POLL_SECONDS, REST * (monotonic() - started)))
    if report:
        report.save()  # Its pages then stop reloading.


def _state(folders: Sequence[Place]) -> State:
    """Return what changes whenever a run's page would. A run counts once it has its settings."""
    state = {}
    for root in folders:
        for run in find_runs(Path(root).expanduser(), skip=(SWEEPS,)):
            with contextlib.suppress(OSError):  # It may be moved at this moment.
                if run.config_file.exists():
                    state[run.path] = _state_of(run)
    return state


def _state_of(run: RunFolder) -> tuple[int, int, bool]:
    rows = run.metrics_file.stat().st_size if run.metrics_file.exists() else 0
    return run.record_file.stat().st_mtime_ns, rows, lock.is_held(run.path)
