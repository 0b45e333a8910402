"""Tasks, and the shared values among their arguments, as the bytes that travel to a worker."""

import io
import pickle
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import xxhash


@dataclass(frozen=True)
class Shared:
    """A value that workers cache under the digest of its pickle."""

    digest: str
    payload: bytes

    @classmethod
    def of(cls, value: Any) -> Self:
        file = io.BytesIO()
        _PlainPickler(file).dump(value)
        payload = file.getvalue()
        return cls(digest_of(payload), payload)


@dataclass(eq=False)
class Task:
    """One call, from when it is submitted until it has a result."""

    label: str
    call: bytes
    shared: list[Shared]
    digest: str = ""  # of the call, if its result is to be remembered
    failures: int = 0
    missed: bool = False  # a worker lacked one of its shared values
    running_since: float | None = None
    result: list[Any] = field(default_factory=list)  # empty until done


class _PlainPickler(pickle.Pickler):
    """Equal values give equal bytes, whichever objects hold them."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, protocol=5)
        self.fast = True  # no memo, whose entries depend on the identity of objects

    def reducer_override(self, value: Any) -> Any:
        """Write a plain array with a quarter of the objects that NumPy uses for it."""
        is_array = type(value) is np.ndarray
        if is_array and value.dtype.kind in "biuf" and value.flags.c_contiguous:
            return np.ndarray, (value.shape, value.dtype.str, pickle.PickleBuffer(value))
        return NotImplemented


class _Pickler(_PlainPickler):
    """Leaves shared values out."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.shared: dict[str, Shared] = {}

    def persistent_id(self, value: Any) -> str | None:
        if type(value) is not Shared:
            return None
        self.shared[value.digest] = value
        return value.digest


def pickled(value: Any) -> tuple[bytes, list[Shared]]:
    """Return a value's pickle, and the shared values that the pickle only names."""
    file = io.BytesIO()
    pickler = _Pickler(file)
    pickler.dump(value)
    return file.getvalue(), list(pickler.shared.values())


def digest_of(payload: bytes) -> str:
    """Return a name for these bytes. A learner's weights pass here every round, so it is fast."""
    return xxhash.xxh3_128_hexdigest(payload)
