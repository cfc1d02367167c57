"""One picture in every lossless transfer syntax. DCMTK does the encoding where it can."""

import imagecodecs
from pydicom import uid
from pydicom.encaps import encapsulate

from tests.support.images import chest, saved
from tests.support.programs import program, run

DCMTK = {
    "implicit": "dcmconv +ti",
    "big endian": "dcmconv +tb",
    "deflated": "dcmconv +td",
    "RLE": "dcmcrle",
    "JPEG lossless": "dcmcjpeg +e1",
    "JPEG lossless, another predictor": "dcmcjpeg +el +sv 6",
    "JPEG-LS": "dcmcjpls",
}
IMAGECODECS = {
    "JPEG 2000": (uid.JPEG2000Lossless, lambda x: imagecodecs.jpeg2k_encode(x, codecformat="j2k")),
    "HTJ2K": (uid.HTJ2KLossless, lambda x: imagecodecs.htj2k_encode(x, reversible=True)),
}
LOSSLESS = [*DCMTK, *IMAGECODECS]


def encoded(name, path, dataset=None):
    """`name` is one of `LOSSLESS`, or a DCMTK command."""
    dataset = dataset or chest()
    if name in IMAGECODECS:
        syntax, encode = IMAGECODECS[name]
        dataset.PixelData = encapsulate([encode(dataset.pixel_array)])
        dataset["PixelData"].VR, dataset.file_meta.TransferSyntaxUID = "OB", syntax
        return saved(dataset, path)
    command, *options = DCMTK.get(name, name).split()
    plain = saved(dataset, path.with_suffix(".plain"))
    assert run(program(command), *options, plain, path).returncode == 0
    return path
