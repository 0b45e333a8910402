import numba
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rlbench.kernels import pcg, records, simd
from rlbench.kernels.records import record
from rlbench.kernels.trig import sincos32

PAIR = record("x y")
NESTED = record("total", ints="count", pairs=(PAIR, 2))


@numba.njit
def add_up_in_a_pack(rows, memory):
    pack = records.packs(memory)[0]
    for index in range(len(rows)):
        records.copy(records.seat(pack, index), records.rows(rows)[index])
    pack.total = max(pack.pairs[0].x, abs(pack.pairs[1].y)) + pack.count
    pack.count = simd.select(pack.total > 4, 1, 0)
    records.clear(records.seat(pack, 0).pairs[1])
    for index in range(len(rows)):
        records.copy(records.rows(rows)[index], records.seat(pack, index))
    return simd.bits((pack.total >= 2) & (pack.total < 9))


def test_a_pack_computes_for_each_of_its_records():
    rows = np.array(
        [(0, 1, [(1, 2), (3, -4)]), (0, 0, [(2, 0), (0, 1)]), (0, 2, [(7, 0), (0, 0)])], NESTED
    )
    memory = records.empty_packs(NESTED, 3)
    assert add_up_in_a_pack(rows, memory) == 0b011
    assert rows["total"].tolist() == [5, 2, 9]
    assert rows["count"].tolist() == [1, 0, 1]
    assert rows["pairs"].tolist() == [[(1, 2), (0, 0)], [(2, 0), (0, 1)], [(7, 0), (0, 0)]]
    assert records.words(memory)[0, 1, :4].tolist() == [1, 0, 1, 0]
    assert memory.ctypes.data % 64 == 0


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
