import sys
import threading
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

from pointuq_edge import Cloud
from pointuq_edge.geometry import kernels
from pointuq_edge.geometry.cleaning import is_return
from tests.geometry import naive


def native(instructions):
    return SimpleNamespace(
        farthest_points=partial(kernels.farthest_points, instructions=instructions),
        nearest_neighbours=partial(kernels.nearest_neighbours, instructions=instructions),
    )


@pytest.fixture(params=["numpy", *kernels.INSTRUCTION_SETS])
def kernel(request):
    return naive if request.param == "numpy" else native(request.param)


def clouds():
    rng = np.random.default_rng(0)
    for size in (1, 2, 17, 32, 33, 300, 1025):
        yield rng.normal(size=(size, 3)).astype(np.float32)
        yield rng.integers(-3, 4, (size, 3)).astype(np.float32)  # full of ties and repeats


LINE = np.array([[x, 0, 0] for x in (1, 10, 4, -2, 9)], np.float32)


def test_sampling_starts_farthest_from_the_origin_and_fills_the_widest_gap(kernel):
    assert LINE[kernel.farthest_points(LINE, 5), 0].tolist() == [10, -2, 4, 1, 9]


def test_neighbours_come_nearest_first_and_ties_go_to_the_smaller_point(kernel):
    assert LINE[kernel.nearest_neighbours(LINE, LINE[:1], 4)[0], 0].tolist() == [1, -2, 4, 9]


@pytest.mark.parametrize("instructions", kernels.INSTRUCTION_SETS)
def test_native_kernels_return_exactly_the_rows_of_their_naive_versions(instructions):
    fast = native(instructions)
    for cloud in clouds():
        for count in {min(wanted, len(cloud)) for wanted in (1, 16, 32, 33, 400)}:
            assert np.array_equal(fast.farthest_points(cloud, count), naive.farthest_points(cloud, count))
            arguments = (cloud, cloud[:40] + np.float32(0.5), count)
            assert np.array_equal(fast.nearest_neighbours(*arguments), naive.nearest_neighbours(*arguments))


def test_the_points_picked_do_not_depend_on_their_order(kernel):
    for cloud in clouds():
        other, count = np.random.default_rng(1).permutation(cloud), min(20, len(cloud))
        assert np.array_equal(cloud[kernel.farthest_points(cloud, count)], other[kernel.farthest_points(other, count)])
        assert np.array_equal(
            cloud[kernel.nearest_neighbours(cloud, cloud[:9], count)],
            other[kernel.nearest_neighbours(other, cloud[:9], count)],
        )


def test_no_row_is_sampled_twice_even_where_points_repeat(kernel):
    assert sorted(kernel.farthest_points(np.ones((40, 3)), 40)) == list(range(40))


@pytest.mark.parametrize("count", [0, -1, 6])
def test_impossible_counts_are_refused(kernel, count):
    with pytest.raises(ValueError, match="between 1 and"):
        kernel.farthest_points(LINE, count)
    with pytest.raises(ValueError, match="between 1 and"):
        kernel.nearest_neighbours(LINE, LINE, count)


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e30])
def test_coordinates_that_would_overflow_are_refused(kernel, value):
    bad = np.vstack([LINE, [0, value, 0]])
    with pytest.raises(ValueError, match="finite"):
        kernel.farthest_points(bad, 2)
    with pytest.raises(ValueError, match="finite"):
        kernel.nearest_neighbours(LINE, bad, 2)


@pytest.mark.parametrize("name", ["farthest_points", "nearest_neighbours"])
def test_other_threads_run_while_a_kernel_does(name):
    cloud = np.random.default_rng(0).normal(size=(200_000, 3)).astype(np.float32)
    arguments = (cloud, 3000) if name == "farthest_points" else (cloud, cloud[:3000], 16)
    worker = threading.Thread(target=getattr(kernels, name), args=arguments)
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # The worker now keeps the GIL until it ends or lets go.
    try:
        worker.start()
        overlapped = worker.is_alive()
    finally:
        sys.setswitchinterval(interval)
    worker.join()
    assert overlapped


def test_hash_order_matches_its_naive_version_and_skips_repeats_and_no_returns():
    for cloud in clouds():
        scan = np.vstack([cloud, [[np.nan, 1, 1], [0, 0, 0], [1, np.inf, 1]]])
        for limit in (1, 20, 5000):
            assert np.array_equal(kernels.hash_order(scan, limit), naive.hash_order(scan, limit))
        assert len(kernels.hash_order(scan, 5000)) == np.unique(cloud, axis=0).any(axis=1).sum()


def test_patches_match_their_naive_version():
    for cloud in clouds():
        neighbours = kernels.nearest_neighbours(cloud, cloud[:50], min(16, len(cloud)))
        found, expected = (each.describe_patches(cloud, neighbours) for each in (kernels, naive))
        np.testing.assert_allclose(found, expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("outliers", [0, 1, 12])
def test_trimming_and_pca_alignment_match_their_naive_versions(outliers):
    rng = np.random.default_rng(0)
    for size in (20, 300, 2000):
        scan = np.vstack([rng.random((size, 3)) ** 2 @ rng.normal(size=(3, 3)), rng.normal(0, 30, (outliers, 3))]) + 6e5
        rows = rng.permutation(len(scan)).astype(np.int32)
        np.testing.assert_allclose(*(k.without_outliers(scan, rows) for k in (kernels, naive)), atol=1e-7)
        for turn in (False, True):
            for pair in zip(*(k.pca_aligned(scan, rows, turn) for k in (kernels, naive)), strict=True):
                np.testing.assert_allclose(*pair, atol=1e-5)


def test_returns_and_their_distances_from_the_median_match_their_naive_versions():
    for cloud in (np.empty((0, 3)), *clouds()):
        scan = np.vstack([[[np.nan, 1, 1], [0, 0, 0], [1, -np.inf, 1], [1, 1, 2e12]], cloud])
        assert np.array_equal(is_return(scan), naive.is_return(scan))
        np.testing.assert_allclose(kernels.distances_from_median(scan), naive.distances_from_median(scan))


@pytest.mark.parametrize("kind", ["<u2", ">u2", "<i4", "<f4", ">f4", "<f8"])
def test_back_projection_matches_its_naive_version_to_the_bit(kind):
    depth = np.random.default_rng(0).uniform(300, 4000, (20, 60)).astype(kind)[:, ::2]
    depth[0, :5] = (0, 65535, np.nan, np.inf, -1) if "f" in kind else (0, 65535, 0, 0, 0)
    expected = naive.back_project(depth, 0.001, (np.arange(30) - 15) / 40, (np.arange(20) - 10) / 50)
    found = Cloud.from_depth(depth, (40, 50, 15, 10), depth_scale=0.001).points
    assert np.array_equal(found, expected.reshape(-1, 3), equal_nan=True) and np.isnan(found).sum() == 15
