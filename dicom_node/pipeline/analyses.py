"""Loads the installed analyses, and runs them so that one's failure costs the others nothing."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

from dicom_node import catalogue
from dicom_node.analyses.interface import Chest, CtAnalysis, CtSeries, RadiographAnalysis, Setup
from dicom_node.events import without_header_values
from dicom_node.findings import Abstained, Abstention, Declined, Finding, Unreadable
from dicom_node.inference.bundle import InferenceError

_NO_ANALYSIS = "a rule of the configuration gives this image no analysis"


@dataclass(frozen=True)
class Choice:
    """Which analyses to run, and how."""

    names: Collection[str] | None = None  # all
    given_up: Collection[str] = ()  # they abstain: they kept killing the process
    entering: Callable[[str], None] = lambda name: None


class Analyses:
    def __init__(self, setup: Setup) -> None:
        self._loaded: dict[str, RadiographAnalysis | CtAnalysis] = {}
        self._versions: dict[str, dict[str, str]] = {}
        for name, entry in catalogue.installed().items():
            try:
                self._loaded[name] = analysis = entry.load()(setup)
                used = {model: setup.models[model].manifest.version for model in analysis.models}
            except Exception as error:
                raise InferenceError(f"the analysis {name} cannot be loaded: {error}") from error
            self._versions[name] = used | ({name: entry.dist.version} if entry.dist else {})

    def chosen(self, kind: type[RadiographAnalysis | CtAnalysis], choice: Choice) -> list[str]:
        """Raises `Declined` if there is none."""
        fitting = [name for name, each in self._loaded.items() if isinstance(each, kind)]
        if names := [name for name in fitting if choice.names is None or name in choice.names]:
            return names
        raise Declined(_NO_ANALYSIS)

    def run(self, names: list[str], image: Chest | CtSeries, choice: Choice) -> list[Finding]:
        """Raises `Declined` only if all of them decline."""
        answers, declined = [], []
        for name in names:
            choice.entering(name)
            try:
                answers.append(self._run(name, image, name in choice.given_up))
            except Declined as reason:
                declined.append(reason)
        choice.entering("")
        if not answers:
            raise declined[0]
        return answers

    def versions(self, answers: Collection[Finding]) -> Mapping[str, str]:
        return {k: v for answer in answers for k, v in self._versions[answer.analysis].items()}

    def _run(self, name: str, image: Any, given_up: bool) -> Finding:
        try:
            if given_up:
                raise Abstained("it failed each time that it was tried")
            return replace(self._loaded[name].analyse(image), analysis=name)
        except (Declined, Unreadable, InferenceError, MemoryError):
            raise  # the last two may pass, in a new process
        except Abstained as abstained:
            reason = str(abstained)
        except Exception as error:
            reason = f"it met an internal error ({without_header_values(error)})"
        title = "pectus excavatum" if name == "pectus" else name
        statement = f"No result from the {title} analysis, because {reason}."
        return Abstention(analysis=name, statement=statement, verdicts={}, reason=reason)
