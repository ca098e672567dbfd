import os

import pytest

from rtsnn.fhn.denoiser import warm_up


@pytest.fixture(scope="session", autouse=True)
def compiled_kernels():
    """Compile once, so that no test waits for it or sees a command announce it."""
    warm_up()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"CI allows no skip: {report.longrepr[-1]}"
    return report
