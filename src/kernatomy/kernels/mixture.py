"""Mixtures of convolutions: the form that every kernel takes on a lattice."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from kernatomy.compute.convolution import backward, forward, padded_shape, wrapped_offsets
from kernatomy.geometry.grid import Grid

Operator = Callable[[np.ndarray], np.ndarray]
Offsets = Sequence[np.ndarray]
"""x − y in millimetres, as one broadcasting array for each axis of the world."""


@dataclass(frozen=True, eq=False)
class Mixture:
    """`k(x, y) = Σ_pq members[p](x) · members[q](y) · between(p, q, x − y)`, at the points of a lattice.

    Each member broadcasts to the lattice's shape. `between` is symmetric in p and q, even, and zero from `support` on.
    """

    lattice: Grid
    members: Sequence[Any]
    between: Callable[[int, int, Offsets], Any]
    support: float

    def __mul__(self, other: Mixture) -> Mixture:
        """The product of the kernels. It has a member for each pair of theirs that overlap."""
        pairs = list(itertools.product(range(len(self.members)), range(len(other.members))))
        members = [self.members[a] * other.members[b] for a, b in pairs]

        def between(p: int, q: int, offsets: Offsets) -> np.ndarray:
            (a, b), (c, d) = pairs[p], pairs[q]
            return self.between(a, c, offsets) * other.between(b, d, offsets)

        return Mixture(self.lattice, members, between, min(self.support, other.support))

    def scaled(self, factor: float) -> Mixture:
        return Mixture(self.lattice, self.members, lambda *where: factor * self.between(*where), self.support)

    @property
    def present(self) -> list[int]:
        """The members that are not zero everywhere."""
        return [p for p, member in enumerate(self.members) if np.any(member)]

    def spectra(self, offsets: Offsets, padded: Sequence[int]) -> dict[tuple[int, int], np.ndarray]:
        """The real FFT of `between` for each pair of present members."""
        spectra = {}
        for p, q in itertools.combinations_with_replacement(self.present, 2):
            spectra[p, q] = spectra[q, p] = forward(self.between(p, q, offsets), padded).real.copy()
        return spectra

    def operator(self, xp: Any = np) -> Operator:
        """`Kc`, for one FFT forward and one back a member."""
        lattice, present = self.lattice, self.present
        padded = padded_shape(lattice.shape, reach(lattice, self.support))
        spectra = self.spectra(world_offsets(lattice, padded, xp), padded)
        members = {p: xp.asarray(self.members[p], np.float32) for p in present}

        def apply(c: np.ndarray) -> np.ndarray:
            sources = {q: forward(member * c, padded) for q, member in members.items()}
            total = xp.zeros_like(c)
            for p, member in members.items():
                mixed: Any = sum(spectra[p, q] * source for q, source in sources.items())
                total += member * backward(mixed, padded, lattice.shape)
            return total

        return apply


def reach(lattice: Grid, distance: float) -> list[float]:
    """The most steps along each axis between two points that are this many millimetres apart."""
    return (distance * np.linalg.norm(np.linalg.inv(lattice.affine[:-1, :-1]), axis=1)).tolist()


def world_offsets(lattice: Grid, padded: Sequence[int], xp: Any = np, dtype: Any = np.float32) -> list[Any]:
    """From element 0 of a periodic array with the lattice's steps to each element."""
    steps = [step.astype(dtype) for step in wrapped_offsets(padded, xp)]
    return [sum(float(s) * step for s, step in zip(row, steps, strict=True) if s) for row in lattice.affine[:-1, :-1]]


def length(offsets: Offsets) -> np.ndarray:
    return np.sqrt(sum(offset**2 for offset in offsets))
