"""The plain NumPy definition of what the segmenter's networks are told about regions, and about pairs of them."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from numpy import ndarray
from numpy.linalg import norm

from pointuq_edge.geometry.scene.kernels_numpy import spread, sums_by, unit
from pointuq_edge.segment.vetting import squashed

_PROBES, _SMALLEST_BRIDGED, _SLACK = 24, 6, 0.1


def tally(
    centres: ndarray,
    normals: ndarray,
    colours: ndarray,
    counts: ndarray,
    pairs: ndarray,
    labels: ndarray,
    sensor: Sequence[float],
) -> tuple[ndarray, ...]:
    """Each supervoxel's sums and corners, the pairs of them that touch, and the sums along those borders."""
    places, sights = centres.astype(np.float64), np.subtract(sensor, centres)
    fills = counts * np.square(sights).sum(axis=1)
    fills, facings = squashed(fills, fills.mean()), (unit(sights) * normals).sum(axis=1)
    tangents = np.column_stack([-normals[:, 1], normals[:, 0]])
    moments = (tangents * places[:, :2]).sum(axis=1, keepdims=True)
    shape = [
        np.ones(len(places)),
        places,
        places**2,
        places * np.roll(places, -1, axis=1),
        normals,
        (normals * places).sum(axis=1),
    ]
    look = [colours, colours[:, 0] ** 2, np.square(colours[:, 1:]).sum(axis=1), facings, fills]
    axis = [tangents**2, tangents.prod(axis=1), tangents * moments, moments**2, normals[:, 2] ** 2]
    sums = sums_by(labels, np.column_stack([*shape, *look, *axis]))
    boxes = np.array([[*centres[labels == n].min(axis=0), *centres[labels == n].max(axis=0)] for n in range(len(sums))])

    a, b = pairs.T
    steps = unit(centres[b] - centres[a])
    creases = [np.ones(len(a)), (steps * (normals[a] - normals[b])).sum(axis=1), (normals[a] * normals[b]).sum(axis=1)]
    edges = [norm(colours[a] - colours[b], axis=1), np.abs((steps * unit(sights[a])).sum(axis=1))]
    doubts = [facings[pairs].min(axis=1), fills[pairs].min(axis=1), centres[pairs, 2].mean(axis=1)]
    borders = _borders(labels[pairs], np.column_stack([*creases, *edges, *doubts]))
    return sums, boxes, np.array(list(borders)), np.array(list(borders.values()))


def region_features(
    sums: ndarray, boxes: ndarray, pairs: ndarray, borders: ndarray, labels: ndarray, view: Sequence[float]
) -> ndarray:
    return np.array([each.features(view) for each in _regions(sums, boxes, pairs, borders, labels)])


def pair_features(
    sums: ndarray,
    boxes: ndarray,
    pairs: ndarray,
    borders: ndarray,
    labels: ndarray,
    view: Sequence[float],
    reach: float,
) -> tuple[ndarray, ndarray]:
    """The pairs of regions that touch or lie within `reach`, the larger first, and the features of each."""
    regions, shared = _regions(sums, boxes, pairs, borders, labels), _borders(labels[pairs], borders)
    for (i, a), (j, b) in combinations(enumerate(regions), 2):
        gap, least = norm(np.maximum(a.low - b.high, b.low - a.high).clip(0)), min(a.count, b.count)
        if reach > 0 and least >= _SMALLEST_BRIDGED and gap <= min(reach, view[6] * (2 * least) ** 0.5):
            shared.setdefault((i, j), np.zeros(8))
    probes = np.concatenate([each.places for each in regions])
    ordered = {(j, i) if regions[i].count < regions[j].count else (i, j): each for (i, j), each in shared.items()}
    features = [_describe_pair(regions[i], regions[j], border, probes, view) for (i, j), border in ordered.items()]
    return np.array(list(ordered)), np.array(features)


