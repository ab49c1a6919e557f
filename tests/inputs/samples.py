"""One small cloud, one cube and one frame, spelled in every supported format."""

import io
import itertools
import re
import struct

import laspy
import lzf
import numpy as np
import trimesh
from rosbags.typesys import Stores, get_typestore

POINTS = np.random.default_rng(0).integers(-512, 512, (40, 3)) / 64  # exact in float32 and in decimal
COLOURS = np.random.default_rng(1).integers(1, 256, (40, 3)).astype(np.uint8)
CUBE = trimesh.creation.box([2, 2, 2])


def pcd(encoding, colour_as_integer=False):
    rows = np.zeros(40, [("ring", "<u2"), ("z", "<f8"), ("pair", "<i1", 2), ("x", "<f4"), ("y", "<f4"), ("rgb", "<f4")])
    rows["x"], rows["y"], rows["z"] = POINTS.T
    packed = COLOURS.astype(np.uint32) @ np.array([65536, 256, 1], np.uint32)
    rows["rgb"] = packed.view(np.float32)
    header = (
        "# .PCD v0.7\nVERSION 0.7\nFIELDS ring z _ x y rgb\nSIZE 2 8 1 4 4 4\nTYPE U F I F F F\nCOUNT 1 1 2 1 1 1\n"
        f"WIDTH 10\nHEIGHT 4\nVIEWPOINT 0 0 0 1 0 0 0\nPOINTS 40\nDATA {encoding}\n"
    ).encode()
    if encoding == "binary":
        return header + rows.tobytes()
    if encoding == "binary_compressed":
        fields = b"".join(rows[name].tobytes() for name in rows.dtype.names)
        compressed = lzf.compress(fields, 2 * len(fields))
        return header + struct.pack("<II", len(compressed), len(fields)) + compressed
    colours = packed.tolist() if colour_as_integer else rows["rgb"].tolist()
    return header + "".join(f"0 {z} 0 0 {x} {y} {c}\n" for (x, y, z), c in zip(POINTS, colours, strict=True)).encode()


def ply(encoding):
    properties = [f"float {axis}" for axis in "xyz"] + [f"uchar {name}" for name in ("red", "green", "blue")]
    lines = ["ply", f"format {encoding} 1.0", "element vertex 40", *(f"property {p}" for p in properties), "end_header"]
    rows = [(*point, *colour) for point, colour in zip(POINTS.tolist(), COLOURS.tolist(), strict=True)]
    if encoding == "ascii":
        return "\n".join([*lines, *(" ".join(map(str, row)) for row in rows), ""]).encode()
    layout = ("<" if "little" in encoding else ">") + "3f3B"
    return "\n".join([*lines, ""]).encode() + b"".join(struct.pack(layout, *row) for row in rows)


def ply_as_pcl_writes_it():
    """With a face element that has no properties, and a grid of lists that differ in length."""
    more = b"element face 0\nelement range_grid 3\nproperty list uchar int vertex_indices\nend_header"
    return ply("binary_little_endian").replace(b"end_header", more) + struct.pack("<BiBBi", 1, 0, 0, 1, 1)


def cube_of_quads_and_triangles():
    """Vertex i has its coordinates in the bits of i."""
    polygons = [(0, 1, 3, 2), (4, 5, 7), (4, 7, 6), (0, 1, 5, 4), (2, 3, 7, 6), (0, 2, 6, 4), (1, 3, 7, 5)]
    header = "ply\nformat binary_little_endian 1.0\nelement vertex 8\n" + "".join(f"property char {a}\n" for a in "xyz")
    header += "element face 7\nproperty list uchar ushort vertex_index\nend_header\n"
    corners = np.array(list(itertools.product((-1, 1), repeat=3)), np.int8).tobytes()
    return header.encode() + corners + b"".join(struct.pack(f"<B{len(p)}H", len(p), *p) for p in polygons)


def npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def table(rows, delimiter):
    return "".join(delimiter.join(map(str, row)) + "\n" for row in rows.tolist()).encode()


def las(points, step=1 / 64, compressed=False):
    header = laspy.LasHeader(point_format=2, version="1.2")
    header.scales, header.offsets = np.full(3, step), np.round(points[0])
    survey = laspy.LasData(header)
    survey.x, survey.y, survey.z = points.T
    survey.red, survey.green, survey.blue = COLOURS.T.astype(np.uint16) * 257
    survey.write(buffer := io.BytesIO(), do_compress=compressed)
    return buffer.getvalue()


def cube(file_type, **options):
    exported = CUBE.export(file_type=file_type, **options)
    return exported.encode() if isinstance(exported, str) else exported


