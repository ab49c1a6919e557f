"""Places for a suction cup: on flat surface that the camera saw, near the middle, and with a free way in."""

import numpy as np

from pointuq_edge.runtime.picking.site import Site, spread, squared_distances

_TRIED = 80  # places all over an object. Half as many again are tried near its middle
_CHECKED = 32  # of the best of those, for obstacles
_FEWEST = 14  # points in a patch. It grows on a sparse scan until it usually has as many


def suction_points(site: Site) -> list[tuple[np.ndarray, float]]:
    """(4, 4) tool poses with their scores, best first, and a cup apart. If all are blocked: the best, scored 0."""
    settings, points = site.settings, site.surface - site.middle
    cup, nearest = settings.cup_radius, np.argsort(_misses(points, site.axes[2], site))[: len(points) // 8]
    tried = np.concatenate([spread(len(points), _TRIED), nearest[spread(len(nearest), _TRIED // 2)]])
    places, normals, seals = _patches(points, tried, cup, settings.roughness)
    approaches = normals * np.sign(((places + site.middle - site.eye) * normals).sum(axis=1) + 1e-12)[:, None]

    # Its weight and the cup's push should both act through its middle, or it tips.
    misses, places = (
        np.hypot(_misses(places, site.axes[2], site), _misses(places, approaches, site)),
        places + site.middle,
    )
    scores = settings.best_suction * seals * site.ease(places, approaches) / (1 + (2.5 * misses) ** 2)
    rows = np.argsort(-scores, kind="stable")
    rows = rows[~site.is_from_below(places[rows], approaches[rows], cup)][:_CHECKED]
    is_free = ~site.is_blocked(places[rows], approaches[rows], np.vstack([site.others, site.surface[::3]]))
    scores[rows] *= is_free
    rows = rows[is_free] if is_free.any() else rows[:1]

    found: list[tuple[np.ndarray, float]] = []
    while len(rows) and len(found) < settings.suction_points:
        found.append((tool_pose(places[rows[0]], approaches[rows[0]], site.axes), float(scores[rows[0]])))
        rows = rows[np.linalg.norm(places[rows] - places[rows[0]], axis=1) > 2 * cup]
    return found


def _misses(offsets: np.ndarray, directions: np.ndarray, site: Site) -> np.ndarray:
    """By what share of the object's size lines through these offsets miss its middle."""
    across = offsets - np.einsum("...i,...i", offsets, directions)[:, None] * directions
    return np.sqrt(np.einsum("ij,ij->i", across, across)) / site.size


def _patches(
    points: np.ndarray, tried: np.ndarray, radius: float, roughness: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Of the patches round the `tried` rows: their middles, their normals, and how well a cup would seal, 0 to 1."""
    points = points.astype(np.float32)
    seeds = points[tried]
    distances, nth = squared_distances(seeds, points), min(_FEWEST, len(points) - 1)
    radius = max(radius, abs(float(_quantile(np.partition(distances[::8], nth, axis=1)[:, nth], 0.5))) ** 0.5)
    terms = np.hstack([np.ones_like(points[:, :1]), points, (points[:, :, None] * points[:, None]).reshape(-1, 9)])
    sums = (distances <= radius**2) @ terms.astype(np.float64)
    counts = sums[:, :1].clip(1)
    means = sums[:, 1:4] / counts
    variances, axes = np.linalg.eigh((sums[:, 4:] / counts).reshape(-1, 3, 3) - means[:, :, None] * means[:, None])
    variances, normals = variances.clip(0), axes[:, :, 0]

    # The object's smoothest patches show the sensor's noise, unless all of it is rough.
    is_filled = counts[:, 0] >= _FEWEST / 2
    noise = min(_quantile(variances[is_filled, 0], 0.2), roughness**2) if is_filled.any() else 0
    flat = np.exp(-(variances[:, 0] - noise).clip(0) / (roughness**2 + noise))
    # A whole disc has a deviation of half its radius each way, and its seed in the middle. At an edge it has neither.
    offsets = seeds - means
    heights = (offsets * normals).sum(axis=1, keepdims=True)
    lopsided = np.linalg.norm(offsets - heights * normals, axis=1) / radius
    whole = np.exp(-((lopsided / 0.25) ** 2)) * (np.sqrt(variances[:, 1]) / (0.45 * radius)).clip(0, 1) ** 4
    return seeds - heights * normals, normals, flat * whole * is_filled


def _quantile(values: np.ndarray, share: float) -> float:
    return np.sort(values)[int(share * len(values))]


def tool_pose(place: np.ndarray, approach: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """(4, 4). Its X lies along the first of the (3, 3) `axes`, or along the second if its `approach` does."""
    along = axes[0] if abs(axes[0] @ approach) < 0.9 else axes[1]
    along = along - (along @ approach) * approach
    along /= np.linalg.norm(along)
    pose = np.eye(4)
    pose[:3] = np.column_stack([along, np.cross(approach, along), approach, place])
    return pose
