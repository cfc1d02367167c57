"""The manual against the code."""

import re
import tomllib
from pathlib import Path
from typing import get_args

import typer
from pydicom.uid import UID, AllTransferSyntaxes
from pynetdicom import AE

from dicom_node import sop_classes
from dicom_node.cli.app import app
from dicom_node.config import Config, Output, SrClass, load_config
from tests.support.images import chest, saved
from tests.support.node import AE_TITLE, destination
from tests.support.plugins import install
from tests.support.programs import dciodvfy_errors
from tests.support.reports import by_modality, impression

DOCS = Path(__file__).parents[1] / "docs"


def stated(heading):
    section = (DOCS / "conformance.md").read_text().split(f"## {heading}\n")[1].split("\n## ")[0]
    rows = re.findall(r"\| (.+) \| ([\d.]+) \|", section)
    assert [name for name, _ in rows] == [UID(uid).name for _, uid in rows]
    return [uid for _, uid in rows]


def test_the_conformance_statement_is_what_a_running_node_does(node, pacs):
    classes, syntaxes = stated("Analysed SOP classes"), stated("Accepted transfer syntaxes")
    assert classes == [*sop_classes.RADIOGRAPHS, *sop_classes.CT]
    everything = f"outputs = {list(get_args(Output))}\nrejection_notes = true"
    settings = (f"{everything}\nsr_class = '{x}'" for x in get_args(SrClass))
    node.start(*(destination(pacs.port, str(n), extra) for n, extra in enumerate(settings)))
    for sop_class in classes:
        ae = AE()
        for syntax in AllTransferSyntaxes:
            ae.add_requested_context(sop_class, syntax)
        for first in range(len(syntaxes)):
            ae.add_requested_context(sop_class, syntaxes[first:][::-1])
        association = ae.associate("127.0.0.1", node.port, ae_title=AE_TITLE)
        accepted = [context.transfer_syntax[0] for context in association.accepted_contexts]
        association.release()
        assert sorted(accepted[: -len(syntaxes)]) == sorted(syntaxes)
        assert accepted[-len(syntaxes) :] == syntaxes
    node.send(chest())
    created = pacs.take(12)
    node.run("withdraw", "--study", "1", "--yes")
    assert {x.SOPClassUID for x in (*created, *pacs.take(3))} == set(stated("Created SOP classes"))


def test_the_configuration_examples_load_together(tmp_path):
    examples = re.findall(r"```toml\n(.*?)```", (DOCS / "configuration.md").read_text(), re.S)
    (tmp_path / "all.toml").write_text("\n".join(examples))
    config = load_config(tmp_path / "all.toml")
    assert (len(config.destinations), len(config.rules), config.dicomweb.port) == (2, 2, 8042)


def test_every_command_and_key_is_in_the_manual():
    commands, keys = ((DOCS / f"{page}.md").read_text() for page in ("commands", "configuration"))
    for name, command in typer.main.get_command(app).commands.items():
        assert f"`{name}" in commands
        assert "Example: " in command.help or name == "engines"
    schema = Config.model_json_schema()
    for table in (schema, *schema["$defs"].values()):
        assert [key for key in table["properties"] if key not in keys] == []


def test_every_link_leads_somewhere():
    for page in (
        *DOCS.glob("*.md"),
        *DOCS.parent.glob("*.md"),
        *DOCS.parent.glob("engines/**/*.md"),
    ):
        for path, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            headings = re.findall("^#+ (.*)", target.read_text(), re.M) if heading else [""]
            assert heading in (re.sub(r"[^\w-]", "", x.replace(" ", "-")).lower() for x in headings)


def test_the_guides_analysis_is_installed_run_and_reported(node, pacs, tmp_path):
    guide = (DOCS / "extending.md").read_text()
    source, project = (re.search(f"```{x}\n(.*?)```", guide, re.S)[1] for x in ("python", "toml"))
    entry_points = tomllib.loads(project)["project"]["entry-points"]
    assert entry_points == {"dicom_node.analyses": {"lung_height": "lung_height:load"}}
    node.environment = install(tmp_path / "site", "lung_height", source)
    node.start(destination(pacs.port), '[[rules]]\nanalyses = ["lung_height", "cardiothoracic"]')
    node.send(chest())
    report = by_modality(pacs.take(2))["SR"]
    assert re.fullmatch(
        r"CTR .* The lungs are [01]\.\d\d times as tall as wide.", impression(report)
    )
    assert "lung_height 1.0" in report.SoftwareVersions
    assert dciodvfy_errors(saved(report, tmp_path / "report")) == []
