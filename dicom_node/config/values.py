"""The kinds of value that keys take."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, StringConstraints, ValidationInfo

from dicom_node import catalogue


class Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", validate_default=True)


def _ae_title(title: str) -> str:
    if not (0 < len(title) <= 16 and title.isascii() and title.isprintable()) or "\\" in title:
        raise ValueError("an AE title is 1 to 16 ASCII characters, without a backslash")
    return title


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    return (Path(info.context or "") / path.expanduser()).absolute()


def _keyword(keyword: str) -> str:
    from pydicom.datadict import tag_for_keyword  # slow to import, and seldom needed

    if tag_for_keyword(keyword) is None:
        raise ValueError("not a DICOM keyword, such as StationName")
    return keyword


def _analysis(name: str) -> str:
    if name not in catalogue.installed():
        raise ValueError(f"no such analysis: choose from {', '.join(catalogue.installed())}")
    return name


Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
AETitle = Annotated[Name, AfterValidator(_ae_title)]
Place = Annotated[Path, AfterValidator(_beside_the_file)]
Keyword = Annotated[str, AfterValidator(_keyword)]
AnalysisName = Annotated[str, AfterValidator(_analysis)]
