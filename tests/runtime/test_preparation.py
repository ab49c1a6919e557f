import numpy as np
import pytest

from pointuq_edge.errors import ScanError
from pointuq_edge.geometry.preprocessing import Preprocessing
from pointuq_edge.inputs.lens import Intrinsics
from pointuq_edge.inputs.observation import ImageCrop, Observation, Window
from pointuq_edge.runtime.model.colour import colour_histogram
from pointuq_edge.runtime.model.preparation import prepare

MODELS = [Preprocessing(), Preprocessing(1024, (1024,), 20, keep_frame=True, patches=False)]


def objects():
    """Sparse and dense, with and without colour, and cut from images along masks that are thick, thin and full."""
    rng = np.random.default_rng(0)
    for size in (16, 19, 70, 300, 2000, 40_000):
        points = rng.random((size, 3)) ** 2 @ rng.normal(size=(3, 3)) + 6e5
        points = np.vstack([points, [[np.nan, 1, 1], [0, 0, 0]], points[:3], points[:1] + 50])
        rgb = rng.normal(rng.uniform(0, 255, 3), 40, points.shape).clip(0, 255).astype(np.uint8)
        yield Observation(points)
        for colours in (rgb, rgb[:, [0, 0, 0]], 0 * rgb, 0 * rgb + 255, 0 * rgb + 90):
            yield Observation(points, colours)
    for height, width in ((1, 7), (9, 2), (30, 50), (200, 120)):
        pixels = rng.normal(rng.uniform(0, 255, 3), 30, (height, width, 3)).clip(0, 255).astype(np.uint8)
        y, x = np.mgrid[:height, :width]
        for mask in (x >= 0, y <= 0.4 * x, (x == y) | (x + y == 1)):
            yield Observation(points[:500], rgb[:500], ImageCrop(pixels, mask))
    yield Observation(np.float32(points - 6e5)[::-90], rgb[::-90], ImageCrop(pixels[::2], mask[::2]))


@pytest.mark.parametrize("how", MODELS)
@pytest.mark.parametrize("threads", [1, 3])
def test_the_robot_prepares_scans_exactly_as_training_does(how, threads):
    seen = list(objects())
    found, samples = prepare(seen, how, threads), [how.sample(np.float64(each.points)) for each in seen]
    expected = how.group([sample.points for sample in samples])
    assert list(found.inputs) == list(expected)
    for name, array in expected.items():
        assert found.inputs[name].dtype == array.dtype and np.array_equal(found.inputs[name], array)
    assert np.array_equal(found.sizes, [sample.size for sample in samples])


def test_a_cue_is_a_unit_vector_or_zeros_for_a_scan_that_lacks_it():
    seen = list(objects())
    lengths = {name: np.linalg.norm(cues, axis=1) for name, cues in prepare(seen, MODELS[0]).appearance.items()}
    coloured = [each.rgb is not None and not np.isin(each.rgb, [0, 255]).all() for each in seen]
    np.testing.assert_allclose(lengths["colour"], coloured, atol=1e-5)
    np.testing.assert_allclose(lengths["outline"], [each.crop is not None for each in seen], atol=1e-5)


def test_the_cues_ignore_a_turn_in_the_image_and_tell_other_shapes_and_paints(teapots):
    y, x = np.mgrid[:30, :90]
    wedge, red = y <= x / 3, np.full((30, 90, 3), [200, 30, 30], np.uint8)
    red[-1, 0] = 0  # an image of one colour is blank
    crops = ImageCrop(red, wedge), ImageCrop(np.rot90(red), np.rot90(wedge)), ImageCrop(red[..., ::-1], x >= 0)
    found = prepare([Observation(teapots[0], crop=crop) for crop in crops], MODELS[0]).appearance
    for cues in (found["colour"], found["outline"]):
        assert cues[0] @ cues[1] > 0.999 and cues[0] @ cues[2] < 0.98


def test_a_gleam_that_the_segmenter_left_out_changes_no_cue_but_a_ring_keeps_its_colour(teapots):
    y, x = np.mgrid[-30:31, -30:31]
    radii = np.hypot(x, y)
    pixels = np.where(radii[..., None] < 9, 255, [200, 30, 30]).astype(np.uint8)
    crops = [ImageCrop(pixels, (radii < 28) & (radii >= hole)) for hole in (0, 10, 20)]
    colour, outline, _ = prepare([Observation(teapots[0], crop=crop) for crop in crops], MODELS[0]).appearance.values()
    assert np.array_equal(colour[0], colour[1]) and np.array_equal(outline[0], outline[1])
    assert colour[2] @ colour_histogram(pixels[0]) > 0.999 > colour[2] @ colour[0]


def test_breadth_is_the_same_from_any_distance_and_in_a_crop_that_was_scaled_down(teapots):
    def seen(side, depth, window):
        pixels = np.random.default_rng(0).integers(0, 255, (side, 3 * side, 3), np.uint8)
        points, crop = 0.01 * teapots[0] + [0, 0, depth], ImageCrop(pixels, np.ones(pixels.shape[:2], bool))
        return Observation(
            points, crop=crop, window=Window(0, 0, window, 3 * window), camera=Intrinsics(500, 500, 0, 0)
        )

    views = [seen(40, 1, 40), seen(20, 2, 20), seen(10, 1, 40), seen(20, 1, 20)]
    near, far, stored, thinner = prepare(views, MODELS[0]).appearance["breadth"]
    assert min(near @ far, near @ stored) > 0.9999 and near @ thinner < 0.95


@pytest.mark.parametrize(
    ("points", "cause"),
    [
        (np.empty((0, 3)), "no points"),
        (np.ones((99, 3)), "only 1 of"),
        (1 + 1e-12 * np.arange(99.0).reshape(-1, 3), "nanometre"),
    ],
)
def test_an_unusable_scan_among_good_ones_is_named(teapots, points, cause):
    with pytest.raises(ScanError, match=f"the second: .*{cause}"):
        prepare([Observation(teapots[0]), Observation(points, source="the second")], Preprocessing(), 2)
