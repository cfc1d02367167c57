"""Run by a Python that has PyRadiomics: prints each zone's features and the time, as JSON."""

import json
import logging
import sys
import time

import numpy as np
import SimpleITK as sitk  # noqa: N813
from radiomics.featureextractor import RadiomicsFeatureExtractor

logging.disable()
job = np.load(sys.argv[1])
extractor = RadiomicsFeatureExtractor(binWidth=float(job["bin_width"]), additionalInfo=False)
extractor.disableAllFeatures()
for name in job["names"]:
    kind, feature = str(name).split("_")
    extractor.enabledFeatures.setdefault(kind, []).append(feature)

seconds = []
for _ in range(int(job["repeats"])):
    started, zones = time.process_time(), []
    for top, bottom in job["rows"]:
        pixels = sitk.GetImageFromArray(job["pixels"][top:bottom].astype(np.float64))
        found = extractor.execute(pixels, sitk.GetImageFromArray(job["mask"][top:bottom] * 1))
        zones.append({key.removeprefix("original_"): float(x) for key, x in found.items()})
    seconds.append(time.process_time() - started)
print(json.dumps({"zones": zones, "seconds": seconds}))
