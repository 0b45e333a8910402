import pytest

from rlbench.media import pictures


@pytest.fixture(autouse=True)
def no_pictures(monkeypatch):
    """A run's curve takes longer to draw than these runs to train, and no test here looks at it."""
    monkeypatch.setattr(pictures, "draw", lambda *_: None)
