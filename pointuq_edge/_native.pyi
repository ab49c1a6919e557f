from collections.abc import Sequence

from numpy import ndarray

def instruction_sets() -> list[str]: ...
def farthest_points(points: ndarray, count: int, instructions: str, /) -> ndarray: ...
def nearest_neighbours(points: ndarray, queries: ndarray, k: int, instructions: str, /) -> ndarray: ...
def hash_order(scan: ndarray, limit: int, /) -> ndarray: ...
def without_outliers(scan: ndarray, rows: ndarray, /) -> ndarray: ...
def pca_aligned(scan: ndarray, rows: ndarray, turn: bool, /) -> tuple[ndarray, ndarray]: ...
def describe_patches(points: ndarray, neighbours: ndarray, /) -> ndarray: ...
def back_project(depth: ndarray, scale: float, across: ndarray, down: ndarray, points: ndarray, /) -> None: ...
def back_project_rays(depth: ndarray, scale: float, rays: ndarray, points: ndarray, /) -> None: ...
def votes_against_z(points: ndarray, /) -> list[float]: ...
def is_return(scan: ndarray, /) -> ndarray: ...
def distances_from_median(scan: ndarray, /) -> ndarray: ...
def colour_histogram(rgb: ndarray, /) -> ndarray: ...
def prepare(
    objects: Sequence[tuple[ndarray, ndarray | None, tuple[ndarray, ndarray] | None]],
    layout: tuple[int, int, int, Sequence[int], int, bool, bool],
    threads: int,
    /,
) -> tuple[dict[str, ndarray], ndarray, ndarray, ndarray]: ...

# Scenes
def rasterise(corners: ndarray, camera: Sequence[float], height: int, width: int, /) -> tuple[ndarray, ndarray]: ...
def sample_frame(scan: ndarray, bounds: Sequence[float], count: int, is_image: bool, /) -> tuple[ndarray, float]: ...
def lift(
    scan: ndarray,
    bounds: Sequence[float],
    placing: ndarray,
    cells: ndarray,
    cell: float,
    ceiling: float,
    slab: float,
    relief: ndarray,
    /,
) -> tuple[ndarray, ndarray]: ...
def facets(points: ndarray, most: int, /) -> tuple[ndarray, ndarray]: ...
def find_planes(
    sample: Sequence[ndarray],
    flat: ndarray,
    least_cosine: float,
    distance: float,
    bend: float,
    gap: float,
    most: int,
    /,
) -> list[tuple[ndarray, ndarray, ndarray, float, int]]: ...
def fit_support(
    sample: Sequence[ndarray],
    rgb: ndarray | None,
    ties: ndarray,
    placing: ndarray,
    sensor: Sequence[float],
    limits: Sequence[float],
    /,
) -> tuple[ndarray, float, ndarray, ndarray, tuple[float, float], list[float], ndarray]: ...
def voxel_grid(
    points: ndarray, side: float, rgb: ndarray | None, rows: ndarray, /
) -> tuple[ndarray, ndarray, ndarray, ndarray, ndarray]: ...
def close_pairs(points: ndarray, radius: float, /) -> ndarray: ...
def components(size: int, pairs: ndarray, /) -> ndarray: ...
def normals(points: ndarray, pairs: ndarray, sensor: Sequence[float], /) -> ndarray: ...
def supervoxels(
    centres: ndarray, normals: ndarray, colours: ndarray, counts: ndarray, pairs: ndarray, fewest: int, most: int, /
) -> ndarray: ...
def tally(
    centres: ndarray,
    normals: ndarray,
    colours: ndarray,
    counts: ndarray,
    pairs: ndarray,
    labels: ndarray,
    sensor: Sequence[float],
    /,
) -> tuple[ndarray, ndarray, ndarray, ndarray]: ...
def pair_features(*grouped_and_reach: object) -> tuple[ndarray, ndarray]: ...
def object_features(*grouped_context_doubts_and_smallest: object) -> tuple[ndarray, ndarray]: ...
def best_pairs(size: int, pairs: ndarray, scores: ndarray, least: float, /) -> ndarray: ...
def range_image(
    scan: ndarray, columns: int, step: int, placing: ndarray, sensor: Sequence[float], boxes: ndarray, side: float, /
) -> tuple[ndarray, ndarray]: ...
def complete(image: Sequence[ndarray], pixels: ndarray, margin: int, /) -> tuple[ndarray, ndarray]: ...
def support_contrasts(rgb: ndarray, relief: ndarray, grain: float, /) -> ndarray: ...
def find_blobs(
    image: Sequence[ndarray], contrasts: ndarray, relief: float, fewest: int, step: int, /
) -> list[tuple]: ...
def upright_box(points: ndarray, up: ndarray, /) -> ndarray: ...
def group_rows(
    rows: ndarray, voxels: ndarray, centres: ndarray, labels: ndarray, /
) -> tuple[ndarray, ndarray, ndarray]: ...

