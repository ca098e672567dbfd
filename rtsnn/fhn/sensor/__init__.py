"""The `sensor` preset: trackers, resonators and recall nodes, gated on their predictions."""

from rtsnn.fhn.sensor.preset import Sensor

build = Sensor
