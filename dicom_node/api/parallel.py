"""Many files on all cores, for the command line."""

import multiprocessing
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial

from dicom_node.api.analyzer import Analyzer, Look, Save
from dicom_node.config import Config, cores
from dicom_node.pipeline.acquisitions import Origin
from dicom_node.pipeline.tuning import dedicate_process

_FILES_FOR_A_PROCESS = 4  # fewer would not repay its start
_inherited: list[Callable[[Save, Origin], Look]] = []


class ParallelAnalyzer(Analyzer):
    """Its findings carry no masks, which are saved but too large to pass between processes.

    Make it before any thread, since it forks: the processes then share the loaded models.
    """

    def __init__(self, config: Config, files: int) -> None:
        super().__init__(config)
        dedicate_process()
        self._pool = None
        count = min(cores(), files // _FILES_FOR_A_PROCESS)
        if count > 1 and not self._pipeline.backend.is_on_gpu:  # CUDA does not survive a fork
            _inherited[:] = [self._look]
            self._pool = ProcessPoolExecutor(count, multiprocessing.get_context("fork"))
            self._pool.submit(int).result()
            self._chunk = min(files // count // 8 + 1, 8)

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)
        super().__exit__()

    def _looks(self, save: Save, origins: Iterable[Origin]) -> Iterator[Look]:
        if self._pool is None:
            return super()._looks(save, origins)
        return self._pool.map(partial(_look, save), origins, chunksize=self._chunk)


def _look(save: Save, origin: Origin) -> Look:
    look = _inherited[0](save, origin)
    if look.outcome and (findings := look.outcome.findings):
        answers = tuple(replace(x, segments=(), pictures={}) for x in findings.answers)
        light = replace(look.outcome, findings=replace(findings, answers=answers))
        return look._replace(outcome=light)
    return look
