import signal

import pytest

from rtsnn.cli.main import main


@pytest.fixture
def rtsnn(tmp_path, monkeypatch, capsys):
    """Run a command in an empty folder. Returns what it printed, or its complaint if it `fails`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)

    def run(line, fails=False):
        status = main(line.split())
        printed = capsys.readouterr()
        assert bool(status) == fails, printed.err
        return printed.err.splitlines()[-1] if fails else printed.out

    return run
