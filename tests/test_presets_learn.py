"""Presets as shipped reach their targets on every seed. These take hours: `make test-slow`."""

import statistics

import pytest

import rlbench
from experiments.targets import TARGETS
from tests.helpers import ROOT

pytestmark = pytest.mark.slow


def scores(target, monkeypatch):
    if "Breakout" in target.settings:
        pytest.importorskip("minatar")
    monkeypatch.setenv("PYTHONPATH", str(ROOT))  # Workers import experiments.user_tasks.
    runs = (rlbench.train(*target.settings.split(), f"seed={seed}") for seed in range(target.seeds))
    return [run.result[target.measure] for run in runs]


@pytest.mark.parametrize(
    "target", [t for t in TARGETS if t.least is not None], ids=lambda t: t.settings
)
def test_every_seed_reaches_a_presets_target(target, monkeypatch):
    found = scores(target, monkeypatch)
    assert min(found) >= target.floor, found
    assert statistics.median(found) >= target.least, found


@pytest.mark.parametrize(
    "target", [t for t in TARGETS if t.most is not None], ids=lambda t: t.settings
)
def test_no_seed_of_a_negative_control_learns(target, monkeypatch):
    assert max(scores(target, monkeypatch)) <= target.most
