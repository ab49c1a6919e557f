import numpy as np
import pytest

from pointuq_edge.geometry.scene import kernels, kernels_numpy


@pytest.fixture(params=[3, 40, 600])
def surface(request):
    x, y = np.random.default_rng(0).uniform(-1, 1, (2, request.param))
    points = np.column_stack([x, y, 0.5 * np.abs(x)]).astype(np.float32)
    return points, kernels.close_pairs(points, 0.2)


def test_voxels_match_their_twin(surface):
    scan = np.vstack([[np.nan, 0, 1], surface[0] + np.array([6e5, 0, 0]), [0, 0, 0]])
    for found, expected in zip(kernels.voxel_grid(scan, 0.25), kernels_numpy.voxel_grid(scan, 0.25), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-12)


def test_pairs_match_their_twin(surface):
    points, pairs = surface
    assert sorted(np.sort(pairs).tolist()) == kernels_numpy.close_pairs(points, 0.2).tolist()


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_normals_and_what_is_made_of_them_match_their_twins(surface):
    points, pairs = surface
    normals, expected = kernels.normals(points, pairs), kernels_numpy.normals(points, pairs)
    np.testing.assert_allclose(np.abs(normals), np.abs(expected), atol=0.02)
    for name, rest in {"concavity": [pairs], "protrusions": [points[::2].copy(), 0.1]}.items():
        found, expected = (getattr(each, name)(points, normals, *rest) for each in (kernels, kernels_numpy))
        np.testing.assert_allclose(found, expected, atol=1e-5)


def test_components_and_spreading_match_their_twins(surface):
    points, pairs = surface
    kept = np.abs(points[:, 0]) > 0.3
    labels = kernels.components(kept, pairs)
    assert np.array_equal(labels, kernels_numpy.components(kept, pairs))
    assert np.array_equal(kernels.spread_labels(labels, pairs), kernels_numpy.spread_labels(labels, pairs))


def test_a_pair_outside_the_points_is_refused():
    with pytest.raises(ValueError):
        kernels.components(np.ones(3, bool), np.array([[0, 3]], np.int32))
