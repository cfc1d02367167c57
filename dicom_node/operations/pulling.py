"""Bringing earlier studies from a PACS, by C-FIND and C-MOVE."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date

from pydicom import Dataset
from sqlalchemy import func, select

from dicom_node.config import Destination
from dicom_node.ledger.arrivals import Arrivals
from dicom_node.ledger.lock import is_held
from dicom_node.ledger.tables import Lane, jobs
from dicom_node.operations.admin import Admin, CannotDo, destination_named
from dicom_node.operations.selection import Selection
from dicom_node.peers.dimse import FIND, MOVE, associate, plainly
from dicom_node.peers.link import Refused, Unanswered

_MODALITIES = "CR", "DX", "CT"
_LONGEST_BACKLOG = 20  # jobs; a pull must not fill the disk that live work needs


@dataclass(frozen=True)
class Prior:
    study_instance_uid: str
    accession_number: str
    study_date: str
    modalities: str
    problem: str | None = None


def find_priors(admin: Admin, source: str | None, selection: Selection) -> list[Prior]:
    """The studies that have a radiograph or a CT, as far as the PACS says."""
    if not (selection.accession or selection.since or selection.until):
        raise CannotDo("give an accession number or a date range")
    query = _query("")
    query.AccessionNumber, query.ModalitiesInStudy = (selection.accession or "").strip(), ""
    dates = selection.since, selection.until
    query.StudyDate = "-".join(map(_day, dates)) if any(dates) else ""
    with associate(admin.config.listener.ae_title, _pacs(admin, source), plainly(FIND)) as link:
        matches = link.find(query)
    priors = list(map(_prior, matches))
    return [
        prior
        for prior, match in zip(priors, matches, strict=True)
        # An empty UID in a C-MOVE can mean every study.
        if prior.study_instance_uid
        and query.AccessionNumber in ("", prior.accession_number)
        and (prior.modalities or not match.get("ModalitiesInStudy"))
    ]


def pull(admin: Admin, source: str | None, priors: list[Prior]) -> Iterator[Prior]:
    """One at a time, no faster than they are analysed."""
    peer, title = _pacs(admin, source), admin.config.listener.ae_title
    backlog = select(func.count()).where(jobs.c.lane == Lane.PULLED, jobs.c.due_at.is_not(None))
    for prior in priors:
        while True:
            if not is_held(admin.config.data_dir):
                raise CannotDo("the node must be running, since the PACS sends the studies to it")
            with admin.ledger.reading() as connection:
                if (connection.scalar(backlog) or 0) < _LONGEST_BACKLOG:
                    break
            time.sleep(0.5)
        with admin.acting() as act:
            act.record("pull", detail=f"a study from {peer.name}")
        with (
            Arrivals(admin.ledger).pulling(prior.study_instance_uid),
            associate(title, peer, plainly(MOVE)) as link,
        ):
            try:
                problem = link.move(_query(prior.study_instance_uid), title)
            except (Refused, Unanswered) as error:
                problem = f"{error}; does the PACS know {title}'s address, and may it call us?"
        yield replace(prior, problem=problem)


def _prior(match: Dataset) -> Prior:
    keywords = "StudyInstanceUID", "AccessionNumber", "StudyDate"
    uid, accession, day = (str(match.get(keyword) or "") for keyword in keywords)
    modalities = (x for x in _MODALITIES if x in (match.get("ModalitiesInStudy") or ()))
    return Prior(uid, accession, day, " ".join(modalities))


def _pacs(admin: Admin, name: str | None) -> Destination:
    named = [destination_named(admin.config, name)] if name else admin.config.destinations
    for destination in named:
        if isinstance(destination, Destination):
            return destination
    raise CannotDo("a pull needs a destination with an AE title, a host and a port")


def _query(study_instance_uid: str) -> Dataset:
    query = Dataset()
    query.QueryRetrieveLevel, query.StudyInstanceUID = "STUDY", study_instance_uid
    return query


def _day(day: date | None) -> str:
    return day.isoformat().replace("-", "") if day else ""
