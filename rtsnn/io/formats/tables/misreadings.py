"""Refusing tables that could be read, but would be read wrongly."""

import re
from itertools import compress, pairwise

import numpy as np

from rtsnn.columns import words_of
from rtsnn.errors import InputError
from rtsnn.io.formats.tables.arrow import to_texts
from rtsnn.io.formats.tables.columns import Column
from rtsnn.io.formats.tables.numbers import ABSENT
from rtsnn.io.formats.tables.roles import Lane
from rtsnn.io.formats.tables.table import Table

_GARBLED_CELLS, _GARBLED_SHARE = 3, 0.1
_MANY_CHANNELS = 64
_MAX_SERIES = 32


def check_misreadings(table: Table, lane: Lane, rows: int | None) -> None:
    """`rows` is about how many the table has, or None if its shape is not in question."""
    unread = np.isnan(table.preview.values)
    for column in compress(lane.signals, unread.sum(axis=0)[lane.indices] >= _GARBLED_CELLS):
        _check_spelling(table, column, unread[:, column.index])
    channels = len(lane.signals)
    if rows is not None and channels > max(rows, _MANY_CHANNELS) and not lane.time:
        raise InputError(f"has {channels} columns of numbers and few rows; save its transpose, or pass --columns")
    if lane.time:
        _check_one_series(table, lane)


def _check_spelling(table: Table, column: Column, unread: np.ndarray) -> None:
    """A garbled cell is a missing sample, but many of them are a spelling that would be misread."""
    holes = compress(to_texts(table.array(table.preview, column)), unread)
    garbled = [cell for cell in holes if re.search(r"\d", cell) and not re.fullmatch(ABSENT, cell)]
    if len(garbled) >= max(_GARBLED_CELLS, _GARBLED_SHARE * len(unread)):
        raise InputError(
            f"{column} has many cells like {garbled[0]!r}; "
            "save them as plain numbers, or name the other columns with --columns"
        )


def _check_one_series(table: Table, lane: Lane) -> None:
    """Rows that share their times while a label takes turns belong to several sensors."""
    steps = np.diff(table.preview.values[:, lane.time[-1].index])
    if len(steps) < 2 * _MAX_SERIES or np.mean(steps == 0) < 0.4:
        return
    for column in table.columns:
        if column.format is None or "id" in words_of(column.heading).split():
            labels = to_texts(table.array(table.preview, column))
            if len(set(labels)) <= _MAX_SERIES and np.mean([one != other for one, other in pairwise(labels)]) > 0.9:
                raise InputError(
                    f"takes turns between the series named in {column}; give each its own column or file, "
                    "or pass --time none and --rate if they are one signal"
                )