COLOURED = {
    "ascii.pcd": pcd("ascii"),
    "integer_colour.pcd": pcd("ascii", colour_as_integer=True),
    "binary.pcd": pcd("binary"),
    "compressed.PCD": pcd("binary_compressed"),
    "ascii.ply": ply("ascii"),
    "little.ply": ply("binary_little_endian"),
    "pcl.ply": ply_as_pcl_writes_it(),
    "big.ply": ply("binary_big_endian"),
    "named.csv": b"B,x,y,z,label,R,G\n"
    + table(np.hstack([COLOURS[:, 2:], POINTS, POINTS[:, :1], COLOURS[:, :2]]), ","),
    "open3d.xyzrgb": table(np.hstack([POINTS, COLOURS / 255]), " "),
    "intensity.pts": b"40\n" + table(np.hstack([POINTS, COLOURS[:, 1:2], COLOURS]), " "),
    "plain.las": las(POINTS),
    "packed.laz": las(POINTS, compressed=True),
}
CLOUDS = COLOURED | {
    "spaces.xyz": table(POINTS, " "),
    "header.csv": b"z,y,x\n" + table(POINTS[:, ::-1], ","),
    "leica.pts": b"40\n" + table(np.hstack([POINTS, COLOURS]), " "),
    "kitti.bin": np.column_stack([POINTS, np.full(40, 0.5)]).astype("<f4").tobytes(),
    "nuscenes.bin": np.column_stack([POINTS, COLOURS[:, :2]]).astype("<f4").tobytes(),
    "plain.npy": npy(POINTS),
    "with_intensity.npy": npy(np.hstack([POINTS, POINTS[:, :1]]).astype(np.float32)),
    "organised.npy": npy(POINTS.reshape(4, 10, 3)),
    "records.npy": npy(np.rec.fromarrays(POINTS.T[::-1], names="z,y,x")),
}
MESHES = {
    "cube.obj": cube("obj"),
    "cube.off": cube("off"),
    "glued.off": cube("off").replace(b"OFF\n", b"OFF"),
    "cube.stl": cube("stl"),
    "ascii.stl": cube("stl_ascii"),
    "polygons.ply": cube_of_quads_and_triangles(),
    "meshlab.ply": re.sub(rb"(?m)^3 .*", rb"\g<0> 2 1 1", cube("ply", encoding="ascii")),
    "cube.ply": cube("ply"),
    "ascii_cube.ply": cube("ply", encoding="ascii"),
}
FILES = CLOUDS | MESHES

DEPTH = np.random.default_rng(0).integers(500, 560, (12, 16)).astype(np.uint16)
DEPTH[0, 0] = 0
CAMERA = (50.0, 40.0, 8.0, 6.0)
MATRIX = np.array([[50.0, 0, 8], [0, 40, 6], [0, 0, 1]])
FRAME = np.array([[(u - 8) * z / 50e3, (v - 6) * z / 40e3, z / 1e3] for (v, u), z in np.ndenumerate(DEPTH + 0.0)])
FRAME[0] = np.nan
FRAME = FRAME.reshape(12, 16, 3)
IMAGE = np.random.default_rng(2).integers(256, size=(12, 16, 3), dtype=np.uint8)
ROS1, ROS2 = get_typestore(Stores.ROS1_NOETIC), get_typestore(Stores.ROS2_HUMBLE)


def message(ros, kind, second=0, **fields):
    stamp = ros.types["builtin_interfaces/msg/Time"](second, 500_000_000)
    header = ros.types["std_msgs/msg/Header"](*([0] if ros is ROS1 else []), stamp, "camera")
    return ros.types[f"sensor_msgs/msg/{kind}"](header=header, height=12, width=16, **fields)


def cloud_message(ros=ROS2, second=0):
    """Big-endian, with the fields out of order, and padding after each point and each row."""
    point = np.dtype({"names": ["z", "x", "y"], "formats": [">f8", ">f4", ">f4"], "itemsize": 20})
    rows = np.zeros(12, [("points", point, 16), ("padding", "u1", 7)])
    for axis, values in zip("xyz", FRAME.reshape(-1, 3).T, strict=True):
        rows["points"][axis] = values.reshape(12, 16)
    fields = [ros.types["sensor_msgs/msg/PointField"](*f, 1) for f in [("z", 0, 8), ("x", 8, 7), ("y", 12, 7)]]
    layout = {"is_bigendian": True, "point_step": 20, "row_step": 327, "is_dense": False}
    return message(ros, "PointCloud2", second, fields=fields, data=rows.view(np.uint8), **layout)


def depth_message(ros=ROS2, second=0):
    return message(ros, "Image", second, encoding="16UC1", is_bigendian=0, step=32, data=DEPTH.view(np.uint8).ravel())


def camera_message(ros=ROS2):
    matrices = {"d": np.zeros(5), "k": MATRIX.ravel(), "r": np.eye(3).ravel(), "p": (MATRIX @ np.eye(3, 4)).ravel()}
    matrices = {name.upper() if ros is ROS1 else name: values for name, values in matrices.items()}
    roi = ros.types["sensor_msgs/msg/RegionOfInterest"](0, 0, 0, 0, False)
    return message(ros, "CameraInfo", distortion_model="plumb_bob", binning_x=0, binning_y=0, roi=roi, **matrices)


def boxes_before_a_wall():
    """A 320×240 depth image in millimetres, and its colours."""
    depth, image = np.full((240, 320), 1500, np.uint16), np.full((240, 320, 3), 200, np.uint8)
    for top, left, colour in ((40, 50, (200, 30, 30)), (120, 140, (30, 30, 160)), (60, 230, (20, 120, 40))):
        depth[top : top + 70, left : left + 45], image[top : top + 70, left : left + 45] = 900, colour
    return depth, image
