"""Small grids, motions and DICOM files. The DICOM is written here by plain pydicom, apart from the code under test."""

from types import SimpleNamespace

import numpy as np
import pydicom
from pydicom.uid import generate_uid
from scipy.spatial.transform import Rotation

from kernatomy.cli.app import main
from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.geometry.transform import Affine, Deformation, Registered
from kernatomy.io.transforms.saved import write_transform

TILT = Rotation.from_euler("xyz", [12, -20, 31], degrees=True).as_matrix()
GRIDS = {
    "oblique": Grid((14, 12, 10), (1.5, 2, 3), (-9, 4, 20), TILT),
    "left-handed": Grid((14, 12, 10), (1.5, 2, 3), (-9, 4, 20), TILT * (1, 1, -1)),
    "permuted": Grid((14, 12, 10), (1.5, 2, 3), (-9, 4, 20), np.eye(3)[:, [2, 0, 1]] * (-1, 1, 1)),
    "flat": Grid((14, 12), (1.5, 2), (-9, 4), [[0.8, -0.6], [0.6, 0.8]]),
}
OBLIQUE = GRIDS["oblique"]
AXIAL = Grid((40, 36, 24), (2.5, 2.5, 3), (-50, -45, -36))


def noise(grid, dtype=np.int16, seed=0):
    return Image(np.random.default_rng(seed).uniform(0, 200, grid.shape).astype(dtype), grid)


def wave(grid, size=2.0):
    """A smooth motion that does not fold."""
    shifts = size * np.sin(np.roll(grid.points(), 1, axis=-1) / (6 * size) + np.arange(grid.ndim))
    return Deformation.from_field(Image(shifts.astype(np.float32), grid))


def affine(shift=(0, 0, 0), linear=None):
    matrix = np.eye(len(shift) + 1)
    matrix[:-1, -1] = shift
    if linear is not None:
        matrix[:-1, :-1] = linear
    return Affine(matrix)


def saved(path, transform, fixed, moving=None):
    write_transform(Registered(transform, fixed, moving or fixed), path)
    return path


def run(*words):
    return main([str(word) for word in words])


def refusal(capture, *words):
    """The one line with which a command ends in exit code 2."""
    capture.readouterr()
    assert run(*words) == 2
    [line] = capture.readouterr().err.splitlines()
    return line


def dataset(**values):
    made = pydicom.Dataset()
    made.update(values)
    return made


def save(made, path):
    made.file_meta = pydicom.dataset.FileMetaDataset()
    made.file_meta.TransferSyntaxUID = pydicom.uid.ExplicitVRLittleEndian
    made.save_as(path, enforce_file_format=True)
    return path


def short(values):
    return [f"{value:.8g}" for value in np.ravel(values)]


def placement(grid, plane=0):
    return {
        "ImagePositionPatient": short(grid.to_world([0, 0, plane])),
        "ImageOrientationPatient": short(grid.direction.T[:2]),
        "PixelSpacing": short(grid.spacing[1::-1]),
    }


def pixels(values, dtype="<u2"):
    bits = 8 * np.dtype(dtype).itemsize
    return {
        "Columns": values.shape[0],
        "Rows": values.shape[1],
        "SamplesPerPixel": 1,
        "PhotometricInterpretation": "MONOCHROME2",
        "BitsAllocated": bits,
        "BitsStored": bits,
        "HighBit": bits - 1,
        "PixelRepresentation": 0,
        "PixelData": values.T.astype(dtype).tobytes(),
    }


def write_series(folder, image, frame=None, **changes):
    """CT slices with shuffled names and instance numbers."""
    folder.mkdir(exist_ok=True, parents=True)
    count = image.grid.shape[2]
    shared = {
        "SpecificCharacterSet": "ISO_IR 100",
        "PatientName": "Müller^Zoë",
        "PatientID": "7",
        "StudyInstanceUID": generate_uid(),
        "FrameOfReferenceUID": frame or generate_uid(),
    }
    own = {"SOPClassUID": pydicom.uid.CTImageStorage, "Modality": "CT", "SeriesInstanceUID": generate_uid()}
    own |= {"RescaleSlope": 1, "RescaleIntercept": -1024, "ImageType": ["ORIGINAL", "PRIMARY", "AXIAL"]} | changes
    uids, files = [generate_uid() for _ in range(count)], []
    for plane, number in enumerate(np.random.default_rng(1).permutation(count).tolist()):
        values = (image.data[:, :, plane] - own["RescaleIntercept"]) / own["RescaleSlope"]
        made = dataset(**shared, **own, **placement(image.grid, plane), **pixels(values), SOPInstanceUID=uids[plane])
        made.InstanceNumber = own.get("InstanceNumber", number)
        files.append(save(made, folder / f"IM{number}_{uids[plane][-6:]}"))
    return SimpleNamespace(
        folder=folder, shared=shared, series=own["SeriesInstanceUID"], uids=uids, files=files, grid=image.grid
    )


