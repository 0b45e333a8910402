"""Presets as shipped reach their targets on every seed. These take hours: `make test-slow`."""

import statistics

import pytest

import rlbench
from experiments.scores.targets import TARGETS
from rlbench.analysis import runs
from tests.helpers import ROOT

pytestmark = pytest.mark.slow


def trained(target, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))  # Workers import experiments.scores.user_tasks.
    return [rlbench.train(*target.settings.split(), f"seed={seed}") for seed in range(target.seeds)]


def scores(target, monkeypatch):
    return [run.result[target.measure] for run in trained(target, monkeypatch)]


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


@pytest.mark.parametrize("target", [t for t in TARGETS if t.must_improve], ids=lambda t: t.settings)
def test_a_preset_with_no_figure_improves_on_its_first_policy(target, monkeypatch):
    loaded, _ = runs.load(trained(target, monkeypatch))
    assert len(loaded) == target.seeds
    assert [run.config["seed"] for run in loaded if run.rank <= run.first_validation] == []
