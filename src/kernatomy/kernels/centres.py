"""The centres that a solver works on, and the kernel's operator on just those."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from kernatomy.compute.device import namespace, to_host
from kernatomy.compute.slicing import bounding_box
from kernatomy.compute.threads import thread_map
from kernatomy.geometry.grid import Grid
from kernatomy.kernels.base import Kernel, Operator

_SMALL_BOX = 10_000  # points


@dataclass(frozen=True, eq=False)
class Block:
    """Some of the centres: their columns in a packed array, and the least box of the lattice that holds them."""

    columns: slice
    box: Grid
    places: np.ndarray  # flat indices into the box

    def scatter(self, packed: np.ndarray) -> np.ndarray:
        """Spread (..., centres of the block) over the box, with zeros between."""
        full = namespace(packed).zeros((*packed.shape[:-1], self.box.size), np.float32)
        full.T[self.places] = packed.T
        return full.reshape(*packed.shape[:-1], *self.box.shape)

    def gather(self, full: np.ndarray) -> np.ndarray:
        return full.reshape(*full.shape[: -self.box.ndim], -1).take(self.places, -1)


@dataclass(frozen=True, eq=False)
class Centres:
    """For each region, the points of a lattice that are in use. A point near a boundary serves several regions.

    A packed array (d, count) has a column for each, in the order of `active` (regions, *lattice.shape).
    """

    lattice: Grid
    active: np.ndarray

    @cached_property
    def count(self) -> int:
        return int(self.active.sum())

    @cached_property
    def blocks(self) -> list[Block]:
        """One for each region that has centres."""
        ends = [0, *to_host(self.active.reshape(len(self.active), -1).sum(1).cumsum()).tolist()]
        spans = zip(ends, ends[1:], self.active, strict=False)
        return [self._block(slice(first, last), active) for first, last, active in spans if last > first]

    @cached_property
    def numbers(self) -> np.ndarray:
        """The column of each point, (regions, *lattice.shape), or −1."""
        return namespace(self.active).where(self.active, self.active.cumsum().reshape(self.active.shape) - 1, -1)

    def pack(self, full: np.ndarray) -> np.ndarray:
        """From (regions, d, *lattice.shape) to (d, count)."""
        return full.swapaxes(0, 1).reshape(full.shape[1], -1).take(self._flat, 1)

    def unpack(self, packed: np.ndarray) -> np.ndarray:
        xp = namespace(packed)
        full = xp.zeros((len(packed), self.active.size), packed.dtype)
        full[:, self._flat] = packed
        return xp.ascontiguousarray(full.reshape(-1, *self.active.shape).swapaxes(0, 1))

    def points(self) -> np.ndarray:
        """The centres in the world, (d, count)."""
        xp = namespace(self.active)
        matrix = xp.asarray(self.lattice.affine[:-1], np.float32)
        return matrix[:, :-1] @ xp.stack(self.active.nonzero()[1:]).astype(np.float32) + matrix[:, -1:]

    def around(self, points: np.ndarray, region: int | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The columns (n, 2^d) of the centres around points (n, d) of a region, or of one each, and their weights.

        A corner that is not in use has weight zero, as have all corners of a point outside the lattice.
        """
        xp, ndim = namespace(points), self.lattice.ndim
        to_index, last = xp.asarray(self.lattice.inverse[:-1]), xp.asarray(self.lattice.shape) - 1
        index = (points @ to_index[:, :-1].T + to_index[:, -1])[:, None]
        corners = xp.clip(xp.floor(index), 0, last - 1).astype(int) + xp.indices((2,) * ndim).reshape(ndim, -1).T
        columns = self.numbers[(xp.asarray(region).reshape(-1, 1), *xp.moveaxis(corners, -1, 0))]
        used = (columns >= 0) & ((index >= 0) & (index <= last)).all(-1)
        return xp.maximum(columns, 0), (1 - abs(index - corners)).prod(-1) * used

    def operator(self, kernel: Kernel) -> Operator:
        """`K` on packed arrays. Each region is convolved on its own box."""
        xp, split = namespace(self.active), kernel.split()
        own, shared = (split.own, split.shared) if len(self.blocks) > 1 else (split.within, None)
        parts = [(block, own.operator(block.box, xp)) for block in self.blocks if own]
        parts.sort(key=lambda part: -part[0].box.size)
        tasks = [(block, operator, row) for block, operator in parts for row in component_tasks(block.box, xp)]
        across = shared and shared.operator(self.lattice, xp)

        def apply(c: np.ndarray) -> np.ndarray:
            out = xp.zeros_like(c)

            def convolve(task: tuple[Block, Operator, slice | int]) -> None:
                block, operator, row = task
                out[row, block.columns] = block.gather(operator(block.scatter(c[row, block.columns])))

            thread_map(convolve, tasks)
            if across:
                common = xp.stack(thread_map(across, self.unpack(c).sum(0)))
                out += common.reshape(len(c), -1).take(self._flat % self.lattice.size, 1)
            return out

        return apply

    @cached_property
    def _flat(self) -> np.ndarray:
        return namespace(self.active).flatnonzero(self.active)

    def _block(self, columns: slice, active: np.ndarray) -> Block:
        box = bounding_box(active)
        return Block(columns, self.lattice[box], namespace(active).flatnonzero(active[box]))


def component_tasks(box: Grid, xp: Any) -> list[slice | int]:
    """A field's components one at a time, for threads; but all at once where calls cost more than arithmetic."""
    return list(range(box.ndim)) if xp is np and box.size > _SMALL_BOX else [slice(None)]
