"""Lay the smaller subject over the larger in every place, by FFT, and find where they agree best."""

import itertools
from collections.abc import Sequence

import numpy as np

from kernatomy.compute.convolution import backward, forward, padded_shape
from kernatomy.compute.threads import thread_map
from kernatomy.geometry.image import Image
from kernatomy.geometry.transform import Affine
from kernatomy.registration.start.linear import about, rotation_generators

_STEP = {2: 7.5, 3: 15.0}  # degrees between the rotations that are tried
_REACH = {2: 180.0, 3: 40.0}


def rotations(ndim: int) -> list[np.ndarray]:
    """Rotation matrices that cover the whole circle in 2-D, and turns of up to about 45 degrees in 3-D."""
    planes, most = rotation_generators(ndim), int(_REACH[ndim] // _STEP[ndim])
    angles = _STEP[ndim] * np.array(list(itertools.product(range(-most, most + 1), repeat=len(planes))))
    matrices = []
    for turn in np.radians(angles[np.linalg.norm(angles, axis=1) <= _REACH[ndim]]):
        angle, skew = np.linalg.norm(turn), np.tensordot(turn, planes, 1)
        matrices.append(
            np.eye(ndim) + np.sinc(angle / np.pi) * skew + np.sinc(angle / 2 / np.pi) ** 2 / 2 * skew @ skew
        )
    return matrices


def placements(small: Image, large: Image, turns: Sequence[np.ndarray]) -> list[np.ndarray]:
    """For each rotation, the rigid map from `small` to `large` with the highest correlation. The best comes first."""
    grid, centre = large.grid, small.grid.centre
    sides = small.grid.direction * small.grid.extent
    reach = np.max([abs(np.linalg.inv(grid.direction) @ turn @ sides).sum(1) for turn in turns], 0)
    # The template is cut to little more than the unturned box: its corners hold little, and padding is what costs.
    upright = abs(np.linalg.inv(grid.direction) @ sides).sum(1)
    frame = grid.centred(np.ceil(np.minimum(reach, 1.2 * upright) / grid.spacing - 1e-3), grid.spacing)
    padded = padded_shape((np.add(grid.shape, frame.shape) - 1).tolist(), [1] * grid.ndim)
    spectra = forward(np.stack([large.data, large.data**2]), padded)

    def place(turn: np.ndarray) -> tuple[float, np.ndarray]:
        to_small = about(turn.T, frame.centre, centre)
        template = Affine(to_small).moved(frame).read_linear(small, 0)
        both = np.stack([template, (template != 0).astype(np.float32)])
        products, energy = backward(forward(both, padded).conj() * spectra, padded, padded)
        scores = products / np.sqrt(np.maximum(energy, 0.1 * energy.max() + 1e-20))
        best = np.array(np.unravel_index(scores.argmax(), padded))
        shift = np.where(best < grid.shape, best, best - padded)
        target = grid.to_world(shift + (np.array(frame.shape) - 1) / 2)
        return float(scores.max()) / (float(np.linalg.norm(template)) or 1.0), about(turn, centre, target)

    return [matrix for _, matrix in sorted(thread_map(place, turns), key=lambda found: -found[0])]
