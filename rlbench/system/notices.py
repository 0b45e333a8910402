"""Warnings from code that has no run at hand, such as a task on a worker.

They travel back with the task's result, and the run reports each once.
"""

_waiting: dict[str, None] = {}


def post(message: str) -> None:
    _waiting[message] = None


def take() -> list[str]:
    """Those that this process has posted or received since the last call."""
    messages = list(_waiting)
    _waiting.clear()
    return messages
