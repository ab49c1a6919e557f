import numpy as np
import pytest

from pointuq_edge.simulation.everyday import EVERYDAY_SHAPES
from pointuq_edge.simulation.random_shapes import random_shape
from pointuq_edge.simulation.scanner import Scanner
from pointuq_edge.simulation.sensors import SENSORS
from pointuq_edge.simulation.solids import superquadric

BALL = Scanner(superquadric([0.2, 0.2, 0.2]))


@pytest.mark.parametrize("sensor", SENSORS)
def test_a_sensor_sees_the_near_side_of_a_ball_at_its_true_size_with_some_noise(sensor):
    rng, radii, noise, facing = np.random.default_rng(0), [], [], []
    for _ in range(9):
        scan = BALL.scan(rng, sensor)
        *centre, _ = np.linalg.lstsq(np.c_[2 * scan, np.ones(len(scan))], (scan**2).sum(axis=1), rcond=None)[0]
        distances = np.linalg.norm(scan - centre, axis=1)
        radii.append(np.median(distances))
        noise.append(distances.std())
        facing.append(np.mean(scan[:, 2] < centre[2]))
    assert np.median(radii) == pytest.approx(0.1, rel=0.06)
    assert 0.0003 < np.median(noise) < 0.005
    assert min(facing) > 0.97


def test_occlusion_hides_its_share_of_the_view():
    clear, hidden = (BALL.scan(np.random.default_rng(0), "stereo", occlusion) for occlusion in (0, 0.4))
    assert len(hidden) / len(clear) == pytest.approx(0.6, abs=0.02)


@pytest.mark.parametrize("make", [random_shape, *EVERYDAY_SHAPES.values()])
def test_shapes_scan_to_finite_points_and_follow_their_seed(make):
    def scan(seed):
        rng = np.random.default_rng(seed)
        return Scanner(make(rng)).random_scan(rng)

    scans = [scan(seed) for seed in range(6)]
    assert all(np.isfinite(points).all() and 0.02 < np.ptp(points, axis=0).max() < 1 for points in scans)
    assert np.array_equal(scans[0], scan(0))
    assert not np.array_equal(scans[0], scans[1])
