import re
import subprocess
import sys

from PIL import Image


def test_the_demo_beats_a_tuned_filter_hears_every_sound_catches_a_fault_and_draws_them(tmp_path):
    command = [sys.executable, "-m", "rtsnn", "demo", "--out", tmp_path / "new"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    scores = [tuple(map(float, row)) for row in re.findall(r"(-?\d+\.\d) +(-?\d+\.\d) +(-?\d+\.\d)$", printed, re.M)]
    assert len(scores) == 5
    assert all(ours > max(sent, low_pass) + 2 for sent, low_pass, ours in scores)
    assert "Given a new whoop, it says whoop" in printed
    assert "found 9 of 9 sounds and reported 0 others" in printed
    assert re.findall(r"Alarm from (\d)\S* s: (.*) is", printed) in ([("7", "1.5 to 3 kHz")], [("8", "1.5 to 3 kHz")])
    with Image.open(tmp_path / "new/demo.png") as picture:
        assert picture.width > 1000
