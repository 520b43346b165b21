"""Decode DICOM's pixels. pydicom does, with imagecodecs as its plugin for JPEG, JPEG-LS and JPEG 2000."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from pydicom import uid
from pydicom.pixels import apply_color_lut, apply_modality_lut, get_decoder
from pydicom.pixels.decoders.base import Decoder

from kernatomy.errors import InputError
from kernatomy.geometry.limits import check_size

_CODED = {*uid.JPEGTransferSyntaxes, *uid.JPEGLSTransferSyntaxes, *uid.JPEG2000TransferSyntaxes}


def stored_values(dataset: Any, path: Path) -> np.ndarray:
    """The values before any slope and intercept, as (frames, rows, columns, components). Colour is RGB."""
    shape = int(dataset.get("NumberOfFrames") or 1), dataset.Rows, dataset.Columns
    check_size(path, (*shape, dataset.SamplesPerPixel), f"u{-(-dataset.BitsAllocated // 8)}")
    if (decoder := _decoder(syntax := dataset.file_meta.TransferSyntaxUID)) is None:
        raise InputError(f"{path} has the TransferSyntaxUID {syntax.name}, which is not read; export it uncompressed")
    values = decoder.as_array(dataset, allow_excess_frames=False)[0]
    values = values.astype(values.dtype.newbyteorder("="), copy=False)
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        values = apply_color_lut(values, dataset)
    elif dataset.get("ModalityLUTSequence"):
        values = apply_modality_lut(values, dataset)
    return values.reshape(*shape, -1)


@cache
def _decoder(syntax: uid.UID) -> Any:
    """A decoder of our own, since a plugin added to one of pydicom's would change the host's decoding too."""
    if syntax in _CODED:
        decoder = Decoder(syntax)
        decoder.add_plugin("imagecodecs", (__name__, "decode_frame"))
        return decoder
    try:
        return get_decoder(syntax)
    except NotImplementedError:
        return None


def is_available(syntax: str) -> bool:
    """pydicom asks this of a plugin's module."""
    return syntax in _CODED


def decode_frame(coded: bytes, runner: Any) -> bytes:
    """Decode one frame, and leave its signs and its colour space to pydicom."""
    import imagecodecs

    if runner.transfer_syntax in uid.JPEG2000TransferSyntaxes:
        frame = imagecodecs.jpeg2k_decode(coded, planar=False)
        if runner.photometric_interpretation in ("YBR_ICT", "YBR_RCT"):
            runner.set_option("photometric_interpretation", "RGB")
    elif runner.transfer_syntax in uid.JPEGLSTransferSyntaxes:
        frame = imagecodecs.jpegls_decode(coded)
    else:
        unchanged = "RGB" if runner.samples_per_pixel == 3 else None
        frame = imagecodecs.jpeg_decode(coded, colorspace=unchanged, outcolorspace=unchanged)
    runner.set_option("planar_configuration", 0)
    return frame.astype(runner.pixel_dtype).tobytes()
