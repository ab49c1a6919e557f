"""Calibrations as tools and data sets write them. Each describes `CAMERA`."""

import json

import numpy as np
import pytest
from PIL import Image

from pointuq_edge import Cloud, PointUQError, read_cloud
from pointuq_edge.inputs.intrinsics import as_intrinsics
from tests.inputs.samples import CAMERA, DEPTH, FRAME, camera_message, npy

K, OTHER = [50, 0, 8, 0, 40, 6, 0, 0, 1], [70, 0, 8, 0, 70, 6, 0, 0, 1]
FIELDS = {"fx": 50, "fy": 40, "cx": 8, "cy": 6}
POINTS = FRAME.reshape(-1, 3)
KALIBR = "{}:\n  camera_model: pinhole\n  intrinsics: [{}, 40, 8, 6]\n  resolution: [16, 12]\n"
# The depth image is in millimetres.
PLAIN = {
    "intrinsics.txt": "50 0 8\n0 40 6\n0 0 1\n",
    "scannet_intrinsic_depth.txt": "50 0 8 0\n0 40 6 0\n0 0 1 0\n0 0 0 1\n",
    "printed_camera.txt": "[[50.  0.  8.]\n [ 0. 40.  6.]\n [ 0.  0.  1.]]",
    "table_intrinsics.txt": "serial,fx,fy,cx,cy\nA7,50,40,8,6\n",
    "excel_intrinsics.txt": "fx;fy;cx;cy\n50,0;40,0;8,0;6,0\n",
    "K.npy": npy(np.reshape(K, (3, 3))),
    "open3d_camera.json": {
        "extrinsic": np.eye(4).ravel().tolist(),
        "intrinsic": {"width": 16, "height": 12, "intrinsic_matrix": [50, 0, 0, 0, 40, 0, 8, 6, 1]},
    },
    "camera_info.yaml": f"image_width: 16\nimage_height: 12\ncamera_matrix:\n  data: {K}\n",
    "echoed_camera_info.txt": (
        f"header:\n  frame_id: a\nheight: 12\nwidth: 16\nd: []\nk: {K}\nroi:\n  x_offset: 0\n---\n"
    ),
    "ost_calibration.ini": "# oST version 5.0 parameters\n[image]\nwidth\n16\n\nheight\n12\n[narrow_stereo]\n"
    "camera matrix\n50 0 8\n0 40 6\n0 0 1\n\ndistortion\n0 0 0 0 0\n",
    "opencv_calib.yml": (
        f"%YAML:1.0\n---\ncameraMatrix: !!opencv-matrix\n   rows: 3\n   cols: 3\n   dt: d\n   data: {K}\n"
    ),
    "opencv_calib.xml": '<?xml version="1.0"?>\n<opencv_storage><image_width>16</image_width><camera_matrix '
    'type_id="opencv-matrix"><rows>3</rows><data>\n 50. 0. 8. 0.\n 4.0e+01 6. 0. 0. 1.</data></camera_matrix>'
    "</opencv_storage>",
    "kalibr_calib.yaml": KALIBR.format("cam0", 50),
    "kitti_calib.txt": (
        "P0: 50 0 8 0 0 40 6 0 0 0 1 0\nP2: 50 0 8 45 0 40 6 0.2 0 0 1 0.003\nTr: 0 1 0 0 1 0 0 0 0 0 1 0\n"
    ),
    "middlebury_calib.txt": "cam0=[50 0 8; 0 40 6; 0 0 1]\ndoffs=0\nwidth=16\nheight=12\n",
    "cameras.txt": "# Camera list\n1 PINHOLE 16 12 50 40 8 6\n",
    "viewer_Depth_metadata.csv": (
        "Frame Info: \nType,Depth\nResolution x,16\nResolution y,12\n\nIntrinsic:,\nFx,50\nFy,40\nPPx,8\nPPy,6\n"
    ),
    "printed_intrinsics.txt": "[ 16x12  p[8 6]  f[50 40]  Brown Conrady [0 0 0 0 0] ]",
    "enumerated_intrinsics.txt": "".join(
        f' Intrinsic of "Depth" / {w}x{h} / {{Z16}}\n  Width: \t{w}\n  Height: \t{h}\n  PPX: \t{w / 2}\n'
        f"  PPY: \t{h / 2}\n"
        f"  Fx: \t{50 * w / 16}\n  Fy: \t{40 * w / 16}\n  Distortion: \tBrown Conrady\n  FOV (deg): \t18 x 17\n\n"
        for w, h in ((32, 24), (16, 12))
    ),
    "scannet_camera.txt": "colorHeight = 24\ncolorWidth = 32\ndepthHeight = 12\ndepthWidth = 16\nfx_color = 99\n"
    "fx_depth = 50\n"
    "fy_color = 99\nfy_depth = 40\nmx_color = 16\nmx_depth = 8\nmy_color = 12\nmy_depth = 6\nsceneType = Office\n",
    "named_calibration.json": {"depth_intrinsics": np.reshape(K, (3, 3)).tolist(), "rgb_intrinsics": OTHER},
    "stereo_calib.yml": f"%YAML:1.0\nM1: !!opencv-matrix\n  data: {K}\nM2: !!opencv-matrix\n  data: {K}\n",
    "camera_matrix.csv": "6000.0, 0.0, 960.0\n0.0, 4800.0, 720.0\n0.0, 0.0, 1.0",  # Stray Scanner's, for its video
    "oak_calib.json": {
        "cameraData": [
            [2, {"width": 640, "height": 480, "intrinsicMatrix": [[2000, 0, 320], [0, 1600, 240], [0, 0, 1]]}],
            [0, {"width": 1920, "height": 1080, "intrinsicMatrix": [[900, 0, 960], [0, 900, 540], [0, 0, 1]]}],
        ]
    },
    "photoneo.intr": {f"_{name}": value for name, value in FIELDS.items()},
}
# The depth image has 5,000 steps a metre.
SCALED = {
    "camera.json": FIELDS | {"metres_per_step": 0.0002},
    "apart_camera.json": {"lens": FIELDS, "sensor": {"depth_units": 0.0002}},
    "bop_camera.json": FIELDS | {"depth_scale": 0.2},
    "scene_camera.json": {"6": {"cam_K": OTHER, "depth_scale": 1.0}, "7": {"cam_K": K, "depth_scale": 0.2}},
    "realsense_intrinsics.json": {"fx": 50, "fy": 40, "ppx": 8, "ppy": 6, "depth_scale": 0.0002},
    "open3d_intrinsic.json": {"intrinsic_matrix": [50, 0, 0, 0, 40, 0, 8, 6, 1], "depth_scale": 5000.0},
    "cam_params.json": {"camera": FIELDS | {"w": 16, "h": 12, "scale": 5000}},
    "orb_slam_camera.yaml": "%YAML:1.0\nCamera.fx: 50\nCamera.fy: 40\nCamera.cx: 8\nCamera.cy: 6\nCamera.k1: 0.0\n"
    "Camera.p1: 0.0\nCamera.RGB: 1\nRGBD.DepthMapFactor: 5000.0\n",
    "_info.txt": "m_depthWidth = 16\nm_depthHeight = 12\nm_colorWidth = 32\nm_colorHeight = 24\nm_depthShift = 5000\n"
    "m_calibrationColorIntrinsic = 99 0 16 0 0 99 12 0 0 0 1 0 0 0 0 1\n"
    "m_calibrationDepthIntrinsic = 50 0 8 0 0 40 6 0 0 0 1 0 0 0 0 1\n",
}
FILES = PLAIN | SCALED


