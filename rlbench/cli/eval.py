"""Score a run's policy on the test seeds, perhaps on a changed environment (env.key=value).

A team is also scored with its messages muted and shuffled. The run folder is left as it is.
"""

import argparse
import contextlib
import json
import os
import sys
from pathlib import Path

from rlbench import seeding, usercode
from rlbench.algos.comm import demonstration
from rlbench.cli.summary import describe_result
from rlbench.config import stored
from rlbench.envs.factory import describe_env
from rlbench.errors import InputError
from rlbench.loggers import progress
from rlbench.media import traces, video
from rlbench.policies import storage
from rlbench.policies.policy import PolicyData
from rlbench.rollout.evaluate import Arena, summarise
from rlbench.runs.folder import RunFolder, strict


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="a run folder, or a policy file inside one")
    parser.add_argument("overrides", nargs="*", metavar="env.key=value")
    parser.add_argument("--episodes", type=int, metavar="N", help="default: as in the run's test")
    parser.add_argument("--video", type=Path, metavar="FILE", help="film an episode: .gif or .mp4")
    parser.add_argument("--trace", type=Path, metavar="FILE", help="write every step as JSON lines")
    parser.add_argument(
        "--demonstration", type=Path, metavar="FILE", help="record one, for gathering"
    )
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def run(arguments: argparse.Namespace) -> int:
    source = Path(arguments.run).expanduser().absolute()
    policy = storage.read(source)
    folders = (RunFolder(path) for path in (source, *source.parents[:2]))
    folder = next((candidate for candidate in folders if candidate.exists()), RunFolder(source))
    launch_folder, config = stored.launch_folder(folder.record()), folder.config()
    episodes = config["eval"]["episodes"] if arguments.episodes is None else arguments.episodes
    if not 0 < episodes <= seeding.MAX_EPISODES:
        raise InputError(f"--episodes: must be from 1 to {seeding.MAX_EPISODES:,}; got {episodes}.")
    outputs = (arguments.video, arguments.trace, arguments.demonstration)
    film, trace, shown = (path and _writable(path, folder) for path in outputs)
    if film:
        video.check_path(film)

    seeds = seeding.test_seeds(episodes)
    # An environment's own prints must not get into the JSON.
    with usercode.inside(launch_folder), contextlib.redirect_stdout(sys.stderr):
        env, launching = stored.for_evaluation(folder, arguments.overrides)
        info = describe_env(env)
        policy.check_fits(info, "env")
        if shown:
            demonstration.check_env(env, "--demonstration")
            traces.write_demonstration(env, policy, int(seeds[0]), shown)
        if film:
            video.film(env, policy, int(seeds[0]), film)
        if trace:
            traces.write_trace(env, policy, seeds, trace)
        with contextlib.closing(launching.build(launch_folder)) as launcher:
            arena = Arena(launcher, env, info)
            result = summarise(arena.score("the test", policy, seeds), info.agents)
            if info.agents and policy.spec["team"]["message"] != "none":
                result["channel"] = {"intact": result["return_mean"]}
                for fault in ("muted", "shuffled"):
                    tampered = PolicyData(policy.spec | {"channel": fault}, policy.arrays)
                    result["channel"][fault] = arena.score(fault, tampered, seeds).returns.mean()
    result = strict(result | {"episodes": episodes, "backend": env.backend})

    if arguments.json:
        print(json.dumps(result))
        return 0
    print(f"Return {describe_result(result)}")
    if channel := result.get("channel"):
        print("Channel " + ", ".join(f"{k} {progress.score(v)}" for k, v in channel.items()))
    for path in filter(None, outputs):
        print(f"Wrote {path}")
    return 0


def _writable(path: Path, run: RunFolder) -> Path:
    path = path.expanduser().resolve()
    own = (run.record_file, run.config_file, run.metrics_file, run.policy_file)
    if path in [file.resolve() for file in own]:
        raise InputError(f"{path}: is one of the run's own files. Choose another name.")
    existing = next(parent for parent in path.parents if parent.exists())
    if path.is_dir() or not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(f"{path}: cannot be written. Name a file in a folder of yours.")
    path.parent.mkdir(parents=True, exist_ok=True)
    return path
