"""A PNG or JPEG picture as a dataset with no identity, so that it takes a radiograph's path."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps
from pydicom import Dataset

from dicom_node.findings import Unreadable
from dicom_node.imaging.decoding import check_size
from dicom_node.imaging.files import PREAMBLE, has_preamble
from dicom_node.sop_classes import SECONDARY_CAPTURE


def is_photograph(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(PREAMBLE)
    return start.startswith((b"\x89PNG", b"\xff\xd8\xff")) and not has_preamble(start)


def read_photograph(path: Path) -> Dataset:
    dataset = Dataset()
    try:
        with Image.open(path, formats=("PNG", "JPEG")) as image:
            dataset.Columns, dataset.Rows = (min(side, 0xFFFF) for side in image.size)
            check_size(dataset)
            upright = ImageOps.exif_transpose(image)
            pixels = np.asarray(upright if upright.mode == "I;16" else upright.convert("L"))
        dataset.set_pixel_data(
            pixels, "MONOCHROME2", 8 * pixels.itemsize, generate_instance_uid=False
        )
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise Unreadable(f"the picture is truncated, damaged or too large ({error})") from error
    dataset.SOPClassUID = SECONDARY_CAPTURE
    return dataset
