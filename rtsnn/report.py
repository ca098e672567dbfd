"""What a denoiser says that it did, local or remote. No Numba here."""

from msgspec import Struct


class ChannelReport(Struct, frozen=True, kw_only=True):
    """One channel since the denoiser was made or reset. Amounts are standard deviations, in the input's units."""

    samples: int
    """How many have come out, not counting missing ones."""
    noise: float | None = None
    """The noise floor as of now. None until it is known, and for `audio` and `paper`, which measure none."""
    removed: float
    """The root mean square of the input less the output."""
    removed_share: float
    """The power of that, over the input's variance."""
    outliers_kept: int = 0
    outliers_removed: int = 0
    unchanged: str | None = None
    """Why most samples were left as they came, if they were."""
    advice: tuple[str, ...] = ()
    """Settings that may help. Each is a sentence that ends "pass" and the setting."""

    def __str__(self) -> str:
        parts = [] if self.noise is None else [f"noise {self.noise:.3g}"]
        parts.append(
            f"removed {self.removed:.3g} rms ({percent(self.removed_share)} of the power)"
            if self.removed
            else "nothing removed"
        )
        for count, fate in (self.outliers_kept, "kept"), (self.outliers_removed, "removed"):
            parts += [f"{count:,} outlier{'s' * (count > 1)} {fate}"] if count else []
        return "; ".join([", ".join(parts), *filter(None, [self.unchanged]), *self.advice])


def percent(share: float) -> str:
    return "under 0.1%" if share < 0.001 else f"{share:.{int(share < 0.1)}%}"
