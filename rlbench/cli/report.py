"""Compare the runs below folders in one HTML page, with PDF figures and CSV and LaTeX tables.

Each run has a page of its own, with every metric and a diagnosis if it shows a known failure.
A flag that takes NAME=VALUE may be repeated.
With --wandb, logger.project=... and logger.entity=... may follow the folders.
"""

import argparse
import functools
from pathlib import Path
from typing import NamedTuple

from rlbench.analysis.findings import Findings
from rlbench.analysis.options import EVERY, VIDEOS, Options
from rlbench.analysis.report import make_report
from rlbench.analysis.watch import watch
from rlbench.cli.upload import split_folders
from rlbench.errors import InputError, RunError
from rlbench.loggers import wandb_mirror
from rlbench.loggers.columns import print_table
from rlbench.runs.folder import RunFolder
from rlbench.studies.upload import upload

MAX_PRINTED = 40  # rows of a table


class PairedFlag(NamedTuple):
    """A flag that takes a name and a value, and may be repeated."""

    flag: str
    form: str
    summary: str


PAIRED = {  # by the keyword of `Options`
    "targets": PairedFlag(
        "--target", "ENV=RETURN", "for time to target, and the 1 of normalised scores"
    ),
    "normalise": PairedFlag(
        "--normalise", "ENV=ZERO,ONE", "default: a random policy's return, the target"
    ),
    "at_steps": PairedFlag(
        "--at-steps", "[ENV=]N", "where scores are matched; default: the shortest group's"
    ),
    "at_seconds": PairedFlag("--at-seconds", "[ENV=]N", "likewise"),
    "labels": PairedFlag("--label", "NAME=LABEL", "what to call a group or an environment"),
    "colours": PairedFlag("--colour", "GROUP=COLOUR", "any that Matplotlib knows"),
}


def declare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folders", metavar="DIR", nargs="+")
    add("--out", type=Path, metavar="DIR", help="default: report/ in the first folder")
    for option, (flag, form, summary) in PAIRED.items():
        add(flag, dest=option, action="append", default=[], metavar=form, help=summary)
    add("--order", metavar="NAME,...", help="of groups and environments; default: the best first")
    add("--size", metavar="WIDTH,HEIGHT", help="of a figure and of one row of panels, in inches")
    add("--xscale", choices=("auto", "linear", "log"), help="of steps and seconds")
    add("--yscale", choices=("linear", "log"), help="of returns")
    add("--videos", type=int, metavar="N", help=f"how many runs get one; default: {VIDEOS}")
    add("--watch", action="store_true", help="keep the report current while runs train")
    add("--wandb", action="store_true", help="upload the runs, and publish a W&B Report")


def run(arguments: argparse.Namespace) -> int:
    folders, logger_settings = split_folders(arguments.folders)
    if logger_settings and not arguments.wandb:
        raise InputError(f"{logger_settings[0]}: says where to publish, so it needs --wandb.")
    if arguments.watch:
        if arguments.wandb:
            raise InputError(
                "--watch: does not go with --wandb. logger=wandb shows runs live there."
            )
        watch(folders, arguments.out, _options(arguments), functools.partial(print, flush=True))
        return 0
    report, findings = make_report(folders, arguments.out, _options(arguments))
    _print(findings)
    print(f"\nReport: {report.path}", flush=True)
    return _publish(findings, logger_settings) if arguments.wandb else 0


def _print(findings: Findings) -> None:
    rows = {table.name: table.texts()[:MAX_PRINTED] for table in findings.tables}
    for table in findings.tables:
        if table.name in ("scores", "aggregates") or (table.name == "tasks" and table.rows):
            print_table(table.header, rows[table.name])
            print(*table.footnotes, "", sep="\n")
    for subject, text in findings.flags:
        print(f"{subject}: {text}")
    for environment, algorithm, share, message in rows["warnings"]:
        print(f"Warning from {share} runs of {algorithm} on {environment}: {message}")
    for environment, algorithm, share, diagnosis in rows["diagnoses"]:
        print(f"Diagnosis of {share} runs of {algorithm} on {environment}: {diagnosis}")


def _publish(findings: Findings, logger_settings: list[str]) -> int:
    from rlbench.analysis import wandb_report

    runs = [RunFolder(run.path) for comparison in findings.comparisons for run in comparison.runs]
    places, failures = upload(runs, logger_settings)
    if not places:
        raise RunError("No run reached W&B, so there is nothing to publish there.")
    with wandb_mirror.reporting_errors("The report could not be published"):
        print(f"W&B report: {wandb_report.publish(findings, places)}")
    return 1 if failures else 0


def _options(arguments: argparse.Namespace) -> Options:
    paired = {
        option: dict(_pair(flag, text) for text in getattr(arguments, option))
        for option, flag in PAIRED.items()
    }
    return Options.of(
        **paired,
        order=arguments.order and _listed(arguments.order),
        size=arguments.size and _listed(arguments.size),
        xscale=arguments.xscale,
        yscale=arguments.yscale,
        videos=arguments.videos,
    )


def _pair(flag: PairedFlag, text: str) -> tuple[str, str | list[str]]:
    """Return the name and the value that a flag was given."""
    name, *rest = _split(text, "=")
    value = "=".join(rest).strip()
    if not rest and flag.form.startswith("["):
        return EVERY, text
    takes_two = "," in flag.form
    if not name or not value or (takes_two and len(_listed(value)) != 2):
        raise InputError(f"{flag.flag}: write it as {flag.form}; got '{text}'.")
    return name.strip(), _listed(value) if takes_two else value


def _listed(text: str) -> list[str]:
    return [part.strip() for part in _split(text, ",") if part.strip()]


def _split(text: str, separator: str) -> list[str]:
    """Split outside brackets, since a group may be called "cma (sigma=0.1, population=8)"."""
    parts: list[str] = []
    for piece in text.split(separator):
        if parts and parts[-1].count("(") > parts[-1].count(")"):
            parts[-1] += separator + piece
        else:
            parts.append(piece)
    return parts
