"""What Whisper's encoder makes of each 20 ms of speech, for a far smaller network to imitate.

Whisper is by Radford et al. (2022). The `openai/whisper-tiny` weights are under Apache-2.0.
"""

import numpy as np
import torch
from transformers import WhisperFeatureExtractor, WhisperModel

from training.phones.corpus import PIECE, RATE, TEACHER_HOP

_LAYERS = 2  # the last ones say most about the phone, and least about the voice


@torch.inference_mode()
def states(pieces: np.ndarray) -> np.ndarray:
    """`(pieces, frames, layers, units)`. The encoder is cut to a piece's length, which saves padding it to 30 s."""
    encoder, extract = WhisperModel.from_pretrained("openai/whisper-tiny").encoder.eval(), WhisperFeatureExtractor()
    encoder.config.max_source_positions = frames = PIECE // TEACHER_HOP
    encoder.embed_positions = torch.nn.Embedding.from_pretrained(encoder.embed_positions.weight[:frames])

    def heard(piece: np.ndarray) -> np.ndarray:
        bands = extract(0.05 * piece.astype("f4"), sampling_rate=RATE, max_length=PIECE, return_tensors="pt")
        layers = encoder(bands.input_features, output_hidden_states=True).hidden_states[-_LAYERS:]
        return torch.stack(layers, dim=2)[0].half().numpy()

    return np.array([heard(piece) for piece in pieces])
