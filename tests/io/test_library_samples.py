"""Each sample that ships with pydicom and nibabel is read as that library reads it, or refused for a known reason."""

import re
import shutil
from pathlib import Path

import nibabel
import numpy as np
import pydicom
import pytest

from kernatomy.errors import InputError
from kernatomy.io.images.formats import read_voxels
from kernatomy.io.voxels import RAS

pytestmark = pytest.mark.filterwarnings("ignore")
REASONS = "holds no 3-D dose grid|of a kind that is not read|do not lie on a grid of voxels"


def ours(path):
    try:
        return read_voxels(path)
    except InputError as error:
        assert re.search(REASONS, str(error))
        return None


def test_the_samples_of_pydicom(tmp_path):
    same = 0
    for number, path in enumerate((Path(pydicom.__file__).parent / "data/test_files").glob("*.dcm")):
        try:
            made = pydicom.dcmread(path)
            values = made.pixel_array
        except Exception:  # it is no image, it is damaged, or it needs a plugin
            continue
        palette = made.PhotometricInterpretation == "PALETTE COLOR"
        values = (pydicom.pixels.apply_color_lut if palette else pydicom.pixels.apply_modality_lut)(values, made)
        (folder := tmp_path / str(number)).mkdir()  # apart from the other encodings of the same slice
        if found := ours(Path(shutil.copy(path, folder))):
            expected = values * float(made.get("DoseGridScaling", 1))
            found = found.data.transpose(3, 2, 1, 0, 4).reshape(values.shape)
            lossy = made.file_meta.TransferSyntaxUID == pydicom.uid.JPEGBaseline8Bit  # whose decoders may round apart
            np.testing.assert_allclose(found, expected, rtol=1e-6, atol=3 * lossy, err_msg=path.name)
            same += 1
    assert same >= 40


def test_the_samples_of_nibabel():
    same = 0
    for path in (Path(nibabel.__file__).parent / "tests/data").iterdir():
        if not re.search(r"\.(nii|mgz|mnc|HEAD|PAR)(\.gz)?$", path.name):
            continue
        try:
            theirs = nibabel.load(path)
            values = np.asarray(theirs.dataobj)
        except Exception:  # it is damaged, or lacks its voxels
            continue
        if found := ours(path):
            values = np.moveaxis(values, 0, -1) if path.suffix == ".mnc" and values.ndim == 4 else values
            tolerance = 1e-6 * np.nanmax(np.abs(values))
            np.testing.assert_allclose(found.data.reshape(values.shape), values, atol=tolerance, err_msg=path.name)
            np.testing.assert_allclose(RAS @ found.affine, theirs.affine, atol=1e-4, err_msg=path.name)
            same += 1
    assert same >= 20
