"""The evaluation of a pipeline, as Markdown tables and a plot."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from dicom_node.pipeline import Pipeline
from training.data.cases import ADULT_FRONTAL, Case
from training.evaluation import cardiothoracic
from training.evaluation.invariance import invariance_rows
from training.evaluation.statistics import share
from training.evaluation.tables import Groups, grouped, table
from training.evaluation.trials import Trial, left_out_of, run_trials

_INVARIANCE_PICTURES = 120


def evaluate(pipeline: Pipeline, cases: Sequence[Case], out: Path) -> str:
    """On the test fold, and on every patient of a site that all of the models left out."""
    left_out = left_out_of(pipeline, "view", "heart-lungs")
    cases = [case for case in cases if case.fold == "test" or case.site in left_out]
    frontals = [case for case in cases if case.kind == ADULT_FRONTAL]
    trials = run_trials(pipeline, frontals)
    unwanted = run_trials(pipeline, [case for case in cases if case.kind != ADULT_FRONTAL], "PA")
    unlabelled = run_trials(pipeline, [case for case in frontals if case.view], "")

    def marked(name: str, case: Case) -> str:
        return f"{name} (left out)" if name and case.site in left_out else name

    outlined = grouped(trials, lambda case: marked(case.mask_source if case.ctr else "", case))
    labelled = grouped(
        (trial for trial in trials if trial.case.cardiomegaly is not None),
        lambda case: marked(f"{case.source} {case.view} labels".replace("  ", " "), case),
    )
    out.mkdir(parents=True, exist_ok=True)
    if outlined:
        cardiothoracic.plot_bland_altman(outlined, out / "bland-altman.png")
    sample = trials[:: -(-len(trials) // _INVARIANCE_PICTURES) or 1]
    sections = [
        table(title, {name: cells(group) for name, group in groups.items()})
        for title, cells, groups in (
            ("CTR", cardiothoracic.ratio_cells, outlined),
            ("Masks", cardiothoracic.overlap_cells, outlined),
            ("Diameters", cardiothoracic.diameter_cells, outlined),
            ("Cardiomegaly flag", cardiothoracic.flag_cells, labelled | outlined),
            ("Adult frontals", _coverage, _with_all(trials, lambda c: marked(c.site, c))),
            (
                "Pictures to decline",
                refusal_cells,
                _with_all(unwanted, lambda c: marked(c.kind, c)),
            ),
            (
                "PA or AP from pixels",
                _projection,
                _with_all(unlabelled, lambda c: marked(c.site, c)),
            ),
        )
    ]
    reasons = Counter(trial.refusal for trial in trials if trial.refusal).most_common()
    sections += [
        table("Adult frontals without a CTR", {r: {"Pictures": str(n)} for r, n in reasons}),
        table("The same picture in other forms", invariance_rows(pipeline, sample)),
    ]
    report = "\n".join(sections)
    (out / "evaluation.md").write_text(report)
    return report


def _with_all(trials: list[Trial], key: Callable[[Case], str]) -> Groups:
    return grouped(trials, key) | {"all": trials}


def _coverage(trials: Sequence[Trial]) -> dict[str, str]:
    """Ordinary: not labelled as pneumonia or COVID, in which a heart border is often hidden."""
    ordinary = [trial for trial in trials if trial.case.label not in ("pneumonia", "covid")]
    return {
        "Ordinary, given a CTR": share([trial.finding is not None for trial in ordinary]),
        "All, given a CTR": share([trial.finding is not None for trial in trials]),
    }


def refusal_cells(trials: Sequence[Trial]) -> dict[str, str]:
    return {
        "Given no CTR": share([trial.finding is None for trial in trials]),
        "Declined outright": share([trial.refusal.startswith("declined") for trial in trials]),
    }


def _projection(trials: Sequence[Trial]) -> dict[str, str]:
    views = [(trial.finding.view, trial.case.view) for trial in trials if trial.finding]
    return {
        "Named": share([seen is not None for seen, _ in views]),
        "Right where named": share([seen == true for seen, true in views if seen]),
    }
