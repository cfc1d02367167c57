"""Results and pictures as files."""

import itertools
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path
from typing import TypedDict

from dicom_node.api.outcome import Outcome, files_of
from dicom_node.config import DEFAULT_OUTPUTS, Output
from dicom_node.pipeline.acquisitions import Origin
from dicom_node.pipeline.examination import Examination
from dicom_node.results.source import Unreferable


class Saving(TypedDict, total=False):
    outputs: Collection[Output]  # by default SEG and SR
    overlay: bool  # whether to save the pictures too


def saved(
    origins: Iterable[Origin],
    examination: Examination,
    out: Path | None,
    overlay: bool = False,
    outputs: Collection[Output] = DEFAULT_OUTPUTS,
) -> Outcome:
    findings, contents = examination.findings, {}
    if out is None:
        return Outcome(files_of(origins), "analysed", findings=findings)
    try:
        results = {output: examination.result(output) for output in outputs}
        contents = {f"{output}.dcm": result.data for output, result in results.items() if result}
    except Unreferable as reason:
        findings = replace(findings, notes=(*findings.notes, f"Not saved: {reason}."))
    if overlay:
        contents |= {f"{name}.png": data for name, data in examination.pictures().items()}

    # Not named after the input, whose name can be the patient's. Nothing is overwritten.
    out.mkdir(parents=True, exist_ok=True)
    for copy in itertools.count(1):
        stem = examination.fingerprint[:12] + (f"-{copy}" if copy > 1 else "")
        files = {out / f"{stem}.{suffix}": data for suffix, data in contents.items()}
        if not any(path.exists() for path in files) and _written(files):
            break
    return Outcome(files_of(origins), "analysed", findings=findings, outputs=tuple(files))


def _written(files: dict[Path, bytes]) -> bool:
    """False if another process, with the same image, has just taken the name."""
    try:
        for path, data in files.items():
            with path.open("xb") as file:
                file.write(data)
    except FileExistsError:
        return False
    return True
