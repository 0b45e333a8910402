"""Sine and cosine in one short, branch-free call: several times faster than the C library's."""

import math
from typing import Any

import numpy as np

from rlbench.kernels.jit import inline

# Taylor coefficients in x squared, highest first. On [-pi/2, pi/2] the error is below 1e-13.
_SIN = tuple((-1) ** n / math.factorial(2 * n + 1) for n in reversed(range(9)))
_COS = tuple((-1) ** n / math.factorial(2 * n) for n in reversed(range(10)))


@inline
def sincos(angle: float) -> tuple[float, float]:
    half_turns = np.floor(angle * (1 / math.pi) + 0.5)
    x = angle - half_turns * math.pi
    sign = 1 - 2 * (half_turns - 2 * np.floor(half_turns * 0.5))
    square, sin, cos = x * x, 0.0, _COS[0]
    for term in range(len(_SIN)):
        sin = sin * square + _SIN[term]
        cos = cos * square + _COS[term + 1]
    return sign * x * sin, sign * cos


_SIN32, _COS32 = tuple(np.array(_SIN[-6:], "f4")), tuple(np.array(_COS[-7:], "f4"))
_PI, _PER_PI, _HALF, _ONE, _FOUR = np.array([math.pi, 1 / math.pi, 0.5, 1, 4], "f4")
_ROUNDER = np.float32(1.5 * 2**23)  # a sum this large has no bits left for a fraction


@inline
def sincos32(angle: Any) -> tuple[Any, Any]:
    """For a float32 or a vector. The error is below 2e-6 within three turns of zero."""
    half_turns = (angle * _PER_PI + _ROUNDER) - _ROUNDER
    turns = half_turns * _HALF
    sign = _ONE - _FOUR * abs(turns - ((turns + _ROUNDER) - _ROUNDER))
    x = angle - half_turns * _PI
    x2, s, c = x * x, _SIN32, _COS32
    x4 = x2 * x2  # Terms go in pairs, which halves the chain of dependent operations.
    sin = ((s[0] * x2 + s[1]) * x4 + (s[2] * x2 + s[3])) * x4 + (s[4] * x2 + s[5])
    cos = ((c[0] * x4 + (c[1] * x2 + c[2])) * x4 + (c[3] * x2 + c[4])) * x4 + (c[5] * x2 + c[6])
    return sign * x * sin, sign * cos
