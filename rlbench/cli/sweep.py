"""Search hyper-parameters from a W&B sweep file (grid, random or bayes).

Trials are scored on fresh validation seeds, and take no test. Further key=value arguments apply to
every trial.
"""

import argparse
import contextlib
import os
import shlex
import sys
from pathlib import Path
from typing import Any

import yaml

from rlbench import signals
from rlbench.cli.summary import describe_result
from rlbench.config import files, overrides
from rlbench.config.compose import compose
from rlbench.errors import InputError, MismatchError, RunError
from rlbench.loggers import progress, wandb_mirror
from rlbench.runs.folder import SWEEPS, RunFolder, find_runs
from rlbench.runs.run import execute, shorten
from rlbench.runs.settings import CIRCUMSTANCES, Job
from rlbench.studies import sweep_file
from rlbench.studies.sweep_file import as_preset

DEFAULT_COUNT = 20  # of a local search that has no end of its own


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a sweep file; with --join, a sweep's id")
    parser.add_argument("overrides", nargs="*", metavar="key=value")
    parser.add_argument("--local", action="store_true", help="run here, with no W&B server")
    parser.add_argument(
        "--join", action="store_true", help="be one more agent of a registered sweep"
    )
    parser.add_argument(
        "--count", type=int, metavar="N", help="trials; with --local, earlier ones included"
    )


def run(arguments: argparse.Namespace) -> int:
    if arguments.count is not None and arguments.count < 1:
        raise InputError(f"--count: must be at least 1; got {arguments.count}.")
    if arguments.join and (arguments.local or arguments.overrides):
        raise InputError(
            "--join: takes the sweep as it was registered, so only its id and --count."
        )
    if arguments.join:
        return _run_agent(arguments.file, arguments.count, [])
    logger = [] if arguments.local else ["logger=wandb"]
    search = sweep_file.read(Path(arguments.file), [*logger, *arguments.overrides])
    if arguments.local:
        return _run_locally(search, arguments.count)
    return _run_agent(_register(search), arguments.count, search.fixed)


def _trial(texts: list[str], label: str) -> Job:
    own = [
        overrides.to_text("output_dir", str(_folder(texts, label))),
        overrides.to_text("study", label),
    ]
    return compose([*texts, *own, "eval.final=validation"])


def _folder(texts: list[str], label: str) -> Path:
    roots = [override.value for override in overrides.parse(texts) if override.key == "output_dir"]
    return Path(str(roots[-1]) if roots else "outputs", SWEEPS, label).expanduser()


def _run_locally(search: sweep_file.Sweep, count: int | None) -> int:
    """The search is seeded and finished trials are stored, so the same command goes on."""
    if "early_terminate" in search.config:
        print("Note: early_terminate needs a W&B server. Every trial runs to its budget.")
    endless = search.config["method"] != "grid"
    count = count or search.config.get("run_cap") or (DEFAULT_COUNT if endless else None)
    history: list[tuple[dict[str, Any], float | None]] = []
    failures = 0
    with signals.deferred():
        while len(history) != count and (values := search.suggest(history)) is not None:
            signals.check()
            texts, score = sweep_file.as_overrides(values), None
            print(f"Trial {len(history) + 1}: {shlex.join(texts)}", flush=True)
            try:
                job = _trial(search.fixed + texts, search.label)
                result = execute(job, progress.Progress(quiet=not sys.stdout.isatty())).result
                score, outcome = result["return_mean"], describe_result(result)
            except (InputError, RunError) as error:
                failures += not isinstance(error, MismatchError)
                outcome = f"{'skipped' if isinstance(error, MismatchError) else 'failed'}: {error}"
            print(f"  {outcome}", flush=True)
            history.append((values, score))
    return 0 if _print_best(_folder(search.fixed, search.label)) and not failures else 1


def _register(search: sweep_file.Sweep) -> str:
    wandb = wandb_mirror.connect("`sweep` (or add --local)")
    command = ["${env}", "${interpreter}", "-m", "rlbench", *search.fixed]
    config = search.config | {"program": "rlbench", "command": [*command, "${args_no_hyphens}"]}
    values = {override.key: override.value for override in overrides.parse(search.fixed)}
    project: Any = (
        values.get("logger.project") or config.get("project") or wandb_mirror.default_project()
    )
    entity: Any = values.get("logger.entity") or config.get("entity")
    with wandb_mirror.reporting_errors("The sweep could not be registered"):
        sweep_id = wandb.sweep({"name": search.name} | config, entity=entity, project=project)
    path = "/".join(filter(None, (entity or os.environ.get("WANDB_ENTITY"), project, sweep_id)))
    print(f"More agents can join with: python -m rlbench sweep --join {path}", flush=True)
    return path


def _run_agent(sweep_path: str, count: int | None, fixed: list[str]) -> int:
    wandb = wandb_mirror.connect("`sweep`")
    from wandb import wandb_agent

    # The agent starts trials with plain `python`, which must be this one.
    os.environ["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    project = None if "/" in sweep_path else wandb_mirror.default_project()
    with wandb_mirror.reporting_errors("The agent stopped"):
        wandb_agent.agent(sweep_path, project=project, count=count, forward_signals=True)
    wandb.teardown()
    _print_best(_folder(fixed, sweep_path.rpartition("/")[2]))  # others may have had every trial
    return 0


def run_agent_trial(texts: list[str]) -> int:
    """A trial that a W&B agent started. Its file keeps types that its arguments lose."""
    stored = files.read_yaml(os.environ["WANDB_SWEEP_PARAM_PATH"])
    values = {key: item["value"] for key, item in stored.items() if isinstance(item, dict)}
    fixed = [text for text in texts if overrides.key_of(text) not in values]
    job = _trial(
        ["logger=wandb", *fixed, *sweep_file.as_overrides(values)], os.environ["WANDB_SWEEP_ID"]
    )
    folder = RunFolder(job.path)
    drawn_before = folder.exists() and folder.record()["status"] == "finished"
    print(f"Trial: {describe_result(execute(job, progress.Progress()).result)}")
    if drawn_before:
        job.settings.logger.build(folder, print).close()
    return 0


def _print_best(folder: Path) -> bool:
    scored = []
    for run in find_runs(folder):
        with contextlib.suppress(InputError):
            record = run.record()
            if record["result"] and record["result"]["return_mean"] is not None:
                scored.append((record["result"]["return_mean"], run, record))
    if not scored:
        print(f"No trial in {folder} has finished with a score.", file=sys.stderr)
        return False
    score, run, record = max(scored, key=lambda trial: trial[0])
    given = overrides.parse(shlex.split(record["command"])[3:])
    incidental = (*CIRCUMSTANCES, "seed")
    own = [o for o in given if o.key.split(".")[0] not in incidental and o.key != "eval.final"]
    print(
        f"\nBest of {len(scored)} trials in {shorten(folder.absolute())}: {progress.score(score)}"
    )
    print(f"  python -m rlbench {shlex.join(override.text for override in own)}")

    config = run.config()
    path = Path("conf", "preset", f"{config['algo']['name']}_{config['env']['name']}.yaml")
    print(f"\nAs a preset, for {path}:\n")
    print(
        yaml.safe_dump(as_preset([o.text for o in own]), sort_keys=False, allow_unicode=True),
        end="",
    )
    return True
