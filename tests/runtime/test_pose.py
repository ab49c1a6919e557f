"""Names and poses from models, on simulated tables whose truth is known."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import trimesh

from pointuq_edge import PointUQError, Recognizer, _native
from pointuq_edge.config.fitting import Fitting
from pointuq_edge.datasets.scan import LabelledScan
from pointuq_edge.evaluation.pose_metrics import add, add_s
from pointuq_edge.geometry.rigid import shift_by
from pointuq_edge.runtime.pose.piece import Contender, Measures, race
from pointuq_edge.runtime.pose.target import Surroundings
from pointuq_edge.simulation.demo_objects import drill, dumbbell, teapot
from pointuq_edge.simulation.solids import box, rotation, solid
from pointuq_edge.simulation.tabletop import looking_at, photograph
from tests.support import STEP_PREAMBLE, step_file

VIEW = looking_at((0, -0.6, 0.55), (0, 0, 0.05))
SHAPES = {"teapot": teapot(), "drill": drill(), "tin": solid([0.04, 0.04], [0, 0.12])}
PLACES = {"teapot": (-0.25, 0, 0.6), "drill": (0.2, 0, 2.5), "tin": (0, 0.15, 0), "stranger": (0, -0.15, 0.3)}


def write_mesh(path, triangles):
    trimesh.Trimesh(triangles.reshape(-1, 3), np.arange(3 * len(triangles)).reshape(-1, 3), process=False).export(path)
    return path


def on_table(shape, x, y, turn):
    """(4, 4) from the shape's frame to the table's."""
    pose = shift_by((x, y, -shape[..., 2].min()))
    pose[:3, :3] = rotation(2, turn)
    return pose


def photographed(shapes, poses):
    moved = [shape @ pose[:3, :3].T + pose[:3, 3] for shape, pose in zip(shapes, poses, strict=True)]
    return photograph(moved, np.random.default_rng(0), pose=VIEW)


@pytest.fixture(scope="module")
def cell(tmp_path_factory):
    """A robot that was taught three meshes, a frame of them and a stranger, and their true poses in it."""
    folder, shapes = (
        tmp_path_factory.mktemp("meshes"),
        SHAPES | {"stranger": solid([0.04, 0.04, 0.027, 0.027, 0.04, 0.04], [0, 0.04, 0.045, 0.075, 0.08, 0.12])},
    )
    poses = {name: on_table(shape, *PLACES[name]) for name, shape in shapes.items()}
    frame = photographed(shapes.values(), poses.values())
    with Recognizer(store=folder / "store.db") as robot:
        robot.enroll_many({name: [write_mesh(folder / f"{name}.stl", shape)] for name, shape in SHAPES.items()})
        masks = frame.objects.reshape(480, 640)
        found = {[*shapes][each.mask_id - 1]: each for each in robot.detect(frame.cloud(), masks=masks * (masks <= 4))}
        yield robot, frame, found, {name: np.linalg.inv(VIEW) @ pose for name, pose in poses.items()}


def test_meshes_are_named_and_posed_in_their_own_frames(cell):
    _, _, found, truth = cell
    for name in ("teapot", "drill"):
        assert found[name].prediction.label == name and found[name].fit > 0.7 and not found[name].ambiguous
        assert add(SHAPES[name].reshape(-1, 3), found[name].pose, truth[name]) < 0.004


def test_a_plain_tins_spin_is_ambiguous(cell):
    _, _, found, truth = cell
    assert found["tin"].prediction.label == "tin" and found["tin"].ambiguous
    assert add_s(cell[0].object_model("tin").points, found["tin"].pose, truth["tin"]) < 0.003


def test_the_fit_refuses_a_stranger_that_the_embedding_takes_for_a_mesh(cell):
    robot, _, found, _ = cell
    stranger = found["stranger"]
    assert stranger.prediction.label not in SHAPES and stranger.pose is None and stranger.fit == 0
    assert robot.classify(stranger, "enrolled").label is None
    with Recognizer(store=robot.store_file, fit=False) as unfitted:
        assert unfitted.classify(stranger, "enrolled").label == "tin"


def test_a_box_of_a_meshs_size_and_colours_is_refused_for_its_print(robot, tmp_path):
    def striped(across):
        return lambda places: np.where(np.sin(places @ across)[:, None] > 0, [0.7, 0.03, 0.03], 0.8)

    shape, own, other = box(0.16, 0.16, 0.2), striped([0, 0, 110]), striped([80, 80, 80])
    write_mesh(tmp_path / "box.ply", shape)
    mesh = trimesh.load(tmp_path / "box.ply").subdivide_to_size(0.01)
    mesh.visual.vertex_colors = np.uint8(255 * own(mesh.vertices) ** 0.45)
    mesh.export(tmp_path / "box.ply")
    robot.enroll("box", [tmp_path / "box.ply"])
    for paint, label in ((own, "box"), (other, None)):
        frame = photograph([shape], np.random.default_rng(0), paints=[paint], pose=looking_at((0.4, -0.5, 0.5)))
        assert robot.detect(frame.cloud(), "enrolled")[0].prediction.label == label


def test_a_cut_out_object_is_located_wherever_it_has_been_moved(cell):
    robot, _, found, truth = cell
    far = shift_by((400, -900, 30))
    far[:3, :3] = rotation(0, 2.0)
    for motion in (np.eye(4), far):
        located = robot.locate(found["drill"].points @ motion[:3, :3].T + motion[:3, 3])
        assert add(SHAPES["drill"].reshape(-1, 3), located.pose, motion @ truth["drill"]) < 0.005


def test_without_fitting_there_are_no_poses_and_a_kind_answers_alike_either_way(cell, teapots):
    robot, frame, _, _ = cell
    with Recognizer(store=robot.store_file, fit=False) as unfitted:
        assert {each.pose is None for each in unfitted.detect(frame.cloud())} == {True}
    answers = []
    for fit in (True, False):
        with Recognizer(store=":memory:", fit=fit) as other:
            other.enroll("pot", teapots[:5], instance=False)
            answers.append(other.classify(teapots[5]))
            assert other.object_model("pot") is None
    assert answers[0] == answers[1]


def test_a_threshold_moves_the_name_and_not_the_probabilities(cell):
    robot, _, found, _ = cell
    usual = robot.classify(found["drill"])
    with Recognizer(store=robot.store_file, threshold=np.inf) as lenient:
        assert lenient.classify(found["stranger"], "enrolled").label in SHAPES
    assert usual.least_threshold <= robot.threshold and usual.confidence > 0.75
    assert sum(share for _, share in usual.ranking) + usual.unknown == pytest.approx(1)


def test_threads_change_no_name_and_no_pose(cell):
    robot, frame, _, _ = cell
    with Recognizer(store=robot.store_file, threads=3) as shared:
        alone, together = (each.detect(frame.cloud()) for each in (robot, shared))
    assert sum(each.pose is not None for each in alone) == 3
    for one, other in zip(alone, together, strict=True):
        assert one.prediction == other.prediction
        np.testing.assert_array_equal(one.pose, other.pose)


def test_in_a_race_a_team_shares_its_places_and_only_the_favourite_may_trail(cell):
    robot, _, found, _ = cell
    right, wrong = (robot.model_of(name).main for name in ("teapot", "drill"))
    (target,) = Surroundings(Fitting()).targets(found["teapot"].observation)

    def poses_left(lag, *entries):
        stage = replace(Fitting().search[1], keep=20, lag=lag)
        return [len(poses) for poses, _ in race([Contender(piece, target, team) for piece, team in entries], [stage])]

    assert poses_left(9, (right, 0), (wrong, 1)) == [20, 20]
    assert sum(poses_left(9, (right, 0), (wrong, 0))) == 20
    assert poses_left(0.1, (right, 0), (wrong, 1))[1] == 0
    assert poses_left(0.1, (wrong, 0), (right, 1))[0] > 0


def test_every_instruction_set_finds_the_same_poses(cell):
    robot, _, found, _ = cell
    settings, taught = Fitting(), robot.pipeline.gallery.snapshot.enrolled["teapot"]
    piece, (target,) = (
        robot.pipeline.library.model_of(taught).main,
        Surroundings(settings).targets(found["teapot"].observation),
    )
    given = [(piece.native, 0, None, target.samples, target.depth, target.support, target.tolerance)], settings.turns
    stages, weights = [tuple(vars(stage).values()) for stage in settings.search], Measures(**settings.weights)
    first, *others = (_native.race(*given, stages, weights, name)[0] for name in _native.pose_instruction_sets())
    assert len(first[0]) > 0
    for poses, figures in others:
        np.testing.assert_array_equal(poses, first[0])
        np.testing.assert_array_equal(figures, first[1])


def test_evaluate_answers_as_the_robot_does(robot, teapots, dumbbells):
    pytest.importorskip("tqdm", reason="evaluate needs the train extra")
    from pointuq_edge.evaluation.embedded import EmbeddedSet

    clouds, labels = [*teapots, *dumbbells], ["teapot"] * 8 + ["dumbbell"] * 8
    scans = [LabelledScan(Path(), "", label, None, cloud.copy) for cloud, label in zip(clouds, labels, strict=True)]
    pipeline, enrolled, asked = robot.pipeline, np.array([0, 1, 8, 9]), np.array([5, 6, 13, 14])
    embedded = replace(EmbeddedSet.of(scans, pipeline.embedder), fitting=pipeline.config)
    models = embedded.enroll(enrolled, pipeline.scorer.knowledge, True)
    robot.enroll_many({"teapot": teapots[:2], "dumbbell": dumbbells[:2]}, instance=True)
    expected = [robot.classify(clouds[row], "enrolled").least_threshold for row in asked]
    assert embedded.ask(asked, models, pipeline.scorer, enrolled).least_threshold == pytest.approx(expected, abs=0.06)
    assert embedded.ask(asked, models, pipeline.scorer).least_threshold != pytest.approx(expected, abs=0.06)


def test_the_instances_of_released_stores_get_models(tmp_path):
    released = Path(__file__).parents[1] / "released"
    with Recognizer(store=shutil.copy(released / "format_2" / "store.db", tmp_path / "2.db")) as robot:
        assert all(len(robot.object_model(name).points) > 100 for name in robot.instances())
    with Recognizer(store=shutil.copy(released / "format_1" / "store.db", tmp_path / "1.db")) as robot:
        (_, scan), *_ = robot.observations("茶壶")
        assert robot.locate(scan.points).fit > 0.8


def step_of(triangles):
    """A faceted solid, in millimetres."""
    entities = [
        *STEP_PREAMBLE,
        "(GEOMETRIC_REPRESENTATION_CONTEXT(3) GLOBAL_UNIT_ASSIGNED_CONTEXT((#8)) REPRESENTATION_CONTEXT('',''))",
    ]

    def new(entity):
        entities.append(entity)
        return f"#{len(entities)}"

    def triple(values):
        return ",".join(f"{value:.6f}" for value in values)

    faces = []
    for corners in 1000 * triangles:
        points = [new(f"CARTESIAN_POINT('',({triple(corner)}))") for corner in corners]
        along, other = corners[1:] - corners[0]
        axes = [new(f"DIRECTION('',({triple(each)}))") for each in (np.cross(along, other), along)]
        bound = new("FACE_OUTER_BOUND('',{},.T.)".format(new(f"POLY_LOOP('',({','.join(points)}))")))
        plane = new("PLANE('',{})".format(new(f"AXIS2_PLACEMENT_3D('',{points[0]},{','.join(axes)})")))
        faces.append(new(f"FACE_SURFACE('',({bound}),{plane},.T.)"))
    body = new("FACETED_BREP('',{})".format(new(f"CLOSED_SHELL('',({','.join(faces)}))")))
    new("SHAPE_DEFINITION_REPRESENTATION(#7,{})".format(new(f"FACETED_BREP_SHAPE_REPRESENTATION('',({body}),#9)")))
    return step_file(entities)


def test_a_step_part_gets_its_pose(robot, tmp_path):
    pytest.importorskip("cascadio")
    corners = [(0, 0, 0), (0.16, 0, 0), (0.16, 0.05, 0), (0, 0.1, 0), (0, 0, 0.09), (0, 0.1, 0.05), (0.16, 0, 0.03)]
    wedge = np.array(trimesh.convex.convex_hull(corners).triangles)
    (path := tmp_path / "wedge.step").write_text(step_of(wedge))
    robot.enroll("wedge", [path])
    pose = on_table(wedge, 0, 0, -1.0)
    (found,) = robot.detect(photographed([wedge], [pose]).cloud())
    assert add(wedge.reshape(-1, 3), found.pose, np.linalg.inv(VIEW) @ pose) < 0.004


BAD_MESHES = {
    "flat": np.array([[[0, 0, 0], [0.1, 0, 0], [0, 0.1, 0]], [[0.1, 0.1, 0], [0, 0.1, 0], [0.1, 0, 0]]]),
    "without_area": np.array([[[0, 0, 0], [0.1, 0, 0], [0.2, 0, 0]]] * 20),
    "empty": np.empty((0, 3, 3)),
    "not_numbers": dumbbell() * np.nan,
}


@pytest.mark.parametrize("fault", BAD_MESHES)
def test_a_mesh_that_is_no_solid_is_refused_by_name(robot, tmp_path, fault):
    with pytest.raises(PointUQError, match=f"{fault}.stl"):
        robot.enroll("part", [write_mesh(tmp_path / f"{fault}.stl", BAD_MESHES[fault])])
    assert robot.classes() == []
