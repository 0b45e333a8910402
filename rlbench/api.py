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
    """Train one run, or continue it if it was interrupted. A finished run is not trained again.

    For example, `train(algo="cma", env=MyEnv, budget={"steps": 9000})`.

    Args:
        *overrides: Settings as on the command line, such as `"algo.sigma=0.1"`.
        callback: A function that is called with each row of the metrics. If it returns `True`,
            the run is saved and stops.
        trust: Whether to run the code that a stored run names, if it is not your own.
        **settings: Groups and keys of the config, which win over `overrides`. A group takes the
            name of an option, or a dict of its keys with the option under `name`. `env` also
            takes a class, or a function of no arguments that makes the environment.

    Returns:
        The run, with its folder, its test result and its metrics.

    Raises:
        ValueError: If the settings are bad.
        RuntimeError: If the run fails.
        KeyboardInterrupt: If it is interrupted. The run is saved, and the same call continues it.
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
    """Continue a stored run, as in `run = resume(run, budget={"steps": 200_000})`.

    Args:
        run: A run, or the path of its folder.
        *overrides: Settings as on the command line.
        callback: As in `train`.
        trust: Whether to run the code that the run names, if it is not your own.
        **settings: As in `train`, but only the budget, the launcher, the logger and the checkpoint
            settings may change. If the environment's class or function cannot be found again,
            give it as `env`.

    Returns:
        The run. A new budget renames its folder, so use this one from now on.

    Raises:
        ValueError: If the run cannot be opened, or a setting may not change.
        RuntimeError: If the run fails.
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
    """Score a policy on the test episodes. No run folder is changed.

    Args:
        run: A run, its folder, or a policy file. It may also be a function or a class of yours
            from an observation to an action, as in `evaluate(my_rule, env=MyEnv)`.
        *overrides: Settings as on the command line.
        episodes: How many episodes to play. The default is the run's `eval.episodes`, or else 100.
        trust: Whether to run the code that the run names, if it is not your own.
        **settings: As in `train`, but only `launcher`, `eval.tasks` and the keys of `env` may
            change. A class or function as `env` replaces the run's environment.

    Returns:
        The same keys as `Run.result`, such as `return_mean`, `return_std` and `episodes`.

    Raises:
        ValueError: If the run cannot be opened, or the settings are bad.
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
    """Load a saved policy, to act in a program of your own.

    Args:
        path: A run, its folder, or a policy file.
        trust: Whether to import the code that the policy names, such as a torch module, if it is
            not from a run of your own.

    Returns:
        The policy, with `reset`, `act` and `act_batch`.

    Raises:
        ValueError: If there is no readable policy at the path, or it needs `trust`.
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
    """Load the results and the settings of many runs as one table.

    A damaged run is skipped with a warning, and a copied run counts once.

    Args:
        *folders: The folders to search for runs. The default is `outputs`.
        trust: It has no effect, because no code that a run names is imported here.

    Returns:
        A table with a row for each run, and a column for each result and each setting.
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
