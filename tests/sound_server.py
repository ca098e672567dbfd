"""Private PulseAudio and PipeWire servers with no hardware behind them.

PulseAudio's one stereo null sink is a two-lane wire: what is played to `mouth` runs down the left lane into the default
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
needs_pipewire = pytest.mark.skipif(
    not all(map(shutil.which, ["pipewire", "pipewire-pulse", "wireplumber", "dbus-daemon"])),
    reason="needs pipewire, pipewire-pulse, wireplumber and dbus-daemon",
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
            "XDG_STATE_HOME": str(self.folder),
            "DBUS_SESSION_BUS_ADDRESS": f"unix:path={self.folder}/bus",
            "DBUS_SYSTEM_BUS_ADDRESS": f"unix:path={self.folder}/bus",
            "PULSE_SERVER": f"unix:{self.folder}/pulse/native",
            "PULSE_SINK": "speaker",
            "PULSE_SOURCE": "microphone",
        }
        (self.folder / "pulse").mkdir(0o700)
        try:
            self._serve()
        except BaseException:
            self.close()
            raise
        return self

    def _serve(self):
        command = ["pulseaudio", "-n", "--daemonize=no", "--exit-idle-time=-1", "--use-pid-file=no"]
        command += ["--realtime=no", "--high-priority=no"]
        for module in (*_MODULES, f"module-native-protocol-unix socket={self.folder}/pulse/native"):
            command += ["-L", module]
        self.process = self.start(command, stderr=subprocess.DEVNULL)
        self._wait()

    def _wait(self):
        wait_until(lambda: subprocess.run(["pactl", "info"], env=self.env, capture_output=True).returncode == 0)

    def pactl(self, *words):
        return subprocess.check_output(["pactl", *words], env=self.env, text=True)

    def start(self, command, **options):
        """Run a client of this server; it ends with the server."""
        return self.enter_context(running(command, env=self.env, **options))

    def speak(self, samples):
        path = self.folder / "spoken.raw"
        samples.astype("<f4").tofile(path)
        return self.start(["pacat", "--playback", "--device=mouth", "--channels=1", *_RAW, path])

    def record(self, source, channels=1):
        """Start recording, and return a function that gives `(channels, frames)` so far."""
        path = self.folder / f"{source}.raw"
        path.touch()
        self.start(["pacat", "--record", f"--device={source}", f"--channels={channels}", *_RAW, path])
        return lambda: (
            np.fromfile(path, "<f4", path.stat().st_size // (4 * channels) * channels).reshape(-1, channels).T
        )

    def tap(self):
        """Start recording, and return a function that gives `(microphone, speaker)` so far."""
        return self.record("wire.monitor", 2)


class PipeWire(SoundServer):
    """What is played to `mouth` comes out of `microphone`; `speaker` leads nowhere."""

    def _serve(self):
        quiet = {"stderr": subprocess.DEVNULL}
        self.env = {name: value for name, value in self.env.items() if not name.startswith("PIPEWIRE_")}
        # WirePlumber's own settings would take over this machine's sound cards and Bluetooth.
        for script in "main.lua.d/89-no-hardware.lua", "bluetooth.lua.d/89-no-hardware.lua":
            (path := self.folder / "wireplumber" / script).parent.mkdir(parents=True)
            monitors = ("alsa", "v4l2", "libcamera", "bluez")
            path.write_text("".join(f"{name}_monitor = {{ enable = function() end }}\n" for name in monitors))
        self.start(["dbus-daemon", "--session", f"--address={self.env['DBUS_SESSION_BUS_ADDRESS']}"], **quiet)
        self.process = self.start(["pipewire"], **quiet)
        wait_until(lambda: (self.folder / "pipewire-0").exists() and (self.folder / "bus").exists())
        self.start(["wireplumber"], **quiet)
        self.start(["pipewire-pulse"], **quiet)
        self._wait()
        form = f"rate={RATE} channels=1 channel_map=mono"
        for sink in "mouth", "speaker":
            self.pactl("load-module", "module-null-sink", f"sink_name={sink} {form}")
        self.pactl("load-module", "module-remap-source", f"source_name=microphone master=mouth.monitor {form}")
        wait_until(lambda: "\tmicrophone\t" in self.pactl("list", "short", "sources"))
