import re
from pathlib import Path

import pytest

from dicom_node.cli.init import TEMPLATE
from dicom_node.config import ConfigError, load_config

WHOLE = """
data_dir = "data"

[listener]
ae_title = "CHEST_AI"
port = 11112

[[destinations]]
name = "pacs"
ae_title = "PACS"
host = "127.0.0.1"
port = 4242
"""


def load(text, encoding="utf-8"):
    path = Path("site/node.toml")
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text.encode(encoding))
    return load_config(path)


def test_defaults_are_safe_and_paths_lie_beside_the_file(tmp_path):
    config = load(WHOLE)
    assert config.data_dir == tmp_path / "site" / "data"
    assert config.listener.host == "127.0.0.1"
    assert config.destinations[0].outputs == {"seg", "sr"}


def test_a_file_saved_by_notepad_is_the_same():
    assert load(WHOLE.replace("\n", "\r\n"), "utf-8-sig") == load(WHOLE)


def test_the_templates_comments_show_the_true_defaults():
    uncommented = re.sub(r"(?m)^# (?!workers|cache_dir|port)(\w+ = )", r"\1", TEMPLATE.read_text())
    assert "\nkeep_days" in uncommented
    assert load(uncommented) == load(TEMPLATE.read_text()) == load(WHOLE)


def test_the_environment_overrides_one_key_of_a_table(monkeypatch):
    monkeypatch.setenv("DICOM_NODE_LISTENER__PORT", "104")
    listener = load(WHOLE.replace("CHEST_AI", "MINE")).listener
    assert (listener.ae_title, listener.port) == ("MINE", 104)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[listener]\nprot = 1", "unknown key listener.prot (did you mean port?)"),
        ("[listener]\nport = 70000", "listener.port"),
        ('[listener]\nhost = "0.0.0.0"', "needs allowed_callers"),
        ('[listener]\nae_title = "A_TITLE_THAT_IS_TOO_LONG"', "1 to 16 ASCII"),
        (WHOLE + 'outputs = ["pdf"]', "destinations.1.outputs"),
        (WHOLE + WHOLE[WHOLE.index("[[") :], "same name"),
        ("[cardiothoracic]\npa_threshold = 0.6", "not be above ap_threshold"),
        ("[cardiothoracic]\npa_threshold = 55", "cardiothoracic.pa_threshold"),
        (
            '[[destinations]]\nname = "a"\nurl = "http://pacs.example"',
            "destinations.1: url must be https",
        ),
        (
            '[[destinations]]\nname = "a"\nurl = "https://a.example"\nport = 1',
            "unknown key destinations.1.port",
        ),
        ('[dicomweb]\nport = 1\ntoken = "short"', "dicomweb.token"),
        (f'[dicomweb]\nport = 1\ntoken = "{10**16}"\nhost = "0.0.0.0"', "needs a certificate"),
        ('[[rules]]\ndestinations = ["pax"]', "rules.1.destinations: none is named 'pax'"),
        ('[[rules]]\nheader = { Station = "A" }', "rules.1.header.Station: not a DICOM keyword"),
        ("\n", "the file is empty"),
        ("data_dir = data", "not valid TOML"),
    ],
)
def test_an_error_names_the_file_and_the_cause(text, message):
    with pytest.raises(ConfigError, match=r"node\.toml") as error:
        load(text)
    assert message in str(error.value)


def test_utf16_is_named():
    with pytest.raises(ConfigError, match="save it as UTF-8"):
        load(WHOLE, "utf-16")
