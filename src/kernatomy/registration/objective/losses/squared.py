"""The squared difference of the values."""

import math

from kernatomy.registration.objective.loss import Loss, raw

LOSS = Loss(raw, scale=math.inf, weight=25.0, shared_window=True)
