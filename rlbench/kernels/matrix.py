"""The product and the transpose of float32 matrices, for kernels.

Both are written in LLVM's instructions, which takes a fraction of the time that Numba needs for the
same loops. A product keeps a tile of sums in registers. Each sum adds its terms in order, so the
shape of the tiles, which suits the CPU, has no bearing on the bits. Nothing checks bounds.
"""

import itertools
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils

from rlbench.kernels import simd

Pointer = Any  # to an array's element, which a kernel indexes as C would

# How a product stores each sum s. `outputs` are those of an activation, at the result's places.
PLAIN = 0  # s
ADDED = 1  # s, plus what the result held
RECTIFIED = 2  # max(s, 0)
THROUGH_RELU = 3  # s where the output is positive, and else 0
THROUGH_TANH = 4  # s (1 - output²)

# A full tile is six rows of so many vectors: AVX-512 has registers for 24 sums, and AVX2 for 6.
WIDEST = 4 if simd.ROOMY else 1
BLOCK = 8  # the side of the squares that are transposed

_INDEX = ir.IntType(64)
_INT = ir.IntType(32)
_FLOAT = ir.FloatType()
_VECTOR = ir.VectorType(_FLOAT, simd.WIDTH)
_ZEROS = _VECTOR([0.0] * simd.WIDTH)
_FUSE = ("contract",)


class Matrix(NamedTuple):
    """Where a matrix lies in memory. The steps count elements."""

    first: Pointer
    row_step: Any
    column_step: Any


@simd.intrinsic
def pointer(_: Any, array: Any, offset: Any) -> Any:
    """Return a pointer to the element of a contiguous array that lies so far from its first."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        return builder.gep(data, [values[1]])

    return (types.CPointer(array.dtype)(array, types.intp), emit) if array.is_c_contig else None


@simd.intrinsic
def line(_: Any, array: Any, index: Any) -> Any:
    """Return a pointer to a row of a contiguous array with two axes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        parts = context.make_array(array)(context, builder, values[0])
        length = builder.extract_value(parts.shape, 1)
        return builder.gep(parts.data, [builder.mul(values[1], length)])

    return (types.CPointer(array.dtype)(array, types.intp), emit) if array.is_c_contig else None


