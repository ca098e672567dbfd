"""Small versions of the long runs in benchmarks/, each of which exits 1 if its promise is broken."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest


def benchmark(name, *flags):
    command = [sys.executable, "-m", f"benchmarks.endurance.{name}", *map(str, flags)]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to make network namespaces")
@pytest.mark.skipif(not (shutil.which("haproxy") and shutil.which("ip")), reason="needs haproxy and iproute2")
def test_streams_through_the_proxy_survive_kills_and_a_cut_link_and_strangers_are_refused():
    report = benchmark("failover", "--streams", 30, "--kills", 2)
    assert "30 of 30 streams equal" in report
    assert (report.count("refused your key"), report.count("needs a key")) == (2, 4)


def test_bad_messages_checkpoints_and_models_harm_nothing():
    assert "\n0 faults" in benchmark("fuzz", "--count", 3000)
