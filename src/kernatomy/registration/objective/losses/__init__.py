"""The registry of losses. Each file here defines `LOSS`, and the file's name is the loss's name in the settings."""

import importlib
import pkgutil

from kernatomy.registration.objective.loss import Loss


def loss_names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(__path__)]


def loss_named(name: str, ndim: int = 3) -> Loss:
    loss: Loss = importlib.import_module(f"{__name__}.{name}").LOSS
    return loss.planar if loss.planar and ndim == 2 else loss
