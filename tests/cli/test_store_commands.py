"""Teaching in place, instances, rejections and finding a wrong scan, from the command line."""

import json
import re
import shlex
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from pointuq_edge import Cloud, Recognizer
from pointuq_edge.inputs.observation import ImageCrop, Observation
from tests.inputs.samples import ROS2, message
from tests.inputs.test_bags import record
from tests.runtime.stores import cluttered_frame
from tests.support import everyday_scans, write_scans


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """A depth image, and the options that read it in colour and that give its masks."""
    folder, frame = tmp_path_factory.mktemp("frame"), cluttered_frame()
    Image.fromarray(np.nan_to_num(1000 * frame.depth).round().astype(np.uint16)).save(folder / "frame.png")
    Image.fromarray(frame.rgb).save(folder / "photo.png")
    Image.fromarray(frame.objects.reshape(frame.camera.shape).astype(np.uint8)).save(folder / "labels.png")
    reading = ["--intrinsics", ",".join(map(str, frame.camera.intrinsics)), "--rgb", folder / "photo.png"]
    return [folder / "frame.png", *reading], ["--masks", folder / "labels.png"]


def pixel_of(number):
    rows, columns = np.nonzero(cluttered_frame().objects.reshape(240, 320) == number)
    return f"{round(columns.mean())},{round(rows.mean())}"


def test_one_object_of_a_cluttered_frame_is_chosen_by_its_number_or_a_pixel(cli, files, robot):
    frame, _ = files
    listed = json.loads(cli("detect", *frame, "--json").out)["objects"]
    assert cli("enroll", "--class", "tin", "--instance", *frame, "--object", 2).out == (
        "tin: 1 new scan, 1 in all (an instance)\n"
    )
    ((_, seen),) = robot.observations("tin")
    assert len(seen.points) == listed[1]["points"] and seen.crop is not None
    assert "0 new scans" in cli("enroll", "--class", "tin", *frame, "--pixel", pixel_of(2)).out
    assert cli("reject", *frame, "--pixel", pixel_of(3)).out == "rejected 1 new scan, 1 in all\n"
    labels = [each["label"] for each in json.loads(cli("detect", *frame, "--json").out)["objects"]]
    assert labels == [listed[0]["label"], "tin", None]


def test_a_mask_is_chosen_by_its_number(cli, files, robot):
    frame, masks = files
    assert "--mask-id" in cli("enroll", "--class", "ball", *frame, *masks).err
    assert cli("enroll", "--class", "ball", *frame[:3], *masks, "--mask-id", 3, "--no-rgb", "--up=0,-1,-1").code == 0
    ((_, seen),) = robot.observations("ball")
    assert seen.rgb is None and np.ptp(seen.points[:, 0]) == pytest.approx(0.08, abs=0.02)


@pytest.mark.parametrize(
    ("choice", "code", "cause"),
    [
        (["--object", 4], 1, "no object 4.*shows the 3"),
        (["--pixel", "0,0"], 1, r"no object at pixel \(0, 0\)"),
        (["--pixel", "320,0"], 1, "outside its 320×240"),
        (["--pixel", "1.5"], 2, "whole"),
        (["--mask-id", 1], 2, "needs"),
        (["--object", 1, "--pixel", "1,1"], 2, "only one"),
        (["--object", 1, "--up", "north"], 1, "X,Y,Z"),
    ],
)
def test_a_choice_that_fits_nothing_enrolls_nothing(cli, files, store, choice, code, cause):
    result = cli("enroll", "--class", "tin", *files[0], *choice)
    assert result.code == code and re.search(cause, result.err) and not store.exists()


def test_a_class_is_switched_without_scans_and_listed_as_what_it_is(cli, robot, teapots):
    robot.enroll("teapot", teapots[:2])
    assert cli("enroll", "--class", "teapot", "--instance").code == 0
    assert cli("classes").out.splitlines()[1].split() == ["teapot", "2", "enrolled", "instance"]
    assert json.loads(cli("classes", "--instances", "--json").out) == ["teapot"]
    assert cli("enroll", "--class", "teapot", "--kind").out == "teapot: 0 new scans, 2 in all (a kind)\n"
    assert "instance" not in cli("classes").out


def test_rejected_scans_are_listed_and_taken_back(cli, teapots, tmp_path):
    folder = write_scans(tmp_path / "clutter", teapots[:3])
    assert json.loads(cli("reject", folder, "--json").out) == {"added": 3, "rejected": 3}
    assert "Rejected: 3 scans" in cli("classes").out and cli("classes", "--json").out == "[]\n"
    first = json.loads(cli("classes", "--rejected", "--json").out)[0]
    assert cli("forget", "--rejected", "--scan", first["id"][:6]).out == "took back 1 rejected scan\n"
    assert first["source"] not in cli("classes", "--rejected").out
    assert cli("forget", "--rejected").out == "took back 2 rejected scans\n"


@pytest.mark.parametrize("name", ["tea pot", "-5"])
def test_the_command_that_a_warning_gives_removes_only_the_odd_scan(cli, robot, teapots, tmp_path, name):
    robot.enroll(name, teapots[:4])
    ids = robot.scans(name)
    warning = cli("enroll", f"--class={name}", write_scans(tmp_path / "odd", everyday_scans("box", 1))).err
    assert cli(*shlex.split(re.search("remove it: pointuq-edge (.*)", warning)[1])).code == 0
    assert robot.scans(name) == ids


