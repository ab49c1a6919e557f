"""Fits the scorer's weights on simulated open-set episodes, by the likelihood of the right outcome.

An episode enrolls some products, as instances or as kinds, and asks about other scans of them and about strangers,
many of them look-alikes. The base classes compete in half of the episodes, and a quarter have no colour.

Only the temperature and the odds of kinds are fitted. Real cut-outs of one product differ more than simulated ones do,
so the numbers for instances stay as `Settings` has them, chosen on real frames.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from tqdm import tqdm

from pointuq_edge.config.scoring import Settings
from pointuq_edge.geometry.preprocessing import Preprocessing
from pointuq_edge.runtime.model.colour import colour_histogram
from pointuq_edge.runtime.model.cues import Cues
from pointuq_edge.runtime.model.knowledge import BaseKnowledge
from pointuq_edge.runtime.scoring.candidates import Candidates
from pointuq_edge.runtime.scoring.prototypes import base_classes_of, enrolled_class
from pointuq_edge.runtime.scoring.scorer import Evidence, Scorer
from pointuq_edge.simulation.products import product_line
from pointuq_edge.training.inference import embed, in_pytorch
from pointuq_edge.training.network import Network

_SHOTS, _QUERIES = 5, 4
_LINES_PER_EPISODE = (4, 40)
# Simulated scans fit the base classes better than real ones do, so episodes cannot set this. Real scans did.
_BASE_FIT_SHARE = 0.7
_MISLABELLED = 0.02  # a share of outcomes is taken as chance, so that a few hopeless scans do not set the weights


class Product(NamedTuple):
    line: int
    base_class: str | None
    scans: Cues


class Episode(NamedTuple):
    candidates: Candidates
    evidence: Evidence
    right: np.ndarray  # (queries, classes + 1) booleans: the outcomes that count as right, with unknown last


def fit_on_products(
    network: Network, preprocessing: Preprocessing, knowledge: BaseKnowledge, shapes: int, seed: int
) -> BaseKnowledge:
    """The number of products and of episodes grows with `shapes`, the number of each base class in training."""

    def geometry(scans: Sequence[np.ndarray]) -> Cues:
        return embed(in_pytorch(network.eval()), list(map(preprocessing.sample, scans)), preprocessing)

    return fit_scorer(knowledge, simulate_products(geometry, 3 * shapes // 8, seed), shapes // 4, seed)


def simulate_products(geometry: Callable[[Sequence[np.ndarray]], Cues], lines: int, seed: int) -> list[Product]:
    products = []
    for line in tqdm(range(lines), "simulating products", unit="line"):
        base_class, members = product_line(np.random.default_rng([seed, 2, line]), _SHOTS + _QUERIES)
        for scans in members:
            colours = np.array([colour_histogram(scan.rgb) for scan in scans if scan.rgb is not None])
            cues = geometry([scan.points for scan in scans]).with_appearance("colour", colours)
            products.append(Product(line, base_class, cues))
    return products


def fit_scorer(knowledge: BaseKnowledge, products: list[Product], episodes: int, seed: int) -> BaseKnowledge:
    rng = np.random.default_rng(seed)
    knowledge = replace(knowledge, settings=replace(knowledge.settings, base_fit_share=_BASE_FIT_SHARE))
    drawn = [_episode(products, knowledge, rng) for _ in range(episodes)]
    start = [knowledge.settings.as_kind.midpoint, knowledge.settings.as_kind.width, knowledge.settings.temperature]

    def surprise(numbers: np.ndarray) -> float:
        scorer = Scorer(replace(knowledge, settings=_with_numbers(knowledge.settings, numbers)))
        return float(np.mean([_surprise(scorer, episode) for episode in drawn]))

    bounds = [(-0.5, 0.5), (0.02, 1), (0.02, 1)]
    fitted = minimize(surprise, start, method="L-BFGS-B", bounds=bounds, options={"eps": 1e-3, "maxiter": 40}).x
    return replace(knowledge, settings=_with_numbers(knowledge.settings, fitted.round(3)))


def _with_numbers(settings: Settings, numbers: np.ndarray) -> Settings:
    midpoint, width, temperature = numbers.tolist()
    return replace(settings, as_kind=replace(settings.as_kind, midpoint=midpoint, width=width), temperature=temperature)


def _surprise(scorer: Scorer, episode: Episode) -> float:
    scores = scorer.weigh(episode.evidence, episode.candidates)
    outcomes = np.column_stack([scores.probabilities, scores.unknown])
    return -np.log((outcomes * episode.right).sum(axis=1) + _MISLABELLED / outcomes.shape[1]).mean()


def _episode(products: list[Product], knowledge: BaseKnowledge, rng: np.random.Generator) -> Episode:
    as_instances, with_base, with_colour = rng.random(3) < (0.6, 0.5, 0.75)
    lines = rng.permutation(products[-1].line + 1)[: rng.integers(*_LINES_PER_EPISODE)]
    present = [product for product in products if product.line in lines]
    # An instance is one product. A kind is a whole line, taught from one member.
    classes = [f"#{number if as_instances else product.line}" for number, product in enumerate(present)]
    members = dict(zip(classes, present, strict=True))
    shots = _SHOTS if rng.random() < 0.7 else rng.integers(1, _SHOTS)
    models = [
        enrolled_class(name, members[name].scans[:shots], knowledge, bool(as_instances))
        for name in rng.permutation(list(members))[: len(members) // (3 if as_instances else 2) + 1].tolist()
    ]
    candidates = Candidates(models + (base_classes_of(knowledge) if with_base else []))

    outcomes = [*candidates.names, None]
    right = []
    for name, product in zip(classes, present, strict=True):
        # A stranger may be unknown, or of its base class. A nameless shape may well be some base class's.
        untaught = [None, *(knowledge.classes if product.base_class is None else [product.base_class])]
        right += [[outcome in ([name] if name in outcomes else untaught) for outcome in outcomes]] * _QUERIES
    queries = Cues.join([product.scans[_SHOTS:] for product in present])
    queries = queries if with_colour else replace(queries, appearance={})
    return Episode(candidates, Scorer(knowledge).measure(queries, candidates), np.array(right))
