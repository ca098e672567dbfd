"""Matrix products with rows of 64 floats, in the widest vectors that the processor has. Nothing here checks bounds.

Each column is summed alone and in order, so the width of the vectors changes no result.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from rtsnn.compiler.lanes import Vector, has_feature, spread

ROW = 64


@intrinsic
def product(_: Any, result: Any, start: Any, factors: Any, rows: Any) -> Any:
    """result = start + factors @ rows, for contiguous float32 arrays.

    `factors` is a vector, or a matrix with an even number of rows. Those go in pairs, which share their loads and give
    the processor eight sums to work on, so that none waits for its last step.
    """
    arrays = result, start, factors, rows
    if not all(
        isinstance(array, types.Array) and (array.dtype, array.layout) == (types.float32, "C") for array in arrays
    ):
        return None
    together = factors.ndim
    lanes = Vector(types.float32, ROW if together == 1 or has_feature("avx512f") else ROW // 2)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        target, first, matrix, table = (
            context.make_array(kind)(context, builder, value) for kind, value in zip(arrays, values, strict=True)
        )
        *height, depth = cgutils.unpack_tuple(builder, matrix.shape)
        index, vector = depth.type, ir.VectorType(ir.FloatType(), lanes.width)

        def at(array: Any, row: Any, column: int) -> Any:
            place = builder.add(builder.mul(row, index(ROW)), index(column))
            return builder.bitcast(builder.gep(array.data, [place]), vector.as_pointer())

        with cgutils.for_range_slice(builder, index(0), height[0] if height else index(1), index(together)) as (top, _):
            outputs = [builder.add(top, index(below)) for below in range(together)]
            for column in range(0, ROW, lanes.width):
                sums = [
                    cgutils.alloca_once_value(builder, builder.load(at(first, row, column), align=4)) for row in outputs
                ]
                with cgutils.for_range(builder, depth) as loop:
                    given = builder.load(at(table, loop.index, column), align=4)
                    for row, summed in zip(outputs, sums, strict=True):
                        factor = builder.load(
                            builder.gep(matrix.data, [builder.add(builder.mul(row, depth), loop.index)])
                        )
                        term = builder.fmul(
                            spread(context, builder, factor, types.float32, lanes), given, flags=["contract"]
                        )
                        builder.store(builder.fadd(builder.load(summed), term, flags=["contract"]), summed)
                for row, summed in zip(outputs, sums, strict=True):
                    builder.store(builder.load(summed), at(target, row, column), align=4)

    return types.none(*arrays), generate
