import msgpack
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis.extra import numpy as arrays

from rtsnn.protocol.arrays import Array
from rtsnn.protocol.codec import MALFORMED, Codec, encode, salvage_id
from rtsnn.protocol.streams import Chunk

TYPES = arrays.floating_dtypes(sizes=(32, 64)) | arrays.integer_dtypes(sizes=(16, 32))


@settings(derandomize=True, deadline=None)
@given(arrays.arrays(TYPES, arrays.array_shapes(max_dims=2, min_side=0)))
def test_any_array_crosses_the_wire_unchanged(values):
    received = Codec().decode_request(encode(Chunk(samples=Array.pack(values.T)))).samples.unpack()
    np.testing.assert_array_equal(received, values.T)
    assert received.dtype == values.dtype.newbyteorder("<")


def test_deep_nesting_is_malformed():
    nested = b"\x82" + msgpack.packb("x") + b"\x91" * 100_000 + b"\x00" + msgpack.packb("op") + msgpack.packb("ping")
    with pytest.raises(MALFORMED):
        Codec().decode_request(nested)
    assert salvage_id(nested) == 0
