import json

import numpy as np
import pytest
from PIL import Image

from pointuq_edge import Cloud, PointUQError
from pointuq_edge.geometry.scene.boxes import quaternion_of
from pointuq_edge.inputs.frame import Frame
from pointuq_edge.inputs.options import Reading
from pointuq_edge.inputs.poses import Poses
from pointuq_edge.picture import colour_of, draw
from pointuq_edge.picture.labels import legible
from pointuq_edge.runtime.answers import run_lengths
from tests.sequences import CAMERA, TABLE, shot

DEGREES = (0, 20, 40, 60)
NAMES = (8, 9, 10, 11)  # out of order as text


@pytest.fixture(scope="module")
def frames(tmp_path_factory):
    folder = tmp_path_factory.mktemp("frames")
    for name, frame in zip(NAMES, (shot(degrees=degrees) for degrees in DEGREES), strict=True):
        Image.fromarray(np.nan_to_num(1000 * frame.depth).round().astype(np.uint16)).save(folder / f"{name}-depth.png")
        Image.fromarray(frame.rgb).save(folder / f"{name}-color.png")
        Image.fromarray(frame.objects.reshape(CAMERA.shape).astype(np.uint8)).save(folder / f"{name}-mask.png")
    notes = {
        "camera": dict(zip(("fx", "fy", "cx", "cy"), CAMERA.intrinsics, strict=True)),
        "poses": {name: shot(degrees=degrees).pose.tolist() for name, degrees in zip(NAMES, DEGREES, strict=True)},
        "objects": {number: name for number, (name, *_) in enumerate(TABLE, 1)},
    }
    for name, note in notes.items():
        (folder / f"{name}.json").write_text(json.dumps(note))
    return folder


def test_tracking_a_folder_in_natural_order_with_masks_and_poses(cli, frames):
    result = cli("detect", frames, "--masks", frames, "--poses", frames / "poses.json", "--json-masks")
    lines = [json.loads(line) for line in result.out.splitlines()]
    assert [line["source"] for line in lines] == [str(frames / f"{name}-depth.png") for name in NAMES]
    assert len({(each["mask_id"], each["track_id"]) for line in lines for each in line["objects"]}) == 3
    last, truth = lines[-1], shot(degrees=DEGREES[-1])
    assert last["supports"][0]["normal"] == pytest.approx(truth.pose[2, :3], abs=0.03)
    for number, each in enumerate(last["objects"], 1):
        counts = each["mask"]["counts"]
        mask = np.repeat(np.arange(len(counts)) % 2, counts).reshape(each["mask"]["size"], order="F")
        assert (each["number"], mask.sum(), len(each["quaternion"])) == (number, each["points"], 4)
        assert set(truth.objects[mask.ravel() == 1]) == {each["mask_id"]}


def test_a_mask_that_starts_at_the_first_row_starts_with_an_empty_run():
    assert run_lengths(np.array([0, 1, 4]), Cloud(np.ones((5, 3)))) == {"size": [5, 1], "counts": [0, 2, 2, 1]}


def test_an_object_is_taught_by_its_number_and_named_by_its_mask(cli, frames):
    first, masks = frames / "8-depth.png", ("--masks", frames)
    rows = [line.split() for line in cli("detect", first, *masks).out.splitlines()[1:]]
    assert rows[0][:3] == ["OBJECT", "MASK", "LABEL"]
    number = next(row[0] for row in rows if row[1] == "1")
    assert cli("enroll", "--class", "Küche", first, *masks, "--object", number).code == 0
    lines = cli("classify", frames / "9-depth.png", *masks, "--no-rgb", "--json").out.splitlines()
    assert [(line["mask_id"], line["label"] == "Küche") for line in map(json.loads, lines)] == [
        (1, True), (2, False), (3, False),
    ]  # fmt: skip


def test_the_picture_is_the_colour_image_and_never_replaces_an_input(cli, frames, tmp_path):
    assert cli("detect", frames / "8-depth.png", "--masks", frames, "--picture", tmp_path / "out.png").code == 0
    drawn, frame = np.asarray(Image.open(tmp_path / "out.png")), shot()
    changed = (drawn != frame.rgb).any(axis=2)
    assert changed.ravel()[frame.objects > 0].mean() > 0.9
    assert changed.mean() < 0.3
    assert cli("detect", frames / "8-depth.png", "--picture", tmp_path / "out.png").code == 0
    (tmp_path / "link.png").symlink_to(frames / "8-mask.png")
    (tmp_path / "out-2.png").hardlink_to(frames / "9-color.png")
    before = [file.read_bytes() for file in sorted(frames.iterdir())]
    for name in (frames / "9-depth.png", frames / "8-color.png", tmp_path / "link.png", tmp_path / "out.png"):
        assert "one of the scans" in cli("detect", frames, "--picture", name).err
    assert [file.read_bytes() for file in sorted(frames.iterdir())] == before