def as_bytes(content):
    return (
        content
        if isinstance(content, bytes)
        else (content if isinstance(content, str) else json.dumps(content)).encode()
    )


@pytest.fixture
def image(tmp_path):
    (tmp_path / "depth").mkdir()
    Image.fromarray(DEPTH).save(path := tmp_path / "depth" / "000007.png")
    return path


@pytest.mark.parametrize("name", FILES)
def test_a_depth_image_finds_its_calibration_and_its_scale(image, name):
    with pytest.raises(PointUQError, match="--intrinsics"):
        read_cloud(image)
    (image.parents[1] / name).write_bytes(as_bytes(FILES[name]))
    np.testing.assert_allclose(read_cloud(image), POINTS / (5 if name in SCALED else 1))
    np.testing.assert_allclose(read_cloud(image, depth_scale=0.002), 2 * POINTS)


def test_a_calibrations_step_is_not_applied_to_floats_that_are_metres_already():
    for depth in (DEPTH / 1000, 5.0 * DEPTH):
        np.testing.assert_allclose(Cloud.from_depth(depth, SCALED["camera.json"]).points, POINTS)


def test_one_of_several_cameras_is_never_picked_in_silence(image, caplog):
    (chain := image.with_name("chain.yaml")).write_text(KALIBR.format("cam0", 70) + KALIBR.format("cam1", 50))
    with pytest.raises(PointUQError, match="cameras cam0, cam1: add #NAME"):
        read_cloud(image, intrinsics=chain)
    np.testing.assert_allclose(read_cloud(image, intrinsics=f"{chain}#cam1"), POINTS)
    assert as_intrinsics({"rgb": {"K": OTHER}, "depth": {"K": K}})[:4] == CAMERA
    assert "add #color" in caplog.text


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("azure.json", '{"Cameras": [{"Location": "CALIBRATION_CameraLocationD0"}]}', "Azure Kinect's factory"),
        ("SN1.conf", "[LEFT_CAM_VGA]\nfx=50\nfy=40\ncx=8\ncy=6\n", "ZED's factory"),
        ("omni.yaml", "cam0:\n  camera_model: omni\n  intrinsics: [1, 50, 40, 8, 6]\n", "omni, and not a pinhole"),
        ("commas.txt", "50,5 40,5\n", "decimal commas"),
        ("pose.txt", "0 1 0 0\n1 0 0 0\n0 0 1 0\n0 0 0 1\n", "not a camera's"),
        ("vga.yaml", KALIBR.format("cam0", 50).replace("16, 12", "640, 480"), "16×12 image: they are for 640×480"),
        ("vga.txt", "525 525 319.5 239.5", "not those of a 16×12 image"),
    ],
)
def test_a_calibration_that_will_not_do_is_refused_with_its_cause(image, name, content, cause):
    image.with_name(name).write_text(content)
    with pytest.raises(PointUQError, match=cause):
        read_cloud(image, intrinsics=image.with_name(name))


