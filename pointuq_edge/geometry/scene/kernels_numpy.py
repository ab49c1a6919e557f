"""The plain NumPy definition of the segmentation kernels."""

import numpy as np

from pointuq_edge.geometry.cleaning import is_return


def voxel_grid(scan: np.ndarray, side: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's voxel (-1 for no return), and the voxels' centroids and counts, in the order first met."""
    rows = np.flatnonzero(is_return(scan))
    _, firsts, cells = np.unique(np.floor(scan[rows] * (1 / side)), axis=0, return_index=True, return_inverse=True)
    voxels = np.full(len(scan), -1, np.int32)
    voxels[rows] = firsts.argsort().argsort()[cells.ravel()]
    counts = np.bincount(voxels[rows]).astype(np.int32)
    return voxels, np.column_stack([np.bincount(voxels[rows], axis) / counts for axis in scan[rows].T]), counts


def close_pairs(points: np.ndarray, radius: float) -> np.ndarray:
    """Every two rows within `radius` of each other, once, in no particular order."""
    near = np.square(points[:, None] - points).sum(axis=2) <= np.float32(radius) ** 2
    return np.argwhere(np.triu(near, 1)).astype(np.int32)


def normals(points: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """The thinnest axis of each point's neighbourhood, of either sign. Zero where that spans no plane."""
    ends, axes = _both_ways(pairs), np.zeros_like(points)
    for row in range(len(points)):
        variances, directions = np.linalg.eigh(np.cov(points[[row, *ends[ends[:, 0] == row, 1]]].T, bias=True))
        if variances @ np.roll(variances, 1) > 1e-4 * variances.sum() ** 2:
            axes[row] = directions[:, 0]
    return axes


def concavity(points: np.ndarray, normals: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """The mean, over each point's neighbours, of how far their normals lean together. Convex pairs count as zero."""
    a, b = _both_ways(pairs).T
    steps = points[b] - points[a]
    leans = np.maximum((steps * (normals[a] - normals[b])).sum(axis=1), 0) / (np.linalg.norm(steps, axis=1) + 1e-9)
    return np.bincount(a, leans, len(points)) / np.maximum(np.bincount(a, minlength=len(points)), 1)


def protrusions(points: np.ndarray, normals: np.ndarray, others: np.ndarray, slack: float) -> np.ndarray:
    """How far any of `others` stands out beyond each point's tangent plane, less `slack` times its distance."""
    steps = others - points[:, None]
    return ((steps * normals[:, None]).sum(axis=2) - slack * np.linalg.norm(steps, axis=2)).max(axis=1)


def components(kept: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Each point's component among the `kept` points, named by its first row. The others get -1."""
    a, b = _both_ways(pairs[kept[pairs].all(axis=1)]).T
    labels = np.where(kept, np.arange(len(kept)), -1).astype(np.int32)
    while (labels[a] != labels[b]).any():
        np.minimum.at(labels, a, labels[b])
    return labels


def spread_labels(labels: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Spread the labels over the points marked -1, one ring of neighbours at a time. The smaller label wins."""
    a, b = _both_ways(pairs).T
    labels = labels.copy()
    while (front := (labels[a] < 0) & (labels[b] >= 0)).any():
        np.minimum.at(labels.view(np.uint32), a[front], labels[b[front]].view(np.uint32))
    return labels


def _both_ways(pairs: np.ndarray) -> np.ndarray:
    return np.concatenate([pairs, pairs[:, ::-1]])
