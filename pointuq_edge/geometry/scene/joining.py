"""Joins the parts of one object: the inside and outside of a bowl, or the two ends of a half-hidden box.

Most objects are nearly convex, so two parts belong together if both lie on the hull of their union.
Lengths are in voxel sides, and sizes in voxels.
"""

from dataclasses import dataclass

import numpy as np

from pointuq_edge.geometry.scene.kernels import protrusions

_DEEPEST = 2.0
# A normal is a few degrees off, which tells more the farther the other point is.
_SLACK = 0.1
_GAP, _HOLLOW_GAP, _HIDDEN_GAP = 4.0, 8.0, 35.0
_TRIFLE, _TRIFLE_SHARE, _TRIFLE_GAP = 300, 0.25, 6.0
_PROBES = 64


@dataclass(frozen=True)
class _Part:
    rows: np.ndarray
    probes: np.ndarray  # a few of its points
    outward: np.ndarray  # their normals, turned round if the part is the inside of something
    hollow: bool


class _View:
    """What the sensor saw in each direction."""

    def __init__(self, points: np.ndarray, sensor: np.ndarray) -> None:
        rays = np.ascontiguousarray((points - sensor).T)
        self._sensor, self._ranges = sensor, np.sqrt(np.square(rays).sum(axis=0)) + np.float32(1e-9)
        self._sights = rays / self._ranges

    def hides(self, point: np.ndarray) -> bool:
        distance = np.linalg.norm(ray := point - self._sensor)
        in_line = ray @ self._sights > distance - 1.5**2 / (2 * distance + 1e-9)
        return bool((self._ranges[in_line] < distance + _DEEPEST).any())


def join_parts(points: np.ndarray, normals: np.ndarray, parts: np.ndarray, sensor: np.ndarray) -> np.ndarray:
    """(N,) object numbers from part numbers, for (N, 3) float32 points whose `normals` face the `sensor`."""
    found = {n: _part(np.flatnonzero(parts == n), points, normals) for n in np.unique(parts[parts >= 0]).tolist()}
    view = _View(points, sensor)
    misfits = {(a, b): _misfit(found[a], found[b], view) for a, b in _within_reach(found)}
    while misfits and misfits[best := min(misfits, key=misfits.__getitem__)] <= _DEEPEST:
        kept, gone = best
        found[kept] = _union(found[kept], found.pop(gone))
        around = {number for pair in misfits if kept in pair or gone in pair for number in pair} - {kept, gone}
        misfits = {pair: misfit for pair, misfit in misfits.items() if kept not in pair and gone not in pair}
        misfits |= {(kept, other): _misfit(found[kept], found[other], view) for other in sorted(around)}
    _absorb_trifles(found)
    objects = np.full(len(points), -1, np.int32)
    for number, part in found.items():
        objects[part.rows] = number
    return objects


def _part(rows: np.ndarray, points: np.ndarray, normals: np.ndarray) -> _Part:
    few = rows[np.arange(_PROBES) * (len(rows) - 1) // (_PROBES - 1)]
    spokes = points[few] - points[few].mean(axis=0)
    hollow = (spokes * normals[few]).sum() < -0.12 * np.linalg.norm(spokes, axis=1).sum()
    return _Part(rows, points[few], -normals[few] if hollow else normals[few], bool(hollow))


def _union(a: _Part, b: _Part) -> _Part:
    step = 1 if len(a.probes) + len(b.probes) <= 3 * _PROBES else 2
    probes = np.concatenate([a.probes[::step], b.probes[::step]])
    outward = np.concatenate([a.outward[::step], b.outward[::step]])
    return _Part(np.concatenate([a.rows, b.rows]), probes, outward, a.hollow or b.hollow)


def _within_reach(found: dict[int, _Part]) -> list[list[int]]:
    if not found:
        return []
    low, high = (np.array([end(part.probes, axis=0) for part in found.values()]) for end in (np.min, np.max))
    gaps = np.linalg.norm(np.maximum(low[:, None] - high, low - high[:, None]).clip(0), axis=2)
    return np.array(list(found))[np.argwhere(np.triu(gaps <= _HIDDEN_GAP, 1))].tolist()


def _misfit(a: _Part, b: _Part, view: _View) -> float:
    """How deep the parts lie within their common hull. Infinite if too deep, or if open space divides them."""
    if (depth := _depth(a, b)) > _DEEPEST or (depth := max(depth, _depth(b, a))) > _DEEPEST:
        return np.inf
    gap, start, end = _gap(a, b)
    if gap <= (_HOLLOW_GAP if a.hollow or b.hollow else _GAP):
        return depth
    hidden = gap <= _HIDDEN_GAP and all(view.hides(start + share * (end - start)) for share in (0.5, 0.3, 0.7))
    return depth if hidden else np.inf


def _depth(part: _Part, other: _Part) -> float:
    """How far `other` stands out beyond most tangent planes of `part`, which a convex shape never does."""
    heights = protrusions(part.probes, part.outward, other.probes, _SLACK)
    heights.sort()
    return float(heights[int(0.7 * len(heights))])


def _absorb_trifles(found: dict[int, _Part]) -> None:
    """A handle or a cap is not convex with its object, but it is small beside it."""
    for number in sorted(found, key=lambda number: len(found[number].rows)):
        size = len(found[number].rows)
        hosts = [host for host, part in found.items() if size <= min(_TRIFLE, _TRIFLE_SHARE * len(part.rows))]
        gap, host = min(((_gap(found[number], found[host])[0], host) for host in hosts), default=(np.inf, number))
        if gap <= _TRIFLE_GAP:
            found[host] = _union(found[host], found.pop(number))


def _gap(a: _Part, b: _Part) -> tuple[float, np.ndarray, np.ndarray]:
    """The distance between the parts, less what the probes' spacing adds, and the nearest two probes."""
    near, far = a.probes - a.probes[0], b.probes - a.probes[0]
    distances = np.square(near).sum(axis=1)[:, None] + np.square(far).sum(axis=1) - 2 * near @ far.T
    i, j = divmod(int(distances.argmin()), len(far))
    spacing = sum((len(part.rows) / len(part.probes)) ** 0.5 for part in (a, b))
    return abs(float(distances[i, j])) ** 0.5 - 0.3 * spacing, a.probes[i], b.probes[j]
