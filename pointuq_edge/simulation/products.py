"""Lines of look-alike products, scanned in colour as a robot meets them: small, at arm's length, in changing light."""

from typing import NamedTuple

import numpy as np

from pointuq_edge.geometry.cleaning import MIN_POINTS
from pointuq_edge.inputs.cloud import Cloud
from pointuq_edge.simulation.everyday import EVERYDAY_SHAPES
from pointuq_edge.simulation.paint import Light, random_colour, random_paint
from pointuq_edge.simulation.random_shapes import random_shape
from pointuq_edge.simulation.scanner import Scanner

_EVERYDAY_SHARE = 0.6
_MEMBERS = (0.25, 0.25, 0.25, 0.25)  # the chances that a line has one to four products
_PATCHY_SHARE = 0.4  # of scans, in which dark, shiny or clear parts have colour and no depth
_NOISE = (0.0005, 0.004)  # metres: a camera's noise does not shrink with the object
_RIPPLE = 0.04  # metres: the wavelength of that noise


class ProductLine(NamedTuple):
    base_class: str | None  # None for a shape that the model has no name for
    products: list[list[Cloud]]  # the scans of each


def product_line(rng: np.random.Generator, views: int) -> ProductLine:
    """Products of much the same shape, which differ in their paint. Some share their main colour."""
    name = str(rng.choice(list(EVERYDAY_SHAPES))) if rng.random() < _EVERYDAY_SHARE else None
    shape = random_shape(rng) * rng.uniform(0.5, 1) if name is None else EVERYDAY_SHAPES[name](rng)
    size, house_colour, products = float(np.ptp(shape.reshape(-1, 3), axis=0).max()), random_colour(rng), []
    for _ in range(1 + rng.choice(len(_MEMBERS), p=_MEMBERS)):
        scanner = Scanner(shape * np.exp(rng.normal(0, rng.choice([0.0, 0.15]), 2))[[0, 0, 1]])
        paint = random_paint(rng, size, house_colour if rng.random() < 0.4 else None)
        scans = []
        for _ in range(views):
            sensor, hidden = rng.choice(["structured_light", "stereo"]), rng.uniform(0.05, 0.6) * (rng.random() < 0.35)
            scans.append(_as_cut_out(scanner.colour_scan(rng, sensor, paint, Light.random(rng), hidden), rng))
        products.append(scans)
    return ProductLine(name, products)


def _as_cut_out(scan: Cloud, rng: np.random.Generator) -> Cloud:
    """With noise along the rays, holes, and a rim whose colour is mixed with the background's."""
    assert scan.rgb is not None
    waves = np.sin(scan.points @ rng.normal(0, 2 * np.pi / _RIPPLE, (3, 6)) + rng.uniform(0, 2 * np.pi, 6))
    points = scan.points + rng.uniform(*_NOISE) * 2**0.5 * waves.sum(axis=1, keepdims=True) / 6**0.5 * [0, 0, 1]
    if rng.random() < _PATCHY_SHARE:
        field = np.sin(scan.points @ rng.normal(0, np.pi / _RIPPLE, (3, 3)) + rng.uniform(0, 2 * np.pi, 3)).sum(axis=1)
        lost = min(rng.uniform(0.3, 0.95), 1 - 2 * MIN_POINTS / len(points))
        points[field < np.quantile(field, lost)] = np.nan
    background = random_colour(rng)
    mixed = rng.random((len(points), 1)) * (rng.random((len(points), 1)) < 0.15 * rng.random() ** 2)
    return Cloud(points, (scan.rgb + mixed * (background - scan.rgb)).astype(np.uint8))
