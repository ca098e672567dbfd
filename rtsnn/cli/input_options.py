"""Flags that say how to read an input, and whether an output may replace a file."""

import argparse
import codecs
import csv
import math
from dataclasses import fields

from rtsnn.columns import TIME_UNITS
from rtsnn.io.reading import ReadOptions

_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


def add_input_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("input (needed only where the file does not say)")
    group.add_argument("--rate", type=_rate, metavar="HZ", help="samples a second")
    group.add_argument("--columns", type=names, metavar="A,B", help="the columns to use, by name or number from 1")
    group.add_argument("--time", metavar="COLUMN", help="the time column, or 'none'")
    group.add_argument("--time-unit", choices=TIME_UNITS, help="the unit of the time column")
    group.add_argument("--separator", type=_separator, metavar="CHAR", help="between cells: a character, tab or space")
    group.add_argument("--encoding", type=_encoding, metavar="NAME", help="of text, such as cp1252 or shift_jis")
    group.add_argument("--sheet", metavar="NAME", help="of a workbook (default: the largest)")
    group.add_argument("--format", help="of raw samples: s16le, s24le, s32le, f32le, f64le, u8, ...")
    group.add_argument("--channels", type=int, metavar="N", help="of raw samples (default: 1)")


def add_overwrite_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--overwrite", action="store_true", help="replace files without asking")


def read_options(args: argparse.Namespace) -> ReadOptions:
    return ReadOptions(**{field.name: getattr(args, field.name) for field in fields(ReadOptions)})


def _rate(text: str) -> float:
    try:
        rate = float(text)
    except ValueError:
        rate = math.nan
    if not 0 < rate < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive number of samples a second")
    return rate


def _encoding(text: str) -> str:
    try:
        "".encode(text)
    except LookupError:
        raise argparse.ArgumentTypeError(f"{text!r} is not an encoding, such as cp1252 or utf-16") from None
    return codecs.lookup(text).name


def names(text: str) -> list[str]:
    return next(csv.reader([text], skipinitialspace=True)) or [""]


def _separator(text: str) -> str:
    separator = _SEPARATORS.get(text, text)
    if len(separator.encode(errors="replace")) != 1 or separator in '"\r\n':
        raise argparse.ArgumentTypeError(f"{text!r} is not one character, 'tab' or 'space'")
    return separator
