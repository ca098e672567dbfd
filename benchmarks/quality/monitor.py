"""The monitor's scores and speed beside STUMPY's and River's, then its alarms, all on one core.

Each folder of DIR/series/anomaly is a collection of .npz files: `x` as (frames, channels), `label` for each frame, and
`train`, the number of leading frames that are normal.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from sklearn.metrics import average_precision_score

import rtsnn
from benchmarks.peers.monitors import MONITORS
from benchmarks.report import heading, one_core, row, times

NEAR = 300  # frames from a labelled anomaly within which an alarm is true

Series = tuple[np.ndarray, np.ndarray, np.ndarray]


def collection(folder: Path) -> list[Series]:
    files = [np.load(path) for path in sorted(folder.glob("*.npz"))]
    split = [(*np.split(file["x"].astype(float), [file["train"]]), file["label"][file["train"] :]) for file in files]
    return [series for series in split if series[2].any()]


def scored(name: str, series: list[Series]) -> tuple[float, float]:
    """The mean area under the precision-recall curve, and samples a CPU second, leaving out the learning."""
    areas, taken_s = [], 0.0
    MONITORS[name](series[0][0][:200])(series[0][1][:50])  # compiles
    for normal, rest, truth in series:
        score = MONITORS[name](normal)
        began = time.process_time()
        found = score(rest)
        taken_s += time.process_time() - began
        areas.append(average_precision_score(truth, found))
    return float(np.mean(areas)), sum(rest.size for _, rest, _ in series) / taken_s


def alarms(series: list[Series]) -> tuple[int, int, float]:
    """Series with a true alarm, series with no false one, and samples a CPU second when fed one frame a call."""
    caught, clear, taken_s = 0, 0, 0.0
    for normal, rest, truth in series:
        monitor = rtsnn.Monitor(1, normal.shape[1]).learn(normal)
        monitor.process(rest[:0])
        began = time.process_time()
        starts = [alarm.start for frame in rest[:, None] for alarm in monitor.process(frame) if alarm.end is None]
        taken_s += time.process_time() - began
        hits = [truth[max(start - NEAR, 0) : start + NEAR + 1].any() for start in starts]
        caught, clear = caught + any(hits), clear + all(hits)
    return caught, clear, sum(rest.size for _, rest, _ in series) / taken_s


@one_core()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    peers = list(MONITORS)[1:]
    heading("Collection", "Series", *MONITORS, "Caught", "No false alarm", *(f"Speed over {name}" for name in peers))
    for folder in sorted((parser.parse_args().data / "series/anomaly").iterdir()):
        series = collection(folder)
        areas, speeds = zip(*(scored(name, series) for name in MONITORS), strict=True)
        caught, clear, streamed = alarms(series)
        ratios = (f"{times(streamed / speed)}; {times(speeds[0] / speed)}" for speed in speeds[1:])
        row(folder.name, len(series), *(f"{area:.3f}" for area in areas), caught, clear, *ratios)


if __name__ == "__main__":
    main()
