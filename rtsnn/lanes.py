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

from llvmlite import ir
from numba import types
from numba.core import cgutils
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

from rtsnn.jit import helper
from rtsnn.records import WIDTH

Lanes = Any  # what annotations call a vector; only Numba can check it
Emit = Callable[..., ir.Value]


class _Vector(types.Type):
    def __init__(self, element: types.Type) -> None:
        self.element = element
        super().__init__(f"Lanes({element})")


class _View(types.Type):
    def __init__(self, record: types.Record) -> None:
        self.record = record
        super().__init__(f"LaneView({record})")


_FLOATS, _BITS, _MASK = _Vector(types.float32), _Vector(types.uint32), _Vector(types.boolean)
_INDICES = ir.VectorType(ir.IntType(32), WIDTH)


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(manager.lookup(vector.element).get_value_type(), WIDTH))


register_model(_View)(models.OpaqueModel)


def _spread(context: Any, builder: Any, value: Any, given: types.Type, wanted: _Vector) -> Any:
    if given == wanted:
        return value
    empty = context.get_value_type(wanted)(ir.Undefined)
    first = builder.insert_element(empty, context.cast(builder, value, given, wanted.element), ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, _INDICES([0] * WIDTH))


def _typed(result: types.Type, given: tuple[Any, ...], wanted: tuple[_Vector, ...], emit: Emit) -> Any:
    """An intrinsic's signature and code, with scalar operands spread over the lanes; None if the types do not fit."""
    if not all(have == want or isinstance(have, types.Number) for have, want in zip(given, wanted, strict=True)):
        return None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = zip(values, signature.args, wanted, strict=True)
        return emit(builder, *(_spread(context, builder, *operand) for operand in operands))

    return result(*given), generate


def _unary(operand: _Vector, result: types.Type, emit: Emit) -> Any:
    return intrinsic(lambda _, value: _typed(result, (value,), (operand,), emit))


def _binary(operand: _Vector, result: types.Type, emit: Emit) -> Any:
    return intrinsic(lambda _, left, right: _typed(result, (left, right), (operand, operand), emit))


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

splat = _unary(_FLOATS, _FLOATS, lambda builder, value: value)
absolute = _unary(_FLOATS, _FLOATS, _llvm("fabs"))
sqrt = _unary(_FLOATS, _FLOATS, _llvm("sqrt"))
total = _unary(_FLOATS, types.float32, _reduce(ir.IRBuilder.fadd))
largest = _unary(_FLOATS, types.float32, _reduce(_choose(">")))
to_floats = _unary(_BITS, _FLOATS, lambda builder, value: builder.sitofp(value, _FLOAT_VECTOR))
# Where the first operand is NaN, these give the second.
maximum = _binary(_FLOATS, _FLOATS, _choose(">"))
minimum = _binary(_FLOATS, _FLOATS, _choose("<"))


@helper
def clip(values: Lanes, low: Lanes, high: Lanes) -> Lanes:
    """Bound each lane; NaN becomes `low`."""
    return minimum(maximum(values, low), high)


_floor = _unary(_FLOATS, _FLOATS, _llvm("floor"))
_bits_of = _unary(_FLOATS, _FLOATS, lambda builder, x: builder.sitofp(builder.bitcast(x, _INDICES), _FLOAT_VECTOR))
_from_bits = _unary(_FLOATS, _FLOATS, lambda builder, x: builder.bitcast(builder.fptosi(x, _INDICES), _FLOAT_VECTOR))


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


@intrinsic
def where(_: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    return _typed(_FLOATS, (mask, chosen, otherwise), (_MASK, _FLOATS, _FLOATS), ir.IRBuilder.select)


def _define(operand: _Vector, result: _Vector, emit: Emit, *operators: Any) -> None:
    operation = _binary(operand, result, emit)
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


def _element(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return _pointer(builder, data, values[1], ir.VectorType(context.get_value_type(signature.args[0].dtype), WIDTH))


def _is_flat(array: Any) -> bool:
    return isinstance(array, types.Array) and array.dtype in (types.float32, types.float64) and array.layout == "C"


@intrinsic
def load(_: Any, array: Any, start: Any) -> Any:
    """The eight values from `array.flat[start]` on, as float32."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.fptrunc(builder.load(_element(context, builder, signature, values), align=4), _FLOAT_VECTOR)

    return (_FLOATS(array, types.intp), generate) if _is_flat(array) else None


@intrinsic
def store(_: Any, array: Any, start: Any, vector: Any) -> Any:
    """Write eight values from `array.flat[start]` on."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        wanted = ir.VectorType(context.get_value_type(array.dtype), WIDTH)
        builder.store(builder.fpext(values[2], wanted), _element(context, builder, signature, values), align=4)

    return (types.none(array, types.intp, _FLOATS), generate) if _is_flat(array) else None


@intrinsic
def lanes(_: Any, fields: Any) -> Any:
    """View a record so that its `FLOATS` and `BITS` fields are read and assigned as vectors."""
    return _View(fields)(fields), lambda context, builder, _, values: builder.bitcast(values[0], cgutils.voidptr_t)


def _field_type(view: _View, name: str) -> _Vector:
    return _Vector(view.record.typeof(name).dtype)


def _field(context: Any, builder: Any, view: _View, base: Any, name: str) -> Any:
    offset = cgutils.intp_t(view.record.offset(name))
    return _pointer(builder, base, offset, context.get_value_type(_field_type(view, name)))


@infer_getattr
class _Fields(AttributeTemplate):
    key = _View

    def generic_resolve(self, view: _View, name: str) -> _Vector:
        return _field_type(view, name)


@lower_getattr_generic(_View)
def _read_field(context: Any, builder: Any, view: _View, base: Any, name: str) -> Any:
    return builder.load(_field(context, builder, view, base, name), align=4)


@lower_setattr_generic(_View)
def _write_field(context: Any, builder: Any, signature: Any, values: Any, name: str) -> None:
    builder.store(values[1], _field(context, builder, signature.args[0], values[0], name), align=4)
