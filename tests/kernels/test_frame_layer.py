"""The layer that skips unchanged pixels, against a plain product."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rlbench.kernels.frame_layer import FrameLayer


@given(st.integers(1, 20), st.integers(1, 40), st.integers(1, 140), st.sampled_from([1, 2, 256]))
def test_it_is_a_dense_layer_with_a_relu(rows, row_bytes, units, shades):
    rng = np.random.default_rng(0)
    frames = (255 - rng.integers(shades, size=(5, rows * row_bytes))).astype(np.uint8)
    weights = rng.normal(0, 1e-3, (rows * row_bytes, units))
    bias = rng.normal(size=units)
    layer = FrameLayer(weights, bias, rows)
    places = np.array([3, 0, 3, 4])
    outputs = np.full((4, layer.width), np.nan, np.float32)
    layer.bind(frames, places, outputs)(3)

    expected = np.maximum(frames[places[:3]] @ weights + bias, 0)
    np.testing.assert_allclose(outputs[:3, :units], expected, atol=1e-4)
    np.testing.assert_array_equal(outputs[0], outputs[2])
    assert not outputs[:3, units:].any()
    assert np.isnan(outputs[3]).all()
