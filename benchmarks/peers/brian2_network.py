"""The paper's network in Brian2's C++ standalone mode. Run by `speed.denoiser`, in an environment that has Brian2.

Reads the network as JSON from standard input and prints the seconds that the simulation took, without the build.
With "gated" it also keeps the gate's sums and records the fused output. It never slides the window or reopens a
gate, which favours it.
"""

import json
import sys
import tempfile

import brian2
import numpy as np

EQUATIONS = """
dv/dt = (b*v*(a - v**2) - w + signal(t, channel) + coupled + noise*sqrt(dt)*xi) / (eps_v*second) : 1
dw/dt = (beta*v - gamma*w) / (eps_w*second) : 1
coupled : 1
channel : integer (constant)
"""
GATE_SUMS = """
dsum_y/dt = w / second : 1
dsum_yy/dt = w**2 / second : 1
dsum_xy/dt = w*signal(t, channel) / second : 1
gate : 1
"""


def main() -> None:
    job = json.load(sys.stdin)
    weights, channels, frames = np.array(job["weights"]), job["channels"], job["frames"]
    with tempfile.TemporaryDirectory() as folder:
        brian2.set_device("cpp_standalone", directory=folder)
        brian2.defaultclock.dt = step = brian2.second / job["sample_rate"]
        signal = brian2.TimedArray(np.random.default_rng(0).normal(0, 0.5, (frames, channels)), dt=step)
        names = job["constants"] | {"signal": signal}
        equations = EQUATIONS + GATE_SUMS * job["gated"]
        nodes = brian2.NeuronGroup(channels * len(weights), equations, method="euler", namespace=names)
        nodes.channel = np.repeat(np.arange(channels), len(weights))
        links = brian2.Synapses(nodes, nodes, "weight : 1\ncoupled_post = weight*(v_pre - v_post) : 1 (summed)")
        targets, sources = np.nonzero(weights)
        offsets = np.arange(channels)[:, None] * len(weights)
        links.connect(i=(offsets + sources).ravel(), j=(offsets + targets).ravel())
        links.weight = np.tile(weights[targets, sources], channels)
        network = brian2.Network(nodes, links)
        if job["gated"]:
            nodes.gate = 1 / len(weights)
            outputs = brian2.NeuronGroup(channels, "fused : 1")
            fusion = brian2.Synapses(nodes, outputs, "fused_post = gate_pre*w_pre : 1 (summed)")
            fusion.connect(j="channel_pre")
            network.add(outputs, fusion, brian2.StateMonitor(outputs, "fused", record=True))
        network.run(frames * step)
        print(brian2.device._last_run_time)


if __name__ == "__main__":
    main()
