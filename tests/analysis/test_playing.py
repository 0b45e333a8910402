"""What a report plays: videos, and the random policy that normalised scores start from."""

import json
import shutil
import sys
from pathlib import Path

import imageio_ffmpeg
import pytest

import rlbench
from rlbench.analysis.playing import _play_at_random
from rlbench.analysis.report import report
from tests.forged import Forge, table
from tests.helpers import BRIEF, env_of, train

pytestmark = pytest.mark.usefixtures("no_figures")
TINY = ["algo=openes", "budget.iterations=1", *BRIEF]
PAINTED = """
import os, pathlib, gymnasium, numpy as np

class Painted(gymnasium.Env):
    metadata = {"render_modes": ["rgb_array"], "render_fps": 50}
    observation_space = gymnasium.spaces.Box(0, 1, (1,))
    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, render_mode=None, crashes=False):
        self.render_mode, self.crashes = render_mode, crashes
        pathlib.Path("built").touch()

    def reset(self, seed=None, options=None):
        return np.zeros(1, np.float32), {}

    def step(self, action):
        return np.zeros(1, np.float32), float(action), False, False, {}

    def render(self):
        return os._exit(1) if self.crashes else np.zeros((400, 600, 3), np.uint8)
"""


@pytest.fixture
def painted():
    Path("painted.py").write_text(PAINTED)
    own = ["env=gym", "env.entry_point=painted:Painted", "algo.population=2", "algo.episodes=1"]
    yield lambda *overrides: train(*TINY, *own, "env.max_steps=20", *overrides)
    sys.modules.pop("painted", None)


def test_the_median_run_is_filmed_and_a_crash_costs_only_a_note(painted):
    Forge(painted("run_dir=source", "env.max_steps=520").dir).group("b", "cma", [9, 1, 5])
    painted("run_dir=runs/crash", "env.name=a", "env.kwargs.crashes=true")
    page = report("runs").path.read_text(encoding="utf-8")
    assert "No video. Its environment crashed" in page
    assert "Seed 2, test return 5" in page
    [video] = Path("runs/report/videos").iterdir()
    assert imageio_ffmpeg.count_frames_and_secs(video)[0] == 250
    made = video.stat().st_mtime_ns
    assert report("runs", videos=1, order=["b"]).path.read_text("utf-8").count("<video") == 1
    assert video.stat().st_mtime_ns == made
    report("runs", videos=0)
    assert not video.exists()


def test_scores_are_normalised_from_a_random_policy(painted, tabulate):
    forge = Forge(painted("run_dir=source").dir)
    for env in "abc":
        forge.group(env, "cma", [15])
    flags = dict(tabulate(targets={"a": 20, "b": 20, "c": 5}).flags)
    assert "c is left out, since its target (5) is not above" in flags["Aggregates"]
    # Half of 20 coin flips pay 1. The mean of 100 episodes has a standard error of 0.22.
    [zero, source], _ = table("normalisation", "zero", "zero is")
    assert (zero, source) == (pytest.approx(10, abs=0.7), "random policy, 100 episodes")
    assert table("aggregates", "mean")[0] == [pytest.approx((15 - zero) / (20 - zero))]

    Path("painted.py").write_text(PAINTED.replace("float(action)", "float(action) - 1"))
    tabulate(targets={"a": 20, "b": 20})
    assert table("normalisation", "zero is")[0] == ["worst first validation"]


def test_a_class_that_no_file_holds_is_filmed():
    cell = {"__name__": "__main__"}
    exec(PAINTED, cell)
    rlbench.train(*TINY, "env.max_steps=20", "launcher=local", env=cell["Painted"])
    assert "<video" in rlbench.report().path.read_text(encoding="utf-8")


def test_a_random_team_guesses():
    # One of four doors pays 1.
    env = env_of("algo=dial", "env=signal")
    assert _play_at_random(env) == (pytest.approx(0.25, abs=0.13), 100)


def test_a_strangers_code_runs_only_if_trusted_and_a_lost_one_gets_a_note(painted):
    record = painted("run_dir=runs/a", "env.name=a").dir / "run.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | {"owner": "another"}))
    train(*TINY, "env=cartpole", "run_dir=runs/b", "algo.population=2", "env.max_steps=50")
    Path("built").unlink()
    page = report("runs", targets={"a": 1000, "cartpole": 50}).path.read_text(encoding="utf-8")
    assert not Path("built").exists()
    assert "add --trust" in page
    assert page.count("<video") == 1
    assert table("normalisation", "zero is") == [
        ["worst first validation"],
        ["random policy, 100 episodes"],
    ]

    assert "<video" in report("runs/a", trust=True).path.read_text(encoding="utf-8")
    shutil.rmtree("runs/a/report")
    Path("painted.py").unlink()
    del sys.modules["painted"]
    assert "there is no module" in report("runs/a", trust=True).path.read_text(encoding="utf-8")


def test_videos_that_the_groups_leave_go_to_unfinished_runs_first(painted):
    forge = Forge(painted("run_dir=source").dir)
    forge("median", 0, 1.0), forge("best", 1, 2.0)
    forge("stopped", 2, None, record={"status": "interrupted", "result": None})
    report("runs", videos=2)
    pages = [path.read_text() for path in sorted(Path("runs/report/pages").glob("*seed*"))]
    assert ["<video" in page for page in pages] == [True, False, True]
    assert "on its first validation episode" in pages[2]
