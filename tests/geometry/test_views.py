import numpy as np
import pytest

from pointuq_edge import Cloud, Recognizer
from pointuq_edge.geometry.surface import sample_surface
from pointuq_edge.geometry.views import is_whole, views_of
from pointuq_edge.inputs.observation import Observation
from pointuq_edge.simulation import demo_objects
from pointuq_edge.simulation.scanner import Scanner
from pointuq_edge.simulation.solids import box, random_rotation
from tests.support import scans_of

SHAPES = {"teapot": demo_objects.teapot(), "drill": demo_objects.drill(), "box": box(0.2, 0.06, 0.15)}


@pytest.mark.parametrize("name", SHAPES)
def test_only_what_surrounds_an_object_is_whole_in_any_frame(name):
    rng, scanner = np.random.default_rng(0), Scanner(SHAPES[name])
    assert is_whole(sample_surface(SHAPES[name], 4096) @ random_rotation(rng) + 1000)
    for scan in (scanner.scan(rng, sensor) for sensor in ("structured_light", "stereo", "lidar") * 2):
        assert not is_whole(scan)
        assert not is_whole((scan - scan.mean(axis=0)) @ random_rotation(rng))


def test_views_are_one_sided_and_keep_their_colours():
    points = sample_surface(SHAPES["box"], 4096)
    whole = Observation(points, np.where(points[:, 1:2] > points[:, 1].mean(), (255, 0, 0), (0, 0, 255)))
    first, *views = views_of(whole)
    reds = [np.mean(view.rgb[:, 0] == 255) for view in views]
    assert first is whole
    assert min(reds) < 0.2 < 0.8 < max(reds)
    assert not any(is_whole(view.points) for view in views)
    assert views_of(whole, keep_frame=True) == [whole]


def test_a_mesh_is_one_scan_that_matches_its_sides_and_itself(robot):
    assert robot.enroll_many({name: [sample_surface(shape, 4096)] for name, shape in SHAPES.items()})["drill"] == 1
    assert robot.scan_counts() == dict.fromkeys(SHAPES, 1)
    sides = robot.classify_many(scans_of(SHAPES["drill"], 8), "enrolled")
    assert [side.label for side in sides] == ["drill"] * 8
    assert np.median([side.confidence for side in sides]) > 0.9
    assert robot.classify(Cloud(sample_surface(SHAPES["drill"], 3000))).label == "drill"


def test_a_meshs_views_embed_near_its_scans():
    with Recognizer(store=":memory:", fit=False) as robot:
        robot.enroll_many({name: [sample_surface(shape, 4096)] for name, shape in SHAPES.items()})
        sides = robot.classify_many(scans_of(SHAPES["drill"], 8), "enrolled")
    assert np.median([side.novelty for side in sides]) < 0.25
