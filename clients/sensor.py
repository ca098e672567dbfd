"""Send half a minute of a made-up sensor to the denoiser daemon as a live, named stream.

    rtsnn serve denoiser &
    python clients/sensor.py

Run clients/subscriber.py beside it to see the clean output from another program.
"""

import time

import numpy as np

import rtsnn

RATE, FRAMES = 1000, 50
SECONDS = 30
noise = np.random.default_rng()

with rtsnn.RemoteDenoiser(sample_rate=RATE, name="example") as remote:
    for start in range(0, SECONDS * RATE, FRAMES):
        time.sleep(FRAMES / RATE)
        reading = np.sin(2 * np.pi * np.arange(start, start + FRAMES) / RATE) + noise.normal(0, 0.3, FRAMES)
        remote.offer(reading, timestamp=start / RATE)  # never blocks: if the daemon falls behind, it drops
        for cleaned in remote.ready():
            print(f"{cleaned.timestamp:5.2f} s  {cleaned.samples[0]:+.2f}")
    print(f"dropped {remote.dropped} frames")
