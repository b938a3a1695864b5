"""Where a curve stops doing what it did at first."""

import math
from collections.abc import Sequence

from underload.errors import UnderloadError

# Under these, a curve is flat but for noise, or straight but for noise.
LEAST_RANGE = 0.2  # of its largest value
LEAST_BEND = 0.15  # of its range


def knee(xs: Sequence[float], ys: Sequence[float]) -> float | None:
    """The x of the point that lies furthest from the line between the curve's two ends.

    A curve that bends both ways has its knee at the first bend. One that is flat, straight or
    shorter than three points has none. Points that are not finite are left out.
    """
    if len(xs) != len(ys):
        raise UnderloadError(f"A curve needs one y for each x: got {len(xs)} and {len(ys)}.")
    points = sorted(point for point in zip(xs, ys, strict=True) if all(map(math.isfinite, point)))
    if len(points) < 3:
        return None
    (first_x, first_y), *inner, (last_x, last_y) = points
    heights = [y for _, y in points]
    spread = max(heights) - min(heights)
    if first_x == last_x or spread <= LEAST_RANGE * max(map(abs, heights)):
        return None
    slope = (last_y - first_y) / (last_x - first_x)
    bends = [((y - first_y - slope * (x - first_x)) / spread, x) for x, y in inner]
    (rise, above), (fall, below) = max(bends), min(bends)
    return min(
        (x for bend, x in ((rise, above), (-fall, below)) if bend > LEAST_BEND), default=None
    )
