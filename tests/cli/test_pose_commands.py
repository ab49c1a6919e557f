import json
import shutil

import numpy as np
import pytest
import trimesh
from PIL import Image

from pointuq_edge import read_cloud
from pointuq_edge.evaluation.pose_metrics import add, add_s, mssd
from pointuq_edge.geometry.rigid import moved, shift_by, turns_about
from pointuq_edge.simulation import demo_objects
from pointuq_edge.simulation.paint import plain
from pointuq_edge.simulation.solids import box
from pointuq_edge.simulation.tabletop import Camera, looking_at, photograph
from tests.support import contents

VIEW, CAMERA = looking_at((0, -0.6, 0.6), (0, 0, 0.05)), Camera(intrinsics=(450, 450, 199.5, 149.5), shape=(300, 400))
DRILL = demo_objects.drill()
MESHES = {1: DRILL - (0, 0, DRILL[..., 2].min()), 5: box(0.16, 0.1, 0.06)}
PLACES = {n: shift_by([x, 0, 0]) @ turns_about(np.eye(3)[2], np.zeros(3), [0.5])[0] for n, x in ((1, -0.15), (5, 0.15))}
HALF_TURNS = [turns_about(axis, np.array([0, 0, 30]), [np.pi])[0].ravel().tolist() for axis in np.eye(3)]


@pytest.fixture(scope="module")
def bop(tmp_path_factory):
    """With T-LESS's folders and depth scale, no masks, an object without a mesh, and an image that is no target."""
    root = tmp_path_factory.mktemp("bop")
    scene = root / "test_primesense" / "000003"
    for folder in (root / "models_cad", scene / "depth", scene / "rgb"):
        folder.mkdir(parents=True)
    for number, mesh in MESHES.items():
        trimesh.Trimesh(**trimesh.triangles.to_kwargs(1000 * mesh)).export(root / f"models_cad/obj_{number:06}.ply")
    shapes, paints = [moved(MESHES[n], PLACES[n]) for n in MESHES], [plain((90, 90, 200))] * 2
    frame = photograph(shapes, np.random.default_rng(0), pose=VIEW, camera=CAMERA, paints=paints)
    for stem in ("000007", "000008"):
        Image.fromarray(np.nan_to_num(1e4 * frame.depth).round().astype(np.uint16)).save(scene / f"depth/{stem}.png")
        Image.fromarray(frame.rgb).save(scene / f"rgb/{stem}.jpg")
    poses = {n: np.linalg.inv(VIEW) @ place for n, place in PLACES.items()} | {9: np.eye(4)}
    truths = [
        {"obj_id": n, "cam_R_m2c": pose[:3, :3].ravel().tolist(), "cam_t_m2c": (1000 * pose[:3, 3]).tolist()}
        for n, pose in poses.items()
    ]
    camera = {"cam_K": [450, 0, 199.5, 0, 450, 149.5, 0, 0, 1], "depth_scale": 0.1}
    infos = {1: {"diameter": 280}, 5: {"diameter": 198, "symmetries_discrete": HALF_TURNS}, 9: {"diameter": 1}}
    for file, value in {
        root / "models_cad/models_info.json": infos,
        root / "test_targets_bop19.json": [{"scene_id": 3, "im_id": 7, "obj_id": 1, "inst_count": 1}],
        root / "poses.json": [VIEW.tolist()],
        scene / "scene_camera.json": {7: camera, 8: camera},
        scene / "scene_gt.json": {7: truths, 8: truths},
    }.items():
        file.write_text(json.dumps(value))
    return root


@pytest.fixture
def drill(cli, bop):
    assert cli("enroll", "--class", "drill", bop / "models_cad/obj_000001.ply", "--units", "mm").code == 0


def test_a_bop_folder_is_scored_and_its_results_are_written(cli, bop, tmp_path, store):
    figures = json.loads(cli("evaluate", bop, "--json", "--bop-csv", tmp_path / "out.csv").out)
    assert [figures[key] for key in ("frames", "objects", "f1", "add_recall", "mssd_recall")] == [1, 2, 100, 100, 100]
    header, *rows = (line.split(",") for line in (tmp_path / "out.csv").read_text().splitlines())
    assert header == ["scene_id", "im_id", "obj_id", "score", "R", "t", "time"] and not store.exists()
    assert sorted(row[:3] for row in rows) == [["3", "7", "1"], ["3", "7", "5"]] and rows[0][6] == rows[1][6]
    turn, shift = (np.array(part.split(), float) for part in min(rows)[4:6])
    truth = np.linalg.inv(VIEW) @ PLACES[1]
    assert turn == pytest.approx(truth[:3, :3].ravel(), abs=0.04) and shift == pytest.approx(1e3 * truth[:3, 3], abs=5)


def test_wrong_withheld_and_broken_truths(cli, bop, tmp_path):
    scene = shutil.copytree(bop, tmp_path / "bop") / "test_primesense/000003"
    truths = json.loads((file := scene / "scene_gt.json").read_text())
    turned = np.linalg.inv(VIEW) @ PLACES[1] @ turns_about(np.eye(3)[2], MESHES[1].mean(axis=(0, 1)), [np.pi])[0]
    truths["7"][0] |= {"cam_R_m2c": turned[:3, :3].tolist(), "cam_t_m2c": (1000 * turned[:3, 3]).tolist()}
    file.write_text(json.dumps(truths))
    printed = cli("evaluate", scene).out
    assert "diameter: 50.0%" in printed and "right name: 1, of which 1 not ambiguous" in printed
    file.write_text('{"7": [{}]}')
    assert "'cam_R_m2c' is missing" in cli("evaluate", scene.parent).err
    file.unlink()
    assert "no true poses" in cli("evaluate", scene.parent).out


