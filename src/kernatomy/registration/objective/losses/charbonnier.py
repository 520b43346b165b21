"""The difference of the values, with outliers counted linearly."""

from kernatomy.registration.objective.loss import Loss, raw

LOSS = Loss(raw, scale=0.1, weight=25.0, shared_window=True)