# Poses
class RangeImage:
    def __init__(self, points: ndarray, eye: Sequence[float], /) -> None: ...
    def hidden_share(self, points: ndarray, margin: float, /) -> float: ...

class Target:
    centre: list[float]
    radius: float
    def __init__(
        self, points: ndarray, rgb: ndarray | None, normals: ndarray | None, eye: Sequence[float] | None, count: int
    ) -> None: ...
    def samples(self) -> ndarray: ...

class Model:
    centre: list[float]
    diameter: float
    nbytes: int
    def __init__(
        self,
        points: ndarray,
        normals: ndarray,
        rgb: ndarray | None,
        cells: int,
        viewpoints: int,
        sightings: Sequence[RangeImage],
    ) -> None: ...
    def surfels(self) -> ndarray: ...

class View:
    radius: float
    contrast: float
    nbytes: int
    def __init__(self, points: ndarray, rgb: ndarray | None, pixels: int) -> None: ...
    def surface(self) -> ndarray: ...

def align(
    view: View,
    starts: ndarray,
    others: Sequence[View],
    poses: ndarray,
    samples: int,
    steps: int,
    partners: int,
    witnesses: int,
    reach: float,
    tolerance: float,
    colour: float,
    outline: float,
    /,
) -> tuple[ndarray, ndarray]: ...
def pose_instruction_sets() -> list[str]: ...
def estimate_normals(points: ndarray, neighbours: int, /) -> ndarray: ...
def exposure(points: ndarray, normals: ndarray, /) -> ndarray: ...
def fit(
    model: Model,
    target: Target,
    depth: RangeImage | None,
    support: Sequence[float],
    tolerance: float,
    starts: ndarray | None,
    turns: int,
    stages: Sequence[tuple[float, ...]],
    weights: Sequence[float],
    instructions: str | None = None,
) -> tuple[ndarray, ndarray]: ...

class PatchNet:
    def __init__(self, heads: int, /) -> None: ...
    def add_layer(self, name: str, weights: ndarray, bias: ndarray, scales: ndarray = ..., /) -> None: ...
    def run(
        self, centres: ndarray, patches: ndarray, neighbours: Sequence[ndarray], threads: int, instructions: str, /
    ) -> tuple[ndarray, ndarray]: ...

BACKGROUND: int
REVEALED: int
ARRIVED: int
NO_RETURN: int

class Keyframe:
    def __init__(
        self,
        points: ndarray,
        rgb: ndarray | None,
        origins: ndarray,
        camera: Sequence[float],
        tolerances: Sequence[float],
    ) -> None: ...
    def align(self, points: ndarray, guess: ndarray, /) -> ndarray: ...
    def origins(self, points: ndarray, motion: ndarray, /) -> ndarray: ...
    def compare(
        self, points: ndarray, rgb: ndarray | None, motion: ndarray, supports: ndarray
    ) -> tuple[ndarray, ndarray, ndarray]: ...
    def carry(
        self, points: ndarray, motion: ndarray, supports: ndarray, windows: Sequence[Sequence[int]], /
    ) -> list[tuple[ndarray, ndarray, int]]: ...
