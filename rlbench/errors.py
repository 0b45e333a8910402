"""The errors that the command line reports in a few lines, without a traceback."""

import difflib
import importlib.util
import signal
from collections.abc import Iterable


class InputError(ValueError):
    """The user's input is wrong. The message names the key, the cause and the fix."""


class MismatchError(InputError):
    """An algorithm, model and environment do not fit together. Studies skip such a run."""


class RunError(RuntimeError):
    """A run failed for a reason outside anyone's code, such as a full disk or a dead worker."""


class DivergedError(RunError):
    """A loss is no longer finite."""


class Interrupted(KeyboardInterrupt):
    """A signal asked the run to stop. Not an `Exception`, so that no environment swallows it."""

    def __init__(self, signal_number: int) -> None:
        super().__init__(signal_number)
        self.signal_number = signal_number
        self.exit_status = 130 if signal_number == signal.SIGINT else 143


def suggest(word: str, options: Iterable[str]) -> str:
    """A sentence offering the option closest to a mistyped word, or else all of them."""
    options = sorted(options)
    if close := difflib.get_close_matches(word, options, n=1, cutoff=0.7):
        return f"Did you mean '{close[0]}'?"
    return f"Choose from: {', '.join(options)}." if options else "There are none to choose from."


def installed(module: str) -> bool:
    return importlib.util.find_spec(module) is not None


def require(module: str, extra: str, purpose: str) -> None:
    """Refuse with the install command if an optional dependency is missing."""
    if not installed(module):
        raise InputError(
            f"{purpose} needs the '{extra}' extra. "
            f'In your copy of rlbench, run: pip install ".[{extra}]"'
        )
