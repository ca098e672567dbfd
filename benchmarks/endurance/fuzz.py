"""Damaged messages, checkpoints and model files, sent to real daemons under a memory cap, beside an honest client."""

import argparse
import hashlib
import sys
import time
from collections import Counter, defaultdict
from contextlib import ExitStack
from random import Random
from typing import Any

import msgpack
import numpy as np
import psutil

from benchmarks.endurance.mutations import bomb, damage_bytes, damage_value
from benchmarks.report import heading, row
from rtsnn import Classifier, Denoiser, RemoteClassifier, RemoteDenoiser
from rtsnn.protocol.messages import Limits
from rtsnn.settings import PRESETS
from tests.daemons import Daemon
from tests.raw import Raw, array, chunk, noise, opening

MEMORY_CAP = 2**30
CAPPED = {"prefix": ["prlimit", f"--data={MEMORY_CAP}"], "env": {"OPENBLAS_NUM_THREADS": "1"}}
CONFIG = "workers = 2\nlimits.memory_bytes = 200_000_000"
ANSWER_S = 20
RATE = 16_000
MODEL_HEAD, MODEL_BODY = 12, 44  # where a model file's checksum starts and ends


class Fuzzer:
    """Each `send_` method sends one bad thing, and returns the daemon's reply to it."""

    def __init__(self, seed: int, stack: ExitStack) -> None:
        self.random = Random(seed)
        self.denoiser = stack.enter_context(Daemon("denoiser", config=CONFIG, **CAPPED))
        self.classifier = stack.enter_context(Daemon("classifier", config=CONFIG, **CAPPED))
        self._streams = stack.enter_context(Raw(self.denoiser.endpoint, ANSWER_S))
        self._queries = stack.enter_context(Raw(self.classifier.endpoint, ANSWER_S))
        self._openings = [self._checkpointed(preset) for preset in PRESETS]
        self.model_path = self.classifier.folder / "rtsnn/model.rtsnn"
        images = np.random.default_rng(0).integers(256, size=(6, 28, 28), dtype=np.uint8)
        lessons = [("standard", images), ("standard", noise(6, 5)), ("patent", images)]
        self._models = [self._saved(*lesson) for lesson in lessons]
        self._examples = self.load_sound_model()

    def send_stream_message(self) -> dict[str, Any]:
        saved = self.random.choice(self._openings)
        self._streams.ask(saved)
        step = {"stream": saved["stream"], "seq": 1, "checkpoint": True, "strength": 0.5}
        message = self.random.choice(
            [
                opening(settings=saved["settings"], name="a"),
                opening(
                    settings={"sample_rate": 100, "preset": "paper", "nodes": 2, "noise": [0, 1], "stimulated": [0]}
                ),
                opening(
                    settings={"sample_rate": 500, "mains_hz": 50, "lookahead_s": 0.1, "bandwidth_hz": 40, "window_s": 1}
                ),
                chunk(saved["stream"], 1, noise(40, 2), timestamp=1.5, dropped=3) | step,
                chunk(saved["stream"], 1, noise(40, 2), timestamp=array(np.arange(40.0))),
                {"op": self.random.choice(["flush", "reset", "inspect"])} | step,
                {"op": "subscribe", "name": "unsent"},
                {"op": "hello", "version": 1},
            ]
        )
        reply = self._streams.ask(self._damage(message | {"id": 1}))
        if reply["op"] == "opened":  # settings that pass must also run
            self._exercise(message["stream"], reply["seq"])
        return reply

    def send_checkpoint(self) -> dict[str, Any]:
        saved = self.random.choice(self._openings)
        reply = self._streams.ask(saved | {"checkpoint": damage_value(saved["checkpoint"], self.random)})
        if reply["op"] == "opened":
            self._exercise(saved["stream"], reply["seq"])
        return reply

    def send_classifier_message(self) -> dict[str, Any]:
        return self._queries.ask(self._damage(self.random.choice(self._classifier_messages())))

    def send_model_file(self) -> dict[str, Any]:
        """Most get a true checksum, or the checks behind it would never be reached."""
        content, self._examples = self.random.choice(self._models)
        head, body = content[:MODEL_HEAD], content[MODEL_BODY:]
        if self.random.random() < 0.2:
            content = damage_bytes(content, self.random)
        else:
            body = msgpack.packb(damage_value(msgpack.unpackb(body), self.random))
            content = head + hashlib.sha256(body).digest() + body
        self.model_path.write_bytes(content)
        reply = self._queries.ask({"op": "reload"})
        if reply["op"] != "refused":
            for message in self._classifier_messages():
                self._queries.ask(message)
        self._examples = self.load_sound_model()
        return reply

    def send_oversize(self) -> dict[str, Any]:
        """ZeroMQ hangs up on it; the same socket must then be able to connect again and be served."""
        with Raw(self.random.choice([self.denoiser, self.classifier]).endpoint, reconnect_ivl=1) as raw:
            raw.send(bytes(Limits().message_bytes + self.random.randint(1, 1000)))
            for _ in range(ANSWER_S * 50):
                raw.send({"op": "ping", "id": 1})
                if raw.socket.poll(20):
                    return raw.receive() | {"op": "refused"}
        raise TimeoutError("no answer after an oversize message")

    def load_sound_model(self) -> np.ndarray:
        content, examples = self.random.choice(self._models)
        self.model_path.write_bytes(content)
        assert self._queries.ask({"op": "reload"})["op"] == "description"
        return examples

    def _damage(self, message: dict[str, Any]) -> bytes:
        roll = self.random.random()
        if roll < 0.02:
            return bomb(message, self.random)
        if roll < 0.4:
            return damage_bytes(msgpack.packb(message), self.random)
        return msgpack.packb(damage_value(message, self.random))

    def _exercise(self, stream: str, seq: int) -> None:
        for offset, samples in enumerate([noise(400, 2), noise(400)]):  # one of them may fit its channels
            seq += self._streams.ask(chunk(stream, seq, samples, timestamp=offset))["op"] == "result"
        self._streams.ask({"op": "inspect", "stream": stream, "seq": seq, "nodes": True, "checkpoint": True})
        self._streams.ask({"op": "flush", "stream": stream, "seq": seq + 1})
        self._streams.ask({"op": "close", "stream": stream})

    def _classifier_messages(self) -> list[dict[str, Any]]:
        pair, one = array(self._examples[:2]), array(self._examples[:1])
        return [
            *({"op": op, "examples": pair, "columns": None} for op in ("predict", "weigh", "classify")),
            {"op": "recall", "examples": one, "binary": False},
            {"op": "teach", "examples": pair, "labels": [0, 7], "lesson": str(self.random.random())},
        ]

    def _checkpointed(self, preset: str) -> dict[str, Any]:
        request = opening(settings={"sample_rate": RATE, "preset": preset, "channels": 2})
        self._streams.ask(request)
        result = self._streams.ask(chunk(request["stream"], 0, noise(700, 2), checkpoint=True, timestamp=0.0))
        return request | {"checkpoint": result["checkpoint"]}

    def _saved(self, preset: str, examples: np.ndarray) -> tuple[bytes, np.ndarray]:
        Classifier(preset).fit(examples, [0, 1, 2] * 2).save(self.model_path)
        return self.model_path.read_bytes(), examples


