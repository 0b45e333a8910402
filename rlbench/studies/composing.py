"""Composing the many runs of one command, whose keys need not have an effect on every run."""

from collections.abc import Iterable
from typing import Any

from rlbench.config import overrides
from rlbench.config.compose import IdleKeyError, compose
from rlbench.runs.settings import Job


class Composer:
    """Leaves a key out of each run on which it has no effect, as `device=cuda` has none on CMA-ES.

    It remembers those keys, so that one which has an effect on no run can be refused.
    """

    def __init__(self) -> None:
        self._resolved: dict[str, Any] = {}  # so that all runs get the same `${now:...}`
        self._left_out: dict[str, IdleKeyError] = {}
        self._used: set[str] = set()

    def job(self, texts: Iterable[str]) -> Job:
        """Return one run's job."""
        texts = list(texts)
        keys = set(map(overrides.key_of, texts))
        try:
            job = compose(texts, self._resolved)
        except IdleKeyError as error:
            if error.key not in keys:  # It comes from a file, or from a block of keys.
                raise
            self._left_out[error.key] = error
            return self.job(text for text in texts if overrides.key_of(text) != error.key)
        self._used |= keys
        return job

    def refuse_unused_keys(self) -> None:
        """Raise if a key has had an effect on none of the runs so far."""
        for key, error in self._left_out.items():
            if key not in self._used:
                raise error
