"""Installing the systemd units, with the account, configuration and model folder that they need."""

import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from rtsnn.atomic import replacing
from rtsnn.errors import InputError
from rtsnn.protocol.addresses import SERVICES
from rtsnn.server.config import default_model

_ACCOUNT = "rtsnn"
_COMMAND = "/usr/bin/env rtsnn"
_SYSTEM_ONLY = "# The rest is for the system unit only."
_HIDDEN = ("/home", "/root", "/run/user", "/tmp", "/var/tmp")  # by ProtectHome and PrivateTmp
_PACKAGE = Path(__file__).parents[1]


class Layout(NamedTuple):
    units: Path
    config: Path
    models: Path


def install_system(root: Path) -> Layout:
    """Install under `root`, which is / unless an image is being built. Nothing is written if the units cannot work."""
    for path in Path(sys.executable), Path(sys.base_prefix), _PACKAGE:
        check_reachable(path)
    if os.geteuid() != 0:
        raise InputError("installing system units needs root; run it with sudo, or pass --user")
    if (sysusers := shutil.which("systemd-sysusers")) is None:
        raise InputError("systemd-sysusers was not found; install systemd, or run 'rtsnn serve' some other way")
    layout = Layout(root / "etc/systemd/system", root / "etc/rtsnn", root / "var/lib/rtsnn")
    account = root / "etc/sysusers.d/rtsnn.conf"
    _write(account, _template("systemd/rtsnn.sysusers"))
    made = subprocess.run([sysusers, f"--root={root}", account], capture_output=True, text=True)
    if made.returncode:
        raise InputError(f"cannot make the {_ACCOUNT} account: {' '.join(made.stderr.split())}")
    _install(layout, user=False)
    return layout


def install_user() -> Layout:
    config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    layout = Layout(config / "systemd/user", config / "rtsnn", default_model().parent)
    _install(layout, user=True)
    return layout


def check_reachable(path: Path) -> None:
    """Refuse a part of the installation that a system unit could not see or read."""
    for form in path.absolute(), path.resolve():
        if cause := _obstacle(form):
            raise InputError(
                f"a system unit could not run {form}, since {cause}; install rtsnn into an environment made by "
                "'/usr/bin/python3 -m venv /opt/rtsnn' and run its install-units, or pass --user"
            )


def render_unit(service: str, user: bool) -> str:
    text = _template(f"systemd/rtsnn-{service}.service").replace(_COMMAND, f"{_quote(sys.executable)} -P -m rtsnn")
    if not user:
        return text
    common = text.partition(_SYSTEM_ONLY)[0].replace(f" --group {_ACCOUNT}", "")
    return common + "[Install]\nWantedBy=default.target\n"


def _obstacle(path: Path) -> str | None:
    for folder in _HIDDEN:
        if path.is_relative_to(folder):
            return f"the unit cannot see {folder}"
    for part in *reversed(path.parents), path:
        if not part.stat().st_mode & stat.S_IXOTH:
            return f"other users may not use {part}"
    return None


def _install(layout: Layout, user: bool) -> None:
    for service in SERVICES:
        _write(layout.units / f"rtsnn-{service}.service", render_unit(service, user))
        if not (config := layout.config / f"{service}.toml").exists():
            _write(config, _template(f"services/{service}.toml"))
    _write(layout.config / "haproxy.cfg.example", _template("services/haproxy.cfg"))
    layout.models.mkdir(0o750, parents=True, exist_ok=True)  # systemd hands it to the account at the first start


def _template(name: str) -> str:
    """A wheel carries these inside the package; a checkout has them beside it."""
    packaged = _PACKAGE / "deploy" / name
    return (packaged if packaged.exists() else _PACKAGE.parent / name).read_text()


def _write(path: Path, text: str) -> None:
    """Readable by all whatever the umask, since the daemons do not run as the installer."""
    umask = os.umask(0o022)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as scratch:
            scratch.write_text(text)
    finally:
        os.umask(umask)


def _quote(word: str) -> str:
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'
