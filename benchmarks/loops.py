"""How far each hot loop is from this machine's floor, on one core: `python -m benchmarks.loops`.

The floor is the greater of two times: the bytes that must cross to or from memory at the speed of a plain read, and the
operations at the speed of a float32 matrix product. An interpolation between two values counts as 3 operations, so a
trilinear one is 21, with its gradient 39, and locating a point in a grid is 43.
"""

import math
import timeit
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

import kernatomy as ka
from benchmarks.inputs import blob
from benchmarks.sizes import SIZES
from kernatomy.cli.process import own_process
from kernatomy.compute.separable import smooth
from kernatomy.compute.threads import use_threads
from kernatomy.learning.mkl.loops import quadratic_forms
from kernatomy.optimize.lbfgs import lbfgs
from kernatomy.shape.heat import short_times
from kernatomy.shape.heat.lanes import LANES
from kernatomy.shape.heat.laplacian import laplacian
from kernatomy.shape.heat.loops import chebyshev_filter

RANDOM = np.random.default_rng(0)


@dataclass(frozen=True)
class HotLoop:
    name: str
    unit: str
    count: float  # of units in a call
    traffic: float  # bytes a unit
    operations: float
    call: Callable[[], object]


def registration_loops() -> Iterator[HotLoop]:
    phantom = ka.Phantom(SIZES["usual"].scan)
    moving, grid = phantom.image(0.5), phantom.grid
    result = ka.register(phantom.image(0), moving)
    transform, motion = result.transform, result.transform.transform.deformation
    regions, lattice = result.regions.count, motion.lattice

    # A sample: 3 interpolations of the motion, its cell (22), the image with its gradient, the loss (10), and the
    # force's moments (52). It reads its place, its fixed value and one new moving one.
    term = result.pair.image_term(0, lattice, motion)
    zero = np.zeros((3, term.samples.centres.count), np.float32)
    yield HotLoop("Image term", "sample", len(term.samples.voxels), 20, 63 + 22 + 39 + 10 + 52, lambda: term(zero))

    # A real FFT there and back, over the padded lattice.
    convolve, c = ka.WendlandC2(70).diagonalised(lattice), RANDOM.random(lattice.shape, np.float32)
    padded = convolve.eigenvalues.size
    operations = 5 * padded * math.log2(padded) / lattice.size
    yield HotLoop("Kernel operator", "coefficient", lattice.size, 8, operations, lambda: convolve(c))

    # 8 inner products and 2 sums of 8 vectors, beside a quadratic that stands in for the image term.
    weights = np.geomspace(1e-3, 1, zero.size, dtype=np.float32).reshape(zero.shape)

    def descend() -> int:
        def quadratic(u: np.ndarray) -> tuple[float, np.ndarray]:
            return np.vdot(force := weights * (u - 1), u - 1) / 2, force

        return len(lbfgs(quadratic, lambda c: c, zero, ridge=0, iterations=15, step=1).history) - 1

    yield HotLoop("L-BFGS iteration", "coefficient", zero.size * descend(), 4 * 24, 60, descend)

    values = result.pair.fixed.image.data
    yield HotLoop("Gaussian of 13 taps", "voxel", values.size, 8, 3 * 2 * 13, lambda: smooth(values, [2.1] * 3))

    # A point is located among the regions and in the lattice.
    stored, located = grid.reversed(), 2 * 43 + 7
    slabs = [stored[slab] for slab in stored.slabs()]
    yield HotLoop("Dense field", "voxel", grid.size, 12, located + 66, lambda: [transform.moved(s).ndim for s in slabs])
    yield HotLoop("Warping", "voxel", grid.size, 4, located + 66 + 64, lambda: ka.resample(moving, transform, grid))
    operations = located + 3 * 39 + 54 + 14
    yield HotLoop("Jacobian", "voxel", grid.size, 4, operations, lambda: transform.jacobian_determinant(stored))

    # In each region, at least two Newton steps of 200 operations, and a test of where they led.
    inverse, part = ka.invert(transform), stored[::2, ::2, ::2]
    yield HotLoop("Inverse", "voxel", part.size, 12, regions * (2 * 200 + 70), lambda: inverse.moved(part))


def shape_loops() -> Iterator[HotLoop]:
    operator, time = laplacian(blob(SIZES["large"].mask), np.ones(3)), np.array([6.0])

    # The 7-point stencil and the recurrence, on every voxel within reach of the source.
    radius, steps = short_times.reach(operator, time[0], 1e-3)
    operations = 23 * steps * 4.19 * radius**3
    yield HotLoop(
        "Heat at t = 6", "voxel", len(operator), 60, operations, lambda: short_times.short_times(operator, time, 1e-3)
    )

    block, degree = RANDOM.random((len(operator), LANES), np.float32), 40

    def damp() -> None:
        chebyshev_filter(operator.neighbours, operator.stencil, block.copy(), 0.2, operator.highest, degree)

    yield HotLoop("Filter of the modes", "entry and step", block.size * degree, 8 / degree, 19, damp)

    grams, dual = RANDOM.random((50, 1000, 1000)), np.ones(1000)
    yield HotLoop("MKL's norms", "entry", grams.size / 2, 8, 2, lambda: quadratic_forms(grams, np.arange(50), dual))


def fastest(call: Callable[[], object]) -> float:
    return min(timeit.repeat(call, number=1, repeat=5))


def main() -> None:
    source, (left, right) = np.ones(2**26), np.ones((2, 2048, 2048), np.float32)
    bandwidth, speed = source.nbytes / fastest(lambda: source @ source), 2 * 2048**3 / fastest(lambda: left @ right)
    print(f"One core reads {bandwidth / 1e9:.0f} GB and does {speed / 1e9:.0f} billion operations a second.\n")
    print("| loop | for each | bytes | operations | floor, ns | measured, ns | ratio |\n|" + "---|" * 7)
    for loops in (registration_loops, shape_loops):
        for loop in loops():
            floor = 1e9 * max(loop.traffic / bandwidth, loop.operations / speed)
            measured = 1e9 * fastest(loop.call) / loop.count
            figures = (f"{float(f'{x:.2g}'):,g}" for x in (loop.traffic, loop.operations, floor, measured))
            print("|", " | ".join([loop.name, loop.unit, *figures, f"{measured / floor:.1f}"]), "|", flush=True)


if __name__ == "__main__":
    with own_process(), use_threads(1):
        main()
