"""The examples and links in the README and docs/."""

import os
import re
import shlex
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
import soundfile
from PIL import Image, ImageDraw

from rtsnn.cli.main import parse
from rtsnn.demo.sounds import RATE, SOUNDS
from tests.daemons import Daemon
from tests.machines import pump

ROOT = Path(__file__).parents[1]
PAGES = pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name
)
# These need root, a device or a pipe, or never end; their own tests run them, and here their flags are checked.
NOT_RUN = re.compile(r"sudo |/opt/|\||&|/dev/|rtsnn (live|watch)|--microphone|rtsnn listen(?! \w+\.)")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.S | re.M)


def commands(page):
    """Each `rtsnn` command in the page's shell examples, with the line that it is on."""
    lines = [line.partition("  #")[0].strip() for block in blocks(page, "sh") for line in block.splitlines()]
    return [(line, found[1]) for line in lines if (found := re.search(r"(?:^|[ /])rtsnn ([a-z][^|&]*)", line))]


def write_inputs(folder):
    """The files that the examples name."""
    random = np.random.default_rng(0)
    for name in "logs", "circles", "squares", *(f"words/{label}" for label in SOUNDS):
        (folder / name).mkdir(parents=True)
    log = np.c_[np.arange(500) / 100, random.normal(size=(500, 2))]
    for name in "imu.csv", "noisy.csv", "logs/a.csv", "logs/b.csv":
        np.savetxt(folder / name, log, "%.3f", ",", header="time (s),x,y", comments="")
    np.save(folder / "ecg.npy", log[:, 1])

    rows = [f"{n % 2 * 3 + random.random():.2f},{random.random():.2f}" for n in range(40)]
    for name in "flowers.csv", "more.csv":
        labelled = (f"{row},{('rose', 'iris')[n % 2]}" for n, row in enumerate(rows))
        (folder / name).write_text("\n".join(["length,width,species", *labelled]))
    for name in "new.csv", "orchids.csv":
        (folder / name).write_text("\n".join(["length,width", *rows[:3]]))
    for n, name in enumerate(["drawing", *(f"{kind}/{n}" for kind in ("circles", "squares") for n in range(4))]):
        pen = ImageDraw.Draw(image := Image.new("L", (28, 28)))
        (pen.rectangle if "squares" in name else pen.ellipse)([3 + n % 4, 4, 23, 22], outline=255)
        image.save(folder / f"{name}.png")

    clips = {
        f"words/{label}/{n}": sound(np.arange(5000) / RATE, 1 + n / 80)
        for label, sound in SOUNDS.items()
        for n in range(5)
    }
    talk = np.concatenate([np.pad(clip, RATE // 2) for clip in list(clips.values())[::5]])
    clips |= {"healthy": 0.3 * pump(2), "today": 0.3 * pump(2, seed=2)}
    for name, samples in (clips | {"talk": talk, "meeting": talk}).items():
        soundfile.write(folder / f"{name}.wav", 0.2 * samples + random.normal(0, 0.002, len(samples)), RATE)


@PAGES
def test_every_example_works(page, tmp_path):
    for _, words in commands(page):
        parse(shlex.split(words))
    script = "\n".join(line for line, _ in commands(page) if not NOT_RUN.search(line))
    program = "\n".join(blocks(page, "python"))
    write_inputs(tmp_path)
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    with ExitStack() as stack:
        for service in (
            ("denoiser", "classifier") if re.search("rtsnn serve|rtsnn.Remote|--connect", page.read_text()) else ()
        ):
            stack.enter_context(daemon := Daemon(service))
            environment[f"RTSNN_{service.upper()}"] = daemon.endpoint
        for command in ["bash", "-exc", script], [sys.executable, "-c", program]:
            done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, input="")
            assert done.returncode == 0, done.stderr


@PAGES
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
