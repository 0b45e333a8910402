"""From a staged function to machine code, through a cache that is keyed by its instructions."""

import functools
import hashlib
import re
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from llvmlite import binding
from numpy.typing import DTypeLike

from rlbench.kernels import jit
from rlbench.kernels.calls import Call
from rlbench.kernels.simd import WIDTH
from rlbench.kernels.staged.code import current, writing
from rlbench.kernels.staged.control import Integers, Memory, kind_of, loop
from rlbench.kernels.staged.values import Index
from rlbench.system import atomic

ENTRY = "staged"


class Function:
    """Machine code that takes a count and some arrays."""

    def __init__(self, code: bytes, dtypes: list[np.dtype]) -> None:
        self._dtypes = dtypes
        self._engine = binding.create_mcjit_compiler(binding.parse_assembly(""), _target())
        self._engine.add_object_file(binding.ObjectFileRef.from_data(code))
        self._engine.finalize_object()
        self._address = self._engine.get_function_address(ENTRY)

    def bind(self, *arrays: np.ndarray) -> Call:
        """Return the call with these arrays."""
        return Call(self._address, self._table(arrays), (self, arrays))

    def _table(self, arrays: Sequence[np.ndarray]) -> list[int]:
        for array, dtype in zip(arrays, self._dtypes, strict=True):
            if array.dtype != dtype or not array.flags.c_contiguous:
                raise TypeError(f"A staged function wants a contiguous array of {dtype}.")
        return [array.ctypes.data for array in arrays]


class Stages:
    """Functions that run in turn on the same arrays, of which each takes the first few.

    Several small functions compile sooner than one large one, and each is cached on its own.
    """

    def __init__(self, functions: Sequence[Function]) -> None:
        self._functions = functions
        self._widest = max(functions, key=lambda function: len(function._dtypes))
        with writing(WIDTH) as code:
            for place in range(len(functions)):
                index = len(self._widest._dtypes) + place  # Their addresses follow the arrays'.
                entry = code.value(f"getelementptr ptr, ptr %table, i64 {index}")
                function = code.value(f"load ptr, ptr {entry}")
                code.do(f"call void {function}(ptr %table, i64 %count)")
        self._runner = Function(_cached(code.module(ENTRY)), [])

    def bind(self, *arrays: np.ndarray) -> Call:
        """Return the call with these arrays."""
        words = self._widest._table(arrays) + [function._address for function in self._functions]
        return Call(self._runner._address, words, (self, arrays))


def build(function: Callable[..., None], *dtypes: DTypeLike, narrow: bool = False) -> Function:
    """Compile a function of an `Index`, and of a `Memory`, or for int64 `Integers`, of each type.

    On a CPU whose registers hold less than a pack, a `narrow` function runs on each half of the
    lanes in turn. That suits long code with branches: it spills less, and can skip more.
    """
    width = WIDTH // 2 if narrow and "+avx512f" not in _cpu()[1] else WIDTH
    with writing(width) as code:
        for part in loop(WIDTH // width):
            code.first_lane = (part * width).name
            function(Index("%count"), *map(_argument, range(len(dtypes)), dtypes))
    return Function(_cached(code.module(ENTRY)), [np.dtype(dtype) for dtype in dtypes])


def _argument(place: int, dtype: DTypeLike) -> Memory | Integers:
    """Return the lanes that are being worked on, of the array at this place in the table."""
    code = current()
    size = np.dtype(dtype).itemsize
    entry = code.value(f"getelementptr ptr, ptr %table, i64 {place}")
    array = code.value(f"load ptr, ptr {entry}")
    if np.dtype(dtype) == np.int64:
        return Integers(array)
    lanes = code.value(f"getelementptr [{size} x i8], ptr {array}, i64 {code.first_lane}")
    return Memory(lanes, kind_of(dtype), f"[{size * WIDTH} x i8]")


def _cached(text: str) -> bytes:
    """Return a module's object file, which is compiled only if no process has done so before."""
    folder = jit.cache_folder("staged")
    if folder is None:
        return _compiled(text)
    recipe = repr((binding.llvm_version_info, _cpu(), Path(__file__).read_bytes(), text))
    path = Path(folder, f"{hashlib.sha256(recipe.encode()).hexdigest()[:32]}.o")
    if not path.exists():
        own = path.with_name(uuid.uuid4().hex)  # Several workers may be compiling it at once.
        atomic.write(own, _compiled(text))
        own.replace(path)
    return path.read_bytes()


def _compiled(text: str) -> bytes:
    target = _target()
    module = binding.parse_assembly(text)
    module.triple = target.triple
    module.data_layout = str(target.target_data)
    module.verify()
    options = binding.PipelineTuningOptions(speed_level=1)
    options.loop_vectorization = False  # Staged code says itself what is a vector.
    passes = binding.create_pass_builder(target, options)
    passes.getModulePassManager().run(module, passes)
    if "+avx512f" not in _cpu()[1]:
        module = binding.parse_assembly(_without_masked_stores(str(module)))
    code: bytes = target.emit_object(module)
    return code


def _without_masked_stores(text: str) -> str:
    """Keep LLVM from storing a `select` under a mask, which takes AMD's CPUs many times as long."""
    selected = set(re.findall(r"(%\S+) = select <", text))

    def guarded(store: re.Match[str]) -> str:
        return store[0].replace("store", "store volatile", store[1] in selected)

    return re.sub(r"store <[^>]*> (%[^\s,]+)", guarded, text)


def _target() -> Any:
    """Return a new description of this CPU, since an engine takes over the one that it is given."""
    name, features = _cpu()
    host = binding.Target.from_triple(binding.get_process_triple())
    return host.create_target_machine(name, features, opt=2, reloc="pic", codemodel="small")


@functools.cache
def _cpu() -> tuple[str, str]:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    return binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten()
