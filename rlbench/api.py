"""The public functions. Each imports what it needs, so that loading a policy stays quick."""

import contextlib
import os
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rlbench.errors import InputError, Interrupted
from rlbench.system import notices
from rlbench.usercode import lookup, objects, references

if TYPE_CHECKING:
    import pandas

    from rlbench.config.keywords import Call
    from rlbench.policies.storage import LoadedPolicy
    from rlbench.runs.result import Run
    from rlbench.runs.settings import Job

Callback = Callable[[dict[str, Any]], Any]
Place = str | os.PathLike[str]  # a run is one too


def train(
    *overrides: str, callback: Callback | None = None, trust: bool = False, **settings: Any
) -> "Run":
    """Train one run, or continue it, as in `train(algo="cma", env=MyEnv, budget={"steps": 9000})`.

    A keyword is a group or a key of the config, and goes over any text such as "algo=cma". A group
    takes an option's name, or a dict of its keys with `name` for the option. `env` also takes a
    class, or a function of no arguments. `callback` gets each row of the metrics, and if it returns
    True the run is saved and stops.

    Returns the run, with `dir`, `result` and `metrics`. Bad input raises a `ValueError`.
    """
    from rlbench.config.compose import compose

    with _calling(overrides, settings, trust) as call:
        return _execute(compose(call.with_any_env()), callback)


def resume(
    run: Place,
    *overrides: str,
    callback: Callback | None = None,
    trust: bool = False,
    **settings: Any,
) -> "Run":
    """Continue a run, as in `run = resume(run, budget={"steps": 200_000})`.

    Its budget, launcher, logger and checkpoint settings may change, and a new budget renames its
    folder. `env` takes the class or function of an environment that cannot be found again.
    """
    from rlbench.config import stored
    from rlbench.runs.folder import RunFolder

    folder = RunFolder(_place(run))
    with _calling(overrides, settings, trust) as call:
        return _execute(stored.resumed(folder, call.texts(), call.code), callback, folder.path)


def evaluate(
    run: Place | Callable[..., Any],
    *overrides: str,
    episodes: int | None = None,
    trust: bool = False,
    **settings: Any,
) -> dict[str, Any]:
    """Score the policy of a run, or in a file, on the test seeds. It has the keys of `run.result`.

    `launcher`, `eval.tasks` and the keys of `env` may change. A class or function as `env` takes
    the place of the run's environment. The run folder is left as it is.

    In the place of a run, it takes a function or a class from an observation to an action, as in
    `evaluate(my_rule, env=MyEnv)`.
    """
    from rlbench.config.evaluating import evaluate_scripted, evaluate_stored
    from rlbench.runs.evaluation import Recordings
    from rlbench.runs.folder import run_around

    notices.take()  # those of whatever this process did before
    with _calling(overrides, settings, trust) as call:
        if callable(run):
            result = evaluate_scripted(objects.take(run).path, call.with_any_env(), episodes)
        else:
            path = _place(run)
            texts = call.with_env_replaced() if run_around(path).exists() else call.with_any_env()
            result = evaluate_stored(path, texts, episodes, Recordings())
    for message in notices.take():
        warnings.warn(message, stacklevel=2)
    return result


def load_policy(path: Place, trust: bool = False) -> "LoadedPolicy":
    """Return the policy in a run folder or a policy file, with `reset`, `act` and `act_batch`.

    One that names code, and is not from a run of your own, needs `trust`.
    """
    from rlbench.policies import storage
    from rlbench.runs import owner
    from rlbench.runs.folder import run_around

    data = storage.read(_place(path))
    run = run_around(path)
    with references.trusting(trust):
        named = references.in_policies(data.spec)
        folder = owner.admit(run, named) if named else ""
    with lookup.inside(folder):
        return storage.LoadedPolicy(data)


def load_runs(*folders: Place, trust: bool = False) -> "pandas.DataFrame":
    """Return a table of the runs below the folders (`outputs` by default), with their settings.

    A damaged run is skipped with a warning, and a copied one counts once. Nothing that a run
    names is ever imported here, with or without `trust`.
    """
    from rlbench.analysis.runs import as_table, load

    runs, damaged = load(folders or ["outputs"], with_metrics=False)
    for problem in damaged:
        warnings.warn(f"Skipped: {problem}", stacklevel=2)
    return as_table(runs)


@contextlib.contextmanager
def _calling(overrides: tuple[str, ...], settings: dict[str, Any], trust: bool) -> Iterator["Call"]:
    from rlbench.config.keywords import Call

    with references.trusting(trust), lookup.inside(os.getcwd()), objects.in_use():
        yield Call(overrides, settings)


def _execute(job: "Job", callback: Callback | None, resuming: Path | None = None) -> "Run":
    from rlbench.loggers.progress import Progress
    from rlbench.runs import diagnosis
    from rlbench.runs.folder import RunFolder
    from rlbench.runs.run import execute

    if callback is not None and not callable(callback):
        raise InputError(f"callback: must be a function of one row; got {callback!r:.60}.")
    progress = Progress()
    try:
        run = execute(job, progress, resuming, callback)
    except Interrupted as interruption:
        # It is raised on, so that a loop over seeds stops too. Where it arose is of no interest.
        interruption.add_note("The run is saved. The same call continues it, as does resume.")
        raise interruption.with_traceback(None) from None
    for line in diagnosis.lines(RunFolder(run.dir).record()):
        progress.say(line)
    return run


def _place(run: Place) -> Path:
    if not isinstance(run, str | os.PathLike):
        raise InputError(f"{run!r:.60}: give a run, or the path of one.")
    if hasattr(run, "metrics") and not os.path.exists(run):
        raise InputError(
            f"{os.fspath(run)}: is gone. If it was resumed with a new budget, which renames a "
            "folder, use the run that `resume` returned."
        )
    return Path(run)
