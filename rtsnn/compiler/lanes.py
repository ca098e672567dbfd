"""Eight numbers in one vector register, as a Numba type.

LLVM's own vectoriser gives up on loops over a few dozen nodes, and reorders sums differently on each CPU. With
`Lanes`, every operation is a packed instruction and the order of a sum is fixed. State lives in NumPy records:

    NODES = record("v rate")                                # eight nodes a record
    node = lanes(nodes[block])                              # inside a kernel
    node.v += node.rate * (x - node.v)                      # scalars are broadcast

Nothing here checks bounds, and nothing here runs outside a kernel.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    infer_getattr,
    intrinsic,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    overload,
    register_model,
)

from rtsnn.compiler.kernel import helper
from rtsnn.compiler.records import WIDTH

Lanes = Any  # what annotations call a vector; only Numba can check it
Emit = Callable[..., ir.Value]


class Vector(types.Type):
    def __init__(self, element: types.Type, width: int = WIDTH) -> None:
        self.element, self.width = element, width
        super().__init__(f"Lanes({element}, {width})")


class _View(types.Type):
    def __init__(self, record: types.Record) -> None:
        self.record = record
        super().__init__(f"LaneView({record})")


_FLOATS, _BITS, _MASK = Vector(types.float32), Vector(types.uint32), Vector(types.boolean)
_INDICES = ir.VectorType(ir.IntType(32), WIDTH)


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(manager.lookup(vector.element).get_value_type(), vector.width))


register_model(_View)(models.OpaqueModel)


def has_feature(name: str) -> bool:
    """Whether the processor that is compiled for has this extension."""
    return f"+{name}" in cpu_target.target_context.codegen().magic_tuple()[-1].split(",")


def spread(context: Any, builder: Any, value: Any, given: types.Type, wanted: Vector) -> Any:
    if given == wanted:
        return value
    empty = context.get_value_type(wanted)(ir.Undefined)
    first = builder.insert_element(empty, context.cast(builder, value, given, wanted.element), ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(ir.IntType(32), wanted.width)(None))


def typed(result: types.Type, given: tuple[Any, ...], wanted: tuple[Vector, ...], emit: Emit) -> Any:
    """An intrinsic's signature and code, with scalar operands spread over the lanes; None if the types do not fit."""
    if not all(have == want or isinstance(have, types.Number) for have, want in zip(given, wanted, strict=True)):
        return None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = zip(values, signature.args, wanted, strict=True)
        return emit(builder, *(spread(context, builder, *operand) for operand in operands))

    return result(*given), generate


def unary(operand: Vector, result: types.Type, emit: Emit) -> Any:
    return intrinsic(lambda _, value: typed(result, (value,), (operand,), emit))


def binary(operand: Vector, result: types.Type, emit: Emit) -> Any:
    return intrinsic(lambda _, left, right: typed(result, (left, right), (operand, operand), emit))


def _llvm(name: str) -> Emit:
    def emit(builder: Any, value: Any) -> Any:
        kind = ir.FunctionType(value.type, [value.type])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f32"), [value])

    return emit


def _arithmetic(name: str) -> Emit:
    return lambda builder, left, right: getattr(builder, name)(left, right, flags=["contract"])


def _compare(symbol: str) -> Emit:
    return lambda builder, left, right: builder.fcmp_ordered(symbol, left, right)


def _choose(symbol: str) -> Emit:
    return lambda builder, left, right: builder.select(builder.fcmp_ordered(symbol, left, right), left, right)


def _reduce(combine: Emit) -> Emit:
    def emit(builder: Any, value: Any) -> Any:
        for distance in (4, 2, 1):
            partners = _INDICES([lane ^ distance for lane in range(WIDTH)])
            value = combine(builder, value, builder.shuffle_vector(value, value, partners))
        return builder.extract_element(value, ir.IntType(32)(0))

    return emit


_FLOAT_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)

splat = unary(_FLOATS, _FLOATS, lambda builder, value: value)
absolute = unary(_FLOATS, _FLOATS, _llvm("fabs"))
sqrt = unary(_FLOATS, _FLOATS, _llvm("sqrt"))
total = unary(_FLOATS, types.float32, _reduce(ir.IRBuilder.fadd))
largest = unary(_FLOATS, types.float32, _reduce(_choose(">")))
to_floats = unary(_BITS, _FLOATS, lambda builder, value: builder.sitofp(value, _FLOAT_VECTOR))
# Where the first operand is NaN, these give the second.
maximum = binary(_FLOATS, _FLOATS, _choose(">"))
minimum = binary(_FLOATS, _FLOATS, _choose("<"))


