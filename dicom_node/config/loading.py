"""From the file and the environment to a configuration, or to a message on what to mend."""

import difflib
import os
import tomllib
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from dicom_node.config.network import PROTOCOLS
from dicom_node.config.settings import Config
from dicom_node.config.values import Table

ENV_PREFIX = "DICOM_NODE_"
_REMEDIES = {
    "missing": "it is missing: add it",
    "tuple_type": 'write a list, such as ["a"]; or a table in double brackets, [[like_this]]',
    "frozen_set_type": 'write a list, such as ["a"]',
    "model_type": "write a table, in single brackets: [like_this]",
    "ip_any_network": 'write an address or a network, such as "10.1.2.3" or "10.1.2.0/24"',
}


class ConfigError(Exception):
    """The message names the file, the key and the remedy."""


def load_config(path: Path | None = None) -> Config:
    """With no path: the defaults and the environment."""
    values = _read(path) if path else {}
    for key, value in _environment().items():
        is_table = isinstance(value, dict) and isinstance(values.get(key), dict)
        values[key] = values[key] | value if is_table else value
    try:
        return Config.model_validate(values, context=path and path.parent)
    except ValidationError as error:
        problems = "; ".join(_describe(problem) for problem in error.errors())
        raise ConfigError(f"{path or 'the environment'}: {problems}") from None


def _read(path: Path) -> dict[str, Any]:
    try:
        if (text := path.read_text(encoding="utf-8-sig")).strip():
            return tomllib.loads(text)
        raise ConfigError(f"{path}: the file is empty; delete it, and `dicom-node init` writes one")
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}; `dicom-node init` writes one") from error
    except UnicodeDecodeError as error:
        raise ConfigError(f"{path}: not UTF-8 text; save it as UTF-8") from error
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{path}: not valid TOML: {error}") from error


def _environment() -> dict[str, Any]:
    names = [name for name in os.environ if name.upper().startswith(ENV_PREFIX)]
    if not names:
        return {}
    from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsError  # slow to import

    class Settings(Config, BaseSettings):  # type: ignore[misc]
        pass

    # Only a warning: Kubernetes itself sets such variables for a service named dicom-node.
    for name in names:
        if name[len(ENV_PREFIX) :].split("__")[0].lower() not in Config.model_fields:
            warnings.warn(f"{name} is ignored: write {ENV_PREFIX}TABLE__KEY", stacklevel=3)
    try:
        return EnvSettingsSource(Settings, env_prefix=ENV_PREFIX, env_nested_delimiter="__")()
    except SettingsError as error:
        raise ConfigError(f"the environment: {error}; lists are written as JSON") from error


def _describe(problem: ErrorDetails) -> str:
    parts = (part for part in problem["loc"] if part not in (*PROTOCOLS, "[key]"))
    key = ".".join(str(part + 1 if isinstance(part, int) else part) for part in parts)
    if problem["type"] == "extra_forbidden":
        typed, known = str(problem["loc"][-1]), set(_keys(Table))
        if typed in known:
            return f"unknown key {key} (it belongs under another heading: move it)"
        close = difflib.get_close_matches(typed.lower(), known, 1)
        return f"unknown key {key} ({f'did you mean {close[0]}?' if close else 'remove it'})"
    remedy = _REMEDIES.get(problem["type"], problem["msg"].removeprefix("Value error, "))
    return f"{key}: {remedy}".removeprefix(": ")


def _keys(table: type[Table]) -> Iterator[str]:
    yield from table.model_fields
    for kind in table.__subclasses__():
        yield from _keys(kind)