def test_the_pose_errors():
    corners, turn = np.unique(box(0.2, 0.1, 0.1).reshape(-1, 3), axis=0), np.diag([-1.0, -1, 1, 1])
    assert add(corners, shift_by([0, 0.03, 0.04]), np.eye(4)) == pytest.approx(0.05)
    assert add(corners, turn, np.eye(4)) > 0.1 and add_s(corners, turn, np.eye(4)) == pytest.approx(0, abs=1e-6)
    assert mssd(corners, turn, np.eye(4), np.eye(4)[None]) == pytest.approx(np.hypot(0.2, 0.1))
    assert mssd(corners, turn, np.eye(4), np.array([np.eye(4), turn])) == 0


def test_from_a_mesh_to_a_pick_in_the_robots_frame(cli, bop, drill, tmp_path):
    assert cli("pick", "drill", "--name", "top", "--at", "10,0,200", "--units", "mm").out.split()[-2:] == [
        "10,0,200", "0,0,-1",
    ]  # fmt: skip
    frame = bop / "test_primesense/000003/depth/000007.png"
    reading = "--intrinsics", "450,450,199.5,149.5", "--depth-scale", 1e-4
    (line,) = cli("detect", frame, *reading, "--poses", bop / "poses.json", "--json").out.splitlines()
    (found,) = (each for each in json.loads(line)["objects"] if each["label"] == "drill")
    fixed = found["in_fixed_frame"]
    assert found["fit"] > 0.8 and found["ambiguous"] is False and found["covered"] == 0
    assert fixed["pose"] == pytest.approx(PLACES[1], abs=0.04) and np.allclose(VIEW @ found["pose"], fixed["pose"])
    assert fixed["picks"][0]["name"] == "top"
    assert np.array(fixed["picks"][0]["pose"])[:, 3] == pytest.approx(PLACES[1] @ (0.01, 0, 0.2, 1), abs=0.006)

    cli("detect", frame, *reading, "--picture", tmp_path / "out.png")
    rows, columns = np.nonzero(np.abs(np.asarray(Image.open(tmp_path / "out.png"), int) - (255, 225, 40)).max(2) < 40)
    x, y, z = np.array(found["picks"][0]["pose"])[:3, 3]
    assert (columns.mean(), rows.mean()) == pytest.approx((199.5 + 450 * x / z, 149.5 + 450 * y / z), abs=8)


def test_picks_are_listed_removed_and_refused(cli, drill):
    (added,) = json.loads(cli("pick", "drill", "--pose", json.dumps(shift_by([0, 0, 0.1]).tolist()), "--json").out)
    assert added == {"name": "pick", "pose": shift_by([0, 0, 0.1]).tolist()}
    assert "no picks" in cli("pick", "drill", "--remove", "pick").out
    assert cli("undo").code == 0 and "0,0,0.1" in cli("pick", "drill").out
    for arguments, cause in [
        (("--at", "0,0"), "three numbers"),
        (("--at", "0,0,nan"), "not finite"),
        (("--at", "0,0,200"), "in metres"),
        (("--at", "0,0,0", "--approach", "0,0,0"), "a direction"),
        (("--remove", "handle"), "no pick 'handle'"),
    ]:
        assert cause in cli("pick", "drill", *arguments).err


def test_a_model_is_written_in_its_own_frame(cli, drill, tmp_path):
    assert [cli("model", "drill", "--out", tmp_path / "drill.ply").code for _ in range(2)] == [0, 0]
    points = trimesh.load(tmp_path / "drill.ply").vertices
    assert points.max(axis=0) == pytest.approx(MESHES[1].max(axis=(0, 1)), abs=0.003)
    assert np.array_equal(points, read_cloud(tmp_path / "drill.ply"))
    assert "not enrolled" in cli("model", "mug").err


@pytest.mark.parametrize(
    ("command", "suffix"),
    [
        (("model", "drill", "--out"), ".ply"),
        (("demo", "--picture"), ".png"),
        (("classes", "drill", "--picture"), ".png"),
        (("bench", "--report"), ".md"),
        (("evaluate", "BOP", "--bop-csv"), ".csv"),
        (("evaluate", "FOLDER", "--report"), ".html"),
        (("backup",), ".db"),
    ],
)
def test_no_output_replaces_an_input_or_the_store(cli, bop, store, robot, teapots, tmp_path, command, suffix):
    robot.enroll("drill", teapots[:1])
    (folder := tmp_path / "out").mkdir()
    (folder / f"store{suffix}").symlink_to(store)
    (folder / f"scan{suffix}").write_text("0,0,1\n")
    (folder / f"folder{suffix}").mkdir()
    before = contents(folder)
    for file in folder.iterdir():
        result = cli(*({"BOP": bop, "FOLDER": folder}.get(each, each) for each in command), file)
        assert result.code == 1 and "another" in result.err and contents(folder) == before
