import numba
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rlbench.kernels import pcg, records, simd
from rlbench.kernels.records import record
from rlbench.kernels.trig import sincos32

PAIR = record("x y")
NESTED = record("total", count="i4", pairs=(PAIR, 2))


@numba.njit
def add_up(rows):
    for index in range(len(rows)):
        row = records.rows(rows)[index]
        row.total = max(row.pairs[0].x, abs(row.pairs[1].y)) + row.count
        row.count = row.total > 4


def test_a_kernel_reads_and_writes_nested_fields():
    rows = np.array([(0, 1, [(1, 2), (3, -4)]), (0, 0, [(2, 0), (0, 1)])], NESTED)
    add_up(rows)
    assert rows["total"].tolist() == [5, 2]
    assert rows["count"].tolist() == [1, 0]


@numba.njit
def sines_and_cosines(angles):
    out = np.empty((2, simd.WIDTH), np.float32)
    sin, cos = sincos32(simd.load(angles, 0))
    simd.store(out, 0, sin)
    simd.store(out, simd.WIDTH, cos)
    return out, sincos32(angles[0])


@given(st.lists(st.floats(-18, 18, width=32), min_size=simd.WIDTH, max_size=simd.WIDTH))
def test_sincos32_is_right_for_vectors_and_scalars(angles):
    vectors, scalars = sines_and_cosines(np.float32(angles))
    expected = np.array([np.sin(angles), np.cos(angles)])
    np.testing.assert_allclose(vectors, expected, atol=2e-6)
    np.testing.assert_allclose(scalars, expected[:, 0], atol=2e-6)


@numba.njit
def draw_uniform(generators):
    return pcg.uniform(records.rows(generators)[0], -1.0, 1.0)


@given(st.integers(0, 2**31))
def test_the_generator_goes_on_where_numpys_is(seed):
    rng = np.random.default_rng(seed)
    rng.integers(10)
    ours = np.array([pcg.state_of(rng)], pcg.GENERATOR)
    assert [draw_uniform(ours) for _ in range(100)] == rng.uniform(-1, 1, 100).tolist()