@simd.intrinsic
def multiply(
    _: Any, left: Any, right: Any, result: Any, sizes: Any, finish: Any, outputs: Any
) -> Any:
    """Store left @ right in `result`, in the way that `finish` names.

    `sizes` are the result's rows, the terms of a sum, and the result's columns. The columns of
    `right` and `result` are adjacent, and are taken in whole vectors.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        parts = [part for value in values[:4] for part in cgutils.unpack_tuple(builder, value)]
        arguments = [*parts, *values[4:]]
        kind = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
        name = f"rlbench.multiply.{WIDEST}"
        function = cgutils.get_or_insert_function(builder.module, kind, name)
        if function.is_declaration:
            function.linkage = "linkonce_odr"  # One copy serves all callers in a kernel.
            function.attributes.add("noinline")
            _Product(function).emit()
        builder.call(function, arguments)

    return types.void(left, right, result, sizes, types.intp, outputs), emit


class _Product:
    """Writes the body of the function behind `multiply`."""

    def __init__(self, function: ir.Function) -> None:
        self.builder = ir.IRBuilder(function.append_basic_block("entry"))
        arguments = function.args
        self.left = Matrix(*arguments[0:3])
        self.right = Matrix(*arguments[3:6])
        self.result = Matrix(*arguments[6:9])
        self.rows, self.terms, self.columns, self.finish, outputs = arguments[9:]
        self.outputs = self.result._replace(first=outputs)

    def emit(self) -> None:
        """Cover the result with bands of tiles, from the largest tiles to the smallest."""
        builder = self.builder
        columns = builder.and_(
            builder.add(self.columns, _INDEX(simd.WIDTH - 1)), _INDEX(-simd.WIDTH)
        )
        top = _INDEX(0)
        # A tile of fewer than four vectors leaves the CPU waiting for its sums.
        for height, widest in ((6, WIDEST), (4, WIDEST), (1, 4)):
            bottom = self._end_of_whole(top, self.rows, height)
            first = _INDEX(0)
            for width in dict.fromkeys((widest, 1)):
                end = self._end_of_whole(first, columns, width * simd.WIDTH)
                with (
                    self._loop(first, end, width * simd.WIDTH) as (column, _),
                    self._loop(top, bottom, height) as (row, _),
                ):
                    self._tile(row, column, height, width)
                first = end
            top = bottom
        builder.ret_void()

    def _tile(self, row: Any, column: Any, height: int, width: int) -> None:
        builder = self.builder
        rows = [builder.add(row, _INDEX(i)) for i in range(height)]
        columns = [builder.add(column, _INDEX(j * simd.WIDTH)) for j in range(width)]
        places = list(itertools.product(rows, columns))
        sums = {place: cgutils.alloca_once_value(builder, _ZEROS) for place in places}

        with self._loop(_INDEX(0), self.terms, 1) as (term, _):
            vectors = {own: self._load(self.right, term, own) for own in columns}
            for own_row in rows:
                factor = self._repeated(own_row, term)
                for own_column, vector in vectors.items():
                    total = sums[own_row, own_column]
                    product = builder.fmul(factor, vector, flags=_FUSE)
                    builder.store(builder.fadd(builder.load(total), product, flags=_FUSE), total)

        done = builder.append_basic_block()
        choice = builder.switch(self.finish, done)
        for finish in (PLAIN, ADDED, RECTIFIED, THROUGH_RELU, THROUGH_TANH):
            block = builder.append_basic_block()
            choice.add_case(_INDEX(finish), block)
            builder.position_at_end(block)
            for place, total in sums.items():
                value = self._finished(finish, builder.load(total), place)
                builder.store(value, self._vector_at(self.result, *place), align=4)
            builder.branch(done)
        builder.position_at_end(done)

    def _finished(self, finish: int, total: Any, place: tuple[Any, Any]) -> Any:
        builder = self.builder
        if finish == PLAIN:
            return total
        if finish == ADDED:
            return builder.fadd(self._load(self.result, *place), total)
        if finish == RECTIFIED:  # A NaN comes through.
            return builder.select(builder.fcmp_ordered(">", _ZEROS, total), _ZEROS, total)
        output = self._load(self.outputs, *place)
        if finish == THROUGH_RELU:
            return builder.select(builder.fcmp_ordered(">", output, _ZEROS), total, _ZEROS)
        square = builder.fmul(output, output, flags=_FUSE)
        return builder.fmul(total, builder.fsub(_VECTOR([1.0] * simd.WIDTH), square, flags=_FUSE))

    def _repeated(self, row: Any, term: Any) -> Any:
        """Return one number of the left matrix, in every element of a vector."""
        builder = self.builder
        first, row_step, column_step = self.left
        offset = builder.add(builder.mul(row, row_step), builder.mul(term, column_step))
        number = builder.load(builder.gep(first, [offset]))
        vector = builder.insert_element(_VECTOR(None), number, _INT(0))
        return _shuffle(builder, vector, vector, [0] * simd.WIDTH)

    def _load(self, matrix: Matrix, row: Any, column: Any) -> Any:
        return self.builder.load(self._vector_at(matrix, row, column), align=4)

    def _vector_at(self, matrix: Matrix, row: Any, column: Any) -> Any:
        builder = self.builder
        offset = builder.add(builder.mul(row, matrix.row_step), column)
        return builder.bitcast(builder.gep(matrix.first, [offset]), _VECTOR.as_pointer())

    def _end_of_whole(self, start: Any, limit: Any, step: int) -> Any:
        """Return how far whole steps lead from `start` without passing `limit`."""
        builder = self.builder
        return builder.sub(limit, builder.urem(builder.sub(limit, start), _INDEX(step)))

    def _loop(self, start: Any, end: Any, step: int) -> Any:
        return cgutils.for_range_slice(self.builder, start, end, _INDEX(step))


@simd.intrinsic
def transpose_block(_: Any, source: Any, rows: Any, target: Any) -> Any:
    """Make the first `BLOCK` columns of as many rows of `source` the rows of `target`.

    `rows` points to their indices. The columns of both matrices are adjacent.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        def address(matrix: Any, row: Any) -> Any:
            first, row_step, _ = cgutils.unpack_tuple(builder, matrix)
            start = builder.gep(first, [builder.mul(row, row_step)])
            return builder.bitcast(start, ir.VectorType(_FLOAT, BLOCK).as_pointer())

        indices = [builder.load(builder.gep(values[1], [_INDEX(i)])) for i in range(BLOCK)]
        vectors = [builder.load(address(values[0], index), align=4) for index in indices]
        # Each stage pairs the vectors that lie a distance apart, with one instruction a vector.
        for distance, orders in _STAGES:
            for upper in (i for i in range(BLOCK) if not i & distance):
                pair = vectors[upper], vectors[upper + distance]
                vectors[upper] = _shuffle(builder, *pair, orders[0])
                vectors[upper + distance] = _shuffle(builder, *pair, orders[1])
        for row, vector in zip((0, 2, 1, 3, 4, 6, 5, 7), vectors, strict=True):
            builder.store(vector, address(values[2], _INDEX(row)), align=4)

    return types.void(source, rows, target), emit


_STAGES = (
    (1, ([0, 8, 1, 9, 4, 12, 5, 13], [2, 10, 3, 11, 6, 14, 7, 15])),
    (2, ([0, 1, 8, 9, 4, 5, 12, 13], [2, 3, 10, 11, 6, 7, 14, 15])),
    (4, ([0, 1, 2, 3, 8, 9, 10, 11], [4, 5, 6, 7, 12, 13, 14, 15])),
)


def _shuffle(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_INT, len(order))(order))
