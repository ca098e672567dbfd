"""Samples as people hold them: in a masked array, or in pandas. Each comes back in the container that it came in."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from rtsnn.chunks import limits
from rtsnn.columns import column_roles
from rtsnn.errors import InputError

Rewrap = Callable[[np.ndarray], Any]


def unwrap(given: Any, channels: int | None = None) -> tuple[Any, Rewrap]:
    """The samples to clean, and what puts cleaned ones back. Of a DataFrame, only the signal columns are taken."""
    pandas = sys.modules.get("pandas")  # whoever holds a DataFrame has imported it
    if pandas and isinstance(given, pandas.DataFrame):
        return _from_frame(given, channels)
    if pandas and isinstance(given, pandas.Series):
        return _column_values(given), lambda cleaned: _like_column(given, cleaned)
    if isinstance(given, np.ma.MaskedArray):
        return given, lambda cleaned: _like_masked(given, cleaned)
    return given, lambda cleaned: cleaned


def _like_masked(given: np.ma.MaskedArray, cleaned: np.ndarray) -> np.ma.MaskedArray:
    missing = np.isnan(cleaned)
    if given.dtype.kind != "f":
        cleaned = np.where(missing, given.data, _rounded(np.nan_to_num(cleaned), given.dtype).astype(given.dtype))
    return np.ma.MaskedArray(cleaned, missing, fill_value=given.fill_value)


def _from_frame(frame: Any, channels: int | None) -> tuple[np.ndarray, Rewrap]:
    every = [column for _, column in frame.items()]
    columns = {place: column for place, column in enumerate(every) if column.dtype.kind in "iuf"}
    if len(columns) != channels:
        roles = column_roles(list(frame.columns), list(map(_column_values, every)))
        columns = {place: column for place, column in columns.items() if roles[place] == "signal"}
    if not columns:
        raise InputError("the DataFrame has no column of numbers to clean; convert text with pandas.to_numeric")
    if channels not in (None, len(columns)):
        names = ", ".join(repr(column.name) for column in columns.values())
        raise InputError(f"expected {channels} signal columns, not {len(columns)} ({names}); pass only those to clean")

    def rewrap(cleaned: np.ndarray) -> Any:
        result = frame.copy()
        for (place, column), values in zip(columns.items(), cleaned.T, strict=True):
            result.isetitem(place, _like_column(column, values))
        return result

    return np.column_stack([_column_values(column).astype(np.float64) for column in columns.values()]), rewrap


def _column_values(column: Any) -> np.ndarray:
    is_nullable = not isinstance(column.dtype, np.dtype) and column.dtype.kind in "iuf"
    return column.to_numpy(np.float64, na_value=np.nan) if is_nullable else column.to_numpy()


def _like_column(column: Any, cleaned: np.ndarray) -> Any:
    if column.dtype.kind in "iu" and cleaned.dtype.kind == "f":
        cleaned = _rounded(cleaned, getattr(column.dtype, "numpy_dtype", column.dtype))
    return type(column)(cleaned, column.index, name=column.name).astype(column.dtype)


def _rounded(cleaned: np.ndarray, dtype: np.dtype) -> np.ndarray:
    return np.clip(np.rint(cleaned), *limits(dtype))
