"""The pictures of a data folder, with what is known about each."""

import csv
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from dicom_node.analyses.covid.classifier import CLASSES
from dicom_node.imaging.picture import Mask, Picture
from training.data.splits import Fold, fold_of, site_of

ADULT_FRONTAL = "adult_frontal"


class DataError(Exception):
    """The data or the options cannot be trained or evaluated on."""


@dataclass(frozen=True)
class Case:
    image: Path
    patient: str
    source: str
    kind: str = ADULT_FRONTAL
    view: str = ""
    label: str = ""
    label_origin: str = ""
    before_2020: bool = False
    cardiomegaly: bool | None = None
    mask_source: str = ""
    heart_mask: Path | None = None
    lungs_mask: Path | None = None
    lung_convention: str = ""
    ctr: float | None = None

    @property
    def fold(self) -> Fold:
        return fold_of(self.patient)

    @property
    def site(self) -> str:
        return site_of(self.source)

    def picture(self) -> Picture:
        return Picture(np.divide(read_grey(self.image), 255, dtype=np.float32))


def read_grey(path: Path) -> NDArray[np.uint8]:
    grey = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
    if grey is None:
        raise DataError(f"{path} is missing or is not a picture")
    return np.asarray(grey, np.uint8)


def read_mask(path: Path) -> Mask:
    return read_grey(path) > 127


def radiographs(data: Path) -> list[Case]:
    folder = data / "radiographs"
    return [_case(folder, row) for row in manifest_rows(folder, {"image", "patient", "source"})]


def _case(folder: Path, row: dict[str, str]) -> Case:
    def choice(column: str, *allowed: str) -> str:
        value = row.get(column, "").lower()
        if value not in ("", *allowed):
            raise DataError(f"{row['image']} has the {column} {value!r}: use {', '.join(allowed)}")
        return value

    def flag(column: str) -> bool | None:
        value = choice(column, "1", "0", "true", "false", "1.0", "0.0")
        return value in ("1", "true", "1.0") if value else None

    ctr = row.get("ctr", "")
    if not re.fullmatch(r"(0?\.\d+)?", ctr):
        raise DataError(f"{row['image']} has the ctr {ctr!r}: write it like 0.52")
    return Case(
        image=folder / row["image"],
        patient=row["patient"],
        source=row["source"].lower(),
        view=choice("view", "pa", "ap").upper(),
        label=choice("label", *CLASSES),
        label_origin=row.get("label_origin", ""),
        before_2020=bool(flag("before_2020")),
        cardiomegaly=flag("cardiomegaly"),
        mask_source=row.get("mask_source", "").lower(),
        heart_mask=folder / row["heart_mask"] if row.get("heart_mask") else None,
        lungs_mask=folder / row["lungs_mask"] if row.get("lungs_mask") else None,
        lung_convention=choice("lung_convention", "visible", "behind_heart"),
        ctr=float(ctr) if ctr else None,
    )


def to_decline(data: Path) -> list[Case]:
    """Pictures that must get no analysis. Their kind is their source, so it can be left out."""
    folder = data / "decline"
    return [
        Case(folder / row["image"], _patient_in(row["id"]), row["kind"], row["kind"])
        for row in manifest_rows(folder, {"image", "id", "kind"})
    ]


def for_training(
    cases: Sequence[Case], leave_out: Collection[str] = (), folds: tuple[Fold, ...] = ("train",)
) -> list[Case]:
    sites = {case.site for case in cases}
    if unknown := set(leave_out) - sites:
        raise DataError(f"cannot leave out {', '.join(unknown)}: choose from {sorted(sites)}")
    return [case for case in cases if case.fold in folds and case.site not in leave_out]


def class_numbers(cases: Sequence[Case]) -> NDArray[np.intp]:
    """In the order of the COVID-19 classes; -1 where there is no label."""
    numbers: dict[str, int] = {name: number for number, name in enumerate(CLASSES)}
    return np.array([numbers.get(case.label, -1) for case in cases], np.intp)


def _patient_in(picture_id: str) -> str:
    """ChestX-ray14 and mini-MIAS ids tell which pictures share a patient; the others do not."""
    if nih := re.fullmatch(r"nih_(\d+)_\d+", picture_id):
        return f"nih_{int(nih[1])}"
    if mias := re.fullmatch(r"mias_mdb(\d+)", picture_id):
        return f"mias_{(int(mias[1]) + 1) // 2}"
    return picture_id


def manifest_rows(folder: Path, required: set[str]) -> Iterator[dict[str, str]]:
    """Columns in lower case, cells stripped, and no empty rows."""
    path = folder / "manifest.csv"
    try:
        reader = csv.reader(path.read_text(encoding="utf-8-sig").splitlines(keepends=True))
        columns = [name.strip().lower() for name in next(reader, ())]
        if missing := required - set(columns):
            names = ", ".join(sorted(missing))
            raise DataError(f"the first line of {path} must name, between commas: {names}")
        for cells in filter(lambda cells: any(map(str.strip, cells)), reader):
            row = dict(zip(columns, map(str.strip, cells), strict=False))
            if empty := [name for name in sorted(required) if not row.get(name)]:
                raise DataError(f"line {reader.line_num} of {path} has no {empty[0]}")
            yield row
    except (UnicodeDecodeError, csv.Error) as error:
        raise DataError(f"{path} is not CSV in UTF-8: {error}") from error
