"""Compare the runs below folders in one HTML page, with PDF figures and CSV and LaTeX tables.

With --wandb, logger.project=... and logger.entity=... may follow the folders.
"""

import argparse
import math
from pathlib import Path

from rlbench.analysis import page, runs
from rlbench.analysis.comparison import compare
from rlbench.analysis.tables import make_tables
from rlbench.cli.table import print_table
from rlbench.cli.upload import split_folders
from rlbench.errors import InputError, RunError, suggest
from rlbench.loggers import wandb_mirror
from rlbench.runs.folder import RunFolder
from rlbench.studies.upload import upload

MAX_PRINTED = 40  # rows


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folders", metavar="DIR", nargs="+")
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="default: report/ in the first folder"
    )
    parser.add_argument(
        "--target",
        action="append",
        default=[],
        metavar="ENV=RETURN",
        help="for time to target; may be repeated",
    )
    parser.add_argument(
        "--wandb", action="store_true", help="upload the runs, and publish a W&B Report"
    )


def run(arguments: argparse.Namespace) -> int:
    folders, texts = split_folders(arguments.folders)
    loaded, damaged = runs.load(folders)
    if not loaded:
        raise InputError("No run could be read:\n" + "\n".join(damaged[:5]))
    comparisons = compare(
        loaded, _targets(arguments.target, {r.config["env.name"] for r in loaded})
    )
    tables, flags = make_tables(comparisons, loaded), page.all_flags(comparisons, damaged)
    out = (arguments.out or folders[0] / "report").expanduser()
    try:
        path = page.write(out, comparisons, tables, damaged)
    except OSError as error:
        raise InputError(f"--out: cannot write to {out} ({error.strerror}).") from None

    print_table(tables[0].header, tables[0].cells()[:MAX_PRINTED])
    for subject, text in flags:
        print(f"{subject}: {text}")
    print(f"\nReport: {path}", flush=True)
    if not arguments.wandb:
        return 0
    from rlbench.analysis import wandb_report

    places, failures = upload([RunFolder(run.path) for run in loaded], texts)
    if not places:
        raise RunError("No run reached W&B, so there is nothing to publish there.")
    with wandb_mirror.reporting_errors("The report could not be published"):
        print(f"W&B report: {wandb_report.publish(comparisons, tables, flags, places)}")
    return 1 if failures else 0


def _targets(texts: list[str], names: set[str]) -> dict[str, float]:
    targets = {}
    for text in texts:
        name, _, value = text.rpartition("=")
        try:
            if not math.isfinite(number := float(value)):
                raise ValueError
        except ValueError:
            raise InputError(f"--target: write it as ENV=RETURN; got '{text}'.") from None
        if name not in names:
            raise InputError(f"--target: no run is on '{name}'. {suggest(name, names)}")
        targets[name] = number
    return targets
