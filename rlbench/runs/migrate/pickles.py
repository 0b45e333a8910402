"""Reading the pickles in checkpoints of format 1 as plain data.

A pickle can call whatever it names. Here every name gives a new stand-in class, which only keeps
what it is handed, so no library's code runs and no library's version matters.
"""

import io
import pickle
from typing import Any

import numpy as np


class StandIn:
    """An object with the attributes of a pickled one, and none of its behaviour."""

    arguments: tuple[Any, ...]  # of the call that would have made it
    pickled_state: Any

    def __new__(cls, *arguments: Any) -> Any:
        made = super().__new__(cls)
        made.arguments = arguments
        return made

    def __setstate__(self, state: Any) -> None:
        if isinstance(state, dict):
            vars(self).update(state)
        self.pickled_state = state

    # The items of a library's own kinds of dict and list are not needed.

    def __setitem__(self, key: Any, value: Any) -> None:
        pass

    def extend(self, items: Any) -> None:
        pass


class _Array(StandIn):
    """Becomes a contiguous array."""

    def __new__(cls, data: bytes, dtype: StandIn, shape: tuple[int, ...], order: Any) -> Any:
        return _numbers(data, dtype).reshape(shape, order=order)


class _Scalar(StandIn):
    """Becomes one of NumPy's numbers."""

    def __new__(cls, dtype: StandIn, data: bytes) -> Any:
        return _numbers(data, dtype)[0]


class _StridedArray(StandIn):
    """An array that was not contiguous. Its numbers come later, as its state."""

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        _, shape, stored_type, fortran, data = self.pickled_state
        return _numbers(data, stored_type).reshape(shape, order="F" if fortran else "C")


class _Reader(pickle.Unpickler):
    """Imports nothing."""

    def find_class(self, module: str, name: str) -> type:
        arrays = {"_frombuffer": _Array, "scalar": _Scalar, "_reconstruct": _StridedArray}
        return type(name, (arrays.get(name, StandIn),), {})


def read(pickled: bytes) -> Any:
    """Return a pickle's plain values and arrays as they were, and all else as stand-ins."""
    return _Reader(io.BytesIO(pickled)).load()


def _numbers(data: bytes, dtype: StandIn) -> np.ndarray:
    code = dtype.arguments[0]
    byte_order = dtype.pickled_state[1]
    return np.frombuffer(data, np.dtype(byte_order + code)).copy()
