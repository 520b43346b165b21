"""What the numbers in a NIfTI file mean: where its voxels lie, their unit, and what its vectors are."""

import logging
from pathlib import Path
from typing import Any

import numpy as np

from kernatomy.errors import InputError
from kernatomy.io.images.nifti_header import LABELS, RAS_DISPLACEMENT, VECTOR, nearest_rotation, qform, sform
from kernatomy.io.labels import Legend
from kernatomy.io.voxels import RAS, Voxels, five_axes

_MILLIMETRES = {1: 1000.0, 3: 0.001}  # in a metre and a micron, by unit code
_FSL_WARPS = range(2006, 2010)
_SCANNER = 1  # the code of a form
_log = logging.getLogger(__name__)


def nifti_voxels(data: np.ndarray, header: Any, path: Path, form: str | None = None) -> Voxels:
    """Place scaled values by their header. `form` chooses between an sform and a qform that disagree."""
    unit, intent = _MILLIMETRES.get(int(header["xyzt_units"]) & 7, 1.0), int(header["intent_code"])
    if intent in _FSL_WARPS:
        raise InputError(
            f"{path} is a warp of FSL (intent_code {intent}), whose axes depend on both scans; convert it to an ITK "
            "field, as `wb_command -convert-warpfield` does"
        )
    has_vectors, data = data.shape[4:] > (1,), five_axes(data, path)
    affine = np.diag([unit, unit, unit, 1]) @ _affine(header, data.shape[:3], path, form)
    voxels = Voxels(data, affine, path, legend=Legend() if intent == LABELS and not has_vectors else None)
    if not has_vectors:
        return voxels
    name, kind = header["intent_name"].item().partition(b"\0")[0], float(header["intent_p1"])
    if name == b"NREG_TRANS" and kind not in (0, 1):
        raise InputError(
            f"{path} holds NiftyReg's spline or velocity (intent_p1 {kind:g}); write a field with `reg_transform -disp`"
        )
    if intent not in (VECTOR, RAS_DISPLACEMENT):
        raise InputError(
            f"{path} holds vectors that its intent_code, {intent}, does not mark as ITK's, so their axes are unknown; "
            f"save them in LPS millimetres with the intent code {VECTOR}"
        )
    in_ras = intent == RAS_DISPLACEMENT or name in (b"Mapping", b"NREG_TRANS")  # SPM's and NiftyReg's
    positions = name == b"Mapping" or (name == b"NREG_TRANS" and kind == 0)
    return voxels.with_lps_vectors(unit * (RAS if in_ras else np.eye(4))[:3, :3], positions)


def _affine(header: Any, shape: tuple[int, ...], path: Path, form: str | None) -> np.ndarray:
    forms = {name: read(header) for name, read in (("sform", sform), ("qform", qform)) if header[f"{name}_code"] > 0}
    if not forms:  # it lies where ITK's tools put it
        return np.diag([*header["pixdim"][1:4].astype(float), 1])
    if len(forms) == 2 and not form and (apart := _disagreement(forms["sform"], forms["qform"], shape)):
        fault = f"{path} has an sform and a qform that put its voxels up to {apart:.3g} mm apart"
        if header["sform_code"] != _SCANNER:  # ITK then takes the qform, and most other tools the sform
            raise InputError(f"{fault}; choose one with `kernatomy convert --orientation sform`, or qform")
        _log.warning(f"{fault}; the sform counts, as its code says that it is the scanner's")
    return RAS @ forms.get(form or "sform", next(iter(forms.values())))


def _disagreement(first: np.ndarray, second: np.ndarray, shape: tuple[int, ...]) -> float:
    """How far apart an sform and a qform put a voxel, or 0 if that is due to rounding or to a qform having no shear."""
    spacing, used = np.linalg.norm(first[:3, :3], axis=0), np.array(shape) > 1
    axes = nearest_rotation(first[:3, :3]) * spacing if spacing.all() and np.isfinite(spacing).all() else first[:3, :3]
    turned = (np.abs(axes - second[:3, :3]) > 5e-3 * spacing)[:, used].any()
    shifted = np.linalg.norm((first - second)[:, 3]) > 0.1 * spacing[used].min(initial=np.inf)
    corners = np.vstack([np.indices((2, 2, 2)).reshape(3, -1) * (np.array(shape)[:, None] - 1), np.ones(8)])
    return float(np.linalg.norm((first - second) @ corners, axis=0).max()) if turned or shifted else 0.0
