"""Cloud, and arrays as camera SDKs lay them out."""

from types import SimpleNamespace

import numpy as np
import pytest

from pointuq_edge import Cloud, PointUQError, read_cloud
from pointuq_edge.inputs.arrays import is_one_scan
from pointuq_edge.inputs.live import live_cloud
from pointuq_edge.inputs.options import Reading
from pointuq_edge.inputs.reading import read_scans
from tests.inputs.samples import CAMERA, DEPTH, FRAME, IMAGE

GRID = FRAME.astype(np.float32)
ROWS, COLOURS = GRID.reshape(-1, 3), IMAGE.reshape(-1, 3)
NORMALS = np.tile(np.float32([0, 0.6, 0.8]), (len(ROWS), 1))


def packed(*channels):
    return np.stack(np.broadcast_arrays(*channels), axis=-1).astype(np.uint8).view("<f4")


def records(**fields):
    array = np.zeros(len(ROWS), [(name, values.dtype, values.shape[1:]) for name, values in fields.items()])
    for name, values in fields.items():
        array[name] = values
    return array


XYZ, (RED, GREEN, BLUE) = dict(zip("xyz", ROWS.T, strict=True)), COLOURS.T
# Each with whether it has colour, and whether it is organised.
LAYOUTS = {
    "zed": (np.hstack([ROWS, packed(RED, GREEN, BLUE, 255)]).reshape(12, 16, 4), True, True),
    "zed without colour": (np.dstack([GRID, np.zeros((12, 16), np.float32)]), False, True),
    "pcl": (np.hstack([ROWS, packed(BLUE, GREEN, RED, 0)]), True, False),
    "pcl with alpha": (np.hstack([ROWS, packed(BLUE, GREEN, RED, 255)]), True, False),
    "homogeneous": (np.hstack([ROWS, np.ones((192, 1), np.float32)]), False, False),
    "levels": (np.hstack([ROWS, COLOURS]), True, False),
    "fractions": (np.dstack([GRID, IMAGE / 255]), True, True),
    "with alpha": (np.hstack([ROWS, COLOURS, np.full((192, 1), 255)]), True, False),
    "normals": (np.hstack([ROWS, NORMALS]), False, False),
    "normals and colours": (np.hstack([ROWS, NORMALS, COLOURS / 255]), True, False),
    "transposed": (ROWS.T, False, False),
    "channels first": (GRID.transpose(2, 0, 1), False, True),
    "a batch of one": (GRID[None], False, True),
    "opencv": (ROWS[:, None], False, False),
    "realsense": (np.ascontiguousarray(ROWS).view("f4,f4,f4").ravel(), False, False),
    "ros_numpy": (records(**XYZ, rgb=packed(BLUE, GREEN, RED, 0)[:, 0]).reshape(12, 16), True, True),
    "plyfile": (records(**XYZ, red=RED, green=GREEN, blue=BLUE), True, False),
    "nested": (records(xyz=ROWS, rgba=np.hstack([COLOURS, COLOURS[:, :1]])), True, False),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layout_gives_the_same_cloud_in_memory_and_in_npy(tmp_path, layout):
    array, has_colour, is_organised = LAYOUTS[layout]
    np.save(tmp_path / "scan.npy", array)
    for cloud in (Cloud(array), next(read_scans(tmp_path / "scan.npy", Reading()))):
        np.testing.assert_array_equal(cloud.points, ROWS)
        np.testing.assert_array_equal(cloud.rgb, COLOURS if has_colour else None)
        assert cloud.shape == ((12, 16) if is_organised else None)


@pytest.mark.parametrize(("layout", "taken"), [("zed", "the ZED SDK"), ("pcl with alpha", "PCL"), ("pcl", None)])
def test_a_packed_colour_whose_order_is_in_doubt_gets_a_warning(caplog, layout, taken):
    Cloud(LAYOUTS[layout][0])
    assert f"in the order of {taken}" in caplog.text if taken else not caplog.text


def test_columns_that_may_be_colour_in_two_ways_are_left_out_with_a_warning(caplog):
    assert Cloud(np.hstack([ROWS, COLOURS, COLOURS[:, :1]])).rgb is None
    assert "colour is left out" in caplog.text


@pytest.mark.parametrize("depth", [DEPTH, DEPTH[..., None], DEPTH[None], DEPTH / 1000, DEPTH.astype(">u2")])
def test_depth_is_read_in_any_layout(tmp_path, depth):
    np.save(tmp_path / "depth.npy", depth)
    np.testing.assert_allclose(read_cloud(tmp_path / "depth.npy", intrinsics=CAMERA), FRAME.reshape(-1, 3))
    np.testing.assert_allclose(live_cloud(depth, Reading(intrinsics=CAMERA)).points, FRAME.reshape(-1, 3))
    with pytest.raises(PointUQError, match="needs its camera"):
        read_cloud(tmp_path / "depth.npy")


def test_a_pixel_without_depth_keeps_its_colour():
    frame = Cloud.from_depth(DEPTH, CAMERA, IMAGE)
    assert np.isnan(frame.points[0]).all() and frame.shape == (12, 16)
    np.testing.assert_array_equal(frame.rgb, COLOURS)


@pytest.mark.parametrize("rgb", [IMAGE / 255, IMAGE.astype(int), IMAGE.transpose(2, 0, 1), COLOURS.tolist()])
def test_colours_may_be_given_in_other_types(rgb):
    np.testing.assert_array_equal(Cloud(GRID, rgb).rgb, COLOURS)


def test_arrays_that_are_ready_are_not_copied():
    cloud = Cloud(FRAME, IMAGE)
    assert np.shares_memory(cloud.points, FRAME) and np.shares_memory(cloud.rgb, IMAGE)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Cloud(ROWS[:, :2]), r"shape \(192, 2\)"),
        (lambda: Cloud(IMAGE), "holds a colour image"),
        (lambda: Cloud(np.dstack([IMAGE, DEPTH])), "holds a colour image"),
        (lambda: Cloud(records(a=RED)), "its fields are a"),
        (lambda: Cloud(ROWS, COLOURS[1:]), "191 colours for 192 points"),
        (lambda: Cloud(GRID, IMAGE.swapaxes(0, 1)), "12×16 and its depth 16×12"),
        (lambda: Cloud(GRID, np.dstack([IMAGE, IMAGE[..., 0]])), "Of BGRA"),
        (lambda: Cloud(GRID, IMAGE[..., 0]), "red, green and blue"),
        (lambda: Cloud(GRID, IMAGE / 128 - 1), "0 to 255"),
        (lambda: Cloud.from_depth(IMAGE, CAMERA), "depth image of 16 bits"),
        (lambda: Cloud.from_depth(DEPTH, None), "none were given"),
        (lambda: Cloud.from_depth(DEPTH, CAMERA, depth_scale=1000), "metres per step"),
        (lambda: Cloud.from_depth(DEPTH, CAMERA, IMAGE[::2, ::2]), "not registered"),
        (lambda: Cloud.from_depth(DEPTH, (0.9, 1.2, 0.5, 0.5)), "shares of the image"),
    ],
)
def test_what_is_no_cloud_is_refused_with_its_cause(make, cause):
    with pytest.raises(PointUQError, match=cause):
        make()


