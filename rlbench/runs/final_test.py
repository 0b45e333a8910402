"""The test that ends a run: its best policy, played once on the reference environment."""

from typing import Any

from rlbench import seeding
from rlbench.launchers.launcher import Launcher
from rlbench.loggers.progress import Progress
from rlbench.policies.policy import PolicyData
from rlbench.rollout.episodes import summarise
from rlbench.rollout.evaluate import RolloutWorkers
from rlbench.runs import channel
from rlbench.runs.settings import Job
from rlbench.system import signals
from rlbench.system.plain import strict


def take_test(
    job: Job, policy: PolicyData, launcher: Launcher, progress: Progress
) -> dict[str, Any]:
    """Return the `result` for the record, and for a team that speaks what its channel does."""
    settings = job.settings
    if settings.eval.final == "test":
        env = settings.env.reference()
        seeds = seeding.test_seeds(settings.eval.episodes)
    else:
        env = settings.env
        seeds = seeding.validation_seeds(settings.seed, settings.eval.episodes, fresh=True)
    workers = RolloutWorkers.of(launcher, env, job.info)
    done_before, tasks = launcher.tasks_done, len(workers.cut(len(seeds)))

    def show_progress() -> None:
        signals.check()
        progress.stage("testing", (launcher.tasks_done - done_before) / tasks)

    launcher.on_wait = show_progress
    summary = summarise(workers.score("the test", policy, seeds), job.info.agents)
    launcher.on_wait = signals.check

    how = {"episodes": len(seeds), "backend": env.backend, "seeds": settings.eval.final}
    if policy.can_sample:
        how["actions"] = policy.spec["actions"]
    found = {"result": summary | how}
    if channel.speaks(policy):
        found |= channel.examine(policy, workers, job.info, seeds, summary)
    plain: dict[str, Any] = strict(found)
    return plain
