"""The pickles in checkpoints of format 1 become arrays and numbers, and never run any code."""

import os
import pickle
from pathlib import Path

import cma
import numpy as np
import pytest

from rlbench import CMAES
from rlbench.config.compose import compose
from rlbench.errors import RunError
from rlbench.runs.migrate import evolution, pickles


def upgraded(pickled):
    evaluator = {"generation": 1, "moments": None}
    state = {"strategy": {"version": "4.6", "pickle": pickled}, "evaluator": evaluator}
    setup = compose(["algo=cma", "env=cartpole"]).setup
    return evolution.upgrade_state(state, setup, {"algo": {"family": "cma"}})["strategy"]


def pycma_after(generations, **options):
    """In a narrow valley, whose floor is where the parameters add up to 3."""
    options |= {"popsize": 64, "seed": np.nan, "randn": np.random.RandomState(0).randn}
    options |= {"AdaptSigma": cma.sigma_adaptation.CMAAdaptSigmaCSA, "verbose": -9}
    search = cma.CMAEvolutionStrategy(np.zeros(4), 0.5, options)
    for _ in range(generations):
        population = search.ask()
        search.tell(population, [abs(x.sum() - 3) for x in population], check_points=False)
    return search


def test_arrays_and_numbers_come_back_as_they_were():
    matrix = np.arange(6.0).reshape(2, 3)
    values = [matrix, matrix.T, matrix[:, ::2], matrix > 2, np.array(1.5), np.int32(7)]
    for read, value in zip(pickles.read(pickle.dumps(values, 5)), values, strict=True):
        np.testing.assert_array_equal(np.array(read), value, strict=True)


@pytest.mark.parametrize("diagonal", [False, True])
@pytest.mark.parametrize("generations", [0, 5])
def test_a_pickled_cma_goes_on_as_it_would_have(diagonal, generations):
    theirs = pycma_after(generations, CMA_diagonal=diagonal)
    ours = CMAES(np.zeros(4), population=64, diagonal=diagonal)
    ours.restore(upgraded(pickle.dumps((theirs, []), 5)))
    np.testing.assert_array_equal(ours.ask(), theirs.ask())


def test_a_cma_that_had_changed_its_coordinates_gets_its_mean_back():
    theirs = pycma_after(45)
    assert not theirs.gp.isidentity
    ours = CMAES(np.zeros(4), population=64)
    ours.restore(upgraded(pickle.dumps((theirs, []), 5)))
    np.testing.assert_allclose(ours.mean, theirs.to_phenotype(theirs.mean))
    population = ours.ask()
    np.testing.assert_allclose(population.sum(axis=1), 3, atol=1e-3)
    assert population.std(axis=0) == pytest.approx(np.std(theirs.ask(), axis=0), rel=0.5)


class Calls:
    def __init__(self, function, *arguments):
        self.call = function, arguments

    def __reduce__(self):
        return self.call


@pytest.mark.parametrize(
    "call",
    [
        Calls(os.makedirs, "ran"),
        Calls(np.ndarray, 3),
        Calls(getattr, np.zeros(1), "tofile"),
        Calls(np.random.RandomState().__reduce__()[0], "ran/", cma.CMADataLogger),
    ],
)
def test_a_pickle_that_names_code_is_refused_and_none_of_it_runs(call):
    with pytest.raises(RunError, match="no search that can be read"):
        upgraded(pickle.dumps((call, []), 5))
    assert not Path("ran").exists()
