"""A frame's colour and masks, in files of their own, and frames and colours in meshes."""

import json
import logging

import numpy as np
import pytest
from PIL import Image

from pointuq_edge import Cloud, PointUQError, read_cloud
from pointuq_edge.inputs.folders import scan_files
from pointuq_edge.inputs.options import Reading
from pointuq_edge.inputs.reading import read_scans
from pointuq_edge.inputs.registration import is_registered
from pointuq_edge.inputs.surfaces import as_scene
from tests.inputs.samples import DEPTH, FILES, IMAGE, boxes_before_a_wall

MASKS = np.arange(192).reshape(12, 16) // 70
RED, GREEN, BLUE, WHITE = (255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 255)


def save(root, files, centre=(8, 6)):
    (root / "camera.json").write_text(json.dumps({"fx": 200, "fy": 200, "cx": centre[0], "cy": centre[1]}))
    for name, array in files.items():
        (root / name).parent.mkdir(exist_ok=True)
        np.save(root / name, array) if name.endswith(".npy") else Image.fromarray(array).save(root / name)


def frames(*paths, **reading):
    return [scan for file in scan_files(paths) for scan in read_scans(file, Reading(**reading))]


@pytest.mark.parametrize(
    ("depth", "colour"),
    [
        ("mug_{}-depth.png", "mug_{}-color.png"),
        ("depth_{}.npy", "color_{}.png"),
        ("depth{}.tiff", "frame{}.bmp"),
        ("frame-{}.depth.png", "frame-{}.color.png"),
        ("depth/{}.png", "rgb/{}.png"),
        ("depth/13050311{:02}.160407.png", "rgb/13050311{:02}.175304.png"),
    ],
)
def test_each_frame_of_a_folder_finds_its_own_colour_in_counting_order(tmp_path, caplog, depth, colour):
    numbers = (1, 2, 10)
    save(tmp_path, {depth.format(n): DEPTH for n in numbers} | {colour.format(n): IMAGE // n for n in numbers})
    for frame, number in zip(frames(tmp_path), numbers, strict=True):
        np.testing.assert_array_equal(frame.rgb, IMAGE.reshape(-1, 3) // number)
    assert not [record for record in caplog.records if record.levelno >= logging.WARNING]
    assert all(frame.rgb is None for frame in frames(tmp_path, rgb=False))


def test_masks_infrared_and_pictures_of_depth_are_neither_scans_nor_colour(tmp_path):
    others = {"1-mask.png": MASKS.astype(np.uint16), "1-ir.png": DEPTH, "1-depth.jpg": IMAGE, "1-masks.npy": MASKS}
    save(tmp_path, {"1-depth.png": DEPTH} | others)
    assert [frame.rgb for frame in frames(tmp_path)] == [None]


def test_colour_that_cannot_be_used_is_left_out_if_found_and_refused_if_given(tmp_path, caplog):
    save(tmp_path, {"1-depth.png": DEPTH, "1-color.png": IMAGE[:9]})
    assert frames(tmp_path)[0].rgb is None
    assert "not registered to the depth: it is 16×9" in caplog.text
    with pytest.raises(PointUQError, match="not registered"):
        frames(tmp_path, rgb=tmp_path / "1-color.png")
    with pytest.raises(PointUQError, match=r"absent\.png: it cannot be read"):
        frames(tmp_path, rgb=tmp_path / "absent.png")


def test_colour_of_another_size_is_scaled_only_if_its_outlines_fit(tmp_path):
    depth, image = boxes_before_a_wall()
    large = image.repeat(2, axis=0).repeat(2, axis=1)
    files = {"1-depth.png": depth, "1-color.png": large, "2-depth.png": depth, "2-color.png": np.roll(large, 20, 1)}
    save(tmp_path, files, centre=(160, 120))
    fitting, shifted = frames(tmp_path)
    assert np.abs(fitting.rgb - image.reshape(-1, 3).astype(int)).mean() < 2 and shifted.rgb is None


def test_colour_whose_outlines_lie_apart_from_the_depths_gets_a_warning(caplog):
    depth, image = boxes_before_a_wall()
    for sound in (image, np.full_like(image, 90)):
        Cloud.from_depth(depth, (200, 200, 160, 120), sound)
    assert not caplog.text
    Cloud.from_depth(depth, (200, 200, 160, 120), np.roll(image, 8, axis=1))
    assert "does not seem registered" in caplog.text
    assert is_registered(depth, np.roll(image, 8, axis=0)) is False


@pytest.mark.parametrize("name", ["household", "walk", "realsense", "shelf"])
def test_real_frames_pass_as_registered_and_fail_when_shifted(data, name):
    for frame in frames(*scan_files([data / "frames" / name])[:3]):
        depth, image = frame.points[:, 2].reshape(frame.shape), frame.rgb.reshape(*frame.shape, 3)
        assert is_registered(depth, image) is True and is_registered(depth, np.roll(image, 25, axis=1)) is False


def test_masks_come_as_numbers_colours_stacks_or_one_file_an_object(tmp_path):
    stack = np.stack([MASKS == 1, MASKS == 2])
    files = {
        "grey/1.png": MASKS.astype(np.uint8),
        "1-mask.png": MASKS.astype(np.uint16),
        "painted/1.png": np.uint8([(0, 0, 0), BLUE, RED])[MASKS],
        "sam/1.npy": stack[:, None],
        "yolo/1_masks.npy": stack.astype(np.float32),
        "bop/000001_000000.png": stack[0],
        "bop/000001_000001.png": stack[1],
    }
    save(tmp_path, {"1-depth.png": DEPTH} | files)
    for given in ("grey", ".", "painted", "1-mask.png", "sam", "yolo", "bop"):
        (frame,) = frames(tmp_path, masks=tmp_path / given)
        np.testing.assert_array_equal(frame.masks, stack if given in ("sam", "yolo", "bop") else MASKS)


def test_masks_that_are_missing_or_blurred_are_refused(tmp_path):
    save(tmp_path, {"1-depth.png": DEPTH, "masks/2.png": IMAGE, "a.jpg": IMAGE, "scores.npy": MASKS / 3})
    for given, cause in (("masks", "no masks named after 1-depth"), ("a.jpg", "JPEG"), ("scores.npy", "fractions")):
        with pytest.raises(PointUQError, match=cause):
            frames(tmp_path / "1-depth.png", masks=tmp_path / given)


def test_a_frame_saved_as_a_mesh_keeps_all_of_its_points(tmp_path):
    trimesh = pytest.importorskip("trimesh")
    points = Cloud.from_depth(boxes_before_a_wall()[0][::3, ::3], (80, 80, 53, 40)).points
    pixel = np.arange(len(points)).reshape(80, 107)
    faces = np.stack([pixel[:-1, :-1], pixel[1:, :-1], pixel[:-1, 1:]], axis=-1).reshape(-1, 3)
    trimesh.Trimesh(points, faces, process=False).export(tmp_path / "frame.ply")
    np.testing.assert_allclose(read_cloud(tmp_path / "frame.ply"), points, atol=1e-6)


def test_an_objects_mesh_gives_4096_points_unless_it_is_searched_as_a_scene(tmp_path):
    trimesh = pytest.importorskip("trimesh")
    trimesh.creation.icosphere(5, 0.1).export(tmp_path / "ball.ply")
    (ball,) = frames(tmp_path / "ball.ply")
    assert len(ball.points) == 4096
    assert len(as_scene(ball).points) == pytest.approx(4 * np.pi * 0.1**2 / 0.002**2, rel=0.01)


SQUARE = "0 0 0{}\n1 0 0{}\n1 1 0{}\n0 1 0{}\n"
PLY = "ply\nformat ascii 1.0\n{}element vertex 4\nproperty float x\nproperty float y\nproperty float z\n{}"
PLY += "element face {}\nproperty list uchar int vertex_indices\n{}end_header\n"
TEXTURED = {
    "square.obj": "mtllib a.mtl\nv 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nvt 0 1\nvt 1 1\nvt 1 0\nvt 0 0\n"
    "usemtl label\nf 1/4 2/3 3/2 4/1\n",
    "bop.ply": PLY.format(
        "comment TextureFile Label.png\n", "property float texture_u\nproperty float texture_v\n", 1, ""
    )
    + SQUARE.format(" 0 0", " 1 0", " 1 1", " 0 1")
    + "4 0 1 2 3\n",
    "meshlab.ply": PLY.format("comment TextureFile Label.png\n", "", 2, "property list uchar float texcoord\n")
    + SQUARE.format(*[""] * 4)
    + "3 0 1 2 6 0 0 1 0 1 1\n3 0 2 3 6 0 0 1 1 0 1\n",
}


@pytest.mark.parametrize("name", TEXTURED)
def test_a_texture_colours_the_same_points(tmp_path, caplog, name):
    (tmp_path / name).write_text(TEXTURED[name])
    (tmp_path / "a.mtl").write_text("newmtl label\nKd 0.8 0.8 0.8\nmap_Kd -s 1 1 1 C:\\models\\Label.png\n")
    (bare,) = frames(tmp_path / name)
    assert bare.rgb is None and "Label.png is left out" in caplog.text
    Image.fromarray(quarters := np.uint8([[RED, GREEN], [BLUE, WHITE]])).save(tmp_path / "Label.png")
    (scan,) = frames(tmp_path / name)
    np.testing.assert_array_equal(scan.points, bare.points)
    x, y, _ = scan.points.T
    np.testing.assert_array_equal(scan.rgb, quarters[(y < 0.5).astype(int), (x > 0.5).astype(int)])


PAINTED = {
    "materials.obj": "mtllib a.mtl\nv 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nusemtl r\nf 1 2 3\nusemtl b\nf 1 3 4\n",
    "faces.ply": PLY.format("", "", 2, "property uchar red\nproperty uchar green\nproperty uchar blue\n")
    + SQUARE.format(*[""] * 4)
    + "3 0 1 2 255 0 0\n3 0 2 3 0 0 255\n",
}


@pytest.mark.parametrize("name", PAINTED)
def test_faces_may_have_plain_colours(tmp_path, name):
    (tmp_path / name).write_text(PAINTED[name])
    (tmp_path / "a.mtl").write_text("newmtl b\nKd 0 0 1\nnewmtl r\nKd 1.0 0 0\n")
    (scan,) = frames(tmp_path / name)
    np.testing.assert_array_equal(scan.rgb, np.where(scan.points[:, :1] > scan.points[:, 1:2], RED, BLUE))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.off", "COFF\n4 1 0\n" + SQUARE.format(*[" 255 0 51 255"] * 4) + "4 0 1 2 3\n"),
        ("a.obj", "".join(f"v {row} 1 0 0.2\n" for row in SQUARE.format(*[""] * 4).splitlines()) + "f 1 2 3 4\n"),
    ],
)
def test_vertices_may_have_colours(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert (frames(tmp_path / name)[0].rgb == (255, 0, 51)).all()


def test_an_organised_pcd_keeps_its_shape(tmp_path):
    (tmp_path / "a.pcd").write_bytes(FILES["compressed.PCD"])
    assert frames(tmp_path / "a.pcd")[0].shape == (4, 10)


def test_one_file_of_masks_for_several_frames_gets_a_warning(tmp_path, caplog):
    save(tmp_path, {"1-depth.png": DEPTH, "2-depth.png": DEPTH, "1-mask.png": MASKS.astype(np.uint8)})
    for frame, is_warned in (("1-depth.png", False), ("2-depth.png", True)):
        frames(tmp_path / frame, masks=tmp_path / "1-mask.png")
        assert ("several frames the same masks" in caplog.text) == is_warned
