"""The `levels` preset: the sensor network, less the resonators that a two-level signal has no use for."""

from rtsnn.fhn.sensor.preset import Sensor

build = Sensor
