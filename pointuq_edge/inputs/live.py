"""What a running program holds becomes a cloud. Nothing here imports ROS, Open3D or a camera's SDK."""

from dataclasses import replace
from typing import Any

import numpy as np

from pointuq_edge.errors import ScanError
from pointuq_edge.inputs.arrays import as_array, is_image
from pointuq_edge.inputs.cloud import Cloud, depth_cloud
from pointuq_edge.inputs.depth import as_depth
from pointuq_edge.inputs.formats.meshes import from_trimesh
from pointuq_edge.inputs.messages import depth_message, is_image_message, point_cloud2
from pointuq_edge.inputs.options import Reading


def live_cloud(scan: Any, reading: Reading) -> Cloud:
    """From an array, a tensor, a PointCloud2, an Open3D cloud or mesh, or a depth image with its intrinsics."""
    if is_image_message(scan):
        return depth_message(scan, _with_camera(reading))
    if hasattr(scan, "get_units"):  # a RealSense depth frame
        camera = scan.profile.as_video_stream_profile().intrinsics if reading.intrinsics is None else reading.intrinsics
        scale = reading.stated_depth_scale or scan.get_units()
        return depth_cloud(as_depth(scan.get_data()), replace(reading, intrinsics=camera, depth_scale=scale))
    if (cloud := _geometry(scan)) is None:
        array = as_array(scan.get_data() if hasattr(scan, "get_data") else scan)  # ZED's Mat
        if is_image(array):
            return depth_cloud(as_depth(array), _with_camera(reading))
        cloud = Cloud(array)
    if reading.units == "m":
        return cloud
    if cloud.camera is not None:
        raise ScanError("a Cloud made from depth is in metres already. Give from_depth the depth_scale, not units.")
    return replace(cloud, points=cloud.points * reading.metres_per_unit)


def _geometry(scan: Any) -> Cloud | None:
    """From a library's own type for a cloud or a mesh."""
    if isinstance(scan, Cloud):
        return scan
    if hasattr(scan, "point_step"):
        return point_cloud2(scan)
    if hasattr(scan, "has_colors") and hasattr(scan, "points"):  # Open3D
        return Cloud(scan.points, _fractions(scan.colors) if scan.has_colors() else None)
    if hasattr(getattr(scan, "point", None), "positions"):  # Open3D's tensor cloud
        colours = as_array(scan.point.colors) if hasattr(scan.point, "colors") else None
        return Cloud(scan.point.positions, None if colours is None else colours.clip(0, None))
    if hasattr(scan, "has_vertex_colors"):  # Open3D's mesh
        colours = _fractions(scan.vertex_colors) if scan.has_vertex_colors() else None
        return Cloud(scan.vertices, colours, faces=np.asarray(scan.triangles) if len(scan.triangles) else None)
    if hasattr(scan, "visual") or hasattr(scan, "graph"):
        return from_trimesh(scan)
    if hasattr(scan, "get_vertices"):  # RealSense points
        return Cloud(scan.get_vertices())
    return None


def _with_camera(reading: Reading) -> Reading:
    if reading.intrinsics is None:
        raise ScanError("a depth image needs its camera. Pass its CameraInfo or (fx, fy, cx, cy) as `intrinsics`.")
    return reading


def _fractions(colours: Any) -> np.ndarray:
    return np.rint(255 * np.asarray(colours).clip(0, 1)).astype(np.uint8)
