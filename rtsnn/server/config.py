"""A daemon's configuration, from its TOML file and its command line."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from rtsnn.errors import InputError
from rtsnn.protocol.messages import Grant, Limits
from rtsnn.settings import in_words


class StrictLimits(Limits, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class Client(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    key: str
    grants: frozenset[Grant] = frozenset()


class Config(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    bind: tuple[str, ...] = ()
    group: str | None = None
    secret_key: Path | None = None
    workers: Annotated[int, Meta(ge=1, le=1024)] | None = None
    metrics_port: Annotated[int, Meta(ge=1, le=65_535)] | None = None
    limits: StrictLimits = StrictLimits()
    clients: dict[str, Client] = {}


class ClassifierConfig(Config, frozen=True, kw_only=True):
    model: Path | None = None
    read_only: bool = False


def default_model() -> Path:
    """Where lessons are kept when no model file is named."""
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state", "rtsnn/model.rtsnn")


@dataclass(frozen=True)
class ConfigSource:
    """Where the configuration comes from, so that it can be read again on SIGHUP."""

    kind: type[Config]
    path: Path | None
    flags: dict[str, Any]
    """From the command line. Endpoints add to the file's; the rest replace its values."""

    @property
    def folder(self) -> Path:
        """What relative paths in the file start from."""
        return self.path.parent if self.path else Path()

    def read(self) -> Config:
        config = self._read_file(self.path) if self.path else self.kind()
        bind = tuple(dict.fromkeys([*self.flags.get("bind", ()), *config.bind]))
        return msgspec.structs.replace(config, **self.flags | {"bind": bind})

    def _read_file(self, path: Path) -> Config:
        try:
            text = path.read_text("utf-8-sig")
            return msgspec.toml.decode(text, type=self.kind, dec_hook=self._as_path)
        except OSError as error:
            raise InputError(f"cannot read the configuration {path}: {error.strerror}") from None
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            cause = in_words(error)
            if any(f"unknown field `{key}` - at" in cause for key in self.kind.__struct_fields__):
                cause += "; move that line above the first [section]"
            raise InputError(f"bad configuration in {path}: {cause}") from None

    def _as_path(self, _: type, name: object) -> Path:
        return self.folder / msgspec.convert(name, str)
