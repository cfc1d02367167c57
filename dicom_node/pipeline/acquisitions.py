"""From CT headers, in any order, to acquisitions and the reconstructions of each."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from pydicom import Dataset

from dicom_node.findings import Declined
from dicom_node.imaging.ct.slices import Slice, slices_of
from dicom_node.imaging.ct.volume import Volume
from dicom_node.imaging.header import code

Origin = Path | Dataset
_SAME_TIME = 2  # seconds; a second breath-hold takes far longer


@dataclass(frozen=True)
class Scan:
    """What tells one acquisition of a study from another, as far as the headers say."""

    frame_of_reference: str
    numbers: list[str]
    times: list[float]  # first and last

    @classmethod
    def of(cls, frame_of_reference: str, slices: list[Slice]) -> Self:
        times = [each.acquired for each in slices if each.acquired is not None]
        numbers = sorted({each.acquisition for each in slices} - {""})
        return cls(frame_of_reference, numbers, times and [min(times), max(times)])

    def may_be(self, other: "Scan") -> bool:
        if self.numbers and other.numbers and set(self.numbers).isdisjoint(other.numbers):
            return False
        if self.times and other.times:
            pause = max(self.times[0], other.times[0]) - min(self.times[1], other.times[1])
            if pause > _SAME_TIME:
                return False
        return self.frame_of_reference == other.frame_of_reference


@dataclass(frozen=True)
class _Series:
    uid: str
    number: str
    frame_of_reference: str
    derived: bool
    grid: Hashable


@dataclass(frozen=True, eq=False)
class Reconstruction:
    series_uid: str
    name: str  # as a report calls it
    derived: bool
    scan: Scan
    volume: Volume
    origins: list[Origin]  # duplicates too

    def preference(self) -> tuple[object, ...]:
        """Lower is better. Thin slices add nothing but noise and time."""
        first = self.volume.slices[0]
        field_of_view = min(round(first.shape[1] * first.spacing[1], -1), 340)
        reach = round(self.volume.levels[-1] / 25)
        thickness = abs((first.thickness or 0) - 4)
        whole = self.volume.gap() is None
        return not whole, self.derived, -field_of_view, -reach, thickness, self.series_uid


class CtImages:
    """Collects headers. Images of different patients or studies are never put together."""

    def __init__(self) -> None:
        self._studies: dict[Hashable, dict[_Series, list[Slice]]] = {}
        self._declined: dict[tuple[Hashable, str], list[Origin]] = defaultdict(list)

    def add(self, header: Dataset, origin: Origin) -> None:
        """Raises `Unreadable`."""
        study = tuple(code(header, key) for key in ("PatientID", "PatientName", "StudyInstanceUID"))
        # Where an anonymiser has emptied the UIDs, the folder is all that is left to go by.
        uid = code(header, "SeriesInstanceUID") or str(getattr(origin, "parent", ""))
        try:
            slices = slices_of(header, origin)
        except Declined as reason:
            self._declined[(study, uid), str(reason)].append(origin)
            return
        number, frame = code(header, "SeriesNumber"), code(header, "FrameOfReferenceUID")
        derived = "DERIVED" in code(header, "ImageType")
        for each in slices:
            grid = each.shape, *(round(x, 2) for x in (*each.orientation, *each.spacing))
            series = _Series(uid, number if number.isdigit() else "", frame, derived, grid)
            self._studies.setdefault(study, {}).setdefault(series, []).append(each)

    def declined(self) -> Iterator[tuple[list[Origin], str]]:
        """The images that are no axial slices, by series, with the reason."""
        return ((origins, reason) for (_, reason), origins in self._declined.items())

    def acquisitions(self) -> Iterator[list[Reconstruction]]:
        """Each with its best reconstruction first."""
        for study in self._studies.values():
            found = [each for series, slices in study.items() for each in _split(series, slices)]
            groups: list[list[Reconstruction]] = []
            for each in sorted(found, key=Reconstruction.preference):
                group = next((g for g in groups if all(x.scan.may_be(each.scan) for x in g)), [])
                if not group:
                    groups.append(group)
                group.append(each)
            yield from groups


def _split(series: _Series, slices: list[Slice]) -> Iterator[Reconstruction]:
    passes = [layer for sweep in _sweeps(slices) for layer in _layers(sweep)]
    for count, (own, repeats) in enumerate(passes, 1):
        name = f"series {series.number}" if series.number else "an unnumbered series"
        name += f", acquisition {count} of {len(passes)}" if len(passes) > 1 else ""
        origins = {id(each.origin): each.origin for each in (*own, *repeats)}
        scan = Scan.of(series.frame_of_reference, own)
        yield Reconstruction(
            series.uid, name, series.derived, scan, Volume(own), [*origins.values()]
        )


def _sweeps(slices: list[Slice]) -> list[list[Slice]]:
    """Some scanners number every rotation. Numbers that follow on along the table are one sweep."""
    numbered = defaultdict(list)
    for each in sorted(slices, key=lambda each: (each.acquired or 0, each.number)):
        numbered[each.acquisition].append(each)
    sweeps: list[list[Slice]] = []
    spans: list[list[float]] = []
    for group in numbered.values():
        heights = [each.height for each in group]
        low, middle, high = np.quantile(heights, [0, 0.5, 1]).tolist()
        for sweep, span in zip(sweeps, spans, strict=True):
            if not (span[0] <= middle <= span[1] or low <= sum(span) / 2 <= high):
                sweep += group
                span[:] = min(span[0], low), max(span[1], high)
                break
        else:
            sweeps.append(group)
            spans.append([low, high])
    return sweeps


def _layers(sweep: list[Slice]) -> list[tuple[list[Slice], list[Slice]]]:
    """Where positions repeat throughout there were several passes. Stray repeats are set aside."""
    # Of an image that was sent twice, the later copy counts.
    latest = {(x.sop_instance_uid or id(x), x.frame, round(x.height, 2)): x for x in sweep}
    places = defaultdict(list)
    for each in latest.values():
        places[round(each.height, 2)].append(each)
    count = int(np.median([len(stack) for stack in places.values()]))
    layers = [[stack[n] for stack in places.values() if n < len(stack)] for n in range(count)]
    used = {each for layer in layers for each in layer}
    return [
        (layer, [] if n else [x for x in sweep if x not in used]) for n, layer in enumerate(layers)
    ]