@helper
def clip(values: Lanes, low: Lanes, high: Lanes) -> Lanes:
    """Bound each lane; NaN becomes `low`."""
    return minimum(maximum(values, low), high)


_floor = unary(_FLOATS, _FLOATS, _llvm("floor"))
_bits_of = unary(_FLOATS, _FLOATS, lambda builder, x: builder.sitofp(builder.bitcast(x, _INDICES), _FLOAT_VECTOR))
_from_bits = unary(_FLOATS, _FLOATS, lambda builder, x: builder.bitcast(builder.fptosi(x, _INDICES), _FLOAT_VECTOR))


@helper
def rough_log2(values: Lanes) -> Lanes:
    """Within 0.01, for positive values: a float's bits are its logarithm but for a bow, which a parabola mends."""
    straight = _bits_of(values) * 2.0**-23 - 127
    fraction = straight - _floor(straight)
    return straight + 0.3466 * fraction * (1 - fraction)


@helper
def rough_exp2(powers: Lanes) -> Lanes:
    """Within 0.4%, by the reverse of `rough_log2`. Powers are bounded to 40 either way."""
    powers = clip(powers, -40, 40)
    fraction = powers - _floor(powers)
    return _from_bits((powers + 127 - 0.34 * fraction * (1 - fraction)) * 2.0**23)


_as_bits = unary(_FLOATS, _BITS, lambda builder, values: builder.bitcast(values, _INDICES))
_as_floats = unary(_BITS, _FLOATS, lambda builder, bits: builder.bitcast(bits, _FLOAT_VECTOR))
_ONE_BITS, _ROOT_HALF_BITS = 0x3F800000, 0x3F3504F3


@helper
def log(values: Lanes) -> Lanes:
    """Nearly to the last bit, for positive values: whole octaves from the exponent, and the rest by a series."""
    bits = _as_bits(values) + (_ONE_BITS - _ROOT_HALF_BITS)
    rest = _as_floats((bits & 0x7FFFFF) + _ROOT_HALF_BITS)
    ratio = (rest - 1) / (rest + 1)
    square = ratio * ratio
    series = ratio * (2 + square * (2 / 3 + square * (2 / 5 + square * (2 / 7))))
    return (to_floats(bits >> 23) - 127) * np.log(2) + series