def test_a_centre_far_from_the_middle_gets_a_warning(caplog):
    Cloud.from_depth(DEPTH, CAMERA)
    assert not caplog.text
    Cloud.from_depth(DEPTH, (100, 80, 15.5, 11.5))
    assert "another resolution" in caplog.text


def test_binning_and_a_region_of_interest_give_the_whole_images_points():
    info = camera_message()
    info.binning_x = info.binning_y = 2
    info.roi.x_offset, info.roi.y_offset, info.roi.width, info.roi.height = 4, 2, 12, 8
    np.testing.assert_allclose(Cloud.from_depth(DEPTH[2:10:2, 4::2], info).points, FRAME[2:10:2, 4::2].reshape(-1, 3))
    np.testing.assert_allclose(Cloud.from_depth(DEPTH, info).points, POINTS)  # a driver that has applied them itself


@pytest.mark.parametrize("name", FILES)
def test_a_corrupted_calibration_gives_a_camera_or_a_typed_error(tmp_path, name):
    rng = np.random.default_rng(0)
    for _ in range(40):
        content = bytearray(as_bytes(FILES[name]))
        content[rng.integers(len(content))] = rng.choice([rng.integers(256), *b'09-.e[]{}:" \n'])
        (tmp_path / name).write_bytes(content)
        try:
            assert as_intrinsics(tmp_path / name, (12, 16)).fx > 0
        except PointUQError as error:
            assert "Give fx,fy,cx,cy" in str(error)
