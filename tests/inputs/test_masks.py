"""Masks as labelling tools and segmenters write them."""

import json

import numpy as np
import pytest
from PIL import Image, ImageFilter

from pointuq_edge import PointUQError
from pointuq_edge.inputs.intake import read_frame
from pointuq_edge.inputs.options import Reading

CAMERA = (150, 150, 80, 60)
DEPTH = (900 + 2 * np.arange(120)[:, None] + np.arange(160) // 3).astype(np.uint16)
LABELS = np.zeros((120, 160), np.uint8)
LABELS[20:60, 20:60], LABELS[70:110, 90:140] = 1, 2
STACK = np.stack([LABELS == 1, LABELS == 2])
CORNERS = [[20, 20, 59, 20, 59, 59, 20, 59], [90, 70, 139, 70, 139, 109, 90, 109]]


def masks(given, frame=DEPTH):
    return read_frame(frame, Reading(intrinsics=CAMERA, masks=given)).masks


def blurred(image, radius=2):
    return np.array(Image.fromarray(image).filter(ImageFilter.GaussianBlur(radius)))


def runs(mask):
    flat = mask.ravel("F")
    return {"size": [120, 160], "counts": np.diff([0, *np.flatnonzero(np.diff(flat)) + 1, flat.size]).tolist()}


OUTLINED = np.where(np.array(Image.fromarray(LABELS).filter(ImageFilter.MaxFilter(5))) > LABELS, 255, LABELS)


@pytest.mark.parametrize(
    "given", [LABELS[None], LABELS[None, None], LABELS[..., None], LABELS.astype(np.float32), OUTLINED]
)
def test_a_label_image_keeps_its_numbers(given):
    np.testing.assert_array_equal(masks(given), LABELS)


def test_an_object_may_be_number_255():
    np.testing.assert_array_equal(masks(given := np.where(LABELS == 2, 255, LABELS)), given)


@pytest.mark.parametrize(
    "given",
    [
        [{"segmentation": mask, "area": 1} for mask in STACK],
        [{"segmentation": runs(mask)} for mask in STACK],
        [runs(mask) for mask in STACK],
        [{"segmentation": [corners]} for corners in CORNERS],
        {"shapes": [{"label": "a", "points": np.reshape(corners, (4, 2)).tolist()} for corners in CORNERS]},
        {"masks": list(STACK), "scores": [1, 1]},
        np.moveaxis(STACK, 0, 2),
        np.where(STACK, 7.5, -9.25),
        np.where(STACK, 0.98, 0.01),
    ],
)
def test_records_run_lengths_polygons_and_scores_become_booleans(given):
    assert masks(given).dtype == bool
    np.testing.assert_array_equal(masks(given), STACK)


def test_cocos_compressed_run_lengths():
    """The runs 6, 1, 40, 4, 5, 4, 5, 4, 21, with the fourth and later ones as differences."""
    flat = np.repeat(np.arange(9) % 2, [6, 1, 40, 4, 5, 4, 5, 4, 21])
    for counts in ("61X13mN000`0", b"61X13mN000`0"):
        found = masks({"size": [9, 10], "counts": counts}, np.ones((9, 10, 3)))
        np.testing.assert_array_equal(found[0].ravel("F"), flat)


@pytest.mark.parametrize("radius", [0.6, 2, 5])
def test_a_soft_edge_is_cut_at_half(radius):
    found = masks(blurred(STACK[0] * np.uint8(255), radius))
    assert set(np.unique(found)) == {0, found.max()} and ((found > 0) != STACK[0]).sum() < 0.07 * STACK[0].sum()


def test_smoothed_colours_and_levels_give_no_new_objects():
    for palette in (np.uint8([(0, 0, 0), (0, 0, 250), (250, 90, 0)]), np.uint8([0, 120, 240])):
        found = masks(blurred(palette[LABELS], 0.7))
        assert len(np.unique(found)) == 3 and not found[LABELS == 0].any() and (found > 0).sum() > 0.7 * STACK.sum()


def test_cocos_and_yolos_files_and_sams_folders_give_each_frame_its_own(tmp_path):
    Image.fromarray(DEPTH).save(frame := tmp_path / "1-depth.png")
    coco = {
        "images": [{"id": n + 5, "file_name": f"rgb/{n}-color.jpg", "height": 120, "width": 160} for n in (0, 1)],
        "annotations": [{"image_id": n, "segmentation": [CORNERS[k]]} for n, k in ((5, 1), (6, 0), (6, 1))],
    }
    (tmp_path / "coco.json").write_text(json.dumps(coco))
    (folder := tmp_path / "sam" / "1-color").mkdir(parents=True)
    (folder / "metadata.csv").write_text("id,area\n")
    for number, mask in enumerate(STACK):
        Image.fromarray(mask * np.uint8(255)).save(folder / f"{number}.png")
    shares = (np.reshape(CORNERS, (2, 4, 2)) + 0.1) / (160, 120)
    np.savetxt(tmp_path / "1-color.txt", np.c_[[0, 7], shares.reshape(2, 8)])
    for given in (tmp_path / "coco.json", tmp_path, folder, folder.parent):
        np.testing.assert_array_equal(masks(given, frame), STACK)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (DEPTH, "depth image"),
        (DEPTH * STACK[0], "depth image"),
        (DEPTH / 2000, "depth image"),
        ((DEPTH // 5).astype(np.uint8), "depth image"),
        (LABELS[1:], r"shape \(119, 160\)"),
        (LABELS.astype(int) - 1, "negative"),
        ({"size": [10**6, 10**6], "counts": [10**12]}, "1000000×1000000"),
        ({"size": [120, 160], "counts": [5]}, "truncated"),
        ([{"bbox": [1, 2, 3, 4]}], "no segmentation"),
    ],
)
def test_what_is_no_mask_is_refused(given, cause):
    with pytest.raises(PointUQError, match=cause):
        masks(given)