@pytest.mark.parametrize("organised", [True, False])
def test_a_picture_needs_neither_colour_nor_a_grid(robot, organised):
    frame = shot()
    found = robot.detect(frame.cloud(), masks=frame.objects.reshape(CAMERA.shape))
    picture = draw(Cloud(frame.points, shape=CAMERA.shape if organised else None), found)
    assert all((picture == colour_of(number)).all(axis=2).sum() > 200 for number in (1, 2, 3))
    assert draw(Cloud(np.full((4, 4, 3) if organised else (0, 3), np.nan)), []).ndim == 3


def test_letters_that_the_font_lacks_are_spelled_out(caplog):
    assert legible("Ku\u0308che\nщи") == "Küche щи"
    assert legible("杯 2") == "\\u676f 2"
    assert "杯" in caplog.text


def test_evaluate_scores_frames_end_to_end(cli, frames, store):
    figures = json.loads(cli("evaluate", frames, "--track", "--json").out)
    assert (figures["frames"], figures["objects"], figures["ids_per_object"]) == (2, 6, 1)
    assert figures["f1"] == figures["found"] == 100
    assert not store.exists()
    # A store that has one of the three under a wrong name, and no other.
    cli("enroll", "--class", "carton", "--instance", frames / "8-depth.png", "--masks", frames, "--mask-id", 1)
    figures = json.loads(cli("evaluate", frames, "--store", store, "--json").out)
    assert (figures["frames"], figures["found"], figures["f1"], figures["wholly_right"]) == (4, 100, 0, 0)
    assert figures["confusions"][0]["class"] == "teapot"
    assert "TAKEN FOR" in cli("evaluate", frames, "--store", store).out


@pytest.mark.parametrize(
    "form", ["list.json", "stack.npy", "kitti.txt", "tum.txt", "excel.csv", "euroc.csv", "odometry.csv"]
)
def test_poses_in_every_form(tmp_path, form):
    truth, times = np.array([shot(degrees=degrees).pose for degrees in DEGREES]), 1305031102.5 + np.arange(4)
    files, path = [tmp_path / f"{time + 0.01:.2f}.png" for time in times], tmp_path / form
    tum = [[time, *pose[:3, 3], *quaternion_of(pose[:3, :3])] for time, pose in zip(times, truth, strict=True)]
    table = np.array(tum)
    euroc = "timestamp [ns],p_RS_R_x [mm],p_RS_R_y [mm],p_RS_R_z [mm],q_RS_w [],q_RS_x [],q_RS_y [],q_RS_z []"
    y_up = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])
    stray = [
        f"{n}, {file.stem}, " + ", ".join(map(str, [*y_up @ pose[:3, 3], *quaternion_of(y_up @ pose[:3, :3])]))
        for n, (file, pose) in enumerate(zip(files, truth, strict=True))
    ]
    excel = [";".join(map(str, row)).replace(".", ",") for row in table.tolist()]
    {
        "excel.csv": lambda: path.write_text("\n".join(["Walk 3", "Time;X;Y;Z;QX;QY;QZ;QW", *excel]), "utf-8-sig"),
        "euroc.csv": lambda: np.savetxt(
            path, table[:, [0, 1, 2, 3, 7, 4, 5, 6]] * [1e9, *[1000] * 3, *[1] * 4], delimiter=",", header=euroc
        ),
        "odometry.csv": lambda: path.write_text("\n".join(["timestamp, frame, x, y, z, qx, qy, qz, qw", *stray])),
        "list.json": lambda: path.write_text(json.dumps(truth.tolist())),
        "stack.npy": lambda: np.save(path, truth),
        "kitti.txt": lambda: np.savetxt(path, truth[:, :3].reshape(-1, 12)),
        "tum.txt": lambda: np.savetxt(path, tum[::-1], header="time x y z qx qy qz qw"),
    }[form]()
    poses, cloud = Poses(path, files), shot().cloud()
    assert np.array([poses.of(Frame.of(cloud, Reading(), source=str(file)), file) for file in files]) == pytest.approx(
        truth, abs=1e-6
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no poses"),
        ("1 2 3", "no poses"),
        ("0 1 2 3 4 5 6 7", "quaternion"),
        ("1 0 0 0 " * 3, "1 poses.* 2 frames"),
    ],
)
def test_a_bad_file_of_poses_is_explained(tmp_path, text, cause):
    (tmp_path / "poses.txt").write_text(text)
    with pytest.raises(PointUQError, match=cause):
        Poses(tmp_path / "poses.txt", [tmp_path / "a.png", tmp_path / "b.png"])


def test_the_readmes_picture(cli, tmp_path):
    rows = cli("demo", "--picture", tmp_path / "detect.png").out.splitlines()
    labels = {row.split()[1] for row in rows if row[0].isdigit()}
    assert labels >= {"teapot", "cola", "lemonade", "cereal", "mug", "bowl", "bottle", "(unknown)"}
    assert next(row for row in rows if row[0].isdigit() and "teapot" in row).endswith("%")  # a fit, and not ambiguous
    assert (tmp_path / "detect.png").stat().st_size < 150_000
