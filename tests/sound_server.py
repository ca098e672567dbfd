"""A private PulseAudio server with no hardware behind it.

Its one stereo null sink is a two-lane wire: what is played to `mouth` runs down the left lane into the default
microphone, and the default speaker feeds the right lane. Recording both lanes shows the true delay between them.
"""

import ctypes.util
import os
import shutil
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import pytest

from tests.daemons import wait_until

RATE = 16_000
_MONO = "channels=1 channel_map=mono remix=no master_channel_map"
_MODULES = (
    f"module-null-sink sink_name=wire format=float32le rate={RATE} channels=2 norewinds=1",
    f"module-remap-sink sink_name=mouth master=wire {_MONO}=front-left",
    f"module-remap-sink sink_name=speaker master=wire {_MONO}=front-right",
    f"module-remap-source source_name=microphone master=wire.monitor {_MONO}=front-left",
)
_RAW = "--raw", "--format=float32le", f"--rate={RATE}", "--latency-msec=100"

needs_sound_server = pytest.mark.skipif(
    not (shutil.which("pulseaudio") and shutil.which("pacat") and ctypes.util.find_library("portaudio")),
    reason="needs pulseaudio, pulseaudio-utils, libasound2-plugins and libportaudio2",
)


@contextmanager
def running(command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.kill()


class SoundServer(ExitStack):
    def __enter__(self):
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="rtsnn-")))
        (self.folder / ".asoundrc").write_text("pcm.!default { type pulse }\nctl.!default { type pulse }\n")
        self.env = os.environ | {
            "HOME": str(self.folder),
            "XDG_RUNTIME_DIR": str(self.folder),
            "XDG_CONFIG_HOME": str(self.folder),
            "PULSE_SERVER": f"unix:{self.folder}/socket",
            "PULSE_SINK": "speaker",
            "PULSE_SOURCE": "microphone",
        }
        command = ["pulseaudio", "-n", "--daemonize=no", "--exit-idle-time=-1", "--use-pid-file=no"]
        command += ["--realtime=no", "--high-priority=no"]
        for module in (*_MODULES, f"module-native-protocol-unix socket={self.folder}/socket"):
            command += ["-L", module]
        self.process = self.start(command, stderr=subprocess.DEVNULL)
        wait_until(lambda: subprocess.run(["pactl", "info"], env=self.env, capture_output=True).returncode == 0)
        return self

    def start(self, command, **options):
        """Run a client of this server; it ends with the server."""
        return self.enter_context(running(command, env=self.env, **options))

    def speak(self, samples):
        path = self.folder / "spoken.raw"
        samples.astype("<f4").tofile(path)
        return self.start(["pacat", "--playback", "--device=mouth", "--channels=1", *_RAW, path])

    def tap(self):
        """Start recording, and return a function that gives `(microphone, speaker)` so far."""
        path = self.folder / "tapped.raw"
        path.touch()
        self.start(["pacat", "--record", "--device=wire.monitor", "--channels=2", *_RAW, path])
        return lambda: np.fromfile(path, "<f4", path.stat().st_size // 8 * 2).reshape(-1, 2).T
