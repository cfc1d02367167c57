"""Reading results back."""

import highdicom as hd
import numpy as np
from pydicom import dcmread


def by_modality(results):
    datasets = (r if hasattr(r, "Modality") else dcmread(r) for r in results)
    return {dataset.Modality: dataset for dataset in datasets}


def items(parent, meaning=None):
    """Every content item below `parent`, or those with this concept name."""
    for item in parent.get("ContentSequence", ()):
        names = item.get("ConceptNameCodeSequence")
        if meaning is None or (names and names[0].CodeMeaning == meaning):
            yield item
        yield from items(item, meaning)


def impression(report):
    return next(items(report, "Impression")).TextValue


def number(item):
    return float(item.MeasuredValueSequence[0].NumericValue)


def masks_in(path, *sources):
    """Sources x segments x rows x columns."""
    uids = [source.SOPInstanceUID for source in sources]
    return np.moveaxis(hd.seg.segread(path).get_pixels_by_source_instance(uids), -1, 1) > 0
