"""A format or a transport is one module and one row."""

import sys
from contextlib import contextmanager, nullcontext
from types import SimpleNamespace

import numpy as np

import rtsnn
from rtsnn.cli.main import main
from rtsnn.io import opening
from rtsnn.stream.block import Block
from tests.streams import Given

SAMPLES = np.random.default_rng(0).normal(size=(300, 1))


def test_a_new_transport_needs_only_its_module_and_its_row(monkeypatch):
    sent = {}

    @contextmanager
    def read(address, options, stop):
        source = Given(map(Block, np.split(SAMPLES, 3)), is_live=True)
        source.sample_rate = 100
        yield source

    module = SimpleNamespace(read=read, write=lambda address, source: nullcontext(sent.setdefault(address, []).append))
    monkeypatch.setitem(sys.modules, "rtsnn.io.live.wire", module)
    monkeypatch.setattr(
        opening, "FORMATS", (*opening.FORMATS, opening.Format({"wire://"}, "live.wire", "read", "write"))
    )
    monkeypatch.setattr("rtsnn.cli.main.unwind_on_signal", lambda: None)
    assert main(["denoise", "wire://raw", "wire://clean/pump.1"]) == 0
    cleaned = np.concatenate([block.samples for block in sent["wire://clean/pump.1"]])
    np.testing.assert_array_equal(cleaned, rtsnn.Denoiser(100).process(SAMPLES))
