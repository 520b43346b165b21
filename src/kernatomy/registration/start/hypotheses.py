"""The start of a registration: its loss, its rigid or affine map, and the searched motion that competes with that."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from kernatomy.compute.separable import smooth
from kernatomy.geometry.folds import unfolded
from kernatomy.geometry.rotations import about, rigid_fit
from kernatomy.geometry.transform import Affine, Deformation
from kernatomy.registration.objective.losses import loss_named
from kernatomy.registration.objective.pair import Pair
from kernatomy.registration.prepare.scans import Scan
from kernatomy.registration.settings import Settings
from kernatomy.registration.start.common_view import within_view
from kernatomy.registration.start.contrast import same_contrast, turned
from kernatomy.registration.start.linear import fitted, refine
from kernatomy.registration.start.matching import through
from kernatomy.registration.start.search import Search

_CONTENDING = 0.85  # of the best match's merit: from here on, a match is searched further
_ROUNDS, _STILL_GAINING = 3, 1.08  # at the finest scale: the most rounds, and the gain for which one more is run
_HARM = 0.2  # what a fit may lose in some places, as a fraction of what it gains in others
_LOST = 0.15  # of the subject's size: a pose that leaves most guide landmarks this far off gives way to them
_CHANCE = 12.0  # the likeness that a rigid fit of unrelated images reaches


@dataclass(frozen=True, eq=False)
class Start:
    """Descent starts from `matrix`, and from `searched`, which the discrete search found to about `cell` millimetres.

    `judge` is the pair under mutual information, if the contrasts differ. `mirror` is the axis of the world across
    which the moving scan fits clearly better as a mirror image, if there is one.
    """

    loss: str
    pair: Pair
    matrix: np.ndarray
    search: Search
    searched: Deformation | None = None
    judge: Pair | None = None
    mirror: int | None = None

    @property
    def cell(self) -> float:
        return float(self.search.at(2)[0].grid.spacing[0])

    def backward(self, searching: bool) -> Start:
        """The start from the moving scan to the fixed one. It shares the pose, and finds its own deformation."""
        pair, search, judge = self.pair, self.search.swapped(), self.judge
        searched = None
        if searching and self.searched:
            searched = search.adapted(
                Affine(np.linalg.inv(self.searched.matrix)).deformation, 0, 1, 4, not judge
            ).motion
            searched = _finished(search, search.adapted(searched, 0, 1, 3, not judge).motion, not judge)
        return Start(self.loss, pair.swapped(), np.linalg.inv(self.matrix), search, searched, judge and judge.swapped())


def given_start(search: Search, settings: Settings, motion: Deformation) -> Start:
    """The start at a motion that is not searched for: the headers' alignment, or a saved transform."""
    loss = _chosen_loss(settings, settings.loss != "auto" or same_contrast(search, motion))
    return Start(loss, _pair(search.fixed, search.moving, loss, motion.matrix), motion.matrix, search)


def searched_start(
    search: Search, settings: Settings, stored_turn: np.ndarray, landmarks: tuple[np.ndarray, np.ndarray] | None = None
) -> Start:
    """`stored_turn` is the rotation that lays the two files' axes on each other."""
    fixed, moving, matches = search.fixed, search.moving, search.matches(stored_turn)
    mirror = int(matches[0].motion.matrix.diagonal()[:-1].argmin()) if matches[0].mirrored else None
    matches = [match for match in matches if not match.mirrored]
    lost = landmarks and _median_gap(matches[0].motion, *landmarks) > _LOST * fixed.size
    if landmarks and lost:
        matches = [search.adapted(Affine(rigid_fit(*landmarks)).deformation, 0, 1, 4)]
    alike = same_contrast(search, matches[0].motion)
    contenders = [match for match in matches[:3] if match.merit >= _CONTENDING * matches[0].merit] or matches[:1]
    best = max((search.adapted(m.motion, m.doubt, 1, 3, alike) for m in contenders), key=lambda m: m.merit).motion

    model, loss = settings.start if settings.model == "deformable" else settings.model, _chosen_loss(settings, alike)
    fit, cell = fitted(best, fixed.covered(best.lattice), model), search.at(1)[0].grid.spacing[0]
    judge = Pair(fixed, moving, loss_named("normalised" if alike else "mi"))
    for spacing in (cell, cell / 2) if alike else (cell, cell / 2, cell / 2, cell / 3):
        fit = refine(judge, fit, spacing, model)
    start = Start(loss, _pair(fixed, moving, loss, fit), fit, search, None, None if alike else judge, mirror)
    if settings.model != "deformable" or settings.compose:
        return start
    best, matrix = _finished(search, best, alike), fit if lost else _plainest(search, fit, stored_turn, alike)
    searched = through(best.lattice.points(), best(best.lattice.points()), best.lattice, fit)
    return replace(start, matrix=matrix, searched=searched)


def _median_gap(motion: Deformation, points: np.ndarray, targets: np.ndarray) -> float:
    return float(np.median(np.linalg.norm(motion(points) - targets, axis=1)))


def _chosen_loss(settings: Settings, alike: bool) -> str:
    """Between contrasts, mutual information fits a matrix best, and self-similarity a deformation."""
    if settings.loss != "auto":
        return settings.loss
    return "normalised" if alike else "mind" if settings.model == "deformable" else "mi"


def _finished(search: Search, motion: Deformation, alike: bool) -> Deformation:
    """Search at the finest scale, for as long as that still helps much."""
    likeness = search.likeness(motion, motion.matrix, 2, alike)
    for _ in range(_ROUNDS):
        match = search.adapted(motion, 0, 2, 3, alike)
        match = replace(match, motion=replace(match.motion, fields=unfolded(match.motion, 0.15)))
        if match.likeness < _STILL_GAINING * likeness or not alike:
            return match.motion
        motion, likeness = match.motion, match.likeness
    return motion


def _pair(fixed: Scan, moving: Scan, name: str, matrix: np.ndarray) -> Pair:
    loss = loss_named(name, fixed.whole.ndim)
    fixed, moving = within_view(fixed, moving, matrix), within_view(moving, fixed, np.linalg.inv(matrix))
    if loss.directional:
        moving = turned(moving, matrix[:-1, :-1] @ fixed.image.grid.direction)
    return Pair(fixed, moving, loss)


def _plainest(search: Search, fit: np.ndarray, stored_turn: np.ndarray, alike: bool) -> np.ndarray:
    """The alignment of the headers, or else that of the files' boxes, unless `fit` is better nearly everywhere.

    Between breaths the best fit follows the organs, and would drag the still wall around them out of place.
    """
    fixed, moving = search.at(1)

    def agreement(matrix: np.ndarray) -> np.ndarray:
        return (fixed.channels[:-1] * moving.laid(Affine(matrix), matrix[:-1, :-1], fixed.grid)[:-1]).sum(0)

    identity, fitting = np.eye(len(fit)), agreement(fit)
    guessed = search.likeness(Affine(fit), fit) < _CHANCE
    centres = search.fixed.whole.centre, search.moving.whole.centre
    for plain in (identity, about(identity[1:, 1:], *centres), about(stored_turn, *centres)):
        own = agreement(plain)
        gain = smooth(fitting - own, [2.0] * own.ndim)
        harmful = -gain[gain < 0].sum() >= _HARM * gain[gain > 0].sum() and own.sum() > fitting.sum() / 2
        if (harmful and alike) or (guessed and np.count_nonzero(own) > np.count_nonzero(fitting) / 2):
            return plain
    return fit
