"""Scoring policies during training, and keeping the best one in the run's policy file."""

from typing import Any

from rlbench import seeding
from rlbench.launchers.launcher import Launcher
from rlbench.policies import storage
from rlbench.policies.policy import PolicyData
from rlbench.rollout.acting import choose_actions
from rlbench.rollout.episodes import summarise
from rlbench.rollout.evaluate import RolloutWorkers
from rlbench.runs import guard
from rlbench.runs.journal import Journal
from rlbench.runs.settings import Job
from rlbench.runs.tally import Row
from rlbench.system.atomic import write
from rlbench.system.plain import strict

ENDLESS_WARNING = (
    "The environment declares no limit, and an episode was still going after {:,} steps. "
    "Validation, the test and evolution end theirs there (eval.max_steps), and gradient learners "
    "play on. If the task has a limit, set env.max_steps."
)


class Validation:
    """Plays a run's policies on its validation seeds, which are the same throughout."""

    def __init__(self, job: Job, journal: Journal, launcher: Launcher) -> None:
        self.settings = job.settings
        self.info = job.info
        self.journal = journal
        self.workers = RolloutWorkers.of(launcher, job.settings.env, job.info)

    @property
    def best(self) -> PolicyData:
        assert self.journal.tally.best
        return PolicyData(*self.journal.tally.best["policy"])

    def score_untrained(self, policy: PolicyData) -> None:
        """Record a curve's point at step 0. It has no say in which policy is saved."""
        if policy.arrays:  # Some algorithms have no weights until their first iteration.
            _, self.journal.record["initial_validation"] = self._score(policy)
            self.journal.folder.write_record(self.journal.record)
        self.journal.tally.untrained = False

    def validate(self, policy: PolicyData, iteration: int) -> Row:
        """Score a policy, and keep it if it is the best so far. Return the `eval/*` metrics."""
        tally, folder = self.journal.tally, self.journal.folder
        policy, summary = self._score(policy)
        score = summary["return_mean"]
        found = {"score": score, "iteration": iteration, "policy": (policy.spec, policy.arrays)}
        if self.settings.eval.reference_episodes:
            tally.finalists = guard.shortlist(tally.finalists, found)

        # A tie goes to the later policy, which has trained for longer.
        if tally.best_score is None or (score is not None and score >= tally.best_score):
            tally.best = found
            self._write_best()
        if self.settings.checkpoint.snapshots:
            folder.snapshot_dir.mkdir(exist_ok=True)
            write(folder.snapshot_dir / f"{iteration:06d}.safetensors", storage.encode(policy))
        return {f"eval/{name}": value for name, value in summary.items()}

    def choose_on_the_reference(self) -> dict[str, float]:
        """Let the guard pick among the finalists. Return what it adds to the record."""
        settings, journal = self.settings, self.journal
        env = settings.env.reference()
        if not journal.tally.finalists or env == settings.env:
            return {}
        journal.progress.stage("choosing on the reference", 0.0)
        seeds = seeding.validation_seeds(settings.seed, settings.eval.reference_episodes)
        reference = RolloutWorkers.of(self.workers.launcher, env, self.info)
        choice = guard.choose(journal.tally.finalists, self.workers, reference, seeds)
        journal.tally.best = choice.chosen
        self._write_best()
        if choice.warning:
            journal.warn(choice.warning)
        return {"reference_return": choice.reference_return}

    def rewind(self) -> None:
        """Undo what validations after the tally's last iteration have written."""
        tally = self.journal.tally
        if tally.best:
            self._write_best()
        for snapshot in self.journal.folder.snapshot_dir.glob("*.safetensors"):
            if snapshot.stem.isdigit() and int(snapshot.stem) > tally.iterations:
                snapshot.unlink()

    def _score(self, policy: PolicyData) -> tuple[PolicyData, dict[str, Any]]:
        """Return the policy as it was scored, and its figures."""
        own = self.settings.eval
        seeds = seeding.validation_seeds(self.settings.seed, own.validation_episodes)
        choice = choose_actions(self.workers, policy, seeds, own.actions)
        if self.info.max_steps is None and choice.episodes.lengths.max() >= own.max_steps:
            self.journal.warn(ENDLESS_WARNING.format(own.max_steps))
        summary = summarise(choice.episodes, self.info.agents)
        summary |= {f"return_{actions}": mean for actions, mean in choice.compared.items()}
        return choice.policy, strict(summary)

    def _write_best(self) -> None:
        write(self.journal.folder.policy_file, storage.encode(self.best))
