"""Depth that would be silently wrong, and depth as cameras and simulators save it."""

import json
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from pointuq_edge import Cloud, PointUQError, read_cloud
from pointuq_edge.inputs.intake import read_frame, read_paths
from pointuq_edge.inputs.intrinsics import as_intrinsics
from pointuq_edge.inputs.options import Reading

CAMERA = (130.0, 130.0, 79.5, 59.5)
ROWS, COLUMNS = np.mgrid[:120, :160]
RAYS = np.dstack([(COLUMNS - 79.5) / 130, (ROWS - 59.5) / 130, np.ones(ROWS.shape)])
Z = np.round(0.9 / (1 + 0.8 * RAYS[..., 1]), 3)  # a table, from above and in front
POINTS = (RAYS * Z[..., None]).reshape(-1, 3)
LENGTHS = Z * np.linalg.norm(RAYS, axis=2)
STEPS = np.rint(1000 * Z).astype(np.uint16)


def exr(path, **channels):
    library = pytest.importorskip("OpenEXR")
    library.File({}, {name: np.ascontiguousarray(each, np.float32) for name, each in channels.items()}).write(str(path))


def tiff(path, array, **options):
    pytest.importorskip("tifffile").imwrite(path, array, **options)


WRITERS = {
    "little.pfm": lambda path: path.write_bytes(b"Pf\n160 120\n-1.0\n" + Z[::-1].astype("<f4").tobytes()),
    "full.pgm": lambda path: path.write_bytes(b"P5\n160 120\n65535\n" + STEPS.astype(">u2").tobytes()),
    "short.pgm": lambda path: path.write_bytes(b"P5\n# Kinect\n160 120\n4095\n" + STEPS.astype(">u2").tobytes()),
    "z.exr": lambda path: exr(path, Z=Z, R=ROWS, G=ROWS, B=COLUMNS),
    "grey.exr": lambda path: exr(path, R=Z, G=Z, B=Z, A=Z * 0 + 1),
    "single.tiff": lambda path: tiff(path, Z.astype(np.float32)),
    "double.tiff": lambda path: tiff(path, Z),
    "xyz.tiff": lambda path: tiff(path, POINTS.reshape(120, 160, 3).astype(np.float32), photometric="rgb"),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_image_format_gives_the_same_points(tmp_path, name):
    WRITERS[name](path := tmp_path / name)
    np.testing.assert_allclose(read_cloud(path, intrinsics=CAMERA), POINTS, atol=1e-6)
    path.write_bytes(path.read_bytes()[:-9000])
    with pytest.raises(PointUQError, match=name):
        read_cloud(path, intrinsics=CAMERA)


def test_ray_length_is_read_when_stated_and_named_when_not():
    np.testing.assert_allclose(Cloud.from_depth(LENGTHS, CAMERA, depth_kind="ray").points, POINTS)
    with pytest.raises(PointUQError, match="--depth-kind ray"):
        Cloud.from_depth(LENGTHS, CAMERA)
    np.testing.assert_array_equal(Cloud.from_depth(LENGTHS, CAMERA, depth_kind="z").points[:, 2], LENGTHS.ravel())


@pytest.mark.parametrize(("near", "far"), [(0.01, 100), (0.3, 5)])
def test_an_opengl_buffer_is_read_with_its_planes_and_named_without(near, far):
    buffer = (1 / near - 1 / Z) / (1 / near - 1 / far)
    np.testing.assert_allclose(Cloud.from_depth(buffer, CAMERA, clip_planes=(near, far)).points, POINTS)
    with pytest.raises(PointUQError, match="--clip-planes"):
        Cloud.from_depth(buffer, CAMERA)


def test_a_table_just_under_a_metre_away_is_no_buffer():
    for table in (0.98, 1.0):
        depth = np.full(Z.shape, table)
        depth[40:70, 50:90] -= 0.02
        np.testing.assert_array_equal(Cloud.from_depth(depth, CAMERA).points[:, 2], depth.ravel())


def test_real_frames_pass_as_z_and_are_named_as_ray_length(data):
    for name in ("household", "heaps", "bin"):
        frame = next(read_paths([data / "frames" / name], Reading(rgb=False)))
        with pytest.raises(PointUQError, match="length of its ray"):
            Cloud.from_depth(np.linalg.norm(frame.points, axis=1).reshape(frame.shape), frame.camera[:4])


def test_a_folder_of_isaac_sims_is_read_as_it_is(tmp_path):
    np.save(tmp_path / "distance_to_camera_0007.npy", LENGTHS.astype(np.float32))
    np.save(tmp_path / "distance_to_image_plane_0007.npy", Z.astype(np.float32))
    Image.new("RGBA", (160, 120), (9, 8, 7, 255)).save(tmp_path / "rgb_0007.png")
    for number, focal_length in ((6, 99), (7, 130)):
        projection = np.diag([focal_length / 80, focal_length / 60, 0, 0]).ravel().tolist()
        camera = {"cameraModel": "pinhole", "cameraProjection": projection, "renderProductResolution": [160, 120]}
        (tmp_path / f"camera_params_000{number}.json").write_text(json.dumps(camera))
    frames = list(read_paths([tmp_path], Reading()))
    np.testing.assert_allclose([frame.points for frame in frames], [POINTS] * 2, atol=1e-6)
    assert all((frame.rgb == (9, 8, 7)).all() for frame in frames)


def test_tums_layout_gives_its_scale_and_an_imitation_must_be_told(tmp_path):
    (tmp_path / "depth").mkdir()
    Image.fromarray(5 * STEPS).save(image := tmp_path / "depth" / "1.png")
    (tmp_path / "depth.txt").write_text("# depth maps\n1 depth/1.png\n")
    np.testing.assert_allclose(read_cloud(image, intrinsics=CAMERA), POINTS)
    (tmp_path / "depth.txt").write_text("1 depth/1.png\n")
    with pytest.raises(PointUQError, match="--depth-scale"):
        read_cloud(image, intrinsics=CAMERA)


def brown_conrady(x, y, k1, k2, p1, p2, k3=0, k4=0, k5=0, k6=0):
    r = x * x + y * y
    radial = (1 + k1 * r + k2 * r**2 + k3 * r**3) / (1 + k4 * r + k5 * r**2 + k6 * r**3)
    return x * radial + 2 * p1 * x * y + p2 * (r + 2 * x * x), y * radial + p1 * (r + 2 * y * y) + 2 * p2 * x * y


def equidistant(x, y, *coefficients):
    angle = np.arctan(radius := np.hypot(x, y))
    bent = angle + sum(k * angle ** (2 * n + 3) for n, k in enumerate(coefficients))
    return x * bent / radius, y * bent / radius


PLUMB, RATIONAL, FISH = [-0.2, 0.1, 0.002, -0.001], [5.4, 3.5, 1e-4, -1e-4, 0.18, 5.7, 5.3, 0.95], [0.03, -0.01, 0, 0]
MATRIX = [130, 0, 79.5, 0, 130, 59.5, 0, 0, 1]
LENSES = {
    "ros.yaml": (f"camera_matrix: {{data: {MATRIX}}}\ndistortion_coefficients: {{data: {RATIONAL}}}", RATIONAL),
    "kalibr.yaml": (
        f"cam0: {{intrinsics: {[*CAMERA]}, distortion_model: equidistant, distortion_coeffs: {FISH}}}",
        FISH,
    ),
    "nested.json": (
        json.dumps({"intrinsics": {"K": MATRIX}, "distortion": {"k1": -0.2, "k2": 0.1, "p1": 0.002, "p2": -0.001}}),
        PLUMB,
    ),
    "cameras.txt": ("1 OPENCV 160 120 130 130 79.5 59.5 -0.2 0.1 0.002 -0.001", PLUMB),
    "realsense.txt": ("[ 160x120  p[79.5 59.5]  f[130 130]  Brown Conrady [-0.2 0.1 0.002 -0.001 0] ]", PLUMB),
    "orb.yaml": (
        "Camera.fx: 130\nCamera.fy: 130\nCamera.cx: 79.5\nCamera.cy: 59.5\n"
        "Camera.k1: -0.2\nCamera.k2: 0.1\nCamera.p1: 0.002\nCamera.p2: -0.001\n",
        PLUMB,
    ),
}


@pytest.mark.parametrize("name", LENSES)
def test_each_point_lies_on_the_ray_that_the_lens_bends_onto_its_pixel(tmp_path, name):
    text, coefficients = LENSES[name]
    (tmp_path / name).write_text(text)
    x, y, z = (points := Cloud.from_depth(STEPS, tmp_path / name).points).T
    seen = (equidistant if coefficients is FISH else brown_conrady)(x / z, y / z, *coefficients)
    np.testing.assert_allclose(np.transpose(seen), RAYS.reshape(-1, 3)[:, :2], atol=1e-5)
    np.testing.assert_allclose(z, Z.ravel())
    pixels = np.stack([COLUMNS.ravel(), ROWS.ravel()], axis=1)
    np.testing.assert_allclose(as_intrinsics(tmp_path / name).project(points), pixels, atol=0.01)
    np.testing.assert_allclose(Cloud.from_depth(STEPS, tmp_path / name, rectified=True).points, POINTS)


def test_what_from_depth_warned_of_reaches_the_detections(robot):
    frame = Cloud.from_depth(STEPS, (130, 130, 110, 60))
    assert "intrinsics-resolution" in [remark.code for remark in robot.detect(frame).remarks]


@pytest.mark.parametrize(("orientation", "turns"), [(6, 1), (3, 2), (6, 0), (3, 0)])
def test_a_jpeg_lies_as_the_depth_does_whatever_its_exif_says(data, tmp_path, orientation, turns):
    depth, image = (np.array(Image.open(data / "frames/walk" / name)) for name in ("080-depth.png", "080-color.jpg"))
    (exif := Image.Exif())[0x0112] = orientation
    Image.fromarray(depth).save(tmp_path / "depth000001.png")
    Image.fromarray(np.rot90(image, turns)).save(tmp_path / "left000001.jpg", exif=exif)
    frame = read_frame(tmp_path / "depth000001.png", Reading(intrinsics=(570, 570, 320, 240)))
    assert np.abs(frame.rgb - image.reshape(-1, 3).astype(int)).mean() < 3


@pytest.mark.parametrize("role", ["rgb", "masks"])
def test_a_huge_image_is_refused_by_its_header(tmp_path, role):
    Image.new("RGB", (4, 3)).save(path := tmp_path / "huge.png")
    data = bytearray(path.read_bytes())
    data[16:24] = struct.pack(">II", 8000, 6000)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    path.write_bytes(data)
    with pytest.raises(PointUQError, match="it is 8000×6000"):
        read_frame(STEPS, Reading(intrinsics=CAMERA, **{role: path}))


def test_a_near_scene_of_gentle_curves_is_no_buffer():
    """Where z runs evenly across the image, as a buffer's values do on a plane, but only on a part of it."""
    columns = np.arange(Z.shape[1]) / Z.shape[1]
    depth = np.tile(0.5 + 0.2 * columns, (len(Z), 1))
    depth[len(Z) // 8 :] += np.random.default_rng(0).normal(0, 0.02, depth[len(Z) // 8 :].shape)
    np.testing.assert_array_equal(Cloud.from_depth(depth, CAMERA).points[:, 2], depth.ravel())