SHARES = {"stream_message": 45, "checkpoint": 30, "classifier_message": 20, "model_file": 4.8, "oversize": 0.2}


def run(count: int, seed: int) -> bool:
    outcomes: dict[str, Counter[bool]] = defaultdict(Counter)
    slowest_s, peak, wrong = 0.0, 0, 0
    with ExitStack() as stack:
        fuzzer = Fuzzer(seed, stack)
        daemons = fuzzer.denoiser, fuzzer.classifier
        witness, local = stack.enter_context(RemoteDenoiser(fuzzer.denoiser.endpoint, RATE)), Denoiser(RATE)
        try:
            for index, kind in enumerate(fuzzer.random.choices(list(SHARES), list(SHARES.values()), k=count)):
                if beside := index % 20 == 0:
                    witness.submit(samples := noise(64, seed=index))
                started = time.monotonic()
                outcomes[kind][getattr(fuzzer, f"send_{kind}")()["op"] in ("refused", "resync")] += 1
                slowest_s = max(slowest_s, time.monotonic() - started)
                if beside:
                    wrong += int((witness.collect().samples != local.process(samples)).sum())
                    peak = max(peak, *(psutil.Process(daemon.process.pid).memory_info().rss for daemon in daemons))
            examples = fuzzer.load_sound_model()
            with RemoteClassifier(fuzzer.classifier.endpoint) as remote:
                wrong += int((remote.predict(examples) != Classifier.load(fuzzer.model_path).predict(examples)).sum())
            faults = sum(daemon.status().counts["faults"] for daemon in daemons)
        finally:
            for daemon in daemons:
                print(daemon.log.partition("ready: ")[2].partition("\n")[2][-20_000:], end="", file=sys.stderr)

    heading("Damaged", "Sent", "Refused", "Still valid, and served")
    for kind in filter(outcomes.get, SHARES):
        refused, served = outcomes[kind][True], outcomes[kind][False]
        row(kind.replace("_", " "), refused + served, refused, served)
    print(f"\n{faults} faults, {wrong} wrong answers to the honest client, slowest case {slowest_s:.2f} s,", end=" ")
    print(f"peak memory {peak / 2**20:.0f} MiB under a cap of {MEMORY_CAP // 2**20}")
    return not faults and not wrong


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    sys.exit(0 if run(args.count, args.seed) else 1)
