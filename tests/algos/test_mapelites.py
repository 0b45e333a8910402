import gymnasium
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from ribs.archives import GridArchive

import rlbench
from rlbench.algos.evolution.elites import anneal
from rlbench.config.compose import compose
from rlbench.envs.descriptors import Behaviour
from rlbench.envs.native.box2d.behaviour import ground_contact, touchdown
from rlbench.errors import InputError
from rlbench.policies import storage
from rlbench.runs.folder import RunFolder
from tests.helpers import BRIEF, build, outcome, train

HERE = "tests.algos.test_mapelites"
SMALL = ["algo.population=24", "algo.emitters=2", "algo.episodes=1", "model=linear", *BRIEF]
SMALL += ["algo.final_episodes=2", "budget.iterations=3"]
PENDULUM = ["algo=mapelites", "env=pendulum", *SMALL]
POSE = f"env.descriptors={HERE}:last_pose"


def last_pose(observations):
    return observations[-1, :2]


def effort(actions):
    return abs(actions).mean()


def whole_episode(seen, done, earned):
    return len(seen) - len(done), earned.sum()


def sometimes_nan(observations):
    return [np.nan, 0] if observations[-1, 1] > 0 else observations[-1, :2]


def ragged(observations):
    return [0.0] * (1 + int(observations[-1, 1] > 0))


class Curious:
    """A user's strategy that asks for descriptors, and reports on them."""

    def __init__(self, mean, population, seed):
        self.mean, self.rows = mean, np.random.default_rng(seed).normal(size=(population, 4))

    def ask(self):
        return self.rows

    def tell(self, fitness, descriptors):
        gap = abs(descriptors[:, 1] - fitness).max()
        return {"gap": gap, "train/more_seen": descriptors[:, 0].mean(), "notes": ["a list"]}

    def state(self):
        return {}

    def restore(self, state):
        pass


def test_the_built_in_descriptors():
    flight = np.zeros((5, 8))
    flight[:, 0], flight[:, 3] = [0, 0.1, 0.2, 0.3, 0.4], [-9, -1, -2, -0.5, 0]
    assert touchdown(flight) == (0.4, -2)
    flight[3:, 7] = 1
    assert touchdown(flight) == (0.3, -0.5)
    walk = np.zeros((5, 24))
    walk[:2, 8], walk[2:, 13] = 1, 1
    assert ground_contact(walk).tolist() == [0.25, 0.75]


def test_a_function_gets_what_it_names_or_else_the_first_arguments():
    episode = np.array([1.0]), np.array([2.0]), np.array([3.0])
    assert Behaviour(lambda rewards, actions: rewards - actions).reader()(*episode) == [1]
    assert Behaviour(lambda seen, scale=10: seen * scale).reader()(*episode) == [10]
    with pytest.raises(InputError, match="must return a few numbers, and returned None"):
        Behaviour(lambda seen: None).reader()(*episode)


def test_a_users_strategy_gets_descriptors_and_gives_metrics():
    own = ["algo=es", f"algo.strategy._target_={HERE}:Curious", "env=pendulum", "model=linear"]
    search = build(*own, "algo.population=6", f"env.descriptors={HERE}:whole_episode")
    metrics = search.step()
    assert metrics["train/gap"] < 1e-6 and metrics["train/more_seen"] == 1
    assert "train/notes" not in metrics
    with pytest.raises(InputError, match=r"env\.descriptors: this algorithm needs them"):
        compose(own)


def test_the_run_folder_holds_every_elite_and_each_earns_its_fitness_again():
    lander = ["algo=mapelites", "env=lander_discrete", *SMALL, "algo.normalise=true"]
    run = train(*lander, "algo.variant=map_elites")
    table, figures = pd.read_csv(run.dir / "archive.csv"), RunFolder(run.dir).record()["archive"]
    assert list(table) == ["policy", "fitness", "touchdown_x", "touchdown_speed"]
    assert figures["coverage"] == pytest.approx(len(table) / 2500)
    assert figures["qd_score"] == pytest.approx((table.fitness + 600).sum())
    assert Image.open(run.dir / "archive.png").width > 500

    search = build(*lander)
    seeds = rlbench.seeding.validation_seeds(0, 2, fresh=True)
    for elite in table.iloc[[0, -1]].itertuples():
        played = search.evaluator.context.workers.score(
            "", storage.read(run.dir / elite.policy), seeds
        )
        assert played.returns.mean() == pytest.approx(elite.fitness)
    result = rlbench.evaluate(run.dir / table.policy[0], episodes=2, launcher="local")
    assert result["episodes"] == 2 and result["backend"] == "gymnasium"


