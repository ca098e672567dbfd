import os
import signal

import pytest

from rtsnn.fhn import denoiser
from rtsnn.listener import warmup
from rtsnn.monitor import monitor

# A shell starts background jobs with Ctrl-C ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def compiled_kernels():
    """Compile once, so that no test waits for it or sees a command announce it."""
    denoiser.warm_up()
    warmup.warm_up()
    monitor.warm_up()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"CI allows no skip: {report.longrepr[-1]}"
    return report
