"""A mesh becomes points: a few thousand for an object, and as many as a camera would give for a scene."""

from dataclasses import replace

import numpy as np

from pointuq_edge.errors import ScanError
from pointuq_edge.geometry.cleaning import is_return
from pointuq_edge.geometry.scene.supports import looks_like_scene
from pointuq_edge.geometry.surface import sample_surface, triangle_areas
from pointuq_edge.inputs.cloud import Cloud
from pointuq_edge.inputs.frame import Frame

_OBJECT_POINTS = 4096  # a stored scan's id depends on them
_SCENE_SPACING = 0.002  # metres between points, as a depth camera gives at arm's length
_MOST_SCENE_POINTS = 1_500_000
_FLAT = 1e-5  # of its width. A sheet of paper is thirty times as thick
_SAMPLE = 5000  # faces that decide whether a mesh is one view
_NARROWEST_VIEW = 0.65  # a depth camera's width and height over its distance. This is 36°, and a Kinect has 57° by 43°


def as_scan(mesh: Cloud) -> Cloud:
    """Points spread over its surface, unless it is a camera's frame of a whole scene. Any other cloud stays."""
    if mesh.faces is None:
        return mesh
    if not len(mesh.faces) or mesh.faces.min() < 0 or mesh.faces.max() >= len(mesh.points):
        cause = "a face names a vertex that the file lacks" if len(mesh.faces) else "the mesh is empty"
        raise ScanError(f"{cause}. Export it again.")
    if _is_one_view(mesh) and (_fills_a_view(mesh) or looks_like_scene(mesh.points)):
        return replace(mesh, faces=None, texture=None)
    return replace(_spread(mesh, _OBJECT_POINTS), mesh=mesh)


def as_scene(cloud: Frame) -> Frame:
    """To be searched for objects. What was spread over a mesh is spread again, densely; any other cloud stays."""
    mesh = cloud.mesh
    if mesh is None or mesh.faces is None:
        return cloud
    if _is_one_view(mesh):
        scene = replace(mesh, faces=None, texture=None)
    else:
        area = triangle_areas(mesh.points[mesh.faces]).sum()
        scene = _spread(mesh, int(np.clip(area / _SCENE_SPACING**2, _OBJECT_POINTS, _MOST_SCENE_POINTS)))
    return replace(
        cloud, points=scene.points, rgb=None if cloud.rgb is None else scene.rgb, shape=scene.shape, mesh=None
    )


def refuse_if_flat(mesh: Frame) -> None:
    thinnest, _, widest = np.linalg.svd(mesh.points - mesh.points.mean(axis=0), compute_uv=False)[::-1]
    if thinnest < _FLAT * widest:
        raise ScanError(f"{mesh.source}: the mesh is flat, as a drawing or a single face is. Export the whole solid.")


def _is_one_view(mesh: Cloud) -> bool:
    """Whether its faces join a camera's pixels: they are many, lie ahead of the origin, and turn one side to it."""
    if mesh.faces is None or len(mesh.points) < _OBJECT_POINTS or mesh.texture is not None:
        return False
    a, b, c = _some_triangles(mesh).swapaxes(0, 1)
    with np.errstate(all="ignore"):
        sides = np.sign(np.einsum("ij,ij->i", np.cross(b - a, c - a), a))
    is_ahead = (a[:, 2] > 0).all() or (a[:, 2] < 0).all()
    return bool(is_ahead and abs(sides.sum()) > 0.98 * np.count_nonzero(sides))


def _fills_a_view(mesh: Cloud) -> bool:
    corners = _some_triangles(mesh)[:, 0]
    low, high = np.quantile(corners[:, :2] / corners[:, 2:], (0.01, 0.99), axis=0)
    return bool((high - low > _NARROWEST_VIEW).all())


def _some_triangles(mesh: Cloud) -> np.ndarray:
    """Of those whose corners are all returns."""
    assert mesh.faces is not None
    triangles = mesh.points[mesh.faces[:: len(mesh.faces) // _SAMPLE + 1]]
    return triangles[is_return(triangles.reshape(-1, 3)).reshape(-1, 3).all(axis=1)]


def _spread(mesh: Cloud, count: int) -> Cloud:
    corners = mesh.points[mesh.faces]
    if mesh.texture is not None:
        corners = np.concatenate([corners, mesh.texture.corners], axis=2)
    elif mesh.rgb is not None:
        corners = np.concatenate([corners, mesh.rgb[mesh.faces]], axis=2)
    with np.errstate(all="ignore"):
        points, paint = np.hsplit(sample_surface(corners, count), [3])
    if mesh.texture is not None:
        return Cloud(points, mesh.texture.colours_at(paint))
    return Cloud(points, None if mesh.rgb is None else paint.round().astype(np.uint8))
