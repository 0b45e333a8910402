"""Presets as shipped reach their targets. These take minutes each: `make test-slow`."""

import pytest

import rlbench
from experiments.targets import TARGETS


@pytest.mark.slow
@pytest.mark.parametrize(
    "target", [t for t in TARGETS if t.least is not None], ids=lambda t: t.settings
)
def test_a_preset_reaches_its_target(target):
    score = rlbench.train(*target.settings.split()).result[target.measure]
    assert score >= (target.each or target.least)
