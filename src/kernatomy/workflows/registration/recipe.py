"""What the registration commands are told about how to register."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from kernatomy.geometry.image import Image
from kernatomy.io.config import read_config
from kernatomy.registration.settings import Settings


@dataclass(frozen=True)
class Method:
    settings: Settings
    config: Path | None = None
    device: str | None = None
    weights: str | None = None  # a file, or "auto"

    @classmethod
    def of(cls, preset: str, config: Path | None, device: str | None, weights: str | None, **changes: Any) -> Method:
        """Options replace the file's settings, which replace the preset's. None leaves a setting alone."""
        settings = Settings.preset(preset)
        settings = read_config(config, settings) if config else settings
        given = {name: value for name, value in changes.items() if value is not None}
        return cls(settings.changed(**given), config, device, weights)

    @property
    def weights_file(self) -> Path | None:
        return Path(self.weights) if self.weights and self.weights != "auto" else None

    def keywords(self, images: Mapping[str, Image], fixed: Image, phases: Sequence[Image]) -> dict[str, Any]:
        """For `register`. `images` holds masks, regions and weights; automatic weights come from `phases`."""
        keywords: dict[str, Any] = {"preset": self.settings, **images}
        if self.device:
            keywords["device"] = self.device
        if self.weights == "auto" and len(phases) > 1:
            from kernatomy.registration.prepare.weights import automatic_weights

            keywords["weights"] = automatic_weights(fixed, phases)
        elif self.weights == "auto":
            keywords["weights"] = "auto"
        return keywords

    def record(self) -> dict[str, Any]:
        return {"settings": asdict(self.settings), "device": self.device or "cpu", "weights": self.weights}
