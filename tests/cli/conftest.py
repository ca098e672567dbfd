import signal

import pytest

from rtsnn.cli.main import main


@pytest.fixture(autouse=True)
def own_signals():
    """Undo what a command that ran in this process did to its handlers."""
    # Under nohup, the commands would inherit an ignored SIGHUP.
    handlers = {number: signal.signal(number, signal.SIG_DFL) for number in (signal.SIGTERM, signal.SIGHUP)}
    yield
    for number, handler in handlers.items():
        signal.signal(number, handler)


@pytest.fixture
def rtsnn(tmp_path, monkeypatch, capsys):
    """Run a command in an empty folder. Returns what it printed, or its complaint if it `fails`."""
    monkeypatch.chdir(tmp_path)

    def run(line, fails=False):
        status = main(line.split())
        printed = capsys.readouterr()
        assert bool(status) == fails, printed.err
        return printed.err.splitlines()[-1] if fails else printed.out

    return run
