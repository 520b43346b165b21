"""Values less their local mean, over their local deviation. The squared difference behaves as local correlation."""

from dataclasses import dataclass

import numpy as np

from kernatomy.compute.device import namespace
from kernatomy.compute.separable import smooth
from kernatomy.registration.objective.loss import Loss


@dataclass(frozen=True)
class Normalised:
    """`window` is the deviation of the local Gaussian, in samples. Deviations under `floor` are not magnified."""

    window: float
    floor: float

    def __call__(self, values: np.ndarray, steps: np.ndarray) -> np.ndarray:
        xp, sigmas = namespace(values), self.window * np.maximum(steps, 0.6)
        detail = smooth(values, sigmas)
        xp.subtract(values, detail, out=detail)
        deviation = smooth(detail * detail, sigmas)
        deviation += self.floor**2
        detail /= xp.sqrt(deviation, out=deviation)
        return detail[None]


LOSS = Loss(
    Normalised(1.2, 0.015),
    scale=0.6,
    weight=0.8,
    fine=Normalised(2.1, 0.025),  # a narrow window would magnify noise
    composed=Normalised(2.0, 0.03),  # two subjects share their shapes, and not their texture
)
