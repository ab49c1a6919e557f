"""The camera's pose: from registering its frames, or else the caller's, or else estimated from the tracked objects."""

import numpy as np

from pointuq_edge.runtime.tracking.sighting import Sighting, unlikenesses

_ANCHORS, _GUESSES = 6, 3  # poses are proposed by the most familiar sightings, with the tracks most like each
_FAR_MOVE, _FAR_TURN = 0.4, 1.0  # metres and radians: a surprise this large costs most of one object's vote
_SURPRISE_COST = 0.7
# What fixes the rotation, in the square metres in which the objects' layout counts.
_UP_WEIGHT, _PRIOR_WEIGHT = 1.0, 1e-3
_SAME_SUPPORT = np.cos(np.radians(40))  # a normal that has turned further is another surface's


class Odometry:
    """Follows the camera from frame to frame. The tracks' fixed frame is the first camera's."""

    def __init__(self) -> None:
        self.pose, self._step = np.eye(4), np.eye(4)
        self._up: np.ndarray | None = None  # in the fixed frame
        self._from_given: np.ndarray | None = None  # from the caller's fixed frame to this one

    def advance(
        self,
        motion: np.ndarray | None,
        given: np.ndarray | None,
        sightings: list[Sighting],
        landmarks: list[Sighting],
        up: np.ndarray | None,
    ) -> np.ndarray:
        """The next frame's pose. `motion` takes it to the last frame, and is more exact than a robot's `given` pose."""
        if motion is not None:
            pose = self.pose @ motion
        elif given is not None and self._from_given is not None:
            pose = self._from_given @ given
        else:
            pose = self._estimate(sightings, landmarks, up)
        self.pose, self._step = pose, np.linalg.solve(self.pose, pose)
        if given is not None:
            self._from_given = pose @ np.linalg.inv(given)
        if up is not None:
            self._up = pose[:3, :3] @ up
        return pose

    def _estimate(self, sightings: list[Sighting], landmarks: list[Sighting], up: np.ndarray | None) -> np.ndarray:
        """The pose that puts most sightings on landmarks that look like them, with the least surprising motion.

        `sightings` and `up` are in the camera's frame, and `landmarks` in the fixed one.
        """
        if not sightings or not landmarks:
            return self.pose
        expected = np.array([self.pose, self.pose @ self._step])
        seen, known = (np.array([each.centre for each in group]) for group in (sightings, landmarks))
        reach = np.array([each.reach for each in sightings])[:, None]
        # A half-hidden object's centre is off, so it has little say.
        likeness = np.exp(-np.square(unlikenesses(sightings, landmarks)))
        prior = self._rotation_prior(up)

        def votes(poses: np.ndarray) -> np.ndarray:
            """(poses, sightings, landmarks)."""
            return likeness * np.exp(-np.square(2 * _distances(_placed(seen, poses), known) / reach))

        rows, columns = _proposals(seen, known, likeness / (1 + _distances(_placed(seen, expected), known)[0]), reach)
        poses = np.concatenate([expected, _fitted(seen[rows], known[columns], np.ones(rows.shape), prior)])
        support = votes(poses)
        best = (support.max(axis=2).sum(axis=1) - _SURPRISE_COST * _surprise(poses, expected, seen)).argmax()
        weights, partners = support[best].max(axis=1), support[best].argmax(axis=1)
        if weights.max() < 0.3:
            return poses[best]
        # The larger a thing, the further its centroid wanders from view to view.
        weights *= np.square(reach.min() / reach[:, 0])
        return _fitted(seen[None], known[partners][None], weights[None], prior)[0]

    def _rotation_prior(self, up: np.ndarray | None) -> np.ndarray:
        prior = _PRIOR_WEIGHT * self.pose[:3, :3]
        if up is not None and self._up is not None and self._up @ self.pose[:3, :3] @ up > _SAME_SUPPORT:
            prior = prior + _UP_WEIGHT * np.outer(self._up, up)
        return prior


def _proposals(
    seen: np.ndarray, known: np.ndarray, likeness: np.ndarray, reach: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(P, 2) sightings and (P, 2) landmarks that lie equally far apart. A match paired with itself only shifts."""
    anchors = np.argsort(-likeness.max(axis=1), kind="stable")[:_ANCHORS]
    guesses = np.argsort(-likeness[anchors], axis=1, kind="stable")[:, :_GUESSES]
    rows, columns = anchors.repeat(guesses.shape[1]), guesses.ravel()
    pairs = np.column_stack(np.triu_indices(len(rows)))
    rows, columns = rows[pairs], columns[pairs]
    here, there = (np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1) for ends in (seen[rows], known[columns]))
    rigid = (np.abs(here - there) < reach[rows, 0].min(axis=1) / 2) & ((here == 0) == (there == 0))
    return rows[rigid], columns[rigid]


def _fitted(seen: np.ndarray, known: np.ndarray, weights: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """(P, 4, 4) poses from (P, N, 3) matched points, by Kabsch's method. `prior` settles what they leave open."""
    shares = (weights / weights.sum(axis=1, keepdims=True))[..., None]
    here, there = (shares * seen).sum(axis=1, keepdims=True), (shares * known).sum(axis=1, keepdims=True)
    left, _, right = np.linalg.svd((weights[..., None] * (known - there)).transpose(0, 2, 1) @ (seen - here) + prior)
    left[:, :, 2] *= np.sign(np.linalg.det(left @ right))[:, None]
    poses = np.tile(np.eye(4), (len(seen), 1, 1))
    poses[:, :3, :3] = left @ right
    poses[:, :3, 3] = (there - here @ poses[:, :3, :3].transpose(0, 2, 1))[:, 0]
    return poses


def _surprise(poses: np.ndarray, expected: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """(P,) from 0 to 1: how far each pose is from the nearer of the expected ones."""
    middle = seen.mean(axis=0, keepdims=True)
    move = _distances(_placed(middle, poses), _placed(middle, expected)[:, 0])[:, 0]
    traces = np.einsum("pij,eij->pe", poses[:, :3, :3], expected[:, :3, :3])
    turn = np.arccos(np.clip((traces - 1) / 2, -1, 1))
    return np.tanh(move / _FAR_MOVE + turn / _FAR_TURN).min(axis=1)


def _placed(points: np.ndarray, poses: np.ndarray) -> np.ndarray:
    return points @ poses[:, :3, :3].transpose(0, 2, 1) + poses[:, None, :3, 3]


def _distances(placed: np.ndarray, known: np.ndarray) -> np.ndarray:
    return np.linalg.norm(placed[:, :, None] - known, axis=3)
