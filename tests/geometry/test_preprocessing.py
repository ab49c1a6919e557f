import numpy as np
import pytest

from pointuq_edge.geometry.preprocessing import Preprocessing
from pointuq_edge.geometry.surface import sample_surface
from pointuq_edge.simulation.solids import random_rotation, rotation

sample = Preprocessing().sample


def test_order_repeats_and_no_returns_have_no_effect_at_all(teapots):
    no_returns = [[np.nan, 1, 1], [0, np.inf, 0], [0, 0, 0]] * 500
    messy = np.random.default_rng(0).permutation(np.vstack([teapots[0], teapots[0][:99], no_returns]))
    assert np.array_equal(sample(messy).points, sample(teapots[0]).points)
    assert np.array_equal(sample(messy).size, sample(teapots[0]).size)


def test_a_turned_scan_at_utm_coordinates_gives_the_same_sample(teapots):
    rng = np.random.default_rng(0)
    scan = rng.normal(teapots[0], 1e-3)  # On an exact pixel grid, rounding would decide between tied points.
    moved = scan @ random_rotation(rng) + [665_183.0, 5_648_349.0, 242.0]
    np.testing.assert_allclose(sample(moved).points[:128], sample(scan).points[:128], atol=1e-5)


def test_scale_goes_into_the_size_and_not_into_the_shape(teapots):
    small, large = sample(teapots[0]), sample(4 * teapots[0])
    np.testing.assert_allclose(large.size - small.size, np.log(4), atol=1e-4)
    np.testing.assert_allclose(large.points, small.points, atol=1e-4)


def test_far_outliers_are_trimmed(teapots):
    outliers = np.vstack([np.random.default_rng(0).normal([0, 0, 65.535], 1, (10, 3)), teapots[0][:3] + 0.4])
    np.testing.assert_allclose(sample(np.vstack([teapots[0], outliers])).size, sample(teapots[0]).size, atol=0.01)


def test_a_model_may_keep_the_frame():
    pole = np.random.default_rng(0).random((900, 3)) * [0.1, 0.1, 1]
    kept = Preprocessing(keep_frame=True).sample
    assert kept(pole).points.std(axis=0).argmax() == 2
    assert kept(pole @ rotation(0, np.pi / 2)).points.std(axis=0).argmax() == 1
    assert sample(pole).points.std(axis=0).argmax() == 0


@pytest.mark.parametrize("count", [16, 50, 300, 512])
def test_groups_have_fixed_shapes_and_hold_distinct_neighbours_of_their_centres(teapots, count):
    inputs = Preprocessing().group([sample(teapots[0]).points[:count]])
    assert [array.shape[1:] for array in inputs.values()] == [(256, 3), (256, 32), (64, 16), (16, 16)]
    points, _, *levels = (array[0] for array in inputs.values())
    for neighbours, below in zip(levels, (256, 64), strict=True):
        assert neighbours.max() < below
        assert np.array_equal(points[neighbours[:, 0]], points[: len(neighbours)])
        assert all(len(set(row)) == 16 for row in neighbours)


def test_surfaces_are_sampled_by_area():
    corner = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0]], float)
    points = sample_surface(np.stack([corner, 3 * corner + [0, 0, 1]]), 5000)
    small = points[points[:, 2] == 0]
    assert len(small) == 500
    assert (small >= 0).all() and (small.sum(axis=1) <= 1).all()
    np.testing.assert_allclose(small.mean(axis=0), [1 / 3, 1 / 3, 0], atol=0.01)
