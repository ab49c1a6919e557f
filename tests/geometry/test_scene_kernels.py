import numpy as np
import pytest

from pointuq_edge.geometry.scene import kernels, kernels_numpy
from pointuq_edge.geometry.scene.boxes import quaternion_of
from pointuq_edge.segment import regions_numpy
from pointuq_edge.simulation.solids import random_rotation

SENSOR, BOUNDS = [0.1, -0.5, 0.6], [0.11, -1, 1, -0.07, 1, -1, 1]
PLACING = np.vstack([np.eye(3), np.zeros(3)])


def same(name, *arguments, atol=1e-5):
    found, expected = (getattr(each, name)(*arguments) for each in (kernels, kernels_numpy))
    for one, other in zip(*((found, expected) if isinstance(found, tuple) else ([found], [expected])), strict=True):
        np.testing.assert_allclose(one, other, atol=atol)
    return found


@pytest.fixture(scope="module", params=[0, 1])
def surface(request):
    """A 40 × 40 image of a valley, with a red square on it."""
    rng = np.random.default_rng(request.param)
    y, x = np.mgrid[-0.1:0.1:40j, -0.1:0.1:40j].reshape(2, -1)
    points = np.column_stack([x, y, 0.6 * np.abs(x) + 0.003]) + rng.normal(0, 0.0005, (1600, 3))
    rgb = np.where((np.maximum(abs(x), abs(y)) < 0.04)[:, None], [200, 40, 40], 120) + rng.integers(-9, 9, (1600, 3))
    return points, rgb.astype(np.uint8)


def test_sampling_and_lifting_match_their_twins(surface):
    scan = np.vstack([[np.nan, 0, 1], surface[0], [0, 0, 0]])
    assert len(same("sample_frame", scan, BOUNDS, 100)[0]) == 100 and same("sample_frame", scan, BOUNDS, 5000)[1] == 1
    cells = np.random.default_rng(0).uniform(0, 0.02, (5, 7, 2)).astype(np.float32)
    assert len(same("lift", scan, BOUNDS, PLACING, cells, 0.03, 0.04, 0.005, None)[0]) > 100
    claims = [np.arange(len(scan)) % 3 == 0 for _ in range(2)]
    rows = [
        each.lift(scan, BOUNDS, PLACING, cells, 0.03, 0.04, 0.005, claim)[0]
        for each, claim in zip((kernels, kernels_numpy), claims, strict=True)
    ]
    assert np.array_equal(*rows) and np.array_equal(*claims)


def test_facets_and_planes_match_their_twins(surface):
    (labels, table), expected = (each.facets(surface[0].astype(np.float32), 24) for each in (kernels, kernels_numpy))
    assert np.array_equal(labels, expected[0])
    np.testing.assert_allclose(np.abs(table), np.abs(expected[1]), atol=1e-3)
    assert same("coplanar", table, 0.95, 0.003, 0.01, 5).max() == 1


def test_voxels_and_regions_match_their_twins(surface):
    points, rows = surface[0].astype(np.float32), np.arange(1600, dtype=np.int32)
    of_point, centres, colours, counts, pairs = same("voxel_grid", points, 0.012, surface[1], rows)
    near = kernels.close_pairs(centres, 0.012)
    assert sorted(np.sort(near).tolist()) == kernels_numpy.close_pairs(centres, 0.012).tolist()
    assert same("components", len(centres), near[::2].copy()).max() > 1
    voxels = centres, same("normals", centres, pairs, SENSOR, atol=0.02), colours, counts, pairs
    labels = same("supervoxels", *voxels, 5, 24)
    same("group_rows", rows, of_point, centres, labels - 1)

    parts = kernels.tally(*voxels, labels, SENSOR)
    for found, expected in zip(parts, regions_numpy.tally(*voxels, labels, SENSOR), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-3)
    scores = np.random.default_rng(0).random(len(parts[2]), np.float32)
    regions = (
        *parts,
        same("join_best", len(parts[0]), parts[2], scores, 0.8),
        [*SENSOR, 1, 0, 0, 0.012, 0.001, 0.002, 1],
    )
    np.testing.assert_allclose(kernels.region_features(*regions), regions_numpy.region_features(*regions), atol=5e-3)
    found, expected = (
        dict(zip(map(tuple, ends.tolist()), features, strict=True))
        for ends, features in (kernels.pair_features(*regions, 0.1), regions_numpy.pair_features(*regions, 0.1))
    )
    assert found.keys() == expected.keys()
    np.testing.assert_allclose([found[pair] for pair in expected], list(expected.values()), atol=5e-3)


def test_a_flood_fills_the_square_as_its_twin_does(surface):
    scan, taken = surface[0].copy(), np.arange(1600) == 700
    scan[821] = np.nan
    seeds = np.array([779, 780, 819, 820], np.int32)
    rows, pixels = same("flood", scan, surface[1], taken, 40, seeds, PLACING, [-1, -1, -1, 1, 1, 1], 12)
    assert len(pixels) == 16 * 16 - 1 and len(rows) == len(pixels) - 1


def test_a_box_matches_its_twin_and_its_quaternion_turns_alike(surface):
    turn = random_rotation(np.random.default_rng(0))
    box = same("upright_box", surface[0] * [1, 0.5, 1] @ turn, turn[2].copy())
    np.testing.assert_allclose(box[1], [0.2, 0.1, 0.06], atol=0.008)
    for rotation in (box[2:], np.diag([1.0, -1, -1])):
        *axis, w = quaternion_of(rotation)
        np.testing.assert_allclose(
            np.eye(3) + 2 * np.cross(axis, np.cross(axis, np.eye(3)) + w * np.eye(3)), rotation.T, atol=1e-9
        )


def test_a_pair_outside_the_points_is_refused():
    with pytest.raises(ValueError):
        kernels.components(3, np.array([[0, 3]], np.int32))
