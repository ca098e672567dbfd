"""The one loop that joins a source, its processors and its sinks."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from threading import Event

from rtsnn.printing import plural
from rtsnn.stream.block import Block, Sink, Source
from rtsnn.stream.processor import Processor


def run_stream(source: Source, processors: Sequence[Processor], sinks: Sequence[Sink], tap: Sink | None = None) -> None:
    """Run until the source ends. `tap` sees each block as it was read."""
    blocks = source.blocks()
    with ExitStack() as stack:
        if source.is_long:  # read the next block and write the last on other cores
            sinks = [stack.enter_context(_writing_behind(sink)) for sink in sinks]
            blocks = blocks if source.is_live else _read_ahead(blocks, stack.enter_context(ThreadPoolExecutor(1)))
        blocks = _tapped(blocks, tap) if tap else blocks
        for processor in processors:
            blocks = _salvaging(processor, blocks, source.stop) if source.is_live else _through(processor, blocks)
        for block in blocks:
            for sink in sinks:
                sink(block)


def _tapped(blocks: Iterator[Block], tap: Sink) -> Iterator[Block]:
    for block in blocks:
        yield block
        tap(block)


def _through(processor: Processor, blocks: Iterator[Block]) -> Iterator[Block]:
    for block in blocks:
        yield from processor.push(block)
    yield from processor.finish()


def _salvaging(processor: Processor, blocks: Iterator[Block], stop: Event | None) -> Iterator[Block]:
    """Whatever fails, the frames that were read still come out: processed if that can be, or else as they came."""
    faults: list[Exception] = []

    def until_fault() -> Iterator[Block]:
        try:
            yield from blocks
        except Exception as fault:
            faults.append(fault)

    incoming = until_fault()
    try:
        yield from _through(processor, incoming)
    except (Exception, KeyboardInterrupt, SystemExit) as fault:
        held = processor.abandon()
        if stop:  # more may have come while the processor was waited for
            stop.set()
            held += incoming
        yield from held
        if frames := sum(len(block.samples) for block in held):
            fault.add_note(f"the last {plural(frames, 'frame')} went out as they came in")
        raise
    if faults:
        raise faults[0]


def _read_ahead(blocks: Iterator[Block], worker: ThreadPoolExecutor) -> Iterator[Block]:
    reading = worker.submit(next, blocks, None)
    while (block := reading.result()) is not None:
        reading = worker.submit(next, blocks, None)
        yield block


@contextmanager
def _writing_behind(sink: Sink) -> Iterator[Sink]:
    worker = ThreadPoolExecutor(1)
    writing = worker.submit(lambda: None)

    def hand_over(block: Block) -> None:
        nonlocal writing
        writing.result()
        writing = worker.submit(sink, block)

    with worker:
        yield hand_over
        writing.result()
