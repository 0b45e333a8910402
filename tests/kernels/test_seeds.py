import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rlbench.kernels.seeds import default_rngs


@given(
    st.lists(st.integers(0, 2**31) | st.integers(0, 2**63 - 1), max_size=5),
    st.sampled_from(["i8", "u8"]),
)
def test_the_generators_are_numpys_own(seeds, dtype):
    states = [rng.bit_generator.state for rng in default_rngs(np.array(seeds, dtype))]
    assert states == [np.random.default_rng(seed).bit_generator.state for seed in seeds]
