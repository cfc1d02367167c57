import json
import os
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dicom_node.cli.logs import start_logging
from dicom_node.cli.options import (
    FAILED,
    WRONG_CALL,
    AsJson,
    OptionalConfigFile,
    configuration,
    exit_on,
)

if TYPE_CHECKING:
    from dicom_node.api import Outcome


def analyze(
    paths: Annotated[
        list[Path], typer.Argument(exists=True, help="DICOM, PNG or JPEG files, or folders.")
    ],
    out: Annotated[Path, typer.Option(file_okay=False, help="The folder for the results.")],
    as_json: AsJson = False,
    csv: Annotated[Path | None, typer.Option(help="Also write the findings to this file.")] = None,
    overlay: Annotated[bool, typer.Option("--overlay", help="Also save pictures.")] = False,
    summary: Annotated[bool, typer.Option("--summary", help="Also a DICOM summary image.")] = False,
    presentation_state: Annotated[
        bool, typer.Option("--presentation-state", help="Also the lines as one.")
    ] = False,
    config: OptionalConfigFile = None,
) -> None:
    """Analyse files without a network or a database, and save their SEG and SR.

    Exits with 1 if a file failed. A file that is declined is no failure.

    Example: dicom-node analyze images/ --out results --overlay
    """
    settings = configuration(config)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # each core has a process already

    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from dicom_node.api.parallel import ParallelAnalyzer
    from dicom_node.cli.tables import name_of, print_table
    from dicom_node.config import DEFAULT_OUTPUTS
    from dicom_node.imaging.folders import files_in
    from dicom_node.inference.bundle import InferenceError
    from dicom_node.spreadsheet import FindingsCsv

    start_logging()
    rows, outputs = [], list(DEFAULT_OUTPUTS)
    outputs += ["summary"] if summary else []
    outputs += ["presentation-state"] if presentation_state else []
    with ExitStack() as stack:
        with exit_on(OSError, status=WRONG_CALL):
            files = [file for path in paths for file in files_in(path, out) if file != csv]
            if not files:
                raise FileNotFoundError(f"no files in {', '.join(map(str, paths))}")
            out.mkdir(parents=True, exist_ok=True)
            table = csv and stack.enter_context(csv.open("w", -1, "utf-8", newline=""))
            sheet = FindingsCsv(table, ["file", "status"]) if table else None
        with exit_on(InferenceError):
            analyzer = stack.enter_context(ParallelAnalyzer(settings, len(files)))
        print(f"Using {analyzer.backend}.", file=sys.stderr)
        columns = *Progress.get_default_columns(), MofNCompleteColumn()
        progress = Progress(*columns, console=Console(stderr=True), redirect_stdout=False)
        bar = stack.enter_context(progress).add_task("Analysing", total=len(files))
        for outcome in analyzer.analyze_each(files, out, overlay=overlay, outputs=outputs):
            progress.advance(bar, len(outcome.files))
            rows.append((name_of(outcome), outcome.status, describe(outcome)))
            if sheet:
                sheet.write(rows[-1][:2], outcome.as_json())
            if as_json:
                print(json.dumps(outcome.as_json()), flush=True)
    if not as_json:
        print_table(["File", "Status", "Finding"], rows)
        print(f"Results are in {out}. Research use, not for diagnosis.")
    if any(status == "failed" for _, status, _ in rows):
        raise typer.Exit(FAILED)


def describe(outcome: "Outcome") -> str | None:
    if outcome.findings is None:
        return outcome.reason
    return " ".join([outcome.findings.statement, *outcome.findings.notes])
