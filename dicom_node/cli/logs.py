"""The log: our own lines on standard error."""

import logging
import warnings


def start_logging() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    ours = logging.getLogger("dicom_node")
    ours.addHandler(handler)
    ours.setLevel(logging.INFO)
    # The DICOM libraries quote header values, patients' names among them.
    logging.getLogger().addHandler(logging.NullHandler())
    warnings.simplefilter("ignore")
