import shutil

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom import uid
from pydicom.uid import generate_uid
from scipy.spatial.transform import Rotation

from kernatomy.errors import InputError
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.identity import Identity, ScanUids
from kernatomy.geometry.image import Image
from kernatomy.io.dicom.objects import read_scan
from kernatomy.io.images.formats import read_image, read_phases
from tests.io.dicom.encoding import ENCODERS, compress, write_enhanced
from tests.io.samples import (
    OBLIQUE,
    dataset,
    noise,
    pixels,
    refusal,
    save,
    write_rtdose,
    write_rtstruct,
    write_series,
)

BREATH = "NominalPercentageOfRespiratoryPhase"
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


def test_a_folder_with_no_scan(tmp_path):
    with pytest.raises(InputError, match="holds no DICOM slices"):
        read_image(tmp_path)


def edit(path, **values):
    made = pydicom.dcmread(path)
    made.update(values)
    made.save_as(path)


def at_heights(folder, heights, **changes):
    """Slices whose value is ten times their height."""
    values = np.broadcast_to(np.rint(10 * np.array(heights)), (4, 4, len(heights)))
    scan = write_series(folder, Image(values, Grid(values.shape)), **changes)
    for path, height in zip(scan.files, heights, strict=True):
        edit(path, ImagePositionPatient=[0, 0, height])
    return scan


@pytest.mark.parametrize(
    "syntax", [*ENCODERS, uid.RLELossless, uid.DeflatedExplicitVRLittleEndian], ids=lambda s: s.name
)
def test_compressed_slices_and_frames(tmp_path, syntax):
    signed = Image(noise(OBLIQUE).data - 1100, OBLIQUE)  # stored as 12 bits, below zero in places
    for plane, path in enumerate(write_series(tmp_path / "ct", noise(OBLIQUE)).files):
        stored = (signed.data[:, :, plane].T + 1024).astype("<i2").tobytes()
        edit(path, PixelRepresentation=1, BitsStored=12, HighBit=11, PixelData=stored)
        compress(path, syntax)
    np.testing.assert_array_equal(read_image(tmp_path / "ct").data, signed.data, strict=True)
    compress(path := write_enhanced(tmp_path / "a.dcm", [noise(OBLIQUE)], BREATH, [0.0]), syntax)
    np.testing.assert_array_equal(read_image(path).data, noise(OBLIQUE).data)
    assert read_image(path).grid.matches(OBLIQUE)


def test_what_scanners_put_beside_a_series_is_passed_over(tmp_path):
    scan = write_series(tmp_path, noise(OBLIQUE))
    record = dataset(DirectoryRecordType="IMAGE", ReferencedSOPClassUIDInFile=uid.CTImageStorage)
    directory = dataset(DirectoryRecordSequence=[record])
    directory.file_meta = pydicom.FileMetaDataset()
    directory.file_meta.update({"MediaStorageSOPClassUID": uid.MediaStorageDirectoryStorage})
    directory.file_meta.update(
        {"MediaStorageSOPInstanceUID": "2.25.7", "TransferSyntaxUID": uid.ExplicitVRLittleEndian}
    )
    directory.save_as(tmp_path / "DIRFILE", enforce_file_format=True)
    for number, kind in enumerate((uid.CTImageStorage, uid.SecondaryCaptureImageStorage)):  # dose reports
        uids = {"SOPClassUID": kind, "SOPInstanceUID": generate_uid(), "SeriesInstanceUID": generate_uid()}
        save(dataset(**uids, **pixels(np.zeros((9, 9)))), tmp_path / f"report{number}.dcm")
    write_series(tmp_path, noise(Grid((14, 12, 1))), SeriesInstanceUID=scan.series)  # a reformat's reference image
    (tmp_path / "._IM1.dcm").write_bytes(b"\0\5\26\7")
    for path in (tmp_path, tmp_path / "DIRFILE", scan.files[0]):
        np.testing.assert_array_equal(read_image(path).data, noise(OBLIQUE).data)


def test_the_faults_of_another_series_do_not_stop_the_named_one(tmp_path):
    scan, other = write_series(tmp_path, noise(OBLIQUE)), write_series(tmp_path, noise(OBLIQUE, seed=1))
    other.files[3].unlink()
    edit(other.files[0], ImagePositionPatient=None)
    np.testing.assert_array_equal(read_image(scan.files[0]).data, noise(OBLIQUE).data)
    with pytest.raises(InputError, match=f"{other.files[0].name} has no ImagePositionPatient"):
        read_image(other.files[1])


@pytest.mark.parametrize(
    ("name", "values"),
    [("ImageType", (["DERIVED", "PRIMARY", "W"], ["DERIVED", "PRIMARY", "F"])), ("EchoTime", (2.3, 4.6))],
)
def test_kinds_of_image_in_one_series_are_separate_scans(tmp_path, name, values):
    images, series = [noise(OBLIQUE, seed=seed) for seed in (0, 1)], generate_uid()
    pairs = zip(images, values, strict=True)
    scans = [write_series(tmp_path, image, SeriesInstanceUID=series, **{name: value}) for image, value in pairs]
    for scan, image in zip(scans, images, strict=True):
        np.testing.assert_array_equal([phase.data for phase in read_phases(scan.files[4])], [image.data])
    with pytest.raises(InputError, match=r"2 scans.*(PRIMARY W|4\.6), 10 slices"):
        read_phases(tmp_path)


