import numpy as np
import pytest

from rlbench import CMAES, references


@pytest.mark.parametrize("size", [2, 400])
@pytest.mark.parametrize("population", [4, 33, 128])
@pytest.mark.parametrize("diagonal", [False, True])
@pytest.mark.parametrize("decay", [None, 0.9])
def test_a_cma_state_of_any_shape_opens_without_trust(size, population, diagonal, decay):
    assert not references.trusted()
    first, second = (
        CMAES(np.ones(size), population=population, diagonal=diagonal, sigma_decay=decay)
        for _ in range(2)
    )
    for _ in range(4):
        first.tell(-np.square(first.ask()).sum(axis=1))
    second.restore(first.state())
    np.testing.assert_array_equal(second.ask(), first.ask())
