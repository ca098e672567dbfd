"""`rtsnn serve`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from rtsnn.errors import InputError
from rtsnn.protocol.addresses import SERVICES
from rtsnn.server.config import ClassifierConfig, Config, ConfigSource, default_model
from rtsnn.server.service import Service


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("service", choices=SERVICES)
    parser.add_argument(
        "--bind",
        action="append",
        metavar="EP",
        help="ipc://PATH or tcp://HOST:PORT; may be repeated (default: a private socket that your clients find)",
    )
    parser.add_argument("--config", type=Path, metavar="TOML", help="keys, allowlist, limits and metrics")
    parser.add_argument("--group", help="let this group's members use the ipc socket too")
    parser.add_argument(
        "--model",
        type=Path,
        metavar="M",
        help="the classifier's file; the first lesson makes it (default: ~/.local/state/rtsnn/model.rtsnn)",
    )


def run(args: Namespace) -> None:
    from rtsnn.server.daemon import serve
    from rtsnn.server.systemd import start_logging

    if args.model and args.service != "classifier":
        raise InputError("only the classifier takes --model")
    kind, build = {"denoiser": (Config, _denoiser), "classifier": (ClassifierConfig, _classifier)}[args.service]
    flags = {name: value for name in ("bind", "group", "model") if (value := getattr(args, name))}
    start_logging()
    serve(args.service, build, ConfigSource(kind, args.config, flags))


def _denoiser(_: Config) -> Service:
    from rtsnn.server.denoiser import DenoiserService

    return DenoiserService()


def _classifier(config: Config) -> Service:
    from rtsnn.server.classifier import ClassifierService

    assert isinstance(config, ClassifierConfig)
    if config.model is None:
        default_model().parent.mkdir(0o700, parents=True, exist_ok=True)
    return ClassifierService(config.model or default_model(), config.read_only, config.workers)
