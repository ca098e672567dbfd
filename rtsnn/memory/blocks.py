"""The int16 potentials of 64 neurons as one Numba value, held in vector registers.

Numba widens small integers to 64 bits, which leaves a plain loop a quarter of the lanes. Nothing here checks bounds.
"""

from typing import Any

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


def _spread(builder: Any, scalar: Any) -> Any:
    first = builder.insert_element(_VECTOR(ir.Undefined), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WORD)(None))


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
def charge(_: Any, potentials: Any, weights: Any, lead: Any) -> Any:
    """potentials + weights * lead."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.add(args[0], builder.mul(args[1], _spread(builder, args[2])))

    return _block(_block, _block, types.int16), emit


@intrinsic
def higher_below(_: Any, best: Any, potentials: Any, ceiling: Any) -> Any:
    """`best`, raised in each lane where the potential is higher but still under `ceiling`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kept = builder.select(builder.icmp_signed("<", args[1], _spread(builder, args[2])), args[1], _VECTOR(None))
        return builder.select(builder.icmp_unsigned(">", kept, args[0]), kept, args[0])

    return _block(_block, _block, types.int16), emit


@intrinsic
def highest(_: Any, potentials: Any) -> Any:
    """The highest of a block of potentials, none of them negative."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(_VECTOR.element, [_VECTOR])
        reduce = cgutils.get_or_insert_function(builder.module, kind, f"llvm.vector.reduce.umax.v{WORD}i16")
        return builder.call(reduce, args)

    return types.int16(_block), emit


@intrinsic
def reaching(_: Any, potentials: Any, threshold: Any) -> Any:
    """A word with a bit set for each potential at or over `threshold`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(builder.icmp_signed(">=", args[0], _spread(builder, args[1])), ir.IntType(WORD))

    return types.uint64(_block, types.int16), emit