def test_every_variant_fills_its_archive_and_resumes_with_the_same_bits():
    for variant in ("cma_mae", "cma_me", "map_elites"):  # in one process, as pyribs compiles anew
        settings = [*PENDULUM, POSE, f"algo.variant={variant}", "algo.cells=[20,20]"]
        whole = train(*settings, "budget.iterations=6", f"run_dir={variant}")
        coverage = [row["train/coverage"] for row in whole.metrics]
        assert coverage == sorted(coverage) and 0 < coverage[0] < coverage[-1] <= 1
        part = train(*settings, "budget.iterations=2", f"run_dir={variant}-part")
        resumed = rlbench.resume(part, budget={"iterations": 6})
        assert outcome(resumed.dir) == outcome(whole.dir)
        tables = [(run.dir / "archive.csv").read_text() for run in (resumed, whole)]
        assert tables[0] == tables[1]
        files = {f"elites/{path.name}" for path in (resumed.dir / "elites").iterdir()}
        assert files == set(pd.read_csv(resumed.dir / "archive.csv").policy)


class Lottery(gymnasium.Env):
    """One step, in which no action matters. What is seen is chance, and so is any prize."""

    observation_space = gymnasium.spaces.Box(-1, 1, (2,))
    action_space = gymnasium.spaces.Box(-1, 1, (1,))

    def __init__(self, prize=1.0):
        self.prize = prize

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.zeros(2, np.float32), {}

    def step(self, action):
        seen = self.np_random.uniform(-1, 1, 2).astype(np.float32)
        return seen, self.prize * self.np_random.random(), True, False, {}


LOTTERY = ["algo=mapelites", "env=gym", f"env.entry_point={HERE}:Lottery", POSE, *SMALL]


def test_the_saved_archive_holds_no_luck():
    grid = ["algo.cells=[10,10]", "algo.ranges=[[-1,1],[-1,1]]", "algo.final_episodes=50"]
    search = build(*LOTTERY, *grid, "algo.variant=map_elites")
    metrics = [search.step() for _ in range(20)]
    assert metrics[-1]["train/coverage"] > 0.1
    archive = search.archive()
    assert archive.summary()["coverage"] == 0.01
    assert archive.fitness == pytest.approx([0.5], abs=0.15)


@pytest.mark.parametrize("variant", ["cma_mae", "cma_me", "map_elites"])
@pytest.mark.parametrize("floor", ["null", "5"])
def test_it_goes_on_when_all_scores_tie(variant, floor):
    tied = ["env.kwargs.prize=0", f"algo.variant={variant}", f"algo.min_fitness={floor}"]
    search = build(*LOTTERY, *tied, "algo.ranges=[[-1,1],[-1,1]]")
    coverage = [search.step()["train/coverage"] for _ in range(4)]
    assert 0 < coverage[0] < coverage[-1]


def test_thresholds_rise_as_those_of_pyribs_do():
    grid = {"solution_dim": 1, "dims": [5], "ranges": [(0, 1)]}
    theirs = GridArchive(**grid, learning_rate=0.2, threshold_min=-1.0)
    ours, rng = np.full(5, -1.0), np.random.default_rng(0)
    for _ in range(10):
        fitness, descriptors = rng.normal(size=12), rng.random((12, 1))
        cells = theirs.index_of(descriptors)
        gain = fitness - ours[cells]
        assert gain == pytest.approx(theirs.add(np.zeros((12, 1)), fitness, descriptors)["value"])
        anneal(ours, cells[gain > 0], fitness[gain > 0], 0.2)


def test_a_diagonal_search_goes_on_exactly():
    settings = [*LOTTERY, "model=mlp", "model.hidden=[100]"]
    whole, resumed = build(*settings), build(*settings)
    for _ in range(3):
        whole.step()
    assert whole.strategy.emitters[0].diagonal
    resumed.restore(whole.state())
    np.testing.assert_array_equal(resumed.strategy.ask(), whole.strategy.ask())


def test_one_descriptor_is_enough_and_nan_stays_out_of_the_archive():
    plain = [*PENDULUM, "algo.variant=map_elites"]
    run = train(*plain, f"env.descriptors={HERE}:effort", "algo.ranges=[[0,2]]", "algo.cells=[9]")
    assert 1 < len(pd.read_csv(run.dir / "archive.csv")) <= 9
    run = train(*plain, f"env.descriptors={HERE}:sometimes_nan")
    assert (pd.read_csv(run.dir / "archive.csv").descriptor_2 <= 0).all()
    with pytest.raises(InputError, match="always return as many numbers"):
        build(*plain, f"env.descriptors={HERE}:ragged").step()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ([], "env=pendulum has none built in"),
        ([f"env.descriptors={HERE}:last_pos"], "env.descriptors"),
        ([POSE, "algo.cells=[1000,1000]"], "the limit is 100,000"),
        ([POSE, "algo.ranges=[[1,0],[0,1]]"], "algo.ranges: each must be"),
        ([POSE, "algo.population=25"], "multiple of algo.emitters"),
        ([POSE, "algo.variant=cma_me", "algo.archive_rate=0.5"], "archive_rate: has no effect"),
        ([POSE, "algo.hard_episodes=1"], "algo.hard_episodes: must be 0"),
        (["env=lander", "algo.cells=[10]"], "an entry for each of 2 descriptors"),
    ],
)
def test_what_cannot_work_is_refused_early(change, message):
    with pytest.raises(InputError, match=message):
        compose([*PENDULUM, *change])
