"""A real daemon, in a process of its own."""

import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import rtsnn
from rtsnn.client.connection import Connection
from rtsnn.errors import RtsnnError
from rtsnn.protocol.messages import Report, Status

NOBODY = 65_534
_START_S = 240  # a first start compiles the kernels


class Daemon:
    """`with Daemon("denoiser", *flags) as daemon` serves `daemon.endpoint`, and keeps its files in `daemon.folder`.

    `config` is the text of a TOML file, and `prefix` a command to run the daemon under.
    """

    def __init__(self, service="denoiser", *flags, config=None, env=None, prefix=(), wait=True):
        self.service, self._wait = service, wait
        self.folder = Path(tempfile.mkdtemp(prefix="rtsnn-"))  # pytest's own folders are too deep for a socket
        self.endpoint = f"ipc://{self.folder}/daemon.sock"
        self.config = self.folder / "daemon.toml"
        self.config.write_text(config or "")
        self._log = self.folder / "daemon.log"
        self._env = os.environ | {"XDG_STATE_HOME": str(self.folder)} | (env or {})
        self._command = [*prefix, sys.executable, "-m", "rtsnn", "serve", service, "--bind", self.endpoint]
        self._command += ["--config", str(self.config), *map(str, flags)]
        self.process = None

    @property
    def log(self):
        return self._log.read_text()

    @property
    def tcp(self):
        """The tcp endpoint that was bound, for a port given as `*`."""
        return re.search(r"ready: .*(tcp://[^\s,]+)", self.log)[1]

    def start(self, wait=True):
        with self._log.open("w") as log:
            self.process = subprocess.Popen(self._command, env=self._env, stderr=log)
        if wait:
            self.await_log("ready: ", _START_S)
        return self

    def await_log(self, text, timeout_s=20):
        wait_until(lambda: text in self.log or self.process.poll() is not None, timeout_s)
        assert text in self.log, self.log

    def signal(self, number):
        self.process.send_signal(number)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def restart(self, config=None, env=None):
        self.kill()
        if config is not None:
            self.config.write_text(config)
        self._env |= env or {}
        self.start()

    def reconfigure(self, config):
        reloads = self.log.count("reloaded the configuration")
        self.config.write_text(config)
        self.signal(signal.SIGHUP)
        wait_until(lambda: self.log.count("reloaded the configuration") > reloads)

    def stop(self):
        """Send SIGTERM, and return the exit status."""
        self.signal(signal.SIGTERM)
        return self.process.wait(20)

    def status(self):
        with Connection(self.endpoint, self.service) as connection:
            return connection.call(Status(), Report)

    def __enter__(self):
        try:
            return self.start(self._wait)
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self.folder)


def other_code(folder, changed):
    """The environment for a copy of rtsnn that differs by one file, and so in no layout and no result."""
    shutil.copytree(Path(rtsnn.__file__).parent, folder / "rtsnn")
    (folder / "rtsnn" / changed).write_text("REVISION = 2\n")
    return {"PYTHONPATH": str(folder), "PYTHONSAFEPATH": "1"}


@contextmanager
def paused(daemon):
    daemon.signal(signal.SIGSTOP)
    os.waitpid(daemon.process.pid, os.WUNTRACED)
    try:
        yield
    finally:
        daemon.signal(signal.SIGCONT)


def as_nobody(action, groups=()):
    """Run `action` as another user, and return "done" or the text of its RtsnnError. Needs root."""
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:  # a fork, since that user may not be able to read this interpreter
        try:
            os.setgroups(groups)
            os.setgid(NOBODY)
            os.setuid(NOBODY)
            action()
            os.write(writer, b"done")
        except RtsnnError as error:
            os.write(writer, str(error).encode())
        finally:
            os._exit(0)
    os.close(writer)
    os.waitpid(child, 0)
    with os.fdopen(reader) as text:
        return text.read()


def wait_until(condition, timeout_s=20):
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still waiting after {timeout_s} s"
        time.sleep(0.02)
    return value
