"""Fewer faces for a mesh, by vertex clustering: the vertices in each cell of a grid become one."""

import numpy as np

_FINEST = 1024  # cells along the mesh's longest side
_COARSER = 1.3


def cluster_vertices(points: np.ndarray, faces: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """For (N, 3) finite points and (T, 3) faces: each point's cluster, and the rows of at most `most` faces to keep."""
    clusters, rows = np.arange(len(points)), np.arange(len(faces))
    offsets = points - points.min(axis=0)
    cell = (offsets.max() or 1.0) / _FINEST
    while len(rows) > most:
        cells = np.ravel_multi_index(tuple((offsets / cell).astype(np.intp).T), (_FINEST + 1,) * 3)
        clusters = np.unique(cells, return_inverse=True)[1]
        a, b, c = clusters[faces].T
        rows = np.flatnonzero((a != b) & (b != c) & (c != a))
        # Layers that fall into the same cells would repeat a face, and never get fewer.
        rows = rows[np.unique((a[rows] << 42) + (b[rows] << 21) + c[rows], return_index=True)[1]]
        cell *= _COARSER
    return clusters, np.sort(rows)


def cluster_means(values: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """Of (N, C) values, a row for each cluster."""
    return np.column_stack([np.bincount(clusters, column) for column in values.T]) / np.bincount(clusters)[:, None]
