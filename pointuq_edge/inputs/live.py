"""What a running program holds becomes a cloud. Nothing here imports ROS, Open3D or a camera's SDK."""

from dataclasses import replace
from typing import Any

import numpy as np

from pointuq_edge.errors import ScanError
from pointuq_edge.inputs.arrays import as_array, is_image
from pointuq_edge.inputs.cloud import Cloud
from pointuq_edge.inputs.layers import with_given_colour, with_masks
from pointuq_edge.inputs.messages import frame_from_messages, point_cloud2, with_colour
from pointuq_edge.inputs.options import Reading
from pointuq_edge.inputs.surfaces import as_scan


def live_cloud(scan: Any, reading: Reading) -> Cloud:
    """From an array, a tensor, a PointCloud2, an Open3D cloud or mesh, or a depth image with its intrinsics."""
    cloud = _in_metres(scan, reading)
    if reading.rgb is False:
        cloud = cloud if cloud.rgb is None else replace(cloud, rgb=None)
    elif _is_image_message(reading.rgb):
        cloud = with_colour(cloud, reading.rgb)
    elif reading.rgb is not None:
        cloud = with_given_colour(cloud, reading.rgb, None, "")
    return cloud if reading.masks is None else with_masks(cloud, reading.masks, None, "")


def _in_metres(scan: Any, reading: Reading) -> Cloud:
    if _is_image_message(scan):
        return frame_from_messages(scan, _camera(reading), depth_scale=reading.stated_depth_scale)
    if hasattr(scan, "get_units"):  # a RealSense depth frame
        camera = scan.profile.as_video_stream_profile().intrinsics if reading.intrinsics is None else reading.intrinsics
        return Cloud.from_depth(scan.get_data(), camera, None, reading.stated_depth_scale or scan.get_units())
    cloud = _geometry(scan)
    if cloud is None:
        array = as_array(scan.get_data() if hasattr(scan, "get_data") else scan)  # ZED's Mat
        if is_image(array):
            return Cloud.from_depth(array, _camera(reading), None, reading.stated_depth_scale)
        cloud = Cloud(array)
    if reading.units != "m":
        if cloud.camera is not None:
            raise ScanError("a Cloud made from depth is in metres already. Give from_depth the depth_scale, not units.")
        cloud = replace(cloud, points=cloud.points * reading.metres_per_unit)
    return cloud if cloud.faces is None else as_scan(cloud)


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
    if hasattr(scan, "vertices") and hasattr(scan, "visual"):  # trimesh
        is_coloured = scan.visual.kind == "vertex" and len(scan.visual.vertex_colors) == len(scan.vertices)
        colours = scan.visual.vertex_colors[:, :3] if is_coloured else None
        return Cloud(scan.vertices, colours, faces=np.asarray(scan.faces) if len(getattr(scan, "faces", ())) else None)
    if hasattr(scan, "get_vertices"):  # RealSense points
        return Cloud(scan.get_vertices())
    return None


def _is_image_message(given: Any) -> bool:
    is_compressed = hasattr(given, "header") and hasattr(given, "format")
    return is_compressed or (hasattr(given, "encoding") and hasattr(given, "step"))


def _camera(reading: Reading) -> Any:
    if reading.intrinsics is None:
        raise ScanError("a depth image needs its camera. Pass its CameraInfo or (fx, fy, cx, cy) as `intrinsics`.")
    return reading.intrinsics


def _fractions(colours: Any) -> np.ndarray:
    return np.rint(255 * np.asarray(colours).clip(0, 1)).astype(np.uint8)
