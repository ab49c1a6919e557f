"""Points spread evenly over a triangle mesh."""

import numpy as np

from pointuq_edge.errors import ScanError

# Steps of the R2 sequence, which covers the unit square evenly with no random generator to vary by release.
_STEPS = np.array([[0.7548776662466927], [0.5698402909980532]])


def triangle_areas(triangles: np.ndarray) -> np.ndarray:
    """(T,) areas of (T, 3, 3) triangles."""
    first, second = (triangles[:, i, :3] - triangles[:, 0, :3] for i in (1, 2))
    return np.linalg.norm(np.cross(first, second), axis=1) / 2


def sample_surface(triangles: np.ndarray, count: int) -> np.ndarray:
    """(count, C) points on (T, 3, C) triangles, by area. Columns after x, y, z are interpolated too."""
    areas = np.cumsum(triangle_areas(triangles))
    if not (len(areas) and 0 < areas[-1] < np.inf):
        raise ScanError("its faces have no finite area. Repair the mesh, or save its vertices as a cloud.")
    shares = np.diff(np.rint(areas / areas[-1] * count).astype(int), prepend=0)
    steps = _STEPS * np.arange(1, count + 1)
    steps -= np.floor(steps)
    # Half of the square lies outside the triangle, and is mirrored into it.
    u, v = np.abs((steps[0] + steps[1] > 1) - steps)
    a, b, c = np.repeat(triangles.transpose(1, 2, 0), shares, axis=2)
    return (a + u * (b - a) + v * (c - a)).T
