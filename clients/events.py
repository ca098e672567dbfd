"""Print the events of the stream that clients/words.py sends, until Ctrl-C."""

import rtsnn

with rtsnn.EventSubscriber(None, "example") as subscriber:
    for event, sample_rate, number, missed in subscriber:
        print(f"event {number}: {event.label} at {event.start / sample_rate:.2f} s, missed {missed}", flush=True)
