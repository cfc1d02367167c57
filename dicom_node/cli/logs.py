"""The log: our own events on standard error, a line for each."""

import json
import logging
import warnings
from datetime import datetime


class _Lines(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        fields = {k: v for k, v in getattr(record, "fields", {}).items() if v not in (None, "")}
        time = datetime.fromtimestamp(record.created).astimezone().isoformat("T", "milliseconds")
        if self._as_json:
            head = {"time": time, "level": record.levelname.lower(), "event": record.getMessage()}
            return json.dumps(head | fields)
        details = (f"{key}={json.dumps(value)}" for key, value in fields.items())
        return " ".join([time[11:23], record.getMessage(), *details])


def start_logging(*, as_json: bool = False) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Lines(as_json))
    ours = logging.getLogger("dicom_node")
    ours.addHandler(handler)
    ours.setLevel(logging.INFO)
    silence_libraries()


def silence_libraries() -> None:
    """They quote header values, patients' names among them."""
    logging.getLogger().addHandler(logging.NullHandler())
    logging.raiseExceptions = False  # a log on a full disk
    warnings.simplefilter("ignore")
