"""The kernels that have a short definition, in plain NumPy. The native ones pick exactly the same rows."""

import numpy as np

from pointuq_edge.geometry.alignment import principal_axes


def farthest_points(points, count):
    """(count,) int32 rows of the (N, 3) `points`, starting with the one farthest from the origin."""
    if not 1 <= count <= len(points):
        raise ValueError("count must be between 1 and the number of points")
    order, points = _in_tie_order(points)
    sample = [_squared_distances(points, np.zeros(3, np.float32)).argmax()]
    gaps = np.full(len(points), np.inf, np.float32)
    while len(sample) < count:
        gaps = np.minimum(gaps, _squared_distances(points, points[sample[-1]]))
        gaps[sample[-1]] = -1
        sample.append(gaps.argmax())
    return order[sample]


def nearest_neighbours(points, queries, k):
    """(M, k) int32 rows of the (N, 3) `points` nearest to each of the (M, 3) `queries`, nearest first."""
    if not 1 <= k <= len(points):
        raise ValueError("k must be between 1 and the number of points")
    order, points = _in_tie_order(points)
    distances = _squared_distances(points, _checked(queries)[:, None])
    return order[np.argsort(distances, axis=1, kind="stable")[:, :k]]


def back_project(depth, scale, across, down):
    """The (H, W, 3) points of a depth image, from the slopes of its columns' and its rows' rays."""
    z = np.where((depth > 0) & (depth != 65535) & np.isfinite(depth), depth, np.nan) * scale
    return np.stack([z * across, z * down[:, None], z], axis=-1)


def is_return(points):
    """(N,) booleans. NaN, infinity and (0, 0, 0) are how sensors report no return."""
    reach = np.abs(points).max(axis=1)
    return (reach > 0) & (reach < 1e12)


def distances_from_median(scan):
    """Of the rows of an (N, 3) scan that hold a return: how far each lies from their median along the three axes."""
    points = scan[is_return(scan)]
    return np.linalg.norm(points - np.sort(points, axis=0)[len(points) // 2 :][:1], axis=1)


def hash_order(scan, limit):
    """The first `limit` distinct rows of the (N, 3) scan that hold a return, ordered by a hash of the point."""
    rows = np.flatnonzero(is_return(scan))
    hashes = np.zeros(len(rows), np.uint64)
    for column in np.ascontiguousarray(scan[rows], np.float64).view(np.uint64).T:
        hashes ^= column
        for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
            hashes ^= hashes >> np.uint64(32)
            hashes *= np.uint64(multiplier)
    return rows[np.unique(hashes, return_index=True)[1]][:limit].astype(np.int32)


def without_outliers(scan, rows):
    """These rows of the (N, 3) float64 scan about their centroid, less the few that lie far outside the rest."""
    points = scan[rows]
    while True:
        points = points - points.mean(axis=0)
        squared_radii = np.square(points).sum(axis=1)
        near = squared_radii <= 1.5**2 * np.sort(squared_radii)[int(0.95 * len(points))]
        if near.all():
            return points
        points = points[near]


def pca_aligned(scan, rows, turn):
    """These rows, centred, with unit RMS radius, and in their principal axes if `turn`; and the variances."""
    points = scan[rows] - scan[rows].mean(axis=0)
    axes, variances = principal_axes(points)
    return ((points @ axes if turn else points) / np.sqrt(variances.sum())).astype(np.float32), variances


def describe_patches(points, neighbours):
    """(M, 32) float32: the place and second moments of the patch of (M, K) `neighbours` round each first point.

    The moments hold the normal, without its sign, and the flatness. They average out sensor noise, and
    they let the network run once per patch where a point-wise one would run once per neighbour.
    """
    middle = points[neighbours].mean(axis=1)
    spokes = points[neighbours] - middle[:, None]
    spread = np.sqrt(np.square(spokes).sum(axis=(1, 2)) + 1e-4)
    moments = np.einsum("mki,mkj->mij", spokes, spokes) / spread[:, None, None] ** 2
    along = np.einsum("mij,mj->mi", moments, middle)
    edge = (points[: len(neighbours)] - middle) / spread[:, None]
    placed = [middle, np.abs(middle), along, along * middle, 4 * edge, 3 * moments.reshape(-1, 9)]
    # These do not change when the scan turns, so they hold even where its axes are ambiguous.
    reach, slant, *edges = (
        (a * b).sum(axis=1) for a, b in [(middle,) * 2, (along, middle), (edge, middle), (edge,) * 2]
    )
    flatness = np.square(moments).sum(axis=(1, 2))
    invariants = [reach, slant, *edges, flatness, spread, slant / (reach + 0.05), np.sqrt(reach)]
    return np.column_stack([*placed, *invariants]).astype(np.float32)


def _checked(points):
    points = np.asarray(points, np.float32)
    if not (np.abs(points) <= 1e18).all():
        raise ValueError("coordinates must be finite, and not vast")
    return points


def _in_tie_order(points):
    points = _checked(points)
    order = np.lexsort(points.T[::-1]).astype(np.int32)
    return order, points[order]


def _squared_distances(points, others):
    squares = np.square(points - others)
    return squares[..., 0] + squares[..., 1] + squares[..., 2]


def close_pairs(points, radius):
    return np.argwhere(np.triu(np.square(points[:, None] - points).sum(axis=2) <= np.float32(radius) ** 2, 1))


def components(size, pairs):
    """Each row's connected component, numbered from 0 in the order of their first rows."""
    (a, b), labels = np.concatenate([pairs, pairs[:, ::-1]]).T, np.arange(size)
    while (labels[a] != labels[b]).any():
        np.minimum.at(labels, a, labels[b])
    return np.unique(labels, return_inverse=True)[1]


def voxel_grid(points, side):
    """Each point's voxel, in order of Z, Y and X; the voxels' centroids and counts; and the pairs that touch."""
    cells, of_point = np.unique(np.floor(points * (1 / np.float32(side)))[:, ::-1], axis=0, return_inverse=True)
    counts = np.bincount(of_point := of_point.ravel())
    centres = np.column_stack([np.bincount(of_point, column) / counts for column in points.T])
    return of_point, centres, counts, np.argwhere(np.triu(np.abs(cells[:, None] - cells).max(axis=2) <= 1, 1))
