"""What becomes of an object that has arrived, by whichever protocol."""

import hashlib
import logging
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pydicom import Dataset

from dicom_node import sop_classes
from dicom_node.ledger.arrivals import Arrival, Arrivals

_CT_IDENTITY = "PatientID", "PatientName", "StudyInstanceUID"
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Intake:
    arrivals: Arrivals
    quiet_seconds: float
    on_stored: Callable[[], None]

    def accept(
        self, arrival: Arrival, parts: Sequence[bytes | memoryview], header: Callable[[], Dataset]
    ) -> bool:
        """Whether the object is now our responsibility. If not, the sender must keep it."""
        caller, sop_class = arrival.calling_ae_title, arrival.sop_class_uid
        try:
            # A PACS that forwards whole studies would retry for ever whatever we refused.
            if reason := sop_classes.not_analysed(sop_class):
                _log.info(
                    "job %d from %r dropped: %s",
                    self.arrivals.drop(arrival, reason),
                    caller,
                    reason,
                )
                return True
            study = _ct_study(header) if sop_class in sop_classes.CT else None
            waits = study or sop_class == sop_classes.FOR_PROCESSING
            job = self.arrivals.receive(parts, arrival, study, self.quiet_seconds if waits else 0)
        except Exception:  # a full disk, a locked ledger, or anything else
            _log.exception("an object from %r could not be stored", caller)
            return False
        self.on_stored()
        _log.log(logging.DEBUG if study else logging.INFO, "job %d received from %r", job, caller)
        return True


def _ct_study(header: Callable[[], Dataset]) -> str:
    """What a patient's CT study is known by in the ledger, which holds no names."""
    try:
        identity = [str(header().get(key) or "") for key in _CT_IDENTITY]
    except Exception:  # a worker will say what is wrong with it
        identity = [uuid.uuid4().hex]
    return hashlib.sha256("\0".join(identity).encode(errors="replace")).hexdigest()
