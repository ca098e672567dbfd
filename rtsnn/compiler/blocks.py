"""The int16 potentials of 64 neurons as one Numba value, held in vector registers.

Numba widens small integers to 64 bits, which leaves a plain loop a quarter of the lanes. Nothing here checks bounds.
"""

from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from rtsnn.compiler.bits import WORD
from rtsnn.compiler.lanes import Vector, address, binary, has_feature, typed

_BLOCK, _VECTOR = Vector(types.int16, WORD), ir.VectorType(ir.IntType(16), WORD)


@intrinsic
def resting(_: Any) -> Any:
    """A block of zeros."""
    return _BLOCK(), lambda *_: _VECTOR(None)


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """The block that starts `offset` elements into a contiguous int16 array."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(address(context, builder, signature, values, WORD), align=2)

    return _BLOCK(array, types.int64), generate


@intrinsic
def store(_: Any, array: Any, offset: Any, block: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], address(context, builder, signature, values, WORD), align=2)

    return types.void(array, types.int64, _BLOCK), generate


@intrinsic
def charge(_: Any, potentials: Any, weights: Any, leads: Any) -> Any:
    """potentials + weights . leads, where each int16 of those two holds a pair of bytes under 128."""
    dot = _dot_avx2 if has_feature("avx2") else _dot

    def emit(builder: Any, sums: Any, *pairs: Any) -> Any:
        return builder.add(sums, dot(builder, *pairs))

    return typed(_BLOCK, (potentials, weights, leads), (_BLOCK,) * 3, emit)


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


def _pick(builder: Any, left: Any, right: Any, lanes: Sequence[int]) -> Any:
    return builder.shuffle_vector(left, right, ir.VectorType(ir.IntType(32), len(lanes))(list(lanes)))


def _add_to_even(builder: Any, block: Any, amount: Any) -> Any:
    """Add `amount` in every other lane, from the first."""
    return builder.add(block, builder.and_(amount, _VECTOR([-1, 0] * (WORD // 2))))


def _higher(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.icmp_signed(">", left, right), left, right)


def _highest_below(builder: Any, potentials: Any, ceiling: Any) -> Any:
    """The highest potential under `ceiling`, or 0. None may be negative."""
    kept = builder.select(builder.icmp_signed("<", potentials, ceiling), potentials, _VECTOR(None))
    kind = ir.FunctionType(_VECTOR.element, [_VECTOR])
    reduce = cgutils.get_or_insert_function(builder.module, kind, f"llvm.vector.reduce.umax.v{WORD}i16")
    return builder.call(reduce, [kept])


def _reaching(builder: Any, potentials: Any, threshold: Any) -> Any:
    """A word with a bit set for each potential at or over `threshold`."""
    return builder.bitcast(builder.icmp_signed(">=", potentials, threshold), ir.IntType(WORD))


add_to_even = binary(_BLOCK, _BLOCK, _add_to_even)
higher = binary(_BLOCK, _BLOCK, _higher)
highest_below = binary(_BLOCK, types.int16, _highest_below)
reaching = binary(_BLOCK, types.uint64, _reaching)