def test_what_is_masked_is_no_return():
    is_hidden = DEPTH > 540
    expected = np.where(is_hidden[..., None], np.nan, FRAME).reshape(-1, 3)
    points = np.ma.array(FRAME, mask=np.repeat(is_hidden[..., None], 3, axis=2))
    np.testing.assert_array_equal(Cloud(points).points, expected)
    for depth in (DEPTH, DEPTH / 1000):
        np.testing.assert_allclose(Cloud.from_depth(np.ma.array(depth, mask=is_hidden), CAMERA).points, expected)


def test_tensors_may_need_a_gradient_or_be_of_any_float_type():
    torch = pytest.importorskip("torch")
    for kind in (torch.float16, torch.bfloat16, torch.float32, torch.float64):
        tensor = torch.tensor(ROWS[1:], dtype=kind, requires_grad=True)
        np.testing.assert_allclose(Cloud(tensor).points, ROWS[1:], rtol=0.01)


def test_units_apply_to_whatever_is_in_memory():
    open3d = SimpleNamespace(points=FRAME.reshape(-1, 3) * 100, colors=COLOURS / 255, has_colors=lambda: True)
    for scan in (FRAME * 100, Cloud(FRAME * 100), DEPTH / 10, open3d):
        cloud = live_cloud(scan, Reading("cm", intrinsics=CAMERA))
        np.testing.assert_allclose(cloud.points, FRAME.reshape(-1, 3))
    np.testing.assert_array_equal(cloud.rgb, COLOURS)


def test_a_frame_outside_a_list_is_not_taken_for_a_stack_of_scans(robot, teapots):
    rows, columns = np.mgrid[:40, :60] / 500
    with pytest.raises(PointUQError, match="Put it in a list"):
        robot.enroll("sheet", np.dstack([columns, rows, 0.5 + rows * columns]))
    for small in (FRAME, FRAME[:5, :7]):  # whose depth is rough
        with pytest.raises(PointUQError, match="Put it in a list"):
            robot.enroll("sheet", small)
    stack = np.stack([scan[:300] for scan in teapots])
    assert robot.enroll("teapot", stack) == 8
    assert not is_one_scan(stack[0] + np.random.default_rng(0).normal(0, 1e-4, (20, 300, 3)))


def test_far_off_points_are_not_blamed_on_the_units(robot, teapots, caplog):
    robot.enroll("teapot", teapots[:5])
    scan = teapots[5]
    wall = scan[::10] + np.array([0, 0, 65.0])
    assert robot.classify(np.vstack([wall, scan])).ranking == robot.classify(scan).ranking
    assert f"dropped {len(wall)} points that lie far" in caplog.text
    robot.detect(np.vstack([wall[:1], scan]))

    trailed = np.vstack([scan, scan[:1500] + np.linspace(1, 60, 1500)[:, None] * (0, 0, 1)])
    robot.classify(trailed)
    robot.enroll("comet", [trailed])
    assert caplog.text.count("lie far from most") == 2
    assert not any("units" in message for message in caplog.messages)
