import nibabel
import numpy as np
import pytest

from kernatomy.io.images.formats import write_image
from kernatomy.io.sources import source_files
from tests.io.samples import OBLIQUE, noise, write_series


def test_a_slice_stands_for_its_own_series(tmp_path):
    ours, theirs = write_series(tmp_path, noise(OBLIQUE)), write_series(tmp_path, noise(OBLIQUE, seed=1))
    assert set(source_files(ours.files[1])) == set(ours.files)
    assert set(source_files(tmp_path)) == {*ours.files, *theirs.files}


@pytest.mark.parametrize("name", ["a scan.mhd", "scan.nhdr", "scan.mha", "scan.nii.gz"])
def test_a_header_stands_for_its_voxels_too(tmp_path, name):
    write_image(noise(OBLIQUE), tmp_path / name)
    written = set(tmp_path.iterdir())
    write_image(noise(OBLIQUE), tmp_path / "other.mhd")
    assert set(source_files(tmp_path / name)) == written


@pytest.mark.parametrize("name", ["scan.hdr", "scan.img"])
def test_either_half_of_a_nifti_pair_stands_for_both(tmp_path, name):
    nibabel.save(nibabel.Nifti1Pair(noise(OBLIQUE).data, np.eye(4)), tmp_path / "scan.img")
    assert sorted(source_files(tmp_path / name)) == [tmp_path / "scan.hdr", tmp_path / "scan.img"]
