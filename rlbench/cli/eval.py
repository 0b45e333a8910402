"""Score a run's policy on the test seeds, perhaps on a changed environment (env.key=value).

The run's eval.tasks are played too, unless its environment is changed. That key can give others.
A policy file outside its run folder needs its environment named, as in env=cartpole.
A team is also scored with its messages muted and shuffled, and its signalling and listening are
measured. The run folder is left as it is.
"""

import argparse
import contextlib
import json
import sys
from pathlib import Path

from rlbench.config.evaluating import evaluate_stored
from rlbench.loggers import progress
from rlbench.runs.evaluation import Recordings
from rlbench.system import notices

CHANNEL = {"channel": "Channel", "channel_success": "Success", "messages": "In bits:"}


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="a run folder, or a policy file")
    parser.add_argument("overrides", nargs="*", metavar="env.key=value")
    parser.add_argument("--episodes", type=int, metavar="N", help="default: as in the run's test")
    parser.add_argument("--video", type=Path, metavar="FILE", help="film an episode: .gif or .mp4")
    parser.add_argument("--trace", type=Path, metavar="FILE", help="write every step as JSON lines")
    parser.add_argument(
        "--demonstration", type=Path, metavar="FILE", help="record one, to pretrain a team"
    )
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def run(arguments: argparse.Namespace) -> int:
    outputs = Recordings(arguments.video, arguments.trace, arguments.demonstration)
    with contextlib.redirect_stdout(sys.stderr):  # an environment's prints stay out of the JSON
        result = evaluate_stored(arguments.run, arguments.overrides, arguments.episodes, outputs)
        for message in notices.take():
            print(f"Warning: {message}")

    if arguments.json:
        print(json.dumps(result))
        return 0
    print(f"Return {progress.describe_result(result)}")
    for line in progress.describe_tasks(result):
        print(line)
    if numbers := progress.describe_info(result):
        print(numbers)
    for key, title in CHANNEL.items():
        if figures := result.get(key):
            named = (
                f"{name.replace('_', ' of ')} {progress.score(v)}" for name, v in figures.items()
            )
            print(title, ", ".join(named))
    for path in filter(None, outputs):
        print(f"Wrote {path}")
    return 0
