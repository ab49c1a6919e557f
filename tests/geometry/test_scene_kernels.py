import numpy as np
import pytest

from pointuq_edge import _native
from pointuq_edge.config.segmenting import Segmenting
from pointuq_edge.geometry.scene.boxes import oriented_box, quaternion_of
from pointuq_edge.geometry.scene.planes import find_planes, sample_frame
from pointuq_edge.geometry.scene.records import Workspace
from pointuq_edge.simulation.solids import random_rotation
from tests.geometry import naive

SLOPES = np.array([[0.6, 0, 1], [-0.6, 0, 1]]) / np.hypot(0.6, 1)


@pytest.fixture(scope="module", params=[0, 1])
def valley(request):
    y, x = np.mgrid[-0.1:0.1:40j, -0.1:0.1:40j].reshape(2, -1)
    noise = np.random.default_rng(request.param).normal(0, 0.0005, (1600, 3))
    return np.column_stack([x, y, 0.6 * np.abs(x) + 0.003]) + noise


def test_a_sample_holds_only_returns_in_the_workspace_and_knows_its_share(valley):
    scan, workspace = np.vstack([[np.nan, 0, 1], valley, [0, 0, 0]]), Workspace(crop=[0, 1, -1, 1, -1, 1])
    few, every = (sample_frame(scan, workspace, Segmenting(sample_points=count)) for count in (200, 5000))
    assert np.array_equal(every.rows, np.flatnonzero(scan[:, 0] > 0)) and every.share == 1
    assert len(few.rows) == 200 and set(few.rows) < set(every.rows) and few.share == pytest.approx(0.25, abs=0.05)


def test_a_valley_has_two_planes(valley):
    planes = find_planes(sample_frame(valley, Workspace(), Segmenting()), Segmenting())
    assert (
        len(planes) == 2 and (np.abs(SLOPES @ np.transpose([each.normal for each in planes])).max(axis=1) > 0.999).all()
    )


def test_voxels_pairs_and_components_match_their_naive_versions(valley):
    points = valley.astype(np.float32)
    of_point, centres, _, counts, pairs = _native.voxel_grid(points, 0.012, None, np.arange(1600, dtype=np.int32))
    for found, expected in zip((of_point, centres, counts, pairs), naive.voxel_grid(points, 0.012), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-5)
    near = _native.close_pairs(centres, 0.012)
    assert sorted(np.sort(near).tolist()) == naive.close_pairs(centres, 0.012).tolist()
    labels = _native.components(len(centres), near[::2].copy())
    assert labels.max() > 1 and np.array_equal(labels, naive.components(len(centres), near[::2]))


def test_normals_stand_on_the_surface_and_face_the_sensor(valley):
    points = valley.astype(np.float32)
    normals = _native.normals(points, _native.close_pairs(points, 0.012), [0, 0, 1])
    assert (normals[points[:, 0] < -0.02] @ SLOPES[0] > 0.95).all()


def test_a_box_is_the_tightest_and_its_quaternion_turns_alike(valley):
    turn = random_rotation(np.random.default_rng(0))
    box = oriented_box(valley * [1, 0.5, 1] @ turn, turn[2].copy())
    np.testing.assert_allclose(box.extents, [0.2, 0.1, 0.06], atol=0.008)
    for rotation in (box.rotation, np.diag([1.0, -1, -1])):
        *axis, w = quaternion_of(rotation)
        np.testing.assert_allclose(
            np.eye(3) + 2 * np.cross(axis, np.cross(axis, np.eye(3)) + w * np.eye(3)), rotation.T, atol=1e-9
        )


def test_rows_are_gathered_and_masked_as_numpy_would():
    rng = np.random.default_rng(0)
    points, rgb, mask = rng.random((600, 3)), rng.integers(0, 256, (600, 3), np.uint8), np.zeros((20, 30), bool)
    mask[5:12, 20:] = rng.random((7, 10)) < 0.7
    mask[5, 29] = mask[11, 20] = True
    for rows in (np.flatnonzero(mask), rng.permutation(np.flatnonzero(mask))):
        for found, whole in zip(_native.gather_rows(points, rgb, rows), (points, rgb), strict=True):
            assert np.array_equal(found, whole[rows])
        window, top, left = _native.silhouette(rows, 20, 30, 0.1)
        assert (top, left) == (3, 18) and np.array_equal(window, mask[3:14, 18:])
    assert _native.silhouette(np.arange(25, 65), 20, 30, 0)[0].sum() == 40  # a run that wraps round
    with pytest.raises(ValueError):
        _native.gather_rows(points, None, np.array([599, 600]))


def test_a_pair_outside_the_points_is_refused():
    with pytest.raises(ValueError):
        _native.components(3, np.array([[0, 3]], np.int32))