@intrinsic
def where(_: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    return typed(_FLOATS, (mask, chosen, otherwise), (_MASK, _FLOATS, _FLOATS), ir.IRBuilder.select)


@intrinsic
def gather(_: Any, *scalars: Any) -> Any:
    """Eight numbers as one vector. Storing them one by one and loading that would stall the processor."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = _FLOAT_VECTOR(ir.Undefined)
        for lane, (value, given) in enumerate(zip(cgutils.unpack_tuple(builder, values[0]), scalars, strict=True)):
            vector = builder.insert_element(
                vector, context.cast(builder, value, given, types.float32), ir.IntType(32)(lane)
            )
        return vector

    return (_FLOATS(types.StarArgTuple.from_types(scalars)), generate) if len(scalars) == WIDTH else None


def _define(operand: Vector, result: Vector, emit: Emit, *operators: Any) -> None:
    operation = binary(operand, result, emit)
    for symbol in operators:
        overload(symbol)(lambda a, b: (lambda a, b: operation(a, b)) if operand in (a, b) else None)


_define(_FLOATS, _FLOATS, _arithmetic("fadd"), operator.add, operator.iadd)
_define(_FLOATS, _FLOATS, _arithmetic("fsub"), operator.sub, operator.isub)
_define(_FLOATS, _FLOATS, _arithmetic("fmul"), operator.mul, operator.imul)
_define(_FLOATS, _FLOATS, _arithmetic("fdiv"), operator.truediv, operator.itruediv)
_define(_FLOATS, _MASK, _compare("<"), operator.lt)
_define(_FLOATS, _MASK, _compare(">"), operator.gt)
_define(_BITS, _BITS, ir.IRBuilder.add, operator.add)
_define(_BITS, _BITS, ir.IRBuilder.and_, operator.and_)
_define(_BITS, _BITS, ir.IRBuilder.xor, operator.xor, operator.ixor)
_define(_BITS, _BITS, ir.IRBuilder.shl, operator.lshift)
_define(_BITS, _BITS, ir.IRBuilder.lshr, operator.rshift)


def _pointer(builder: Any, base: Any, offset: Any, vector: Any) -> Any:
    return builder.bitcast(builder.gep(base, [offset]), vector.as_pointer())


def address(context: Any, builder: Any, signature: Any, values: Any, width: int = WIDTH) -> Any:
    """Where the vector is, for an intrinsic whose first arguments are a contiguous array and an offset into it."""
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return _pointer(builder, data, values[1], ir.VectorType(context.get_value_type(signature.args[0].dtype), width))


def _is_flat(array: Any) -> bool:
    return isinstance(array, types.Array) and array.dtype in (types.float32, types.float64) and array.layout == "C"


@intrinsic
def load(_: Any, array: Any, start: Any) -> Any:
    """The eight values from `array.flat[start]` on, as float32."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.fptrunc(builder.load(address(context, builder, signature, values), align=4), _FLOAT_VECTOR)

    return (_FLOATS(array, types.intp), generate) if _is_flat(array) else None


@intrinsic
def load_scaled(_: Any, row: Any, start: Any, gain: Any) -> Any:
    """`row[start : start + 8] * gain`, with zeros past its end. The gain brings float64 within float32's range."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def filled(value: Any, element: types.Type) -> Any:
            return spread(context, builder, value, element, Vector(element))

        left = builder.sub(context.make_array(row)(context, builder, values[0]).nitems, values[1])
        source, gains = address(context, builder, signature, values), filled(values[2], types.float64)
        loaded = cgutils.alloca_once(builder, gains.type)
        with builder.if_else(builder.icmp_signed(">=", left, left.type(WIDTH)), likely=True) as (whole, partial):
            with whole:
                builder.store(builder.load(source, align=8), loaded)
            with partial:
                places = ir.VectorType(left.type, WIDTH)(list(range(WIDTH)))
                inside = builder.icmp_signed("<", places, filled(left, types.intp))
                operands = source, ir.IntType(32)(8), inside, gains.type(None)
                kind = ir.FunctionType(gains.type, [operand.type for operand in operands])
                masked = cgutils.get_or_insert_function(builder.module, kind, f"llvm.masked.load.v{WIDTH}f64.p0")
                builder.store(builder.call(masked, operands), loaded)
        return builder.fptrunc(builder.fmul(builder.load(loaded), gains), _FLOAT_VECTOR)

    return (_FLOATS(row, types.intp, types.float64), generate) if _is_flat(row) and row.dtype.bitwidth == 64 else None


@intrinsic
def store(_: Any, array: Any, start: Any, vector: Any) -> Any:
    """Write eight values from `array.flat[start]` on."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        wanted = ir.VectorType(context.get_value_type(array.dtype), WIDTH)
        builder.store(builder.fpext(values[2], wanted), address(context, builder, signature, values), align=4)

    return (types.none(array, types.intp, _FLOATS), generate) if _is_flat(array) else None


@intrinsic
def lanes(_: Any, fields: Any) -> Any:
    """View a record so that its `FLOATS` and `BITS` fields are read and assigned as vectors."""
    return _View(fields)(fields), lambda context, builder, _, values: builder.bitcast(values[0], cgutils.voidptr_t)


def _field_type(view: _View, name: str) -> Vector:
    return Vector(view.record.typeof(name).dtype)


def _field(context: Any, builder: Any, view: _View, base: Any, name: str) -> Any:
    offset = cgutils.intp_t(view.record.offset(name))
    return _pointer(builder, base, offset, context.get_value_type(_field_type(view, name)))


@infer_getattr
class _Fields(AttributeTemplate):
    key = _View

    def generic_resolve(self, view: _View, name: str) -> Vector:
        return _field_type(view, name)


@lower_getattr_generic(_View)
def _read_field(context: Any, builder: Any, view: _View, base: Any, name: str) -> Any:
    return builder.load(_field(context, builder, view, base, name), align=4)


@lower_setattr_generic(_View)
def _write_field(context: Any, builder: Any, signature: Any, values: Any, name: str) -> None:
    builder.store(values[1], _field(context, builder, signature.args[0], values[0], name), align=4)
