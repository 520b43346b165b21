import shutil

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom.uid import generate_uid

from kernatomy.errors import InputError
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.io.images.formats import read_image, read_phases
from tests.io.samples import (
    OBLIQUE,
    dataset,
    noise,
    pixels,
    placement,
    refusal,
    save,
    write_rtdose,
    write_rtstruct,
    write_series,
)

TILTED_GANTRY = Grid((6, 5, 4), (1, 2, 3), (5, 6, 7), [[1, 0, 0], [0, 0.96, 0], [0, -0.28, 1]])


@pytest.mark.parametrize("grid", [OBLIQUE, TILTED_GANTRY], ids=["oblique", "tilted gantry"])
def test_shuffled_slices_are_sorted_by_position_among_other_files(tmp_path, grid):
    image = Image(noise(grid).data - 1000, grid)
    scan = write_series(tmp_path / "study" / "ct", image)
    write_rtdose(scan.folder / "RD.dcm", noise(OBLIQUE), scan)
    write_rtstruct(scan.folder / "RS.dcm", {"point": [np.zeros((1, 3))]}, scan)
    write_series(scan.folder, noise(Grid((4, 4, 1))), ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"])
    (scan.folder / "notes.txt").write_text("a note")
    shutil.copy(scan.files[2], scan.folder / "copy")
    for path in (tmp_path / "study", scan.files[1], scan.files[2]):
        found = read_image(path)
        np.testing.assert_array_equal(found.data, image.data, strict=True)
        assert found.grid.matches(grid)


def test_simpleitk_puts_the_series_in_the_same_place(tmp_path):
    write_series(tmp_path, noise(OBLIQUE), RescaleSlope=0.5, RescaleIntercept=-3)
    theirs, ours = sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(tmp_path)), read_image(tmp_path)
    np.testing.assert_array_equal(ours.data, noise(OBLIQUE).data.astype(np.float32), strict=True)
    np.testing.assert_allclose(
        ours.grid.to_world([3, 4, 5]), theirs.TransformIndexToPhysicalPoint([3, 4, 5]), atol=1e-4
    )


@pytest.mark.parametrize("apart", ["SeriesNumber", "TemporalPositionIdentifier", "InstanceNumber"])
def test_two_phases_in_a_folder_are_listed_with_how_to_choose(tmp_path, apart):
    phases = [noise(OBLIQUE, seed=seed) for seed in (0, 1)]
    same = {} if apart == "SeriesNumber" else {"SeriesInstanceUID": generate_uid()}
    scans = [
        write_series(tmp_path, phase, SeriesDescription=f"{50 * index}%", **same, **{apart: index + 1})
        for index, phase in enumerate(phases)
    ]
    with pytest.raises(InputError, match="2 scans; to choose one, name any of its files") as refused:
        read_image(tmp_path)
    for index, (scan, phase) in enumerate(zip(scans, phases, strict=True)):
        assert f"{scan.files[0]} ('{50 * index}%', 10 slices)" in str(refused.value)
        np.testing.assert_array_equal(read_image(scan.files[3]).data, phase.data)
    if same:
        np.testing.assert_array_equal([found.data for found in read_phases(tmp_path)], [phase.data for phase in phases])


def test_a_missing_slice_is_named(tmp_path):
    scan = write_series(tmp_path, noise(Grid((4, 4, 8), 2.5, 10)))
    scan.files[3].unlink()
    with pytest.raises(
        InputError, match=rf"gap of 5 mm between the slices at 15 mm \({scan.files[2].name}\) and 20 mm"
    ):
        read_image(tmp_path)


@pytest.mark.parametrize("kept", [-100, 600, 200, 0])
def test_a_last_slice_cut_short_is_not_passed_over(tmp_path, capfd, kept):
    last = write_series(tmp_path / "ct", noise(OBLIQUE)).files[-1]
    last = last.rename(last.with_suffix(".dcm"))
    last.write_bytes(last.read_bytes()[:kept])
    assert last.name in refusal(capfd, "convert", tmp_path / "ct", "-o", tmp_path / "a.nii")


def test_compressed_slices(tmp_path):
    for path in write_series(tmp_path, noise(OBLIQUE)).files:
        made = pydicom.dcmread(path)
        made.compress(pydicom.uid.RLELossless)
        made.save_as(path)
    np.testing.assert_array_equal(read_image(tmp_path).data, noise(OBLIQUE).data)


def test_a_multi_frame_file_is_sorted_and_scaled_frame_by_frame(tmp_path):
    image, order = noise(OBLIQUE), [3, 1, 0, 2, 9, 8, 7, 4, 5, 6]
    frames = [
        dataset(
            PlanePositionSequence=[dataset(**placement(OBLIQUE, plane))],
            PixelValueTransformationSequence=[dataset(RescaleSlope=1, RescaleIntercept=-plane)],
        )
        for plane in order
    ]
    place = [dataset(**placement(OBLIQUE))]
    made = dataset(
        SOPClassUID=pydicom.uid.EnhancedMRImageStorage,
        SOPInstanceUID=generate_uid(),
        SeriesInstanceUID=generate_uid(),
        NumberOfFrames=10,
        PerFrameFunctionalGroupsSequence=frames,
        SharedFunctionalGroupsSequence=[dataset(PixelMeasuresSequence=place, PlaneOrientationSequence=place)],
        **pixels(image.data[:, :, order] + order),
    )
    found = read_image(save(made, tmp_path / "a.dcm"))
    np.testing.assert_array_equal(found.data, image.data)
    assert found.grid.matches(OBLIQUE)


def test_a_folder_with_no_scan(tmp_path):
    with pytest.raises(InputError, match="holds no DICOM slices"):
        read_image(tmp_path)
