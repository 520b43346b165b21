"""What the page's viewer is given. It is NiiVue, driven by templates/registration_viewer.js."""

from base64 import b64encode
from importlib.resources import files
from typing import Any

import numpy as np
from isal import igzip

from kernatomy.geometry.image import Image
from kernatomy.io.voxels import spatial_affine
from kernatomy.report.registration.maps import Map
from kernatomy.report.registration.outlines import LEVEL, Outline
from kernatomy.report.registration.sections import encoded
from kernatomy.report.registration.volumes import Volumes

NIIVUE = files(__package__) / "niivue"
_ROWS = 4096  # of one JPEG picture; a phone's canvas may hold no more


def viewer_data(volumes: Volumes, maps: dict[str, Map], outlines: list[Outline]) -> dict[str, Any]:
    """As JSON. Each triple is x, y and z, and a 2-D image is a single slice."""
    grid = volumes.grid.reversed()

    def packed(volume: Image) -> dict[str, Any]:
        """`corner` and `step` count in the voxels of the scans."""
        own, flat = volume.grid.reversed(), 3 - grid.ndim
        return {
            "shape": own.shape + (1,) * flat,
            "corner": grid.to_index(own.origin).round(4).tolist() + [0] * flat,
            "step": (own.spacing / grid.spacing).tolist() + [1] * flat,
            "gzip": b64encode(igzip.compress(volume.data.tobytes(), 2, mtime=0)).decode(),
        }

    return {
        "niivue": b64encode((NIIVUE / "niivue.umd.js.gz").read_bytes()).decode(),
        "shape": (*grid.shape, 1)[:3],
        "spacing": [*grid.spacing, grid.spacing.min()][:3],
        "affine": spatial_affine(grid.affine)[: grid.ndim].tolist(),
        "scans": {name: _pictures(getattr(volumes, name).data) for name in ("fixed", "moving", "warped")},
        "maps": {
            name: packed(shown.codes) | {"values": shown.values.tolist(), "palette": shown.palette.T.tolist()}
            for name, shown in maps.items()
        },
        "level": LEVEL,
        "lines": [
            packed(volume) | {"outline": number, "colour": outline.colour, "kind": kind}
            for number, outline in enumerate(outlines)
            for kind in ("fixed", "warped")
            for volume in getattr(outline, kind)
        ],
    }


def _pictures(greys: np.ndarray) -> list[str]:
    """The slices below each other, as JPEG, which is far smaller than gzip."""
    rows = greys.reshape(-1, greys.shape[-1])
    return [b64encode(encoded(rows[top : top + _ROWS], quality=75)).decode() for top in range(0, len(rows), _ROWS)]
