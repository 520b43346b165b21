"""Find how the moving scan lies against the fixed one: try each pose and shift, and let blocks adapt to the best."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from kernatomy.compute.threads import thread_map
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.rotations import nearest_rotation
from kernatomy.geometry.transform import Affine, Deformation, Transform
from kernatomy.registration.prepare.scans import Scan
from kernatomy.registration.start.descriptors import Descriptor, cell_spacing
from kernatomy.registration.start.matching import matched
from kernatomy.registration.start.poses import Placement, oblique_turns, patient_positions, placements

# The cells in the smaller scan, for the poses and for the two scales of the blocks. More would cost time in proportion.
_CELLS = {2: (900, 2500, 8000), 3: (4000, 15_000, 100_000)}
_PEAKS = 4  # shifts that are tried with the scans as their headers turn them
_RIVALS = 4  # turned or mirrored placements that are tried beside those
_CLOSE = 0.75  # of the best score: a placement under this is not tried
_CONVINCING = 0.7  # a correlation that a pose some 20 degrees off does not reach
_MARGIN = 1.1  # times the likeness, which a less expected answer must reach


@dataclass(frozen=True, eq=False)
class Match:
    """A motion that the blocks found. `doubt` counts what is unexpected in its pose: a shift, a turn, a mirror."""

    motion: Deformation
    likeness: float
    doubt: float

    @property
    def merit(self) -> float:
        return self.likeness / _MARGIN**self.doubt

    @property
    def mirrored(self) -> bool:
        return bool(np.linalg.det(self.motion.matrix) < 0)


@dataclass(frozen=True, eq=False)
class Search:
    """The descriptors of two scans, each made when it is first needed, and the searches on them."""

    fixed: Scan
    moving: Scan
    _descriptors: dict[int, list[Descriptor]] = field(default_factory=dict)

    def swapped(self) -> Search:
        return Search(self.moving, self.fixed, {scale: both[::-1] for scale, both in self._descriptors.items()})

    def at(self, scale: int, intensity: bool = False) -> tuple[Descriptor, Descriptor]:
        """Of both scans, from the scale 0 of the poses to the finest, 2."""
        if scale not in self._descriptors:
            spacing = cell_spacing(self.fixed, self.moving, _CELLS[self.fixed.whole.ndim][scale])
            self._descriptors[scale] = thread_map(lambda scan: Descriptor.of(scan, spacing), (self.fixed, self.moving))
        fixed, moving = self._descriptors[scale]
        return (fixed, moving) if intensity else (fixed.edges, moving.edges)

    def likeness(self, motion: Transform, pose: np.ndarray, scale: int = 1, intensity: bool = False) -> float:
        """`pose` is a matrix near `motion`, which says how the edges turn."""
        fixed, moving = self.at(scale, intensity)
        return fixed.likeness(moving.laid(motion, pose[:-1, :-1], fixed.grid))

    def adapted(self, motion: Deformation, doubt: float, scale: int, reach: int, intensity: bool = False) -> Match:
        found = matched(*self.at(scale, intensity), motion, reach)
        return Match(found, self.likeness(found, found.matrix, scale, intensity), doubt)

    def matches(self, stored_turn: np.ndarray) -> list[Match]:
        """The best first. `stored_turn` is the rotation that lays the axes of the two files on each other."""
        descriptors, identity = self.at(0), np.eye(self.fixed.whole.ndim + 1)
        straight, *turns = patient_positions(len(identity) - 1)
        if not any(np.allclose(stored_turn, turn, atol=0.1) for turn in (straight, *turns)):
            turns.append(stored_turn)
        (shifts,), turned = placements(*descriptors, [straight], _PEAKS), self._best_shifts(turns)
        if max(found.score for found in shifts + turned) < _CONVINCING:
            pose = max((p for p in shifts + turned if np.linalg.det(p.matrix) > 0), key=lambda p: p.score).matrix
            turned += self._best_shifts([pose[:-1, :-1] @ turn for turn in oblique_turns(len(straight))])
        turned.sort(key=lambda found: -found.score)
        least = _CLOSE * max(found.score for found in shifts + turned)
        near = [np.linalg.norm(found.matrix[:-1, -1]) < 2 * descriptors[0].grid.spacing[0] for found in shifts]
        starts = [(identity, 0.0)]
        starts += [(p.matrix, 0.5) for p, same in zip(shifts, near, strict=True) if not same and p.score > least / 2]
        starts += [(p.matrix, 1 + (np.linalg.det(p.matrix) < 0) / 2) for p in turned[:_RIVALS] if p.score > least]
        self.at(1)
        found = thread_map(lambda start: self.adapted(Affine(start[0]).deformation, start[1], 1, 4), starts)
        return sorted(found, key=lambda match: -match.merit)

    def _best_shifts(self, turns: list[np.ndarray]) -> list[Placement]:
        return [peaks[0] for peaks in placements(*self.at(0), turns, 1)]


def stored_turn(fixed: Grid, moving: Grid) -> np.ndarray:
    """The rotation that lays the axes of two files on each other, or none if that would take a mirror."""
    turn = nearest_rotation(moving.direction @ np.linalg.inv(fixed.direction))
    return turn if np.linalg.det(turn) > 0 else np.eye(fixed.ndim)
