"""The manual against the code."""

import re
from pathlib import Path
from typing import get_args

from pydicom.uid import UID, AllTransferSyntaxes
from pynetdicom import AE

from dicom_node import sop_classes
from dicom_node.config import Output, SrClass, load_config
from tests.support.images import chest
from tests.support.node import AE_TITLE, destination

DOCS = Path(__file__).parents[1] / "docs"


def stated(heading):
    section = (DOCS / "conformance.md").read_text().split(f"## {heading}\n")[1].split("\n## ")[0]
    rows = re.findall(r"\| (.+) \| ([\d.]+) \|", section)
    assert [name for name, _ in rows] == [UID(uid).name for _, uid in rows]
    return [uid for _, uid in rows]


def test_the_conformance_statement_is_what_a_running_node_does(node, pacs):
    classes, syntaxes = stated("Analysed SOP classes"), stated("Accepted transfer syntaxes")
    assert classes == [*sop_classes.RADIOGRAPHS, *sop_classes.CT]
    settings = (f"outputs = {list(get_args(Output))}\nsr_class = '{x}'" for x in get_args(SrClass))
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
    assert {result.SOPClassUID for result in pacs.take(12)} == set(stated("Created SOP classes"))


def test_the_configuration_examples_load_together(tmp_path):
    examples = re.findall(r"```toml\n(.*?)```", (DOCS / "configuration.md").read_text(), re.S)
    (tmp_path / "all.toml").write_text("\n".join(examples))
    config = load_config(tmp_path / "all.toml")
    assert (len(config.destinations), len(config.rules), config.dicomweb.port) == (2, 2, 8042)
