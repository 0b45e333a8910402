"""When a run is saved, and how it is taken up again."""

import time

from rlbench.algos.algorithm import Algorithm
from rlbench.launchers.launcher import Launcher
from rlbench.runs import checkpoint, migrate
from rlbench.runs.folder import FORMAT
from rlbench.runs.journal import Journal
from rlbench.runs.settings import Job, to_config
from rlbench.runs.tally import Tally
from rlbench.usercode import references

MAX_SAVING_SHARE = 0.05  # of the run's time: slow checkpoints are spaced further apart


class Saver:
    """Writes and reads checkpoints: the tally, the algorithm's state, and its tasks' results."""

    def __init__(
        self, job: Job, journal: Journal, launcher: Launcher, algorithm: Algorithm
    ) -> None:
        self.job = job
        self.journal = journal
        self.launcher = launcher
        self.algorithm = algorithm
        self._saved_at = time.monotonic()
        self._saving_seconds = 0.0

    def restore(self) -> None:
        """Take up the last checkpoint, if there is one."""
        journal, folder = self.journal, self.journal.folder.checkpoint_dir
        damage: list[str] = []
        if state := checkpoint.load(folder, damage.append):
            config = to_config(self.job.settings)
            named = references.in_policies(state) - references.in_config(config)
            if named and not references.trusted():
                raise references.refusal(folder, named)
            state = migrate.checkpoint(state, self.job.setup, config)
            journal.tally = Tally(**state["tally"])
            self.launcher.remembered = state["tasks"]
            self.algorithm.restore(state["algorithm"])
            journal.progress.say(f"Continuing after iteration {journal.tally.iterations}.")
        for message in damage:
            journal.warn(message)
        self._saved_at = time.monotonic()

    def save_if_due(self) -> None:
        interval = self.job.settings.checkpoint.every_seconds
        if interval:
            interval = max(interval, self._saving_seconds / MAX_SAVING_SHARE)
        if time.monotonic() - self._saved_at >= interval:
            self.save()

    def save(self) -> None:
        journal, start = self.journal, time.monotonic()
        journal.folder.sync_rows()
        state = {
            "format": FORMAT,
            "tally": vars(journal.tally) | {"seconds": journal.clock()},
            "algorithm": self.algorithm.state(),
            "tasks": self.launcher.remembered,
        }
        checkpoint.save(journal.folder.checkpoint_dir, state)
        journal.write_record()
        self._saved_at = time.monotonic()
        self._saving_seconds = self._saved_at - start
