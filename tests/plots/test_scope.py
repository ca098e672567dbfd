import numpy as np
import pytest
from rich.console import Console

from rtsnn.plots.scope import Scope


def screen(scope, width=60, height=24):
    console = Console(width=width, color_system=None)
    with console.capture() as capture:
        console.print(scope.render(width, height))
    return capture.get().splitlines()


def inked(line):
    return [column for column, dots in enumerate(line.partition("│")[2]) if dots != "\u2800"]


def test_a_step_is_drawn_low_then_high_and_old_samples_scroll_away():
    scope, step = Scope("s", span_s=1), np.repeat([-2.0, 5.0], 500)
    for chunk in np.split(np.r_[np.full(3000, 99.0), step], 40):
        scope.add(chunk, chunk, 1000, lost=0)
    top, *_, bottom = [line for line in screen(scope) if "│" in line]
    assert (top.split("│")[0].strip(), bottom.split("│")[0].strip()) == ("5", "-2")
    assert inked(bottom) == list(range(24))
    assert inked(top) == list(range(23, 48))


def test_lost_frames_are_a_gap():
    scope = Scope("s", span_s=1)
    for lost in 0, 500:
        scope.add(np.zeros(250), np.zeros(250), 1000, lost)
    assert "500 lost" in screen(scope)[0]
    assert inked(screen(scope)[2]) == [*range(12), *range(36, 48)]


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e308])
@pytest.mark.parametrize("size", [(5, 3), (80, 24), (300, 90)])
def test_odd_samples_and_sizes_fit_the_terminal(value, size):
    scope = Scope("s", span_s=5)
    scope.add(np.array([value, -value]), np.full(2, np.nan), 1 / 60, lost=10**12)
    lines = screen(scope, *size)
    assert max(map(len, lines)) <= size[0]
    assert len(lines) <= max(size[1], 15)
