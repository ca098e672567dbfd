"""A network of the patent's size in NEST. It imports nothing of rtsnn, so that it can have its own environment.

Run by `benchmarks.speed.classifier` with an .npz of input spike times, links and weights; prints images a second.
"""

import sys
import time

import nest
import numpy as np

PRESENTATION_MS = 150  # the memory layer has fallen silent by then


def main(path: str) -> None:
    given = np.load(path)
    input_ms, links, weights, passive = (given[name] for name in ("input_ms", "links", "weights", "passive"))
    nest.set(resolution=1.0, local_num_threads=1)
    neuron = {"E_L": -70.0, "V_reset": -70.0, "V_th": -56.0, "C_m": 10.0, "tau_m": 10.0, "t_ref": 2.0}

    # Every image's spikes are loaded beforehand, and all run in one call: NEST's fastest way, and not timed.
    onsets = 1.0 + PRESENTATION_MS * np.arange(len(input_ms))
    inputs = nest.Create("spike_generator", len(passive))
    inputs.set([{"spike_times": (onsets + times)[times >= 0]} for times in input_ms.T])
    memory = nest.Create("iaf_psc_exp", len(passive), neuron | {"tau_syn_ex": 10.0})
    outputs = nest.Create("iaf_psc_exp", weights.shape[1], neuron)
    recorder = nest.Create("spike_recorder")
    cells = np.array(memory.tolist())
    nest.Connect(inputs, memory, "one_to_one", {"weight": np.where(passive, 25.0, 60.0)})
    nest.Connect(cells[links[:, 0]], cells[links[:, 1]], "one_to_one", {"weight": np.full(len(links), 4.0)})
    nest.Connect(memory, outputs, "all_to_all", {"weight": weights.T.astype(float) / 5})
    nest.Connect(outputs, recorder)

    began = time.process_time()
    nest.Simulate(float(PRESENTATION_MS * len(input_ms)))
    took = time.process_time() - began
    if not recorder.n_events:
        sys.exit("no output neuron fired, so the timing would mean nothing")
    print(len(input_ms) / took)


if __name__ == "__main__":
    main(sys.argv[1])
