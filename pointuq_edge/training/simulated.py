"""Training sets made of simulated scans."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
from joblib import Parallel, delayed
from tqdm import tqdm

from pointuq_edge.geometry.preprocessing import Preprocessing, Sample
from pointuq_edge.simulation.scanner import Scanner
from pointuq_edge.training.samples import Row

ShapeMaker = Callable[[np.random.Generator], np.ndarray]


def simulate(
    makers: Sequence[ShapeMaker], shapes: int, views: int, preprocessing: Preprocessing, seed: Sequence[int]
) -> Iterator[Row]:
    """`views` consecutive scans of each of `shapes` shapes. The makers take turns, and are the labels."""
    scan = partial(_scans_of_one_shape, views=views, preprocessing=preprocessing)
    # Each shape has its own seed, so the result does not depend on the number of workers.
    jobs = (delayed(scan)(makers[number % len(makers)], [*seed, number]) for number in range(shapes))
    workers = -1 if shapes * views > 2000 else 1
    scanned = tqdm(Parallel(workers, return_as="generator")(jobs), "simulating", shapes, unit="shape")
    return ((sample, number % len(makers), number) for number, samples in enumerate(scanned) for sample in samples)


def _scans_of_one_shape(make: ShapeMaker, seed: list[int], views: int, preprocessing: Preprocessing) -> list[Sample]:
    rng = np.random.default_rng(seed)
    scanner = Scanner(make(rng))
    return [preprocessing.sample(scanner.random_scan(rng)) for _ in range(views)]