def write_rtdose(path, image, scan, plan=None, **changes):
    scaling = float(f"{image.data.max() / 60000:.8g}")
    plan = dataset(ReferencedSOPClassUID=pydicom.uid.RTPlanStorage, ReferencedSOPInstanceUID=plan or generate_uid())
    values = {
        "SOPClassUID": pydicom.uid.RTDoseStorage,
        "SOPInstanceUID": generate_uid(),
        "SeriesInstanceUID": generate_uid(),
        "Modality": "RTDOSE",
        "NumberOfFrames": image.grid.shape[2],
        "GridFrameOffsetVector": short(np.arange(image.grid.shape[2]) * image.grid.spacing[2]),
        "DoseUnits": "GY",
        "DoseType": "PHYSICAL",
        "DoseSummationType": "PLAN",
        "DoseGridScaling": scaling,
        "ReferencedRTPlanSequence": [plan],
    }
    values |= scan.shared | placement(image.grid) | pixels(np.rint(image.data / scaling)) | changes
    return save(dataset(**values), path)


def write_rtstruct(path, structures, scan):
    """`structures` maps names to lists of (n, 3) contours; a single row is a point."""
    images = [dataset(ReferencedSOPClassUID=pydicom.uid.CTImageStorage, ReferencedSOPInstanceUID=u) for u in scan.uids]
    study = dataset(RTReferencedSeriesSequence=[dataset(SeriesInstanceUID=scan.series, ContourImageSequence=images)])
    frame = scan.shared["FrameOfReferenceUID"]
    made = dataset(**scan.shared, SOPClassUID=pydicom.uid.RTStructureSetStorage, SOPInstanceUID=generate_uid())
    made.Modality, made.StructureSetLabel, made.ApprovalStatus = "RTSTRUCT", "plan", "APPROVED"
    made.ReferencedFrameOfReferenceSequence = [dataset(FrameOfReferenceUID=frame, RTReferencedStudySequence=[study])]
    made.StructureSetROISequence, made.ROIContourSequence, made.RTROIObservationsSequence = [], [], []
    for number, (name, contours) in enumerate(structures.items(), 3):
        parts = [
            dataset(
                ContourGeometricType="CLOSED_PLANAR" if len(points) > 1 else "POINT",
                NumberOfContourPoints=len(points),
                ContourData=short(points),
            )
            for points in contours
        ]
        made.StructureSetROISequence.append(
            dataset(ROINumber=number, ROIName=name, ReferencedFrameOfReferenceUID=frame, ROIVolume=1)
        )
        made.ROIContourSequence.insert(
            0, dataset(ReferencedROINumber=number, ROIDisplayColor=[number, 0, 9], ContourSequence=parts)
        )
        made.RTROIObservationsSequence.append(
            dataset(
                ObservationNumber=number, ReferencedROINumber=number, RTROIInterpretedType="ORGAN", ROIInterpreter=""
            )
        )
    return save(made, path)


def circle(radius, x, y, z):
    angles = np.linspace(0, 2 * np.pi, 90, endpoint=False)
    return np.column_stack([x + radius * np.cos(angles), y + radius * np.sin(angles), np.full(90, z)])


def ball(radius, centre, grid=AXIAL):
    heights = [z for z in grid.points()[0, 0, :, 2] if abs(z - centre[2]) < radius]
    return [circle(np.sqrt(radius**2 - (z - centre[2]) ** 2), *centre[:2], z) for z in heights]


def gaussian_dose(points, centre=(4, -3, 2), width=9.0):
    return 60 * np.exp(-((points - centre) ** 2).sum(axis=-1) / (2 * width**2))


def contours_in(path):
    made = pydicom.dcmread(path)
    names = {roi.ROINumber: roi.ROIName for roi in made.StructureSetROISequence}
    return {
        names[roi.ReferencedROINumber]: [
            np.reshape(part.ContourData, (-1, 3)) for part in roi.get("ContourSequence", [])
        ]
        for roi in made.ROIContourSequence
    }


def dose_in(path):
    """The values and points of an RTDOSE, by the standard's formulas."""
    made = pydicom.dcmread(path)
    row, column = np.reshape(made.ImageOrientationPatient, (2, 3))
    k, j, i = (index[..., None] for index in np.indices(made.pixel_array.shape))
    points = made.ImagePositionPatient + i * made.PixelSpacing[1] * row + j * made.PixelSpacing[0] * column
    points += np.array(made.GridFrameOffsetVector)[k] * np.cross(row, column)
    return made.pixel_array * float(made.DoseGridScaling), points


def two_scans(folder, fixed=AXIAL, moving=AXIAL):
    return write_series(folder / "fixed", noise(fixed)), write_series(folder / "moving", noise(moving, seed=1))
