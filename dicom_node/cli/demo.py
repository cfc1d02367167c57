from pathlib import Path
from typing import Annotated

import typer

from dicom_node.cli.logs import start_logging
from dicom_node.cli.options import OptionalConfigFile, configuration, exit_on


def demo(
    out: Annotated[Path, typer.Option(help="The folder for the results.")] = Path("demo-results"),
    config: OptionalConfigFile = None,
) -> None:
    """Send a real radiograph through a node on loopback, and save what comes back.

    Example: dicom-node demo --out demo-results
    """
    settings = configuration(config)

    from dicom_node.cli.tables import print_table
    from dicom_node.operations.demo import run_demo
    from dicom_node.operations.node import StartError

    start_logging()
    with exit_on(StartError, OSError):
        shown = run_demo(settings, out)
    print(f"\n{shown.findings.statement}")
    lengths = (length for answer in shown.findings.answers for length in answer.lengths)
    print_table(["Line", "Length"], ((x.concept.meaning, f"{x.value} {x.unit}") for x in lengths))
    print(*shown.findings.all_notes)
    print(f"The SEG and the report were back {shown.seconds:.2f} s after sending began. Saved:")
    for path in shown.saved:
        print(f"  {path}")
    print("Research use, not for diagnosis.")
