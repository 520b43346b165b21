"""Enhanced and compressed DICOM files, written apart from the code under test."""

import imagecodecs
import numpy as np
import pydicom
from pydicom import uid

from tests.io.samples import dataset, pixels, placement, save

ENCODERS = {
    uid.JPEGLosslessSV1: lambda plane, bits: imagecodecs.ljpeg_encode(_unsigned(plane, bits), bitspersample=bits),
    uid.JPEGLSLossless: lambda plane, bits: imagecodecs.jpegls_encode(plane.view("u2")),
    uid.JPEG2000Lossless: lambda plane, bits: imagecodecs.jpeg2k_encode(plane, codecformat="j2k", reversible=True),
}


def _unsigned(plane, bits):
    return plane.view("u2") & (2**bits - 1)


def compress(path, syntax):
    made = pydicom.dcmread(path)
    if syntax in ENCODERS:
        planes = made.pixel_array.reshape(-1, made.Rows, made.Columns)
        made.PixelData = pydicom.encaps.encapsulate([bytes(ENCODERS[syntax](p, made.BitsStored)) for p in planes])
        made["PixelData"].VR = "OB"
    elif syntax == uid.RLELossless:
        made.compress(syntax, generate_instance_uid=False)
    made.file_meta.TransferSyntaxUID = syntax
    made.save_as(path, enforce_file_format=True)


def write_enhanced(path, images, name, values):
    """One file with the frames of all images, shuffled. Each image's frames have its value of the attribute `name`."""
    grid = images[0].grid
    pairs = [(index, plane) for index in range(len(images)) for plane in range(grid.shape[2])]
    pairs = [pairs[at] for at in np.random.default_rng(0).permutation(len(pairs))]
    group = "RespiratorySynchronizationSequence" if "Respiratory" in name else "MRImageFrameTypeSequence"
    frames = [
        dataset(
            PlanePositionSequence=[dataset(ImagePositionPatient=placement(grid, plane)["ImagePositionPatient"])],
            PixelValueTransformationSequence=[dataset(RescaleSlope=1, RescaleIntercept=-plane)],
            **{group: [dataset(**{name: values[index]})]},
        )
        for index, plane in pairs
    ]
    place = [dataset(**placement(grid))]
    made = dataset(
        SOPClassUID=uid.EnhancedMRImageStorage,
        SOPInstanceUID=uid.generate_uid(),
        SeriesInstanceUID=uid.generate_uid(),
        NumberOfFrames=len(frames),
        PerFrameFunctionalGroupsSequence=frames,
        SharedFunctionalGroupsSequence=[dataset(PixelMeasuresSequence=place, PlaneOrientationSequence=place)],
        **pixels(np.stack([images[index].data[:, :, plane] + plane for index, plane in pairs], axis=-1)),
    )
    return save(made, path)