class _Region:
    def __init__(self, parts: ndarray, boxes: ndarray, border: float) -> None:
        self.parts, self.boxes, self.border, self.count = parts, boxes, border, parts[:, 0].sum()
        self.low, self.high = boxes[:, :3].min(axis=0), boxes[:, 3:].max(axis=0)
        few = parts[np.arange(1, 2 * (taken := min(len(parts), _PROBES)), 2) * len(parts) // (2 * taken)]
        self.places, self.normals = few[:, 1:4] / few[:, :1], unit(few[:, 10:13])

        self.means = means = parts.sum(axis=0) / self.count
        self.centre, self.normal, self.colour = means[1:4], means[10:13], means[14:17]
        covariance = means[[[4, 7, 9], [7, 5, 8], [9, 8, 6]]] - np.outer(self.centre, self.centre)
        self.thinnest, self.deviations = spread(covariance)
        self.bulge = (means[13] - self.normal @ self.centre) / np.sqrt(covariance.trace() + 1e-6)

        # The upright axis that the normals point at most nearly, by least squares.
        tangents, plan, ridge = means[[[21, 23], [23, 22]]], self.centre[:2], 0.003
        pull = means[24:26] - tangents @ plan
        shift = np.linalg.solve(tangents + ridge * np.eye(2), pull)
        self.axis, self.radius = plan + shift, np.sqrt(shift @ shift + covariance[:2, :2].trace())
        self.wobble = np.sqrt(
            max(means[26] - (means[24:26] + pull) @ plan - shift @ pull, 0) / (tangents.trace() + ridge)
        )
        self.roundness = 4 * np.linalg.det(tangents) / (tangents.trace() ** 2 + ridge)

    def features(self, view: Sequence[float]) -> list:
        sizes = _root(np.array([self.count**0.5 * view[6], *self.deviations]))
        heights = squashed(
            np.array([self.high[2], self.low[2], self.centre[2]]), np.array([0.08, 0.02, 4 * _noise(self.centre, view)])
        )
        surface = [norm(self.normal), self.normal[2], self.means[27], self.bulge, self.means[19], self.means[20]]
        mottling = max(self.means[17] + self.means[18] - self.colour @ self.colour, 0) ** 0.5
        colour = view[9] * np.array([mottling, squashed(norm(self.colour - view[3:6]), 0.3)])
        return [
            *sizes,
            *heights,
            *surface,
            *colour,
            _root(self.wobble),
            self.roundness,
            squashed(self.border, 4 * self.count**0.5),
        ]

    def reaches(self, other: "_Region") -> list:
        """How far the other goes before and behind its tangent planes. A convex body never goes before its own."""
        steps = other.places - self.places[:, None]
        heights, slack = (steps * self.normals[:, None]).sum(axis=2), _SLACK * norm(steps, axis=2)
        return [
            squashed((heights - slack).max(axis=1).mean(), 0.01),
            squashed((heights + slack).min(axis=1).mean(), 0.01),
        ]


def _regions(sums: ndarray, boxes: ndarray, pairs: ndarray, borders: ndarray, labels: ndarray) -> list[_Region]:
    return [
        _Region(sums[labels == n], boxes[labels == n], borders[(labels[pairs] == n).sum(axis=1) == 1, 0].sum())
        for n in range(labels.max() + 1)
    ]


def _describe_pair(a: _Region, b: _Region, sums: ndarray, probes: ndarray, view: Sequence[float]) -> list:
    distances = norm(b.places - a.places[:, None], axis=2)
    i, j = np.unravel_index(distances.argmin(), distances.shape)
    across, middle = unit(b.places[j] - a.places[i]), (a.places[i] + b.places[j]) / 2
    sight, length, means = unit(view[:3] - middle), sums[0], sums / max(sums[0], 1)
    height = means[7] if length else middle[2]
    border = [squashed(length, 20), squashed(length, 4 * b.count**0.5), *means[1:7]]
    border += [*squashed(np.array([height, a.high[2] - height, b.high[2] - height]), 0.02)]
    border += [length / (a.border + 1), length / (b.border + 1), b.count / (a.count + b.count)]

    nearer = (probes - middle)[(probes - middle) @ sight > 0.01 * norm(view[:3] - middle)]
    clearance = 0 if length else squashed(norm(np.cross(nearer, sight), axis=1).min(initial=1), 0.02)
    gap = [
        _root(distances.min()),
        across @ sight,
        across @ a.normals[i],
        across @ b.normals[j],
        a.normals[i] @ b.normals[j],
        clearance,
    ]

    step, shade, side = b.centre - a.centre, a.colour - b.colour, view[6]
    overlap = (np.minimum(a.high, b.high) - np.maximum(a.low, b.low) + side).clip(0) / (b.high - b.low + side)
    apart = [_root(norm(step)), squashed(step[2], 0.03), a.normal @ b.normal, squashed(abs(step @ a.thinnest), 0.01)]
    apart += [squashed(a.high[2] - b.high[2], 0.015), overlap[:2].prod(), *a.reaches(b), *b.reaches(a)]
    apart += [squashed(norm(b.centre[:2] - a.axis) - a.radius, 0.02), squashed(norm(b.axis - a.axis), 0.03)]
    apart += [abs(shade[0]), norm(shade[1:])]

    both = _Region(np.vstack([a.parts, b.parts]), np.vstack([a.boxes, b.boxes]), 0)
    joint = [*_root(both.deviations), both.bulge, _root(both.wobble), both.roundness, _root(min(both.radius, 0.3))]
    seen = [_root(side), _root(_noise(middle, view)), sight[2], view[9]]
    return [*a.features(view), *b.features(view), *border, *gap, *apart, *joint, *seen]


def _borders(ends: ndarray, values: ndarray) -> dict[tuple[int, int], ndarray]:
    sums: dict[tuple[int, int], ndarray] = {}
    for (a, b), value in zip(np.sort(ends).tolist(), values, strict=True):
        if a != b:
            sums[a, b] = sums.get((a, b), 0) + value
    return sums


def _noise(place: ndarray, view: Sequence[float]) -> float:
    return view[7] + view[8] * float(np.square(place - view[:3]).sum())


def _root(length: ndarray | np.floating | float) -> ndarray:
    return np.sqrt(10 * length)
