"""Removal of the blank border that padding, shutters and film mounts leave round a radiograph."""

import numpy as np

from dicom_node.imaging.picture import Box, Picture

_FLAT = 0.02  # of the grey scale; leaves room for JPEG noise
_SMALLEST = 32


def without_border(picture: Picture) -> Picture:
    # Twice, because bars above and below make the columns of a side bar look uneven.
    for _ in range(2):
        rows = np.flatnonzero(np.ptp(picture.pixels, axis=1) > _FLAT)
        columns = np.flatnonzero(np.ptp(picture.pixels, axis=0) > _FLAT)
        if min(rows.size, columns.size) < _SMALLEST:
            break
        box = Box(int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1)
        if (box.height, box.width) == picture.pixels.shape:
            break
        picture = picture.cropped(box)
    return picture
