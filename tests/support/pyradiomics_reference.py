"""Run by a Python that has PyRadiomics: answers each pickled region with its zones' features."""

import logging
import pickle
import sys

import numpy as np
import SimpleITK as sitk  # noqa: N813
from radiomics.featureextractor import RadiomicsFeatureExtractor

logging.disable()
extractor = RadiomicsFeatureExtractor(additionalInfo=False)
extractor.disableAllFeatures()
for name in sys.argv[1:]:
    kind, feature = name.split("_")
    extractor.enabledFeatures.setdefault(kind, []).append(feature)

while sys.stdin.buffer.peek():
    extractor.settings["binWidth"], rows, shape, pixels, mask = pickle.load(sys.stdin.buffer)
    pixels = np.frombuffer(pixels, np.float32).reshape(shape).astype(np.float64)
    mask, zones = np.frombuffer(mask, np.bool_).reshape(shape) * 1, []
    for top, bottom in rows:
        found = extractor.execute(*(sitk.GetImageFromArray(x[top:bottom]) for x in (pixels, mask)))
        zones.append({key.removeprefix("original_"): float(x) for key, x in found.items()})
    pickle.dump(zones, sys.stdout.buffer)
    sys.stdout.flush()
