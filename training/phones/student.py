"""The network of `rtsnn.listener.phones` in PyTorch, and its training on the teacher's units, as in HuBERT-soft."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import nn
from torch.nn import functional
from torch.optim.lr_scheduler import LambdaLR

from rtsnn.listener import phones
from training.phones.scenes import Scenes

_AXES, _UNITS, _SOFTNESS, _SHARPNESS = 96, 255, 0.06, 14
_SCENES, _RATE, _MATRIX_RATE, _MOMENTUM, _DECAY = 24, 4e-3, 0.015, 0.95, 0.03
_UNSCORED = 8  # steps at a scene's start, which lack their past


def units(states: np.ndarray) -> np.ndarray:
    """How much each of the teacher's frames belongs to each cluster of k-means.

    The mean of its piece, which holds the voice, and of its place, which holds the teacher's clock, are taken out.
    """
    places = torch.from_numpy(states.mean(axis=0, dtype=np.float32))

    def centred(piece: np.ndarray) -> torch.Tensor:
        frames = functional.normalize(torch.tensor(piece) - places, dim=2).flatten(1)
        return frames - frames.mean(0)

    sample = torch.cat([centred(piece)[::12] for piece in states])
    _, sizes, axes = torch.pca_lowrank(sample / sample.std(0), _AXES)
    axes = axes / sample.std(0)[:, None] / sizes**0.3
    frames = functional.normalize(torch.stack([centred(piece) @ axes for piece in states]), dim=2)
    sample = frames[:, ::4].flatten(0, 1)
    centres = sample[torch.randperm(len(sample))[:_UNITS]]
    for _ in range(20):
        centres = functional.normalize((1e-3 * centres).index_add(0, (sample @ centres.T).argmax(1), sample))
    shares = torch.softmax(frames @ centres.T / _SOFTNESS, 2)
    return functional.pad(shares, (0, 1)).numpy()  # the last is for silence


class Student(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first, self.last = (
            nn.Linear(phones.SEEN * phones.BANDS, phones.UNITS),
            nn.Linear(phones.UNITS, phones.OUTPUTS),
        )
        self.middle = nn.ModuleList(nn.Linear(2 * phones.UNITS, phones.UNITS) for _ in phones.DELAYS)
        self.prototypes = nn.Parameter(torch.randn(_UNITS + 1, phones.OUTPUTS - 1) / 5)

    def forward(self, powers: torch.Tensor) -> torch.Tensor:
        levels = functional.pad(powers.clamp(1e-30).log(), (0, 0, phones.SEEN - 1, 0), value=-70)
        peaks = functional.pad(levels.amax(2), (phones.PEAK_STEPS - phones.SEEN, 0), value=-70)
        peaks = peaks.unfold(1, phones.PEAK_STEPS, 1).amax(2, True)
        seen = levels.unfold(1, phones.SEEN, 1).transpose(2, 3).flatten(2)
        state = self.first((seen - peaks).clamp(-phones.DEPTH) / 3 + 2).relu()
        for layer, delay in zip(self.middle, phones.DELAYS, strict=True):
            state = state + layer(torch.cat([functional.pad(state, (0, 0, delay, -delay)), state], 2)).relu()
        return self.last(state)

    def flattened(self) -> np.ndarray:
        """Each layer's `(inputs, outputs)` weights, then its biases."""
        layers = self.first, *self.middle, self.last
        return (
            torch.cat([part.flatten() for one in layers for part in (one.weight.T, one.bias)]).detach().half().numpy()
        )


def _orthogonal(matrix: torch.Tensor) -> torch.Tensor:
    """With singular values near 1, by the Newton-Schulz iteration."""
    matrix = matrix / (matrix.norm() + 1e-9)
    for _ in range(4):
        gram = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * gram @ gram - 4.775 * gram) @ matrix
    return matrix


def train(student: Student, scenes: Scenes, targets: torch.Tensor, steps: int) -> Iterator[tuple[float, float]]:
    """Yields the two losses of each step: for the unit, and for whether there is speech."""
    matrices = [layer.weight for layer in (student.first, *student.middle)]
    others = [parameter for parameter in student.parameters() if all(parameter is not one for one in matrices)]
    optimisers = (
        torch.optim.SGD(matrices, _MATRIX_RATE, weight_decay=_DECAY),
        torch.optim.AdamW(others, _RATE, betas=(0.9, 0.98), weight_decay=0.05, fused=True),
    )
    schedules = [LambdaLR(one, lambda step: min(step / 50, 1, 1.5 - 1.5 * step / steps)) for one in optimisers]
    momenta = [torch.zeros_like(matrix) for matrix in matrices]
    scored = slice(_UNSCORED, -phones.LAG)
    for _ in range(steps):
        powers, pieces, frames, is_speech = scenes.draw(_SCENES)
        outputs = student(powers)[:, _UNSCORED + phones.LAG :]
        wanted = targets[pieces, frames[:, scored].clamp(max=targets.shape[1] - 1)] * is_speech[:, scored, None]
        wanted[..., -1] = 0.3 * ~is_speech[:, scored]
        likeness = functional.normalize(outputs[..., :-1], dim=2) @ functional.normalize(student.prototypes).T
        unit_loss = functional.cross_entropy(_SHARPNESS * likeness.flatten(0, 1), wanted.flatten(0, 1))
        speech_loss = functional.binary_cross_entropy_with_logits(outputs[..., -1], is_speech[:, scored].float())
        student.zero_grad()
        (unit_loss + speech_loss).backward()
        for matrix, momentum in zip(matrices, momenta, strict=True):  # Muon, whose PyTorch form is slow on a CPU
            matrix.grad = _orthogonal(matrix.grad.lerp(momentum.lerp_(matrix.grad, 1 - _MOMENTUM), _MOMENTUM))
        for stepped in *optimisers, *schedules:
            stepped.step()
        yield unit_loss.item(), speech_loss.item()
