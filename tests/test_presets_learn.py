"""Presets as shipped reach their targets on every seed. These take hours: `make test-slow`."""

import math
import statistics

import pytest

import rlbench
from experiments.scores import presets
from experiments.scores.targets import LISTED, TARGETS
from rlbench.analysis import runs
from tests.helpers import ROOT

pytestmark = pytest.mark.slow


def every_target(that):
    return pytest.mark.parametrize("target", list(filter(that, TARGETS)), ids=lambda t: t.settings)


@pytest.fixture
def trained(target, monkeypatch, pytestconfig):
    """The runs of a target's seeds, each on one core."""
    monkeypatch.setenv("PYTHONPATH", str(ROOT))  # Workers import experiments.scores.user_tasks.
    words = [*target.settings.split(), "launcher=local"]
    if target.shorter:
        words += [*target.shorter.split(), "eval.final=validation", "eval.episodes=4"]
    commands = [[*words, f"seed={seed}"] for seed in range(target.seeds)]
    if pytestconfig.getoption("store_scores") and target in LISTED and not target.shorter:
        return [presets.score(command) for command in commands]
    return [rlbench.train(*command) for command in commands]


@every_target(that=lambda target: target.least is not None)
def test_every_seed_reaches_a_presets_target(target, trained):
    scores = [run.result[target.measure] for run in trained]
    assert min(scores) >= target.least, scores
    if target.median is not None:
        assert statistics.median(scores) >= target.median, scores


@every_target(that=lambda target: target.most is not None)
def test_no_seed_is_above_an_upper_bound(target, trained):
    assert max(run.result[target.measure] for run in trained) <= target.most


@every_target(that=lambda target: target.must_improve)
def test_a_preset_with_no_bound_improves_on_its_first_policy(target, trained):
    loaded, _ = runs.load(trained)
    assert len(loaded) == target.seeds
    for run in loaded:
        # With no untrained policy, one validation would be of the very policy that is tested.
        assert math.isfinite(run.untrained) or len(run.validations) > 1
        assert run.rank > run.first_validation, run.config["seed"]


@every_target(that=lambda target: target.must_finish)
def test_a_preset_that_is_too_slow_to_learn_here_finishes(target, trained):
    for run in trained:
        assert math.isfinite(run.result[target.measure])
