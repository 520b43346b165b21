"""The ways that one scan may lie against the other, and the best shifts for each, by FFT."""

import itertools
from dataclasses import dataclass

import numpy as np

from kernatomy.compute.convolution import backward, forward
from kernatomy.compute.threads import thread_map
from kernatomy.geometry.rotations import about, rotation, rotation_generators
from kernatomy.geometry.transform import Affine
from kernatomy.registration.start.descriptors import Descriptor

_LEAST_OVERLAP = 0.4  # of the most that any shift gives
_STEP = {2: 15.0, 3: 24.0}  # degrees between the oblique rotations; the descriptors tolerate half of it
_REACH = {2: 180.0, 3: 50.0}


@dataclass(frozen=True, eq=False)
class Placement:
    """A rigid map from fixed to moving points, or a mirror image of one. `score` is a correlation."""

    matrix: np.ndarray
    score: float


def patient_positions(ndim: int) -> list[np.ndarray]:
    """Head or feet first, and supine, prone or on either side; and the mirror images that a wrong header gives."""
    quarter = np.eye(ndim)
    quarter[:2, :2] = [[0, -1], [1, 0]]
    ends = [np.eye(ndim), np.diag([-1.0, 1, -1])] if ndim == 3 else [np.eye(ndim)]
    turns = [np.linalg.matrix_power(quarter, count) @ end for end in ends for count in range(4)]
    flips = [np.diag(signs) for signs in itertools.product((1.0, -1.0), repeat=ndim) if np.prod(signs) < 0]
    return turns + flips


def oblique_turns(ndim: int) -> list[np.ndarray]:
    """Rotations that cover the whole circle in 2-D, and up to about 60 degrees in 3-D."""
    most = int(_REACH[ndim] // _STEP[ndim])
    steps = itertools.product(range(-most, most + 1), repeat=len(rotation_generators(ndim)))
    angles = _STEP[ndim] * np.array(list(steps))
    lengths = np.linalg.norm(angles, axis=1)
    return [rotation(turn, ndim) for turn in np.radians(angles[(lengths > 0) & (lengths <= _REACH[ndim])])]


def placements(fixed: Descriptor, moving: Descriptor, turns: list[np.ndarray], peaks: int) -> list[list[Placement]]:
    """For each of `turns`, its best few shifts."""
    grid, spectra = fixed.grid, {}

    def place(turn: np.ndarray) -> list[Placement]:
        sides = np.linalg.inv(turn @ grid.direction) @ (moving.grid.direction * moving.grid.extent)
        # A turned box's corners hold little, and the padding is what costs.
        frame = grid.centred(np.ceil(np.linalg.norm(sides, axis=1) / grid.spacing - 1e-3), grid.spacing)
        short, long = np.sort([grid.shape, frame.shape], 0)
        padded = tuple((4 * np.ceil((long + (1 - _LEAST_OVERLAP) * short) / 4)).astype(int).tolist())
        if padded not in spectra:
            spectra[padded] = forward(fixed.channels, padded).conj()
        to_moving = about(turn, frame.centre, moving.grid.centre)
        products = spectra[padded] * forward(moving.laid(Affine(to_moving), turn, frame), padded)
        total, overlap = backward(np.stack([products[:-1].sum(0), products[-1]]), padded, padded)
        scores = total / np.sqrt(
            np.maximum(overlap, _LEAST_OVERLAP * overlap.max() + 1e-6) * min(fixed.cells, moving.cells)
        )
        middle, found = (np.subtract(frame.shape, grid.shape) - padded) / 2, []
        for index in _peaks(scores, peaks):
            shift = (index - middle) % padded + middle
            found.append(
                Placement(
                    to_moving @ about(np.eye(grid.ndim), grid.origin, frame.to_world(shift)), float(scores[*index])
                )
            )
        return found

    return thread_map(place, turns)


def _peaks(scores: np.ndarray, count: int) -> np.ndarray:
    """The indices of the highest local maxima of a periodic array."""
    highest = scores
    for axis in range(scores.ndim) if count > 1 else ():
        highest = np.maximum(highest, np.maximum(np.roll(highest, 1, axis), np.roll(highest, -1, axis)))
    candidates = np.argwhere(scores == (highest if count > 1 else scores.max()))
    return candidates[np.argsort(-scores[*candidates.T], kind="stable")[:count]]
