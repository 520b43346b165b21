"""The loop that passes values through a tabulated curve."""

import numpy as np

from kernatomy.compute.launch import Loop
from kernatomy.compute.loops.interpolation import clamp, lerp, split


@Loop
def look_up(
    _i: int, _j: int, n: int, values: np.ndarray, low: np.float32, rate: np.float32, curve: np.ndarray, out: np.ndarray
) -> None:
    """Interpolate `curve`, whose entry n stands for the value `low + n / rate`."""
    at = np.uint64(n)
    entry, share = split((values[at] - low) * rate, curve.size)
    out[at] = lerp(curve[np.uint32(entry)], curve[np.uint32(entry + 1)], clamp(share))
