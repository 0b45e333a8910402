"""Score a run's policy on the test seeds, perhaps on a changed environment (env.key=value).

A policy file outside its run folder needs its environment named, as in env=cartpole.
A team is also scored with its messages muted and shuffled. The run folder is left as it is.
"""

import argparse
import contextlib
import json
import sys
from pathlib import Path

from rlbench import notices, usercode
from rlbench.config import stored
from rlbench.launchers.factory import open_launcher
from rlbench.loggers import progress
from rlbench.policies import storage
from rlbench.runs.evaluation import Recordings, evaluate
from rlbench.runs.folder import run_around

DEFAULT_EPISODES = 100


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
    policy, folder = storage.read(arguments.run), run_around(arguments.run)
    launch_folder = stored.admit_for_evaluation(folder, policy, arguments.overrides)
    episodes = arguments.episodes
    if episodes is None:
        episodes = folder.config()["eval"]["episodes"] if folder.exists() else DEFAULT_EPISODES
    outputs = Recordings(arguments.video, arguments.trace, arguments.demonstration)
    files = outputs.checked(folder)
    # An environment's own prints must not get into the JSON.
    with usercode.inside(launch_folder), contextlib.redirect_stdout(sys.stderr):
        env, launching = stored.for_evaluation(folder, arguments.overrides)
        with contextlib.closing(open_launcher(launching, launch_folder)) as launcher:
            result = evaluate(policy, env, launcher, episodes, files)
        for message in notices.take():
            print(f"Warning: {message}")

    if arguments.json:
        print(json.dumps(result))
        return 0
    print(f"Return {progress.describe_result(result)}")
    if channel := result.get("channel"):
        print("Channel " + ", ".join(f"{k} {progress.score(v)}" for k, v in channel.items()))
    for path in filter(None, outputs):
        print(f"Wrote {path}")
    return 0
