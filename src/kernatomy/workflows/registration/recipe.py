"""How the registration jobs are told to register."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kernatomy.geometry.image import Image
from kernatomy.io.config import read_config
from kernatomy.registration.prepare.weights import automatic_weights
from kernatomy.registration.settings import Settings
from kernatomy.workflows.inputs import ImageLike, PathLike, as_image, as_path


@dataclass(frozen=True)
class Asked:
    """What decides a result, besides the inputs."""

    settings: Settings
    device: str
    weights: str | None
    units: str | None
    check: bool


@dataclass(frozen=True)
class Recipe:
    settings: Settings
    config: Path | None
    device: str
    weights: ImageLike  # or "auto", or None
    check: bool

    @classmethod
    def of(
        cls,
        preset: str | Settings = "default",
        config: PathLike | None = None,
        device: str | None = None,
        weights: ImageLike = None,
        check: bool = True,
        **changes: Any,
    ) -> Recipe:
        """`changes` replace the file's settings, which replace the preset's. None leaves a setting alone."""
        settings = Settings.preset(preset) if isinstance(preset, str) else preset
        settings = read_config(Path(config), settings) if config else settings
        given = {name: value for name, value in changes.items() if value is not None}
        return cls(settings.changed(**given), as_path(config), device or "cpu", weights, check)

    @property
    def finds_weights(self) -> bool:
        return isinstance(self.weights, str) and self.weights == "auto"

    @property
    def weights_file(self) -> Path | None:
        return None if self.finds_weights else as_path(self.weights)

    def keywords(self, images: Mapping[str, Any], fixed: Image, phases: Sequence[Image]) -> dict[str, Any]:
        """For the core's `register`. `images` holds masks and regions; automatic weights come from `phases`."""
        weights: Image | None
        if self.finds_weights:
            weights = automatic_weights(fixed, phases if len(phases) > 1 else (), solver=self.settings.solver)
        else:
            weights = None if self.weights is None else as_image(self.weights, like=fixed)
        return {"settings": self.settings, "device": self.device, "weights": weights, "check": self.check, **images}

    def asked(self, units: str | None) -> Asked:
        weights = None if self.weights is None else str(as_path(self.weights) or "an image in memory")
        return Asked(self.settings, self.device, weights, units, self.check)
