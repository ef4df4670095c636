"""A small map of a zone, perhaps with a track and a place, for `surveillance/sketch.html`."""

import math
from collections.abc import Sequence
from typing import Any

WIDTH, HEIGHT, MARGIN = 640, 400, 28
METRES_A_DEGREE = 111_195
Point = Sequence[float]


def sketch(
    geometry: dict[str, Any] | None, track: Sequence[Point] = (), place: Point | None = None
) -> dict[str, Any]:
    rings = [ring for polygon in geometry["coordinates"] for ring in polygon] if geometry else []
    points = [*(point for ring in rings for point in ring), *track, *([place] if place else [])]
    latitude = (min(point[1] for point in points) + max(point[1] for point in points)) / 2
    shrink = math.cos(math.radians(min(abs(latitude), 85)))
    # Counting from 0 to 360 joins the two sides of the antimeridian, but tears what lies across 0.
    west, east = min(point[0] for point in points), max(point[0] for point in points)
    across_zero = any(min(ring)[0] <= 0 <= max(ring)[0] for ring in rings)
    is_joined = east - west > 180 and not across_zero

    def flat(point: Point) -> tuple[float, float]:
        return (point[0] % 360 if is_joined else point[0]) * shrink, -point[1]

    xs, ys = zip(*map(flat, points), strict=True)
    middle = (min(xs) + max(xs)) / 2, (min(ys) + max(ys)) / 2
    scale = min(
        (WIDTH - 2 * MARGIN) / max(max(xs) - min(xs), 0.005),
        (HEIGHT - 2 * MARGIN) / max(max(ys) - min(ys), 0.005),
    )

    def drawn(point: Point) -> str:
        x, y = flat(point)
        return (
            f"{(x - middle[0]) * scale + WIDTH / 2:.1f} {(y - middle[1]) * scale + HEIGHT / 2:.1f}"
        )

    bar_m = 10 ** math.floor(math.log10(200 / scale * METRES_A_DEGREE))
    return {
        "zone": " ".join(f"M{' '.join(map(drawn, ring))}Z" for ring in rings),
        "track": " ".join(map(drawn, track)),
        "place": drawn(place) if place else "",
        "bar": round(bar_m / METRES_A_DEGREE * scale),
        "bar_label": f"{bar_m // 1000} km" if bar_m >= 1000 else f"{bar_m} m",
    }
