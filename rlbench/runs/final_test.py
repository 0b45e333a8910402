"""The test that ends a run: its best policy, played once on the reference environment."""

from typing import Any

from rlbench import seeding
from rlbench.launchers.launcher import Launcher
from rlbench.loggers.progress import Progress
from rlbench.policies.policy import PolicyData
from rlbench.runs import channel
from rlbench.runs.scoring import Exam, take_exams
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
    seen = Exam(launcher, env, job.info, policy, seeds)
    unseen = seen.on_unseen(settings.eval.tasks) if settings.eval.final == "test" else None
    done_before = launcher.tasks_done
    tasks = sum(exam.launcher_tasks() for exam in (seen, unseen) if exam)

    def show_progress() -> None:
        signals.check()
        progress.stage("testing", (launcher.tasks_done - done_before) / tasks)

    launcher.on_wait = show_progress
    summary = take_exams(seen, unseen)
    launcher.on_wait = signals.check

    how = {"backend": env.backend, "seeds": settings.eval.final}
    if policy.can_sample:
        how["actions"] = policy.spec["actions"]
    found = {"result": summary | how}
    if channel.speaks(policy):
        found |= channel.examine(policy, seen.workers, job.info, seeds, summary)
    plain: dict[str, Any] = strict(found)
    return plain