def test_a_picture_shows_each_scan_in_the_order_of_the_list(cli, robot, teapots, tmp_path):
    photo = ImageCrop(np.full((40, 40, 3), (0, 0, 255), np.uint8), np.ones((40, 40), bool))
    red = np.tile(np.uint8([255, 0, 0]), (len(teapots[0]), 1))
    robot.enroll("teapot", [Cloud(teapots[0], red), Observation(teapots[1], crop=photo), teapots[2]])
    assert cli("classes", "teapot", "--picture", tmp_path / "sheet.png").out.count("scan ") == 3
    tiles = np.array_split(np.asarray(Image.open(tmp_path / "sheet.png"), float), 3, axis=1)
    reds, blues, greys = (np.mean(tile[..., 0] - tile[..., 2]) for tile in tiles)
    assert reds > 10 and blues < -100 and abs(greys) < 1 and tiles[2][:160].min() < 200


def test_classes_with_the_names_of_keywords_stay_usable(cli, robot, teapots, dumbbells, tmp_path):
    assert "--among class:all" in cli("enroll", "--class", "all", write_scans(tmp_path / "a", teapots[:3])).err
    robot.enroll_many({"enrolled": teapots[3:4], "(unknown)": dumbbells[:4]})
    scans = write_scans(tmp_path / "b", dumbbells[:1])

    def competing(among):
        return {name for name, _ in json.loads(cli("classify", scans, "--among", among, "--json").out)["ranking"]}

    assert competing("class:all") == {"all"} and competing("class:enrolled") == {"enrolled"}
    assert competing("enrolled") == {"all", "enrolled", "(unknown)"} < competing("all")
    assert cli("classify", scans).out.splitlines()[1].split()[1] == '"(unknown)"'


def test_a_merge_says_which_classes_are_gone(cli, robot, store, teapots, tmp_path):
    robot.enroll("teapot", teapots[:2])
    with Recognizer(store=shutil.copy(store, tmp_path / "copy.db")) as other:
        other.forget("teapot")
    second = shutil.copy(store, tmp_path / "second.db")
    assert cli("merge", tmp_path / "copy.db").out.endswith("removed 2 scans. Gone: teapot\n")
    assert json.loads(cli("merge", tmp_path / "copy.db", "--store", second, "--json").out)["removed_classes"] == [
        "teapot"
    ]


def test_an_object_is_taken_from_one_message_of_a_bag(cli, robot, tmp_path):
    fields = [ROS2.types["sensor_msgs/msg/PointField"](axis, 4 * place, 7, 1) for place, axis in enumerate("xyz")]
    layout = {"fields": fields, "is_bigendian": False, "point_step": 12, "row_step": 12 * 320, "is_dense": False}
    frames = [(cluttered_frame().points + np.array([0, 0, step / 100])).astype("<f4") for step in range(3)]
    clouds = [message(ROS2, "PointCloud2", data=points.ravel().view(np.uint8), **layout) for points in frames]
    bag = record(tmp_path / "run", {"/points": [replace(cloud, height=240, width=320) for cloud in clouds]})
    assert "takes one frame" in cli("enroll", "--class", "box", bag, "--object", 1).err
    assert "no such message" in cli("enroll", "--class", "box", f"{bag}#3", "--object", 1).err
    assert cli("enroll", "--class", "box", f"{bag}#2", "--object", 1).code == 0
    ((_, seen),) = robot.observations("box")
    assert seen.source == f"{bag}#2" and np.isin(seen.points[:, 2], frames[2][:, 2]).all()


def test_a_forgotten_class_comes_back_by_undo_or_from_a_backup(cli, robot, teapots, tmp_path):
    robot.enroll("teapot", teapots[:2])
    assert cli("backup", backup := tmp_path / "backup.db").out == f"{backup}: 1 class, 2 scans\n"
    robot.forget("teapot")
    assert [each["summary"] for each in json.loads(cli("history", "--json").out)] == [
        "forget 'teapot'",
        "enroll 2 scans of 'teapot'",
    ]
    assert cli("undo").out == "undid: forget 'teapot'\n" and robot.classify(teapots[0]).label == "teapot"
    assert cli("undo", "--redo").code == 0 and robot.classes() == []
    assert cli("history", "--erase").code == 0 and "nothing to undo" in cli("undo").err
    assert json.loads(cli("restore", backup, "--json").out)["scans"] == 2 and "restore" in cli("history").out
    robot.forget("teapot")
    assert "(dry run): added 0 scans" in cli("merge", backup, "--dry-run").out and robot.classes() == []


@pytest.mark.parametrize("command", ["classes", "history", "undo", "backup b.db", "classify a.npy", "forget mug"])
def test_a_mistyped_store_is_an_error(cli, tmp_path, command):
    result = cli(*command.split(), "--store", tmp_path / "stroe.db")
    assert result.code == 1 and "stroe.db: there is no store here" in result.err and not list(tmp_path.iterdir())


def test_a_picture_replaces_only_an_earlier_sheet(cli, robot, teapots, tmp_path):
    robot.enroll("teapot", teapots[:1])
    Image.new("RGB", (4, 4)).save(photo := tmp_path / "photo.png")
    assert "not a sheet" in cli("classes", "teapot", "--picture", photo).err
    with Image.open(photo) as kept:
        assert kept.size == (4, 4)
    assert [cli("classes", "teapot", "--picture", tmp_path / "sheet.png").code for _ in range(2)] == [0, 0]
