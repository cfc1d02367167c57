"""The log's events. A field is never a patient's name, ID or birth date."""

import logging
import traceback
from pathlib import Path

_logger = logging.getLogger("dicom_node")


def info(event: str, **fields: object) -> None:
    _logger.info(event, extra={"fields": fields})


def warning(event: str, **fields: object) -> None:
    _logger.warning(event, extra={"fields": fields})


def error(event: str, **fields: object) -> None:
    _logger.error(event, extra={"fields": fields})


def without_header_values(problem: BaseException) -> str:
    """A library's message can quote a header or a row, so only the kind and the place are told."""
    if isinstance(problem, OSError) and problem.strerror:
        return problem.strerror
    place = traceback.extract_tb(problem.__traceback__)[-1]
    return f"{type(problem).__name__} at {Path(place.filename).name}:{place.lineno}"
