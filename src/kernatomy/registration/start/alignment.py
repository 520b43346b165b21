"""Choose the loss, and the rigid or affine map from which the levels start."""

import numpy as np

from kernatomy.compute.separable import smooth
from kernatomy.geometry.transform import Affine
from kernatomy.registration.objective.losses import loss_named
from kernatomy.registration.objective.pair import Pair
from kernatomy.registration.prepare.scans import Scan
from kernatomy.registration.start.contrast import opposed_share, turned
from kernatomy.registration.start.edges import Sketches
from kernatomy.registration.start.linear import about, refine
from kernatomy.registration.start.placement import placements, rotations

_CONVINCING = 0.55  # a correlation of edges that wrong placements do not reach
_CHANCE = 9.0  # over the root of the number of samples: about what the best of many wrong placements reaches
_CANDIDATES = 6  # of the rotated placements, those that are refined
_ROTATION_MUST_GAIN = 1.15  # times the correlation, so that a round subject is not turned by chance
_WITHIN_REACH = 1.25  # fine samples, root mean square: the levels find a motion this small by themselves
_HARM = 0.2  # what a start may lose in some places, as a share of what it gains in others
_OPPOSED = 0.04  # the share of opposed edges from which contrasts differ


def align(fixed: Scan, moving: Scan, loss: str, model: str | np.ndarray) -> tuple[str, Pair, np.ndarray]:
    """The loss's name with "auto" resolved, the pair under that loss, and a matrix from fixed to moving points.

    `model` is "rigid", "affine", "none" for the alignment of the headers, or the matrix itself.
    """
    search = isinstance(model, str) and model != "none"
    matrix = np.eye(fixed.whole.ndim + 1) if isinstance(model, str) else model
    if search or loss == "auto":
        sketches = Sketches.of(fixed, moving)
        best = _best_fit(sketches, str(model)) if search else sketches.oriented(matrix)
        if loss == "auto":
            loss = "mind" if opposed_share(sketches, best) > _OPPOSED else "normalised"
        if search:
            matrix = sketches.oriented(_plainest(sketches, best))
    chosen = loss_named(loss, fixed.whole.ndim)
    if chosen.directional:
        moving = turned(moving, matrix[:-1, :-1] @ fixed.image.grid.direction)
    return loss, Pair(fixed, moving, chosen), matrix


def _best_fit(sketches: Sketches, model: str) -> np.ndarray:
    """Try the headers, then every shift, then every shift with every rotation, until a fit convinces."""
    pair, coarse, fine = sketches.pair, sketches.coarse, sketches.fine
    small, large = sketches.features(coarse)
    identity = np.eye(small.grid.ndim + 1)

    def fit(starts: list[np.ndarray]) -> tuple[float, np.ndarray]:
        matrices = [refine(pair, refine(pair, start, coarse, model), fine, model) for start in starts]
        return max(((sketches.agreement(m, fine).sum(), m) for m in matrices), key=lambda found: found[0])

    score, best = max(fit([identity]), fit(placements(small, large, [identity[1:, 1:]])), key=lambda found: found[0])
    if score < _CONVINCING:
        turned_score, matrix = fit(placements(small, large, rotations(small.grid.ndim))[:_CANDIDATES])
        if turned_score > _ROTATION_MUST_GAIN * score:
            best = matrix
    return refine(pair, best, fine, model)


def _plainest(sketches: Sketches, best: np.ndarray) -> np.ndarray:
    """The headers' alignment, or else that of the images' centres, unless `best` is better nearly everywhere.

    Between breaths the best fit follows the organs, and would drag the still wall around them out of place.
    """
    small, large = sketches.pair.fixed, sketches.pair.moving
    identity, agreement = np.eye(len(best)), sketches.agreement(best, sketches.fine)
    points = sketches.features(sketches.coarse)[0].grid.points()
    samples = int(np.count_nonzero(sketches.features(sketches.fine)[0].data)) or 1
    chance = _CHANCE / np.sqrt(samples)
    for plain in (identity, about(identity[1:, 1:], small.whole.centre, large.whole.centre)):
        own = sketches.agreement(plain, sketches.fine)
        gain = smooth(agreement - own, [2.0] * own.ndim)
        distance = np.sqrt(((Affine(best)(points) - Affine(plain)(points)) ** 2).sum(-1).mean())
        harmful = -gain[gain < 0].sum() >= _HARM * gain[gain > 0].sum() and own.sum() > agreement.sum() / 2
        guess = agreement.sum() < chance and np.count_nonzero(own) > samples / 2
        if harmful or guess or distance < _WITHIN_REACH * sketches.fine:
            return plain
    return best
