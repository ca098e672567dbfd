import subprocess
import sys

SCRIPT = """
import gc
import numpy as np
from numba.core.dispatcher import Dispatcher
from rtsnn import Classifier, Listener
from rtsnn.listener.warmup import warm_up
from tests import recordings as made

def loaded():
    kernels = (each for each in gc.get_objects() if isinstance(each, Dispatcher) and each.targetoptions.get("nogil"))
    return {(kernel.__name__, signature) for kernel in kernels for signature in kernel.signatures}

def from_the_wire(array):
    return np.frombuffer(b" " + array.tobytes(), array.dtype, offset=1).reshape(array.shape)

warm_up()
before, rng = loaded(), np.random.default_rng(0)
images, rows = rng.integers(256, size=(60, 28, 28), dtype=np.uint8), rng.random((60, 9))
for examples in images, rows:
    model = Classifier().fit(from_the_wire(examples), np.arange(60) % 3)
    model.classify_many(from_the_wire(examples))
    model.recall(np.asfortranarray(examples[0]))
kinds = (made.gesture, made.GESTURES, 100), (made.gait, made.GAITS, 50), (made.machine, made.FAULTS, 2000)
for make, labels, rate in *kinds, (made.word, ["saxio"], 16_000):
    clips, labels = made.clips(make, labels, rate=rate)
    listener = Listener(Classifier(sample_rate=rate).fit(list(map(from_the_wire, clips)), labels))
    listener.process(from_the_wire(np.concatenate(clips).astype(np.float32)))
    listener.restore(listener.checkpoint())
    listener.flush()
assert before and loaded() == before, loaded() - before
"""


def test_nothing_is_left_to_compile_while_a_daemon_serves(request):
    subprocess.run([sys.executable, "-c", SCRIPT], cwd=request.config.rootpath, check=True)
