"""Exports in ANTs and transformix, and their results in `apply`. Needs antspyx and itk-elastix."""

import ants
import itk
import numpy as np
import pandas as pd
import pytest

from kernatomy.geometry.image import Image
from kernatomy.geometry.resample import resample
from kernatomy.io.images.formats import read_image, write_image
from kernatomy.io.transforms.chains import read_route
from tests.io.samples import GRIDS, OBLIQUE, noise, run, saved, wave


@pytest.mark.parametrize("kind", ["itk", "slicer"])
@pytest.mark.parametrize("name", ["oblique", "left-handed", "permuted"])
def test_ants_maps_points_as_we_do(tmp_path, name, kind):
    grid = GRIDS[name]
    assert (
        run("export", saved(tmp_path / "t.npz", wave(grid), grid), "-o", tmp_path / "a.nii.gz", "--format", kind) == 0
    )
    points = grid.points().reshape(-1, 3)
    found = ants.apply_transforms_to_points(3, pd.DataFrame(points, columns=list("xyz")), [str(tmp_path / "a.nii.gz")])
    np.testing.assert_allclose(found[list("xyz")], wave(grid)(points), atol=1e-3)


def test_we_warp_as_ants_does_with_its_warp_and_affine(tmp_path):
    grid = OBLIQUE.with_spacing(1)
    for name, shift in (("fixed.nii", 0), ("moving.nii", 2)):
        blob = np.exp(-(((grid.points() - grid.centre - shift) / (5, 6 + shift, 7)) ** 2).sum(axis=-1))
        write_image(Image(blob.astype(np.float32), grid), tmp_path / name)
    scans = [ants.image_read(str(tmp_path / name)) for name in ("fixed.nii", "moving.nii")]
    result = ants.registration(*scans, "SyN", outprefix=str(tmp_path / "ants_"))
    assert run("apply", *result["fwdtransforms"], tmp_path / "moving.nii", "-o", tmp_path / "a.nii", "--fill", 0) == 0
    np.testing.assert_allclose(read_image(tmp_path / "a.nii").data, result["warpedmovout"].numpy(), atol=1e-3)

    point = grid.centre[None]
    back = read_route(result["invtransforms"], invert=[1]).transform(
        read_route(result["fwdtransforms"]).transform(point)
    )
    np.testing.assert_allclose(back, point, atol=0.1)


@pytest.mark.parametrize("grid", GRIDS.values(), ids=GRIDS)
def test_transformix_warps_as_we_do(tmp_path, grid):
    image = noise(grid.centred(np.array(grid.shape) + 8, grid.spacing), np.float32)
    write_image(image, tmp_path / "moving.nii")
    assert run("export", saved(tmp_path / "t.npz", wave(grid), grid), "-o", tmp_path / "p.txt") == 0
    parameters = itk.ParameterObject.New()
    parameters.ReadParameterFile(str(tmp_path / "p.txt"))
    itk.imwrite(itk.transformix_filter(itk.imread(tmp_path / "moving.nii"), parameters), tmp_path / "theirs.nii")
    theirs = read_image(tmp_path / "theirs.nii")
    assert theirs.grid.matches(grid)
    np.testing.assert_allclose(theirs.data, resample(image, wave(grid), grid).data, atol=0.02)
