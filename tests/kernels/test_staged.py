"""Staged code against NumPy, and calls by address."""

import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

from rlbench.kernels import staged
from rlbench.kernels.calls import Floats, callback, unpack
from rlbench.kernels.records import record
from rlbench.kernels.staged import lanes, pcg, records
from rlbench.kernels.staged.code import writing

OPERATIONS = [
    lambda a, b: a + b,
    lambda a, b: a - b,
    lambda a, b: a * b,
    lambda a, b: -a * b + a,
    lambda a, b: a / (2 + b**2),
    lambda a, b: staged.sqrt(abs(a) + 1),
    lambda a, b: staged.select(a > b, a, 0.5 * b),
    lambda a, b: staged.clip(a, -0.5, 0.75),
    lambda a, b: staged.sincos(a)[0] - staged.sincos(b)[1],
]


@pytest.mark.parametrize(("dtype", "tolerance"), [("f4", 1e-4), ("f8", 1e-11)])
@pytest.mark.parametrize("seed", range(3))
def test_a_random_formula_is_what_numpy_makes_of_it(seed, dtype, tolerance):
    def formula(inputs):
        rng = np.random.default_rng(seed)
        values = [*inputs, 0.0, 1.0, -1.0, 0.3]  # Those that are known fold away.
        for _ in range(40):
            known, unknown = values[rng.integers(len(values))], inputs[rng.integers(3)]
            operands = (known, unknown) if rng.random() < 0.5 else (unknown, known)
            values.append(OPERATIONS[rng.integers(len(OPERATIONS))](*operands))
        return values[-40:]

    def function(count, inputs, outputs):
        for pack in staged.loop(count):
            outputs.at(pack * 40).write(formula(inputs.at(pack * 3).read(3)))

    inputs = np.random.default_rng(seed).uniform(-1, 1, (2, 3, 16)).astype(dtype)
    outputs = np.zeros((2, 40, 16), dtype)
    staged.build(function, dtype, dtype).bind(inputs, outputs)(2)
    for found, own in zip(outputs, inputs.astype(float), strict=True):
        expected = np.broadcast_arrays(*formula(own))
        np.testing.assert_allclose(found, expected, atol=tolerance, rtol=tolerance)


def test_zeros_and_ones_write_no_instructions():
    with writing(16) as code:
        x = staged.Vector("%x", "<# x float>")
        turned = np.eye(3)[::-1] @ np.array([x, 0.0, 2.0])
        assert turned.tolist() == [2.0, 0.0, x]
        assert "fmul" not in code.module("f")


def test_a_loop_runs_until_its_last_taken_lane_is_done():
    def halvings(count, numbers, counts):
        number, steps = staged.Variable(numbers[0]), staged.Variable(0.0)
        with staged.repeat(100) as repetition:
            large = (number.get() > 1) & staged.first_lanes(count)
            repetition.leave_if(~large.any())
            number.set(staged.select(large, number.get() / 2, number.get()))
            steps.set(steps.get() + staged.select(large, 1.0, 0.0))
        counts[0] = steps.get()

    numbers, counts = 2 ** np.arange(16, dtype="f4"), np.zeros(16, "f4")
    staged.build(halvings, "f4", "f4").bind(numbers, counts)(12)
    assert counts.tolist() == [*range(12), 0, 0, 0, 0]


@pytest.mark.parametrize("narrow", [False, True])
def test_each_lane_draws_what_its_numpy_generator_would(narrow):
    generators = [np.random.default_rng(seed) for seed in range(16)]
    words = np.column_stack([pcg.words_of(rng) for rng in generators])
    drawn = np.zeros((3, 16), np.float32)

    def draw(_, states, numbers):
        numbers.write(pcg.random(states, 3))

    call = staged.build(draw, "f4", "f4", narrow=narrow).bind(words.view("f4"), drawn)
    for _ in range(20):
        call(0)
        np.testing.assert_allclose(drawn.T, [rng.random(3) for rng in generators], rtol=1e-7)


@pytest.mark.parametrize("narrow", [False, True])
def test_stages_run_in_turn_and_each_lane_can_pick_its_own_record(narrow):
    pair = record("x y")
    layout = record("choice", picked=pair, pairs=(pair, 3))

    def pick(_, memory):
        own = records.Record(memory, layout)
        for lane in lanes.each_lane(own.choice >= 0):
            records.copy_lane(own.picked, lane, own.pairs[lanes.index_in(own.choice, lane)], lane)

    def add(_, memory, sums):
        picked = records.Record(memory, layout).picked
        sums[0] = picked.x + picked.y

    rng = np.random.default_rng(0)
    pack, sums = rng.random((9, 16), np.float32), np.zeros(16, np.float32)
    pack[0] = choices = rng.integers(-1, 3, 16)
    expected = pack[1:].reshape(4, 2, 16).sum(axis=1)[choices + 1, np.arange(16)]
    stages = [staged.build(pick, "f4", narrow=narrow), staged.build(add, "f4", "f4")]
    staged.Stages(stages).bind(pack, sums)(0)
    np.testing.assert_array_equal(sums, expected)


def test_pythons_own_branches_are_refused():
    with pytest.raises(TypeError, match=r"staged\.select"):
        staged.build(lambda _, numbers: max(numbers[0], 0.0), "f4")


def test_a_second_process_compiles_nothing(monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", "cache")
    build = "staged.build(lambda _, x: x.write([x[0] + 1]), 'f4').bind(x)(1); print(x[5])"
    head = "import numpy; from rlbench.kernels import staged; x = numpy.ones(16, 'f4'); "
    for sabotage in ("", "staged.machine._compiled = None; "):
        assert subprocess.check_output([sys.executable, "-c", head + sabotage + build]) == b"2.0\n"
    assert len(list(Path("cache").rglob("*.o"))) == 1


class Scaled(NamedTuple):
    values: Floats
    factor: float


@callback
def scale(table, count):
    own = unpack(table, Scaled)
    for i in range(count):
        own.values[i] *= own.factor


def test_a_callback_takes_only_the_arrays_that_it_declares():
    values = np.ones(4, "f4")
    scale.bind(Scaled(values, 2.5))(3)
    assert values.tolist() == [2.5, 2.5, 2.5, 1]
    for wrong in (values.astype(float), values[::2], values[None]):
        with pytest.raises(TypeError, match="values must be"):
            scale.bind(Scaled(wrong, 2.0))
