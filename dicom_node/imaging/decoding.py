"""Stored pixel values, with imagecodecs as pydicom's decoder: it is fast and not under the GPL."""

import math
import struct
from collections.abc import Callable
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset, uid
from pydicom.filereader import read_file_meta_info
from pydicom.pixels import get_decoder, pixel_array
from pydicom.pixels.decoders.base import DecodeRunner

from dicom_node.config import cores
from dicom_node.findings import Unreadable

MAX_PIXELS = 100_000_000  # the largest chest detectors have about 20 million
_PLUGIN = "imagecodecs"
_SIZ = b"\xff\x4f\xff\x51"  # of JPEG 2000
_STARTS_OF_FRAME = {*range(0xC0, 0xD0), 0xF7} - {0xC4, 0xC8, 0xCC}  # of JPEG and JPEG-LS
_THREADS = min(cores(), 8)  # JPEG 2000 takes longer than all the rest of a job
_Decode = Callable[[bytes, DecodeRunner], NDArray[Any]]


def _whole(frame: bytes) -> bytes:
    """libjpeg paints what is missing grey and reports nothing; CharLS takes seconds to give up."""
    if frame.find(b"\xff\xda", frame.rfind(b"\xff\xd9") + 1) >= 0:
        raise ValueError("the JPEG stream ends early")
    return frame


def _jpeg(frame: bytes, runner: DecodeRunner) -> NDArray[Any]:
    if runner.samples_per_pixel == 3:
        runner.set_option("photometric_interpretation", "RGB")
    return imagecodecs.jpeg8_decode(_whole(frame))


def _jpeg_ls(frame: bytes, runner: DecodeRunner) -> NDArray[Any]:
    return imagecodecs.jpegls_decode(_whole(frame))


def _jpeg_2000(frame: bytes, runner: DecodeRunner) -> NDArray[Any]:
    return imagecodecs.jpeg2k_decode(frame, numthreads=_THREADS)


def _rle(frame: bytes, runner: DecodeRunner) -> NDArray[Any]:
    sample = np.dtype(f"<u{runner.bits_allocated // 8}")
    planes = np.frombuffer(imagecodecs.dicomrle_decode(frame, sample), sample)
    return planes.reshape(runner.samples_per_pixel, -1).T


_DECODERS: dict[uid.UID, _Decode] = {
    uid.RLELossless: _rle,
    uid.JPEGBaseline8Bit: _jpeg,
    uid.JPEGExtended12Bit: _jpeg,
    uid.JPEGLossless: _jpeg,
    uid.JPEGLosslessSV1: _jpeg,
    uid.JPEGLSLossless: _jpeg_ls,
    uid.JPEGLSNearLossless: _jpeg_ls,
    uid.JPEG2000Lossless: _jpeg_2000,
    uid.JPEG2000: _jpeg_2000,
    uid.HTJ2KLossless: _jpeg_2000,
    uid.HTJ2KLosslessRPCL: _jpeg_2000,
    uid.HTJ2K: _jpeg_2000,
}


def _stated_pixels(frame: bytes) -> int:
    """A decoder believes its stream's own size, whatever the DICOM header says."""
    if not frame.startswith(b"\xff\xd8"):
        right, bottom, left, top = struct.unpack_from(">4I", frame, frame.index(_SIZ) + 8)
        return int((right - left) * (bottom - top))
    at = 2
    while frame[at + 1] not in _STARTS_OF_FRAME:
        at += 1 if frame[at + 1] == 0xFF else 2 + int.from_bytes(frame[at + 2 : at + 4])
    return math.prod(struct.unpack_from(">2H", frame, at + 5))


def is_available(syntax: str) -> bool:
    """Part of pydicom's plug-in interface, as is `decode_frame`."""
    return syntax in _DECODERS


def decode_frame(frame: bytes, runner: DecodeRunner) -> bytes:
    if runner.transfer_syntax != uid.RLELossless and _stated_pixels(frame) > MAX_PIXELS:
        raise ValueError(f"the compressed picture is past the limit of {MAX_PIXELS:,} pixels")
    pixels = _DECODERS[runner.transfer_syntax](frame, runner)
    if pixels.size != runner.rows * runner.columns * runner.samples_per_pixel:
        raise ValueError("the compressed picture is not of the size that the header states")
    runner.set_option("planar_configuration", 0)
    return pixels.astype(runner.pixel_dtype, copy=False).tobytes()


for _syntax in _DECODERS:
    get_decoder(_syntax).add_plugin(_PLUGIN, (__name__, "decode_frame"))


def stored_values(image: Dataset | Path, frame: int = 0) -> NDArray[Any]:
    """Rows x columns, with a last axis for RGB. Of a file, only that frame is read."""
    if isinstance(image, Dataset) and not image.get("PixelData"):
        raise Unreadable("the image has no pixel data: the file is probably truncated")
    meta = (
        read_file_meta_info(image) if isinstance(image, Path) else getattr(image, "file_meta", {})
    )
    syntax = meta.get("TransferSyntaxUID", uid.ExplicitVRLittleEndian)
    plugin = _PLUGIN if syntax in _DECODERS else ""
    try:
        if isinstance(image, Path):
            return pixel_array(image, index=frame, decoding_plugin=plugin)
        check_size(image)
        return get_decoder(syntax).as_array(image, index=frame, decoding_plugin=plugin)[0]
    except NotImplementedError as error:
        raise Unreadable(f"the transfer syntax {syntax.name} cannot be decoded") from error
    except (AttributeError, RuntimeError, StopIteration, ValueError) as error:
        cause = " ".join(str(error).split())
        raise Unreadable(f"the pixel data is truncated or damaged ({cause})") from error


def allows_seeking(header: Dataset) -> bool:
    has_preamble = getattr(header, "preamble", None) is not None
    return has_preamble and header.file_meta.TransferSyntaxUID != uid.DeflatedExplicitVRLittleEndian


def check_size(dataset: Dataset) -> None:
    rows, columns = dataset.get("Rows") or 0, dataset.get("Columns") or 0
    if rows * columns > MAX_PIXELS:
        raise Unreadable(f"{columns} x {rows} pixels is past the limit of {MAX_PIXELS:,}")
