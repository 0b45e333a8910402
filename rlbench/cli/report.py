"""Compare the runs below folders in one HTML page, with PDF figures and CSV and LaTeX tables.

A flag that takes NAME=VALUE may be repeated.
With --wandb, logger.project=... and logger.entity=... may follow the folders.
"""

import argparse
import re
from pathlib import Path

from rlbench.analysis.options import EVERY, VIDEOS, Options
from rlbench.analysis.report import make_report
from rlbench.cli.table import print_table
from rlbench.cli.upload import split_folders
from rlbench.errors import InputError, RunError
from rlbench.loggers import wandb_mirror
from rlbench.runs.folder import RunFolder
from rlbench.studies.upload import upload

MAX_PRINTED = 40  # rows
# By option: its flag, its form, and its help.
PAIRED = {
    "targets": ("--target", "ENV=RETURN", "for time to target, and the 1 of normalised scores"),
    "normalise": ("--normalise", "ENV=ZERO,ONE", "default: a random policy's return, the target"),
    "at_steps": (
        "--at-steps",
        "[ENV=]N",
        "where scores are matched; default: the shortest group's",
    ),
    "at_seconds": ("--at-seconds", "[ENV=]N", "likewise"),
    "labels": ("--label", "NAME=LABEL", "what to call a group or an environment"),
    "colours": ("--colour", "GROUP=COLOUR", "any that Matplotlib knows"),
}
# A group's name may hold both signs, as in "cma (sigma=0.1, population=8)".
_OUTSIDE_BRACKETS = r"(?![^(]*\))"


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
    add("--videos", type=int, metavar="N", help=f"how many groups get one; default: {VIDEOS}")
    add("--wandb", action="store_true", help="upload the runs, and publish a W&B Report")


def run(arguments: argparse.Namespace) -> int:
    folders, texts = split_folders(arguments.folders)
    report, findings = make_report(folders, arguments.out, _options(arguments))
    for table in findings.tables:
        if table.name in ("scores", "aggregates"):
            print_table(table.header, table.texts()[:MAX_PRINTED])
            print(f"{table.footnote}\n".lstrip())
    for subject, text in findings.flags:
        print(f"{subject}: {text}")
    print(f"\nReport: {report.path}", flush=True)
    if not arguments.wandb:
        return 0
    from rlbench.analysis import wandb_report

    groups = [group for comparison in findings.comparisons for group in comparison.groups]
    places, failures = upload([RunFolder(run.path) for g in groups for run in g.runs], texts)
    if not places:
        raise RunError("No run reached W&B, so there is nothing to publish there.")
    with wandb_mirror.reporting_errors("The report could not be published"):
        print(f"W&B report: {wandb_report.publish(findings, places)}")
    return 1 if failures else 0


def _options(arguments: argparse.Namespace) -> Options:
    given = vars(arguments)
    paired = {option: dict(_pair(option, text) for text in given[option]) for option in PAIRED}
    listed = {option: given[option] and _listed(given[option]) for option in ("order", "size")}
    plain = {option: given[option] for option in ("xscale", "yscale", "videos")}
    return Options.of(**paired, **listed, **plain)


def _pair(option: str, text: str) -> tuple[str, str | list[str]]:
    flag, form, _ = PAIRED[option]
    *names, value = (part.strip() for part in re.split(f"={_OUTSIDE_BRACKETS}", text, maxsplit=1))
    parts = _listed(value)
    if not value or not (names or form[0] == "[") or ("," in form and len(parts) != 2):
        raise InputError(f"{flag}: write it as {form}; got '{text}'.")
    return names[0] if names else EVERY, parts if "," in form else value


def _listed(text: str) -> list[str]:
    return [part.strip() for part in re.split(f",{_OUTSIDE_BRACKETS}", text) if part.strip()]
