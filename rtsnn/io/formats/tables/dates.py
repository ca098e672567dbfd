"""Dates and times of day, as seconds."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rtsnn.io.formats.tables import arrow
from rtsnn.io.formats.tables.cells import Cells

DAY_S = 86_400

_DATE = r"\d{1,4}[-/.]\d\d?[-/.]\d\d(?:\d\d)?|\d\d?[- ][A-Za-z]{3,9}[- ]\d{2,4}|[A-Za-z]{3,9} \d\d?,? \d{4}"
_CLOCK = (
    r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,:]\d+)?)|(?P<lap>\.\d+))? ?(?P<half>[AaPp][Mm])?"
    r" ?(?:[A-Z]{1,4})?(?:(?P<zone_hour>[+-]\d\d):?(?P<zone_minute>\d\d)?)?"
)
STAMP = rf"\[?(?P<date>{_DATE})?(?:,? +|[T_])?(?:{_CLOCK})?\]?"

_ORDERS = ("%d %m %y", "%m %d %y", "%y %m %d", "%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %b %y", "%d %b %Y", "%b %d %Y")
_ISO = r"\d{4}-\d\d-\d\d(?:[T ][\d:.]+)?"
_ISO_TYPES = {_ISO: pa.timestamp("us"), rf"{_ISO}(?:Z|[+-][\d:]+)": pa.timestamp("us", "UTC")}


@dataclass(frozen=True)
class DateFormat:
    order: str
    iso: pa.DataType | None = None
    """What Arrow can parse most of the cells as, many times faster."""

    @classmethod
    def fitting(cls, cells: Cells) -> Self:
        """The order of day, month and year that reads the most cells, and then with the fewest leaps in time."""
        for pattern, kind in _ISO_TYPES.items():
            if cells.matches(pattern).mean() > 0.5:
                return cls("%Y %m %d", kind)
        dates = pc.unique(_parts(cells.trimmed())["date"])

        def misfit(order: str) -> tuple[int, float]:
            seconds = _midnights(dates, order)
            return int(np.isnan(seconds).sum()), float(np.nansum(np.abs(np.diff(seconds))))

        return cls(min(_ORDERS, key=misfit))

    def read(self, cells: Cells) -> np.ndarray:
        """Seconds since 1970, or since midnight where there is no date; NaN for anything else."""
        if self.iso is None:
            return self._seconds(cells.trimmed()).reshape(cells.lengths.shape)
        return cells.trimmed().read(self.iso, lambda others: self._seconds(others) * 1e6, last="Z") / 1e6

    def _seconds(self, cells: Cells) -> np.ndarray:
        parts = _parts(cells)
        hour, minute, second, lap, zone_hour, zone_minute = (
            _field(parts[name]) for name in ("hour", "minute", "second", "lap", "zone_hour", "zone_minute")
        )
        twelve_hour = arrow.lengths(parts["half"]) > 0
        afternoon = arrow.to_mask(pc.starts_with(pc.ascii_lower(parts["half"]), "p"))
        hour = np.where(twelve_hour, hour % 12 + 12 * afternoon, hour)
        zone = np.nan_to_num(zone_hour) * 3600 + np.copysign(np.nan_to_num(zone_minute), zone_hour) * 60
        clock = hour * 3600 + minute * 60 + np.nan_to_num(second) - zone
        clock = np.where(np.isnan(lap), clock, clock / 60 + lap)  # a stopwatch's 12:34.5 is in minutes and seconds
        dated = arrow.lengths(parts["date"]) > 0
        return np.where(dated, _midnights(parts["date"], self.order) + np.nan_to_num(clock), clock)


def _parts(cells: Cells) -> dict[str, pa.Array]:
    found = pc.extract_regex(cells.array(), f"^{STAMP}$")
    return dict(zip(found.type.names, found.flatten(), strict=True))


def _midnights(dates: pa.Array, order: str) -> np.ndarray:
    distinct = dates.dictionary_encode()
    spaced = pc.replace_substring_regex(distinct.dictionary, r"[-/., ]+", " ")
    days = pc.strptime(spaced, order, "s", error_is_null=True)
    return arrow.to_floats(days.view(pa.int64()).take(distinct.indices))


def _field(texts: pa.Array) -> np.ndarray:
    texts = pc.replace_substring(pc.replace_substring(texts, ",", "."), ":", ".")
    return arrow.to_floats(pc.if_else(pc.binary_length(texts).cast(pa.bool_()), texts, arrow.NULL))
