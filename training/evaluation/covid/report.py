"""The COVID-19 analysis through the whole pipeline, as tables and a calibration plot."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from dicom_node.analyses.covid.classifier import CLASSES, subtype_name
from dicom_node.analyses.covid.heads import Array, Mixtures
from dicom_node.findings import Covid
from dicom_node.pipeline import Pipeline
from training.covid.fusion import control_group
from training.data.cases import Case, class_numbers
from training.evaluation.covid import scores
from training.evaluation.statistics import estimate, share
from training.evaluation.tables import Cells, Groups, grouped, table
from training.evaluation.trials import Trial, left_out_of, run_trials

_PER_SUBTYPE = 50
_NIH_FINDINGS = "Edema", "Effusion", "Mass"


def evaluate(pipeline: Pipeline, cases: Sequence[Case], out: Path) -> str:
    """On the test fold, and on every patient of a site that the COVID-19 model left out."""
    left_out = left_out_of(pipeline, "covid")
    trials = run_trials(pipeline, [c for c in cases if c.fold == "test" or c.site in left_out])
    seen = [t for t in trials if t.case.site not in left_out and t.case.label in CLASSES]
    classed = [trial for trial in seen if trial.covid]
    mixtures = Mixtures.load(pipeline.backend.bundles["covid"].tables(), "mixtures")

    def source(case: Case) -> str:
        name = control_group(case) or f"{case.site}, {case.label or 'unlabelled'}"
        return f"{name} (left out)" if case.site in left_out else name

    nih = [trial for trial in trials if trial.case.site == "nih"]
    diseases = grouped(nih, lambda case: f"Pneumonia, {case.view}" * (case.label == "pneumonia"))
    diseases |= {word: [t for t in nih if word in t.case.label_origin] for word in _NIH_FINDINGS}
    sections = [
        table(title, {name: _answer_cells(group) for name, group in groups.items()})
        for title, groups in (
            ("By source", grouped(trials, source)),
            ("By class, seen sources", grouped(seen, lambda case: case.label)),
            ("By subtype of the true class, seen sources", _hold_out(classed, mixtures)),
            ("NIH's diseased lungs", diseases),
        )
    ]
    figures = [trial for trial in classed if trial.case.site == "figures"]
    sections += [
        table("Seen sources", {"all": _summary_cells(seen)}),
        table("Branches, seen sources", _ablation(classed)),
        table(
            "Within the published figures", _ablation(figures, "AUC, COVID-19 against pneumonia")
        ),
    ]
    out.mkdir(parents=True, exist_ok=True)
    _plot_calibration(classed, out / "calibration.png")
    (out / "covid.md").write_text("\n".join(sections))
    return "\n".join(sections)


def _answer_cells(trials: Sequence[Trial]) -> Cells:
    answers = [trial.covid.pattern if trial.covid else "no answer" for trial in trials]
    others = "pneumonia", "normal", "indeterminate", "no answer"
    return {
        "covid": share([answer == "covid" for answer in answers]),
        "Any class": share([answer in CLASSES for answer in answers]),
        **{name: str(answers.count(name)) for name in others},
    }


def _columns(
    trials: Sequence[Trial], of: Callable[[Covid], dict[str, float]] = lambda c: c.probabilities
) -> tuple[list[str], Array, Array]:
    classed = [(trial.case, trial.covid) for trial in trials if trial.covid]
    probabilities = np.array([list(of(covid).values()) for _, covid in classed])
    cases = [case for case, _ in classed]
    return [case.patient for case in cases], probabilities.reshape(-1, 3), class_numbers(cases)


def _summary_cells(trials: Sequence[Trial]) -> Cells:
    """`indeterminate` and no answer count as misses."""
    patterns = [trial.covid.pattern if trial.covid else None for trial in trials]
    answers = [CLASSES.index(pattern) if pattern in CLASSES else -1 for pattern in patterns]
    everyone, cases = [t.case.patient for t in trials], [t.case for t in trials]
    patients, probabilities, truth = _columns(trials)
    confidence, right = probabilities.max(axis=1), probabilities.argmax(axis=1) == truth
    return {
        "Balanced accuracy": estimate(
            scores.balanced_accuracy, everyone, answers, class_numbers(cases)
        ),
        "Indeterminate": share([pattern == "indeterminate" for pattern in patterns]),
        "Expected calibration error": estimate(
            scores.calibration_error, patients, confidence, right, truth
        ),
    }


def _ablation(trials: Sequence[Trial], only: str = "") -> dict[str, Cells]:
    rows = {
        "Image": scores.branch_cells(*_columns(trials, lambda c: c.branches["image"])),
        "Radiomics": scores.branch_cells(*_columns(trials, lambda c: c.branches["radiomics"])),
        "Fused": scores.branch_cells(*_columns(trials)),
    }
    return {name: {only: cells[only]} if only else cells for name, cells in rows.items()}


def _hold_out(trials: Sequence[Trial], mixtures: Mixtures) -> Groups:
    """The paper's hold-out: as many of each subtype, drawn by its Gaussian's density."""
    truth = class_numbers([trial.case for trial in trials])
    positions = np.array([trial.covid.map_position for trial in trials if trial.covid])
    densities = mixtures.densities(positions)[np.arange(len(trials)), truth]
    rng, groups = np.random.default_rng(0), {}
    for number, rank in np.ndindex(mixtures.weights.shape):
        members = np.flatnonzero((truth == number) & (densities.argmax(axis=1) == rank))
        if len(members) > _PER_SUBTYPE:
            chances = densities[members, rank] / densities[members, rank].sum()
            members = rng.choice(members, _PER_SUBTYPE, replace=False, p=chances)
        groups[subtype_name(number, rank)] = [trials[member] for member in members.tolist()]
    return groups


def _plot_calibration(trials: Sequence[Trial], path: Path) -> None:
    _, probabilities, truth = _columns(trials)
    figure = Figure(figsize=(4.4, 4.2), layout="constrained")
    axis = figure.subplots()
    axis.plot((0, 1), (0, 1), color="grey", linewidth=1)
    for number, name in enumerate(CLASSES):
        _, given, observed = scores.reliability(probabilities[:, number], truth == number, truth)
        axis.plot(given, observed, marker="o", label=name)
    axis.set(xlabel="Probability given", ylabel="Share observed, at equal prevalence")
    axis.legend()
    figure.savefig(path, dpi=100)