def test_slices_that_nothing_tells_apart_are_refused_and_copies_are_not(tmp_path):
    series = generate_uid()
    for _ in range(2):  # the same slices under new UIDs
        write_series(tmp_path, noise(OBLIQUE), SeriesInstanceUID=series)
    np.testing.assert_array_equal(read_image(tmp_path).data, noise(OBLIQUE).data)
    write_series(tmp_path, noise(OBLIQUE, seed=1), SeriesInstanceUID=series)
    with pytest.raises(InputError, match="cannot be told apart"):
        read_phases(tmp_path)


@pytest.mark.parametrize("stored", ["classic", "enhanced", "a series each"])
def test_breathing_phases_come_in_order_each_with_its_identity(tmp_path, stored):
    phases, percents = [noise(OBLIQUE, seed=seed) for seed in range(3)], [0.0, 30.0, 60.0]
    series, frame = generate_uid(), generate_uid()
    if stored == "enhanced":
        write_enhanced(tmp_path / "a.dcm", phases, BREATH, percents)
    for index in (1, 2, 0) if stored != "enhanced" else ():
        own = {"SeriesDescription": f"Gated, {percents[index]}%"}
        tags = {"SeriesInstanceUID": series, BREATH: percents[index]} if stored == "classic" else own
        for plane, path in enumerate(write_series(tmp_path, phases[index], frame, **tags).files):
            edit(path, InstanceNumber=3 * plane + (index + plane) % 3, AcquisitionNumber=plane // 4)  # as in cine CT
    if stored == "a series each":
        write_series(tmp_path, phases[0], frame, SeriesDescription="MIP 0-90%")
    found = read_phases(tmp_path)
    np.testing.assert_array_equal([phase.data for phase in found], [phase.data for phase in phases])
    assert len({phase.identity.uids for phase in found}) == 3


def test_a_scan_knows_its_identity(tmp_path):
    scan = write_series(tmp_path, noise(OBLIQUE), SeriesDate="20240229", SeriesDescription="plan")
    uids = ScanUids(scan.shared["FrameOfReferenceUID"], scan.series, scan.uids[0])
    expected = Identity(uids, "7", "Müller^Zoë", "20240229", "CT", "plan")
    assert read_image(tmp_path).identity == read_scan(scan.files[5]).identity == expected


def test_rounded_positions_and_directions_give_one_rectangular_grid(tmp_path):
    axes = Rotation.from_euler("x", np.arccos(0.985)).as_matrix()  # 0.985 lies between two roundings
    grid = Grid((30, 30, 24), (0.7, 0.7, 0.625), (-100.04, 80.33, -300.27), axes)
    for plane, path in enumerate(write_series(tmp_path, noise(grid)).files):
        orientation = (axes.T[:2].ravel() + (-1) ** plane * 2e-4).round(4).tolist()
        edit(path, ImagePositionPatient=grid.to_world([0, 0, plane]).round(1).tolist())
        edit(path, ImageOrientationPatient=orientation)
    found = read_image(tmp_path)
    np.testing.assert_array_equal(found.data, noise(grid).data)
    np.testing.assert_allclose(found.grid.direction.T @ found.grid.direction, np.eye(3), atol=1e-6)
    np.testing.assert_allclose(found.grid.points(), grid.points(), atol=0.1)


@pytest.mark.parametrize(
    ("heights", "step"),
    [([*range(-42, -12, 6), *range(-12, 12, 3), *range(12, 43, 6)], 3), ([0, 5, 10, 15, 17, 19, 21, 23, 28, 33], 2)],
)
def test_uneven_slices_are_read_each_at_its_height(tmp_path, caplog, heights, step):
    at_heights(tmp_path, heights)
    found, scan = read_image(tmp_path), read_scan(tmp_path)
    np.testing.assert_allclose(found.data, 10 * found.grid.points()[..., 2], atol=0.5)
    assert found.grid.spacing[2] == pytest.approx(step)
    assert scan.grid.matches(found.grid)
    assert scan.positions[:, 2].tolist() == heights
    assert f"is read at {step} mm" in caplog.text


@pytest.mark.parametrize(
    "heights",
    [[0, 6, 9, 12, 15], [0, 3, 9, 12, 15, 21, 24], [0, 3, 6, 10.5, 13.5, 16.5], [0, 6, 12, 15, 18, 24, 27, 30, 36, 42]],
    ids=["second", "two apart", "a jump of the couch", "among uneven ones"],
)
def test_a_lone_gap_is_a_missing_slice(tmp_path, heights):
    at_heights(tmp_path, heights)
    with pytest.raises(InputError, match="a slice is missing"):
        read_image(tmp_path)


def test_instance_numbers_show_slices_that_are_missing_side_by_side(tmp_path):
    heights = [0, 3, 6, 12, 18, 21, 24]
    for path, height in zip(at_heights(tmp_path, heights).files, heights, strict=True):
        edit(path, InstanceNumber=height // 3)
    with pytest.raises(InputError, match="a slice is missing"):
        read_image(tmp_path)


def test_a_radiograph_is_a_picture_in_millimetres(tmp_path):
    values, uids = (
        noise(Grid((9, 7))).data,
        {"SOPClassUID": uid.ComputedRadiographyImageStorage, "SOPInstanceUID": "2.25.1"},
    )
    found = read_image(save(dataset(**uids, **pixels(values), ImagerPixelSpacing=[0.2, 0.1]), tmp_path / "a"))
    np.testing.assert_array_equal(found.data, values)
    assert found.grid.matches(Grid((9, 7), (0.1, 0.2)))
