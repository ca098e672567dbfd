"""The `sensor` preset: trackers and resonators over many time scales, gated on their predictions."""

from rtsnn.fhn.sensor.preset import Sensor

build = Sensor
