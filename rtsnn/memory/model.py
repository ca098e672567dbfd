"""Everything that a trained classifier is, and its file (docs/model-file.md)."""

from math import prod
from typing import Annotated, Literal

from msgspec import Meta

from rtsnn.memory.encoder import Part, require
from rtsnn.memory.examples import MAX_CLASSES, as_labels
from rtsnn.memory.patent import PatentNetwork
from rtsnn.memory.standard import StandardNetwork
from rtsnn.memory.waves.network import WaveNetwork
from rtsnn.model_file import ModelFile
from rtsnn.results import Label

FORMAT_VERSION = 3


class Settings(Part, frozen=True):
    """The constructor's arguments that a model keeps."""

    preset: Literal["standard", "patent"]
    passes: Annotated[int, Meta(ge=1, le=1000)] | None
    seed: Annotated[int, Meta(ge=0, lt=2**32)]
    k: Annotated[float, Meta(ge=0, le=1)]
    association: bool


class Model(Part, frozen=True):
    settings: Settings
    labels: list[Label]  # of each output, in the order learnt
    columns: tuple[str, ...] | None  # the features' names, if they had any
    network: StandardNetwork | PatentNetwork | WaveNetwork
    receipts: tuple[str, ...] = ()  # ids of the latest lessons that a daemon acknowledged
    untaught: list[Label] = []  # noqa: RUF012 - msgspec copies it; classes that were named, and have had no example

    def check(self) -> None:
        shape = self.network.encoder.shape
        require(1 <= len(shape) <= 2 and min(shape) > 0 and prod(shape) < 2**32, "shape of an example")
        require(isinstance(self.network, PatentNetwork) == (self.settings.preset == "patent"), "preset")
        self.network.check()
        classes = [*self.labels, *self.untaught]
        as_labels(classes, len(self.network.pools) + len(self.untaught))
        require(len(set(classes)) == len(classes) <= MAX_CLASSES, "labels")
        require(self.columns is None or shape == (len(self.columns),), "column names")


FILE = ModelFile(Model, b"RTSNNMDL", FORMAT_VERSION, noun="model", maker="rtsnn train")
read, write = FILE.read, FILE.write
