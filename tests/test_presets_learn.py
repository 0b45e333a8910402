"""Presets as shipped reach their targets. These take minutes each: `make test-slow`."""

import pytest

import rlbench
from experiments.targets import TARGETS


@pytest.mark.slow
@pytest.mark.parametrize(
    "target", [t for t in TARGETS if t.least is not None], ids=lambda t: t.settings
)
def test_the_median_of_three_seeds_reaches_a_presets_target(target):
    def score(seed):
        return rlbench.train(*target.settings.split(), f"seed={seed}").result[target.measure]

    scores = [score(0), score(1)]
    # Two seeds on one side of the target settle the median, whatever the third scores.
    if target.each is not None or min(scores) < target.least <= max(scores):
        scores.append(score(2))
    reached = sorted(scores)[1] >= target.least

    assert reached, scores
    if target.each is not None:
        assert min(scores) >= target.each
