"""The time grid on which the networks and the forest give hazards."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..metrics import Floats

INTERVALS = 24
#: Nothing is predicted past the time that this many patients were still followed.
MIN_AT_RISK = 10


def follow_up_limit(time: Floats) -> float:
    """The last time at which enough patients were still at risk to say anything."""
    return float(np.sort(time)[-min(MIN_AT_RISK, len(time))])


def time_grid(
    time: Floats, event: NDArray[np.bool_], horizons: Sequence[float], limit: float
) -> Floats:
    """Cuts from 0 to `limit`: the horizons, and quantiles of the event times."""
    within = time[event & (time > 0) & (time < limit)]
    count = min(INTERVALS, len(within) // 2)
    quantiles = (
        np.quantile(within, np.arange(1, count + 1) / count, method="lower") if count else []
    )
    return np.unique([0, *quantiles, *(one for one in horizons if one < limit), limit])


def exposure(time: Floats, cuts: Floats) -> Floats:
    """The share of each interval (columns) that each patient was followed through."""
    return np.clip((time[:, None] - cuts[:-1]) / np.diff(cuts), 0, 1)


def event_intervals(time: Floats, event: NDArray[np.bool_], cuts: Floats) -> NDArray[np.bool_]:
    """True in the interval (columns, closed on the right) of each patient's event."""
    interval = np.searchsorted(cuts[1:], time)
    return (interval[:, None] == np.arange(len(cuts) - 1)) & event[:, None]


def time_at_risk(time: Floats, event: NDArray[np.bool_], cuts: Floats) -> Floats:
    """`exposure`, with an event placed mid-interval.

    Times rounded to the month pile up on the cuts; taking them as exact would understate hazards.
    """
    return np.where(event_intervals(time, event, cuts), 0.5, exposure(time, cuts))
