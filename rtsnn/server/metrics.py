"""The status report as Prometheus metrics. Any local user can read them, so they name no stream."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, ProcessCollector, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from rtsnn.errors import InputError
from rtsnn.protocol.messages import Report
from rtsnn.server.stats import COUNTS


class Exporter(Collector):
    """Serves `report`, which the loop replaces as it ticks, from a thread of its own."""

    def __init__(self, port: int, report: Report) -> None:
        self.report = report
        registry = CollectorRegistry()
        registry.register(self)
        ProcessCollector(registry=registry)
        try:
            start_http_server(port, "127.0.0.1", registry)
        except OSError as error:
            raise InputError(f"cannot serve metrics on port {port}: {error.strerror}; change metrics_port") from None

    def collect(self) -> Iterator[Metric]:
        report = self.report
        for name, meaning in COUNTS.items():
            yield CounterMetricFamily(f"rtsnn_{name}", meaning, report.counts[name])
        yield GaugeMetricFamily("rtsnn_streams", "Open streams", report.streams)
        yield GaugeMetricFamily("rtsnn_state_bytes", "Memory held by streams", report.state_bytes)
        yield GaugeMetricFamily("rtsnn_load_cores", "Cores in use", report.load)
        latency = GaugeMetricFamily("rtsnn_latency_seconds", "Time to answer recent requests", labels=["percentile"])
        for percentile, seconds in report.latency_s.items():
            latency.add_metric([percentile], seconds)
        yield latency
        info = GaugeMetricFamily("rtsnn_info", "What is being served", labels=["service", "model"])
        info.add_metric([report.service, report.model or ""], 1)
        yield info
