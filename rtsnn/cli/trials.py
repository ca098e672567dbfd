"""What `train` and `evaluate` say that a listener would do."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from rtsnn.io.datasets.dataset import Dataset
from rtsnn.memory.recordings import UNKNOWN_RATE, Recordings
from rtsnn.results import Label
from rtsnn.stream.scoring import Span, Tally, score_clips, score_stream

if TYPE_CHECKING:
    from rtsnn.memory.classifier import Classifier


@dataclass(frozen=True)
class Trial:
    tallies: dict[Label, Tally]
    taught: Sequence[Label]
    hours: float | None = None
    """Of a long recording; clips have none."""

    @property
    def whole(self) -> Tally:
        """Labels that were never taught are left out, since they ought to be rejected."""
        return Tally.of_all(tally for label, tally in self.tallies.items() if label in self.taught)

    def figures(self, tally: Tally) -> dict[str, Any]:
        if self.hours is None:
            return tally.counts()
        delays = np.quantile(tally.delays_s, [0.5, 1]).tolist() if tally.delays_s else [None, None]
        return tally.counts() | {
            "false_events": tally.false_events,
            "false_an_hour": tally.false_events / self.hours,
            "median_delay_s": delays[0],
            "longest_delay_s": delays[1],
        }

    def as_json(self) -> dict[str, Any]:
        classes = [{"label": label} | self.figures(tally) for label, tally in self.tallies.items()]
        return self.figures(self.whole) | {"classes": classes}

    def __str__(self) -> str:
        figures, lines = self.figures(self.whole), [f"listening: {self.whole}"]
        if self.hours:
            lines.append("false events: {false_events:,}, or {false_an_hour:,.1f} an hour".format_map(figures))
        if self.whole.delays_s:
            lines.append(
                "delay: {median_delay_s:.2f} s as a median, {longest_delay_s:.2f} s at most".format_map(figures)
            )
        return "\n".join(lines)


def try_dataset(classifier: "Classifier", data: Dataset, sensitivity: float) -> Trial | None:
    """None unless the model can listen."""
    from rtsnn.listener.listener import Listener

    if not isinstance(heard := data.examples, Recordings) or classifier.sample_rate_ == UNKNOWN_RATE:
        return None
    if data.is_one_recording:
        edges = np.cumsum([0, *map(len, heard.clips)]).tolist()
        spans = list(map(Span, data.labels.tolist(), edges, edges[1:]))
        return try_recording(classifier, np.concatenate(heard.clips), heard.sample_rate, spans, sensitivity)
    listener = Listener(classifier, heard.sample_rate, sensitivity=sensitivity)
    return Trial(score_clips(listener, classifier.kind_, heard.clips, data.labels), classifier.classes_.tolist())


def try_recording(
    classifier: "Classifier", samples: np.ndarray, sample_rate: float, spans: list[Span], sensitivity: float
) -> Trial:
    from rtsnn.listener.listener import Listener

    tallies = score_stream(Listener(classifier, sample_rate, sensitivity=sensitivity), classifier.kind_, samples, spans)
    return Trial(tallies, classifier.classes_.tolist(), len(samples) / sample_rate / 3600)
