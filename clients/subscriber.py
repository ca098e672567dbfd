"""Print the clean output of the stream that clients/sensor.py sends, until Ctrl-C."""

import rtsnn

with rtsnn.Subscriber(None, "example") as subscriber:
    for heard in subscriber:
        print(f"frame {heard.frame}: {heard.samples[0]:+.2f}, missed {heard.missed}", flush=True)
