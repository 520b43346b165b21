"""The rigid part of a motion, in the terms in which clinics state a patient's set-up."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from kernatomy.geometry.rotations import rigid_fit
from kernatomy.geometry.transform import Affine


@dataclass(frozen=True)
class RigidShift:
    """Where the anatomy at `centre` (LPS) lies in the moving scan, against the fixed one, in millimetres and degrees.

    The axes are those of IEC 61217's table top for a patient head first and supine: lateral is to the patient's left,
    longitudinal to the head, and vertical to the front. Pitch, roll and yaw turn about those three, each anticlockwise
    as seen from the axis's positive end, and yaw is applied last, after pitch, after roll.
    In 2-D, lateral and longitudinal are x and y, and yaw is the one rotation.
    """

    centre: list[float]
    lateral: float
    longitudinal: float
    vertical: float
    pitch: float
    roll: float
    yaw: float

    @classmethod
    def of(cls, points: np.ndarray, landed: np.ndarray) -> RigidShift:
        """The rigid motion that takes `points` nearest to `landed`, about their middle."""
        known, ndim = np.isfinite(landed).all(1), points.shape[1]
        centre, target = points[known].mean(0), landed[known].mean(0)
        turn = rigid_fit(points[known], landed[known])[:-1, :-1]
        axes = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]]) if ndim == 3 else np.eye(3, 2)
        shift, r = axes @ (target - centre), np.eye(3) + axes @ (turn - np.eye(ndim)) @ axes.T
        angles = np.arcsin(np.clip(r[2, 1], -1, 1)), np.arctan2(-r[2, 0], r[2, 2]), np.arctan2(-r[0, 1], r[1, 1])
        return cls(centre.tolist(), *shift.tolist(), *np.degrees(angles).tolist())

    def __str__(self) -> str:
        def listed(unit: str, *names: str) -> str:
            return ", ".join(f"{name} {round(getattr(self, name), 2) + 0.0:+.2f}{unit}" for name in names)

        about = f"about ({', '.join(f'{x:.1f}' for x in self.centre)})"
        if len(self.centre) == 2:
            return f"Shift: x {self.lateral:+.2f}, y {self.longitudinal:+.2f}\nRotation: {self.yaw:+.2f}° {about}"
        return (
            f"Shift: {listed(' mm', 'lateral', 'longitudinal', 'vertical')} (+ is left, head, front)\n"
            f"Rotation: {listed('°', 'pitch', 'roll', 'yaw')}, {about} mm LPS"
        )


def beyond_rigid(points: np.ndarray, landed: np.ndarray) -> np.ndarray:
    """How far each point lands from where the nearest rigid motion takes it."""
    known = np.isfinite(landed).all(1)
    return np.linalg.norm(landed - Affine(rigid_fit(points[known], landed[known]))(points), axis=1)
