"""Adaptation of the heart and lung model to a site's own unlabelled radiographs."""

import tempfile
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from dicom_node.findings import Cardiothoracic, Declined, Unreadable
from dicom_node.imaging.folders import files_in
from dicom_node.imaging.header import Header
from dicom_node.inference.bundle import Bundle
from dicom_node.pipeline import read_dicom
from training.data.cases import Case, DataError, for_training
from training.evaluation.trials import pipeline_with, run_trials
from training.loop import Run
from training.segmentation.train import train

_FEWEST_PICTURES = 10
_LONGEST_SIDE = 512


def adapt(folder: Path, run: Run, start: Bundle, labelled: Sequence[Case] = ()) -> str:
    """Self-train `start` into the run's folder. Says how far kept-out patients' CTRs moved."""
    run.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=run.folder) as scratch:
        site = _site_cases(folder, start, Path(scratch), run.folder)
        training = for_training(site)
        if len(training) < _FEWEST_PICTURES:
            raise DataError(
                f"{folder} has {len(site)} measurable adult frontal chests, {len(training)} of "
                f"them from training patients; at least {_FEWEST_PICTURES} of those are needed"
            )
        adapted = train("pyramid-self-training", [*training, *labelled], run, start)
        kept_out = [case for case in site if case.fold != "train"]
        ratios = []
        for bundle in (start, adapted):
            with closing(pipeline_with([bundle.folder])) as pipeline:
                ratios.append([trial.finding for trial in run_trials(pipeline, kept_out)])
    moves = [
        after.ctr - before.ctr for before, after in zip(*ratios, strict=True) if before and after
    ]
    summary = (
        f"Trained on {len(training)} pictures. Of {len(kept_out)} kept out, {len(moves)} get a CTR"
    )
    if moves:
        summary += (
            f", which moved by {np.mean(moves):+.3f} on average, {np.abs(moves).max():.3f} at most"
        )
    return summary + "."


def _site_cases(folder: Path, start: Bundle, scratch: Path, out: Path) -> list[Case]:
    """Small copies of the radiographs that the node measures as they are."""
    cases = []
    with closing(pipeline_with([start.folder])) as pipeline:
        for number, file in enumerate(tqdm(list(files_in(folder, out)), "reading", leave=False)):
            try:
                dataset = read_dicom(file)
                examination = pipeline.examine(dataset)
            except (Declined, Unreadable):
                continue
            if not examination.findings.of(Cardiothoracic):
                continue
            pixels = pipeline.view_of(examination.picture, Header()).picture.pixels
            scale = min(_LONGEST_SIDE / max(pixels.shape), 1)
            small = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            image = scratch / f"{number}.png"
            cv2.imwrite(str(image), np.rint(small * 255).astype(np.uint8))
            patient = str(dataset.get("PatientID") or examination.fingerprint)
            cases.append(Case(image, patient, "site"))
    return cases
