"""The int16 potentials of 64 neurons as one Numba value, held in vector registers.

Numba widens small integers to 64 bits, which leaves a plain loop a quarter of the lanes. Nothing here checks bounds.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from rtsnn.memory.bits import WORD

_VECTOR = ir.VectorType(ir.IntType(16), WORD)


class _Block(types.Type):
    pass


_block = _Block("PotentialBlock")


@register_model(_Block)
class _BlockModel(models.PrimitiveModel):
    def __init__(self, manager: Any, block: _Block) -> None:
        super().__init__(manager, block, _VECTOR)


def aligned(size: int) -> np.ndarray:
    """An empty int16 array that starts on a cache line."""
    spare = np.empty(size + 32, np.int16)
    return spare[-spare.ctypes.data % 64 // 2 :][:size]


def _pick(builder: Any, left: Any, right: Any, lanes: Sequence[int]) -> Any:
    return builder.shuffle_vector(left, right, ir.VectorType(ir.IntType(32), len(lanes))(list(lanes)))


def _spread(builder: Any, scalar: Any) -> Any:
    first = builder.insert_element(_VECTOR(ir.Undefined), scalar, ir.IntType(32)(0))
    return _pick(builder, first, first, [0] * WORD)


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), _VECTOR.as_pointer())


@intrinsic
def resting(_: Any) -> Any:
    """A block of zeros."""
    return _block(), lambda *_: _VECTOR(None)


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """The block that starts `offset` elements into a contiguous int16 array."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=2)

    return _block(array, types.int64), emit


@intrinsic
def store(_: Any, array: Any, offset: Any, block: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args), align=2)

    return types.void(array, types.int64, _block), emit


@intrinsic
def charge(_: Any, potentials: Any, weights: Any, leads: Any) -> Any:
    """potentials + weights . leads, where each int16 of those two holds a pair of bytes under 128."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        dot = _dot_avx2 if "+avx2" in context.codegen().magic_tuple()[-1] else _dot
        return builder.add(args[0], dot(builder, args[1], _spread(builder, args[2])))

    return _block(_block, _block, types.int16), emit


def _dot(builder: Any, *pairs: Any) -> Any:
    low = builder.mul(*(builder.and_(pair, _VECTOR(0xFF)) for pair in pairs))
    return builder.add(low, builder.mul(*(builder.lshr(pair, _VECTOR(8)) for pair in pairs)))


def _dot_avx2(builder: Any, *pairs: Any) -> Any:
    """`_dot` in one instruction a register, which LLVM does not find by itself."""
    as_bytes, as_words = ir.VectorType(ir.IntType(8), 32), ir.VectorType(ir.IntType(16), 16)
    kind = ir.FunctionType(as_words, [as_bytes, as_bytes])
    multiply = cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.avx2.pmadd.ub.sw")
    quarters = []
    for start in range(0, WORD, 16):
        registers = (_pick(builder, pair, pair, range(start, start + 16)) for pair in reversed(pairs))
        quarters.append(builder.call(multiply, [builder.bitcast(register, as_bytes) for register in registers]))
    low, high = (_pick(builder, quarters[first], quarters[first + 1], range(32)) for first in (0, 2))
    return _pick(builder, low, high, range(WORD))


@intrinsic
def add_to_even(_: Any, block: Any, amount: Any) -> Any:
    """Add `amount` in every other lane, from the first."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.add(args[0], builder.and_(_spread(builder, args[1]), _VECTOR([-1, 0] * (WORD // 2))))

    return _block(_block, types.int16), emit


@intrinsic
def higher(_: Any, left: Any, right: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.icmp_signed(">", *args), *args)

    return _block(_block, _block), emit


@intrinsic
def highest_below(_: Any, potentials: Any, ceiling: Any) -> Any:
    """The highest potential under `ceiling`, or 0. None may be negative."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kept = builder.select(builder.icmp_signed("<", args[0], _spread(builder, args[1])), args[0], _VECTOR(None))
        kind = ir.FunctionType(_VECTOR.element, [_VECTOR])
        reduce = cgutils.get_or_insert_function(builder.module, kind, f"llvm.vector.reduce.umax.v{WORD}i16")
        return builder.call(reduce, [kept])

    return types.int16(_block, types.int16), emit


@intrinsic
def reaching(_: Any, potentials: Any, threshold: Any) -> Any:
    """A word with a bit set for each potential at or over `threshold`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(builder.icmp_signed(">=", args[0], _spread(builder, args[1])), ir.IntType(WORD))

    return types.uint64(_block, types.int16), emit
