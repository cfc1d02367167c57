"""The files that a path stands for."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from dicom_node.findings import Unreadable
from dicom_node.imaging.files import PARSING_ERRORS, PREAMBLE, has_preamble, read_dicom


def files_in(path: Path, out: str | os.PathLike[str] | None = None) -> Iterator[Path]:
    """The path itself or all files below it, less hidden ones and the results folder `out`.

    A DICOMDIR, or a folder with one, stands for the DICOM files of that disc.
    """
    if _plain_name(path.name) == "DICOMDIR" and path.is_file():
        yield from _on_disc(path, out)
    elif not path.is_dir() or not os.access(path, os.R_OK):
        yield path
    elif indexes := [
        x for x in path.iterdir() if _plain_name(x.name) == "DICOMDIR" and x.is_file()
    ]:
        yield from _on_disc(indexes[0], out)
    else:
        yield from _below(path, out)


def _below(folder: Path, out: str | os.PathLike[str] | None) -> Iterator[Path]:
    for child in sorted(folder.iterdir()):
        is_loop = child.is_symlink() and folder.resolve().is_relative_to(child.resolve())
        is_results = out is not None and child.resolve() == Path(out).resolve()
        is_index = _plain_name(child.name) == "DICOMDIR"
        if not (child.name.startswith(".") or is_loop or is_results or is_index):
            yield from files_in(child, out)


def _on_disc(index: Path, out: str | os.PathLike[str] | None) -> Iterator[Path]:
    """Not the disc's viewer and its icons. A listed file that is absent is given, and fails."""
    root, listed = index.parent, {}
    with suppress(Unreadable, *PARSING_ERRORS):
        for record in read_dicom(index).get("DirectoryRecordSequence") or ():
            if parts := np.ravel(record.get("ReferencedFileID") or ()).tolist():
                listed[tuple(map(_plain_name, parts))] = root / "_".join(parts).replace("/", "_")
    everything = not listed
    for file in _below(root, out):
        is_listed = listed.pop(tuple(map(_plain_name, file.relative_to(root).parts)), None)
        if everything or is_listed or _is_dicom(file):
            yield file
    yield from listed.values()


def _is_dicom(file: Path) -> bool:
    with suppress(OSError), file.open("rb") as stream:
        return has_preamble(stream.read(PREAMBLE))
    return True  # so that it fails, with the reason


def _plain_name(name: str) -> str:
    """A mounted CD may show a name in lower case, or with a version."""
    return name.upper().removesuffix(";1").removesuffix(".")
