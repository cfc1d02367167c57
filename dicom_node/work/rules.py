"""Which analyses an image gets, and where its results go."""

from dataclasses import dataclass
from datetime import date
from fnmatch import fnmatchcase

from pydicom import Dataset
from pydicom.multival import MultiValue

from dicom_node.config import AnyDestination, Config, Rule
from dicom_node.ledger.jobs import Received
from dicom_node.ledger.tables import Lane
from dicom_node.pipeline import day


@dataclass(frozen=True)
class Route:
    analyses: frozenset[str] | None  # all
    destinations: tuple[AnyDestination, ...]


def route_of(header: Dataset, received: Received, config: Config, lane: Lane) -> Route:
    """By the first rule that matches. With none, every analysis runs and goes everywhere."""
    if lane == Lane.UPLOAD:
        return Route(None, ())
    for rule in config.rules:
        # A rule against old studies is for those that the PACS routes, not those asked for.
        is_for_priors = lane == Lane.PULLED and rule.older_than_days is not None
        if not is_for_priors and _matches(rule, header, received):
            named = rule.destinations
            chosen = (x for x in config.destinations if named is None or x.name in named)
            return Route(rule.analyses, tuple(chosen))
    return Route(None, config.destinations)


def _matches(rule: Rule, header: Dataset, received: Received) -> bool:
    if rule.calling_ae_titles and received.calling_ae_title not in rule.calling_ae_titles:
        return False
    if rule.older_than_days is not None:
        # A study with no date is taken for a new one.
        arrived = date.fromtimestamp(received.received_at)
        if (arrived - (day(header, "StudyDate") or arrived)).days <= rule.older_than_days:
            return False
    return all(_has(header, keyword, pattern) for keyword, pattern in rule.header.items())


def _has(header: Dataset, keyword: str, pattern: str) -> bool:
    value = header.get(keyword)
    values = value if isinstance(value, MultiValue) else ["" if value is None else value]
    pattern = pattern.casefold().replace("[", "[[]")
    return any(fnmatchcase(str(each).strip().casefold(), pattern) for each in values)
